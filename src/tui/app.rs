//! What the dashboard knows and shows.

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::data::{DetailQuery, Details, RunSummary, Wanted};
use super::dialog::Dialog;
use super::history::{Entry, History};
use super::scroll::{Cursor, Scroll};
use super::task_list::TaskList;
use crate::model::{Problem, Result, RunId, TaskId, text};
use crate::report::{
    ControllerState, RunState, Snapshot, Statistics, StatusReport, Subject, TaskLine, Timing, Tone,
};

const NOTICE_TIME: SignedDuration = SignedDuration::from_secs(10);
const STATISTICS_EVERY: SignedDuration = SignedDuration::from_secs(5);

pub struct App {
    pub project: String,
    pub mode: Mode,
    pub can_start: bool,
    pub zone: TimeZone,
    pub now: Timestamp,
    pub summary: RunSummary,
    /// Why the summary is out of date.
    pub unreadable: Option<Problem>,
    pub history: History,
    pub figures: Figures,
    pub screen: Screen,
    /// What Esc goes back to.
    pub earlier: Vec<(Screen, Scroll)>,
    pub scroll: Scroll,
    /// The selected one of `rows`, which are set each time that the overview is drawn.
    pub cursor: Cursor,
    pub rows: Vec<(Subject, Option<RunId>)>,
    pub has_moved: bool,
    pub tasks: TaskList,
    /// Whether the last drawing had room for the inspector beside the list.
    pub is_wide: bool,
    pub fetched: Option<(Wanted, Result<Details>)>,
    /// The last entry that the activity shows, while the user scrolls in it.
    pub frozen_at: Option<u64>,
    pub shows_earlier_runs: bool,
    pub dialog: Option<Dialog>,
    pub notice: Option<Notice>,
    /// Whether to exit as soon as the controller in this process has ended.
    pub is_leaving: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    ReadOnly,
    Attached,
    /// The controller runs in this process.
    Owner,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Screen {
    Overview,
    Tasks,
    Inspector(TaskId),
    Diff(Option<TaskId>),
    Log(Subject),
    Activity,
    Statistics,
    Report,
    Help,
}

pub struct Figures {
    pub taken: Timestamp,
    pub timing: Timing,
    pub statistics: Statistics,
}

pub struct Notice {
    pub tone: Tone,
    pub text: String,
    pub until: Timestamp,
}

impl Figures {
    fn of(status: &StatusReport, taken: Timestamp) -> Self {
        Self { taken, timing: status.timing.clone(), statistics: status.statistics.clone() }
    }
}

impl App {
    pub fn new(project: &str, mode: Mode, summary: RunSummary, zone: TimeZone) -> Self {
        let mut tasks = TaskList::default();
        tasks.refresh(&summary.status.tasks);
        Self {
            project: text::one_line(project),
            mode,
            can_start: false,
            zone,
            now: summary.view.now,
            figures: Figures::of(&summary.status, summary.view.now),
            summary,
            unreadable: None,
            history: History::default(),
            screen: Screen::Overview,
            earlier: Vec::new(),
            scroll: Scroll::default(),
            cursor: Cursor::default(),
            rows: Vec::new(),
            has_moved: false,
            tasks,
            is_wide: false,
            fetched: None,
            frozen_at: None,
            shows_earlier_runs: false,
            dialog: None,
            notice: None,
            is_leaving: false,
        }
    }

    pub(super) fn set_status(&mut self, summary: RunSummary, entries: Vec<Entry>) {
        entries.into_iter().for_each(|entry| self.history.push(entry));
        if summary.view.now.duration_since(self.figures.taken).abs() >= STATISTICS_EVERY {
            self.figures = Figures::of(&summary.status, summary.view.now);
        }
        (self.summary, self.unreadable) = (summary, None);
        self.tasks.refresh(&self.summary.status.tasks);
    }

    pub fn show_notice(&mut self, tone: Tone, text: impl AsRef<str>) {
        let until = self.now.checked_add(NOTICE_TIME).unwrap_or(self.now);
        self.notice = Some(Notice { tone, text: text::one_line(&text.as_ref().replace('\n', " ")), until });
    }

    pub fn show_problem(&mut self, problem: &Problem) {
        self.show_notice(Tone::Bad, format!("{}. {}", problem.cause, problem.remedy));
    }

