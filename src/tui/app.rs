//! What the dashboard knows and shows. A message changes it, and may have one effect on the world.

use std::path::PathBuf;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::dialog::Dialog;
use super::feed::{Board, Fetched, Want};
use super::history::{Entry, History};
use super::scroll::{Cursor, Scroll};
use super::task_list::TaskList;
use crate::model::{Action, Problem, Result, TaskId, text};
use crate::report::{RunState, Snapshot, Statistics, StatusReport, Subject, TaskLine, Timing, Tone};

const NOTICE_TIME: SignedDuration = SignedDuration::from_secs(10);
const STATISTICS_EVERY: SignedDuration = SignedDuration::from_secs(5);

pub struct App {
    pub project: String,
    pub mode: Mode,
    pub zone: TimeZone,
    pub now: Timestamp,
    pub board: Board,
    /// Why the board is out of date.
    pub unreadable: Option<Problem>,
    pub history: History,
    pub figures: Figures,
    pub screen: Screen,
    /// What Esc goes back to.
    pub earlier: Vec<(Screen, Scroll)>,
    pub scroll: Scroll,
    /// Among the overview's rows, whose subjects drawing fills in.
    pub cursor: Cursor,
    pub rows: Vec<Subject>,
    pub has_moved: bool,
    pub tasks: TaskList,
    /// Whether the last drawing had room for the inspector beside the list.
    pub is_wide: bool,
    pub fetched: Option<(Want, Result<Fetched>)>,
    /// The last entry that the activity shows, while the user scrolls in it.
    pub frozen_at: Option<u64>,
    pub shows_earlier_runs: bool,
    pub dialog: Option<Dialog>,
    pub notice: Option<Notice>,
    /// As soon as its own controller has ended.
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

pub enum Message {
    Input(crossterm::event::Event),
    Seen(Box<Result<(Board, Vec<Entry>)>>),
    Fetched(Want, Result<Fetched>),
    Handoff(Result<String>),
    Answer(Result<String>),
    HostEnded(Option<Problem>),
    Terminate,
}

#[derive(Debug, PartialEq)]
pub enum Effect {
    Send(Box<Action>),
    AddPlan(PathBuf),
    WriteHandoff(Option<TaskId>),
    Copy(String),
    Leave,
}

impl Effect {
    pub fn send(action: Action) -> Self {
        Self::Send(Box::new(action))
    }
}

impl Figures {
    fn of(status: &StatusReport, taken: Timestamp) -> Self {
        Self { taken, timing: status.timing.clone(), statistics: status.statistics.clone() }
    }
}

impl App {
    pub fn new(project: &str, mode: Mode, board: Board, zone: TimeZone) -> Self {
        let mut tasks = TaskList::default();
        tasks.refresh(&board.status.tasks);
        Self {
            project: text::one_line(project),
            mode,
            zone,
            now: board.time,
            figures: Figures::of(&board.status, board.time),
            board,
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

    pub fn update(&mut self, message: Message) -> Option<Effect> {
        match message {
            Message::Input(input) => return self.take_input(&input),
            Message::Seen(seen) => match *seen {
                Ok((board, entries)) => self.see(board, entries),
                Err(problem) => self.unreadable = Some(problem),
            },
            Message::Fetched(want, fetched) => self.fetched = Some((want, fetched)),
            Message::Handoff(Ok(handoff)) => {
                let lines = text::count(handoff.lines().count(), "line");
                self.say(Tone::Good, format!("Sent a handoff of {lines} to the terminal's clipboard. In tmux that takes `set-clipboard on`."));
                return Some(Effect::Copy(handoff));
            }
            Message::Answer(Ok(answer)) => self.say(Tone::Good, answer),
            Message::Handoff(Err(problem)) | Message::Answer(Err(problem)) => self.complain(&problem),
            Message::HostEnded(_) if self.is_leaving => return Some(Effect::Leave),
            Message::HostEnded(error) => {
                self.mode = Mode::Attached;
                error.iter().for_each(|problem| self.complain(problem));
            }
            Message::Terminate => return Some(Effect::Leave),
        }
        None
    }

    fn see(&mut self, board: Board, entries: Vec<Entry>) {
        entries.into_iter().for_each(|entry| self.history.push(entry));
        if board.time.duration_since(self.figures.taken).abs() >= STATISTICS_EVERY {
            self.figures = Figures::of(&board.status, board.time);
        }
        (self.board, self.unreadable) = (board, None);
        self.tasks.refresh(&self.board.status.tasks);
    }

    pub fn say(&mut self, tone: Tone, text: impl AsRef<str>) {
        let until = self.now.checked_add(NOTICE_TIME).unwrap_or(self.now);
        self.notice = Some(Notice { tone, text: text::one_line(&text.as_ref().replace('\n', " ")), until });
    }

    pub fn complain(&mut self, problem: &Problem) {
        self.say(Tone::Bad, format!("{}. {}", problem.cause, problem.remedy));
    }

    /// Why the screen may be stale, if it may.
    pub fn doubt(&self) -> Option<String> {
        let observation = &self.board.status.observation;

        Some(match (&self.unreadable, &observation.controller) {
            (Some(problem), _) => format!("{}. {}", problem.cause, problem.remedy),
            _ if self.board.status.state == RunState::Unknown => {
                "The run was going on elsewhere when it was fetched".into()
            }
            (_, None) if self.board.has_crashed => {
                "The controller is gone, without a word. `looper start` goes on".into()
            }
            (_, Some(_)) if !self.board.is_live => "A controller is starting or ending".into(),
            (_, Some(_)) if observation.snapshot != Snapshot::Current => {
                "The controller's snapshot is gone".into()
            }
            (_, Some(_)) if self.board.is_snapshot_overdue => {
                "The controller has stopped renewing its snapshot".into()
            }
            _ => return None,
        })
    }

    pub fn state(&self) -> RunState {
        if self.doubt().is_some() { RunState::Unknown } else { self.board.status.state }
    }

    pub fn task(&self, id: &TaskId) -> Option<&TaskLine> {
        self.board.status.tasks.iter().find(|task| task.id == *id)
    }

    /// Whether it belongs to the backlog's current run, or to a `looper do` that the board still lists.
    pub fn is_current(&self, entry: &Entry) -> bool {
        entry.run.as_ref().is_none_or(|run| self.board.runs.contains(run))
    }

    pub fn subject(&self) -> Subject {
        match &self.screen {
            Screen::Overview => self.rows.get(self.cursor.index).cloned().unwrap_or(Subject::Run),
            Screen::Tasks => self.tasks.selected.clone().map_or(Subject::Run, Subject::Task),
            Screen::Inspector(id) | Screen::Diff(Some(id)) => Subject::Task(id.clone()),
            Screen::Log(subject) => subject.clone(),
            _ => Subject::Run,
        }
    }

    pub fn selected_task(&self) -> Option<TaskId> {
        if let Subject::Task(id) = self.subject() { Some(id) } else { None }
    }

    pub fn wanted(&self) -> Option<Want> {
        match &self.screen {
            Screen::Tasks if self.is_wide => self.tasks.selected.clone().map(Want::Inspection),
            Screen::Inspector(id) => Some(Want::Inspection(id.clone())),
            Screen::Diff(task) => Some(Want::Diff(task.clone())),
            Screen::Log(subject) => Some(Want::Log(subject.clone())),
            _ => None,
        }
    }

    /// Absent while it is being read.
    pub fn fetched(&self) -> Option<&Result<Fetched>> {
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
    pub const TABS: [Self; 4] = [Self::Overview, Self::Tasks, Self::Activity, Self::Statistics];
}