    /// Why the screen may be stale, if it may.
    pub fn stale_reason(&self) -> Option<String> {
        let observation = &self.summary.status.observation;

        Some(match (&self.unreadable, &observation.controller) {
            (Some(problem), _) => format!("{}. {}", problem.cause, problem.remedy),
            _ if self.summary.status.state == RunState::Unknown => {
                "The run was going on elsewhere when it was fetched".into()
            }
            (_, Some(_)) if !self.summary.view.is_live() => "Looper is starting or ending".into(),
            (_, Some(_)) if observation.snapshot != Snapshot::Current => {
                "Looper no longer says what it is doing".into()
            }
            (_, Some(_)) if self.summary.view.is_snapshot_overdue() => "Looper has stopped responding".into(),
            _ => return None,
        })
    }

    pub fn state(&self) -> RunState {
        if self.stale_reason().is_some() { RunState::Unknown } else { self.summary.status.state }
    }

    pub fn has_crashed(&self) -> bool {
        self.summary.view.controller_state() == ControllerState::Crashed
    }

    pub fn task(&self, id: &TaskId) -> Option<&TaskLine> {
        self.task_of(self.selected_run().as_ref(), id)
    }

    /// That of `run`, or else any of that id.
    pub fn task_of(&self, run: Option<&RunId>, id: &TaskId) -> Option<&TaskLine> {
        self.summary
            .status
            .tasks
            .iter()
            .filter(|task| task.id == *id)
            .min_by_key(|task| task.run.as_ref() != run)
    }

    /// The run of the selected task, since two runs may each have a task of one id.
    pub fn selected_run(&self) -> Option<RunId> {
        self.selected_task()?;
        match Screen::TABS[self.tab()] {
            Screen::Tasks => self.tasks.selected_line(&self.summary.status.tasks)?.run.clone(),
            _ => self.rows.get(self.cursor.index)?.1.clone(),
        }
    }

    /// The tab from which the current screen was opened.
    pub fn tab(&self) -> usize {
        let origin = self.earlier.first().map_or(&self.screen, |(screen, _)| screen);
        Screen::TABS.iter().position(|tab| tab == origin).unwrap_or(0)
    }

    /// Whether it belongs to the backlog's current run, or to a `looper do` that the summary still lists.
    pub fn is_current(&self, entry: &Entry) -> bool {
        entry.run.as_ref().is_none_or(|run| self.summary.view.state.live_runs().any(|live| live.id == *run))
    }

    pub fn subject(&self) -> Subject {
        match &self.screen {
            Screen::Overview => {
                self.rows.get(self.cursor.index).map_or(Subject::Run, |(subject, _)| subject.clone())
            }
            Screen::Tasks => self.tasks.selected.clone().map_or(Subject::Run, Subject::Task),
            Screen::Inspector(id) | Screen::Diff(Some(id)) => Subject::Task(id.clone()),
            Screen::Log(subject) => subject.clone(),
            _ => Subject::Run,
        }
    }

    pub fn selected_task(&self) -> Option<TaskId> {
        if let Subject::Task(id) = self.subject() { Some(id) } else { None }
    }

    pub fn wanted(&self) -> Option<Wanted> {
        Some(Wanted { query: self.query()?, run: self.selected_run() })
    }

    fn query(&self) -> Option<DetailQuery> {
        match &self.screen {
            Screen::Tasks if self.is_wide => self.tasks.selected.clone().map(DetailQuery::Inspection),
            Screen::Inspector(id) => Some(DetailQuery::Inspection(id.clone())),
            Screen::Diff(task) => Some(DetailQuery::Diff(task.clone())),
            Screen::Log(subject) => Some(DetailQuery::Log(subject.clone())),
            Screen::Report => Some(DetailQuery::Report),
            _ => None,
        }
    }

    /// The details that the current screen wants, or `None` while they are being read.
    pub fn fetched(&self) -> Option<&Result<Details>> {
        self.fetched
            .as_ref()
            .filter(|(want, _)| Some(want) == self.wanted().as_ref())
            .map(|(_, fetched)| fetched)
    }

    pub fn open(&mut self, screen: Screen) {
        let scroll = if matches!(screen, Screen::Log(_) | Screen::Activity) {
            Scroll::following()
        } else {
            Scroll::default()
        };
        if screen != self.screen {
            self.earlier.push((
                std::mem::replace(&mut self.screen, screen),
                std::mem::replace(&mut self.scroll, scroll),
            ));
        }
        if Screen::TABS.contains(&self.screen) {
            self.earlier.clear();
            self.frozen_at = None;
        }
    }

    pub fn go_back(&mut self) {
        (self.screen, self.scroll) = self.earlier.pop().unwrap_or((Screen::Overview, Scroll::default()));
    }
}

impl Screen {
    pub const TABS: [Self; 5] = [Self::Overview, Self::Tasks, Self::Activity, Self::Statistics, Self::Report];
}
