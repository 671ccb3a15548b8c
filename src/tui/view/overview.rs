//! The run at a glance.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};

use super::parts::{
    ACCENT, Panel, QUIET, TALL, WIDEST_ID, clipped, clipped_id, short_count, spread, style_of, wrapped,
};
use crate::model::{
    Attention, AttentionKind, BlockReason, OperationKind, RunId, Status, TaskId, spending, text,
};
use crate::report::{OperationLine, ProcessState, QueueStage, RunState, Subject, Tone};
use crate::tui::app::{App, Mode};

/// With fewer rows than this, the panels become one list that scrolls.
const ROOM_FOR_PANELS: u16 = 20;
/// A border, padding and the selection's mark.
const MARGINS: u16 = 6;
const MOST_ROWS: usize = 200;

struct Group {
    title: &'static str,
    if_empty: &'static str,
    rows: Vec<Row>,
}

struct Row {
    subject: Subject,
    run: Option<RunId>,
    lines: Vec<Line<'static>>,
}

pub fn draw(frame: &mut Frame, area: Rect, app: &mut App) {
    if !app.is_wide || area.height < ROOM_FOR_PANELS {
        return as_one_list(frame, area, app);
    }
    let summary = summary(app, area.width.saturating_sub(4).into());
    let [top, rest] = Layout::vertical([Length(summary.len() as u16 + 2), Fill(1)]).areas(area);
    let panel = Panel::draw(frame, top, "Run", &snapshot_age(app), false);
    panel.show(frame, summary, 0..0, 0);

    let [left, right] = Layout::horizontal([Fill(6), Fill(5)]).areas(rest);
    let groups = groups(app, [left, right].map(|column| column.width.saturating_sub(MARGINS).into()));
    remember_rows(app, &groups);
    let wanted = |group: &Group, most: u16| {
        (group.rows.iter().map(|row| row.lines.len()).sum::<usize>().max(1) + 2).min(most.into()) as u16
    };
    let attention = if groups[0].rows.is_empty() { 0 } else { wanted(&groups[0], left.height / 2) };
    let [first, second, third] =
        Layout::vertical([Length(attention), Fill(1), Length(wanted(&groups[2], left.height / 4))])
            .areas(left);
    let mut before = 0;
    for (group, area) in groups.into_iter().zip([first, second, third, right]) {
        let count = group.rows.len();
        let selected = app.cursor.index.checked_sub(before).filter(|index| *index < count);
        let all = if area == first { app.summary.status.attention.len() } else { count };
        let remark = if count == 0 || area == right { String::new() } else { all.to_string() };
        let panel = Panel::draw(frame, area, group.title, &remark, selected.is_some());
        let mut list = List::default();
        list.add(group, selected);
        list.show(frame, &panel);
        before += count;
    }
}

fn as_one_list(frame: &mut Frame, area: Rect, app: &mut App) {
    let panel = Panel::draw(frame, area, "Run", &snapshot_age(app), false);
    let groups = groups(app, [panel.width().saturating_sub(2); 2]);
    remember_rows(app, &groups);
    let (mut list, mut before) = (List { lines: summary(app, panel.width()), selection: 0..0 }, 0);
    for group in groups.into_iter().filter(|group| !group.rows.is_empty()) {
        list.lines.extend((area.height >= TALL).then(Line::default));
        list.lines.push(group.title.bold().into());
        let (count, selected) = (group.rows.len(), app.cursor.index.checked_sub(before));
        list.add(group, selected);
        before += count;
    }
    // The top stays in view until the user moves on.
    if app.cursor.index == 0 || !app.has_moved {
        list.selection = 0..0;
    }
    list.show(frame, &panel);
}

fn remember_rows(app: &mut App, groups: &[Group]) {
    let selected = app.rows.get(app.cursor.index).cloned();
    app.rows = groups
        .iter()
        .flat_map(|group| &group.rows)
        .map(|row| (row.subject.clone(), row.run.clone()))
        .collect();
    // Rows come and go, and a key must not hit another task than the one that the user chose.
    let places = app.rows.iter().enumerate().filter(|(_, subject)| Some(*subject) == selected.as_ref());
    app.cursor.index = places
        .map(|(index, _)| index)
        .min_by_key(|index| index.abs_diff(app.cursor.index))
        .unwrap_or(app.cursor.index);
    app.cursor.window(app.rows.len(), TALL.into());
}

#[derive(Default)]
struct List {
    lines: Vec<Line<'static>>,
    selection: std::ops::Range<usize>,
}

impl List {
    fn add(&mut self, group: Group, selected: Option<usize>) {
        self.lines
            .extend(group.rows.is_empty().then(|| Line::styled(format!("  {}", group.if_empty), QUIET)));
        for (index, row) in group.rows.into_iter().enumerate() {
            let is_selected = selected == Some(index);
            if is_selected {
                self.selection = self.lines.len()..self.lines.len() + row.lines.len();
            }
            for mut line in row.lines {
                line.spans.insert(0, if is_selected { "▌ ".fg(ACCENT).not_dim() } else { "  ".into() });
                self.lines.push(line);
            }
        }
    }

    fn show(mut self, frame: &mut Frame, panel: &Panel) {
        let (length, top) =
            (self.lines.len(), self.selection.end.saturating_sub(panel.height()).min(self.selection.start));
        let window = top..length.min(top + panel.height());
        panel.show(frame, self.lines.drain(window.clone()).collect(), window, length);
    }
}

fn snapshot_age(app: &App) -> String {
    let written = app.summary.status.observation.snapshot_written_at;
    written.map_or("no live snapshot".into(), |written| format!("snapshot {} old", app.since(written)))
}

fn summary(app: &App, width: usize) -> Vec<Line<'static>> {
    let (status, is_roomy) = (&app.summary.status, width >= 60);
    let goal = status.goal.as_deref().map_or(app.project.clone(), text::headline);
    let (done, all) = status.progress();
    let count = |wanted| status.tasks.iter().filter(|task| task.required && task.status == wanted).count();
    let blocked = count(Status::Blocked);
    let figures = format!(" {}%", (100 * done).checked_div(all).unwrap_or(0));
    let room = width.saturating_sub(5);
    let mut gauge = Vec::new();
    let mut filled = (0, 0);
    for (tasks, piece, style) in [
        (done, "━", style_of(Tone::Good)),
        (count(Status::Doing), "─", Style::new().fg(ACCENT)),
        (blocked, "═", style_of(Tone::Bad)),
    ] {
        let end = (room * (filled.0 + tasks)).checked_div(all).unwrap_or(0);
        gauge.push(Span::styled(piece.repeat(end - filled.1), style));
        filled = (filled.0 + tasks, end);
    }
    gauge.extend([Span::styled("┄".repeat(room - filled.1), QUIET), format!("{figures:>5}").bold()]);

    let (recent, usage) = (&status.statistics.recent_integrations, &status.statistics.usage);
    let integrated = match is_roomy {
        true => format!(
            "Done: {} this session, {} in the last hour, {} in the last day",
            recent.session, recent.last_hour, recent.last_day
        ),
        false => {
            format!("Done: session {}, hour {}, day {}", recent.session, recent.last_hour, recent.last_day)
        }
    };
    let spent = text::list(
        status
            .timing
            .active_seconds
            .map(|seconds| format!("{} active", text::span(seconds)))
            .into_iter()
            .chain(
                usage
                    .tokens
                    .filter(|_| is_roomy)
                    .map(|tokens| format!("{} tokens", short_count(tokens.total()))),
            )
            .chain(spending::cost(usage)),
    );
    let (tone, doing) = doing(app);
    let mut lines = vec![clipped(&goal, width).bold().into(), gauge.into()];
    lines.extend(wrapped(&doing, width, style_of(tone)).into_iter().take(3));
    if integrated.len() + spent.len() < width {
        lines.push(spread(vec![Span::styled(integrated, QUIET)], spent.into(), width));
    } else {
        lines.extend(
            [integrated, spent]
                .into_iter()
                .filter(|line| !line.is_empty())
                .map(|line| Line::styled(line, QUIET)),
        );
    }
    lines
}

/// What the controller is doing.
fn doing(app: &App) -> (Tone, String) {
    let status = &app.summary.status;
    let operations = &status.observation.operations;
    let running = |is_wanted: fn(OperationKind) -> bool| {
        operations.iter().filter(|operation| is_wanted(operation.kind)).count()
    };
    let counted = [
        (running(OperationKind::is_worker), "worker"),
        (running(OperationKind::is_check), "check"),
        (running(|kind| kind == OperationKind::Plan), "planner"),
        (running(|kind| kind.role() == OperationKind::Review || kind == OperationKind::Consult), "review"),
        (running(OperationKind::is_hook_or_cleanup), "hook"),
    ];
    let busy = text::list(
        counted.into_iter().filter(|(count, _)| *count > 0).map(|(count, noun)| text::count(count, noun)),
    );
    let wait = status.waits.first().map(|wait| {
        format!("{} is not called before {}: {}", wait.agent, app.clock(wait.until, false), wait.message)
    });
    let start = if app.can_start { "m starts it" } else { "`looper start` goes on" };
    let words = match (status.state, app.summary.view.is_live()) {
        _ if let Some(stale_reason) = app.stale_reason() => return (Tone::Action, stale_reason),
        _ if app.has_crashed() => {
            return (Tone::Bad, format!("Looper has crashed. No finished work is lost. {start}"));
        }
        (RunState::Complete, _) if status.branch.is_none() => {
            "Complete. 5 shows the report, and m lands the work".into()
        }
        (RunState::Complete, _) => {
            format!("Complete. The work is on {}", status.branch.as_deref().unwrap_or_default())
        }
        (_, false) => format!("Looper is not running. {start}"),
        (RunState::Stopping, _) if !busy.is_empty() => format!("Stopping after {busy}"),
        (RunState::Paused, _) if !busy.is_empty() => format!("Paused, and finishing {busy}"),
        (RunState::Paused, _) => "Paused: no agent is called".into(),
        _ if let Some(wait) = wait => return (Tone::Action, wait),
        _ if !busy.is_empty() => format!("Running {busy}"),
        (RunState::Waiting, _) if status.attention.is_empty() && !status.schedules.is_empty() => {
            format!(
                "Schedules: {}",
                text::list(
                    status
                        .schedules
                        .iter()
                        .map(|schedule| format!("{} ({})", schedule.name, schedule.description))
                )
            )
        }
        (RunState::Blocked | RunState::Waiting, _) => "Waiting for you, at no cost".into(),
        _ if !status.queue.is_empty() => "Merging and delivering".into(),
        _ => "Getting ready".into(),
    };
    (Tone::Plain, words)
}

fn groups(app: &App, [left, right]: [usize; 2]) -> [Group; 4] {
    let status = &app.summary.status;
    let about = |task: &Option<TaskId>| {
        task.clone().filter(|id| app.task(id).is_some()).map_or(Subject::Run, Subject::Task)
    };
    let attention = status.attention.iter().take(MOST_ROWS).map(|item| {
        let message = wrapped(&text::headline(&item.message), left, style_of(Tone::Bad));
        Row {
            subject: about(&item.task),
            run: item.run.clone(),
            lines: [message, wrapped(advice(app, item), left, style_of(Tone::Action))].concat(),
        }
    });
    let queue = status.queue.iter().take(MOST_ROWS).map(|entry| {
        let stage = match entry.stage {
            QueueStage::Waiting => Span::styled("waiting", QUIET),
            QueueStage::Checking => "checking".fg(ACCENT),
            QueueStage::Passed => "passed".green(),
            QueueStage::Failed => "failed".red(),
        };
        Row {
            subject: Subject::Task(entry.task.clone()),
            run: Some(entry.run.clone()),
            lines: vec![spread(named(app, &entry.run, &entry.task), stage, left)],
        }
    });
    let outcomes = app.history.outcomes.iter().rev().filter(|entry| app.is_current(entry)).map(|entry| {
        let mark = match entry.tone {
            Tone::Good => "✓ ",
            Tone::Bad => "✗ ",
            Tone::Action => "! ",
            _ => "· ",
        };
        let spans = vec![
            Span::styled(format!("{} ", app.clock(entry.time, false)), QUIET),
            Span::styled(mark, style_of(entry.tone)),
            entry.message.clone().into(),
        ];
        Row {
            subject: about(&entry.task),
            run: entry.run.clone(),
            lines: vec![spread(spans, "".into(), right)],
        }
    });
    let workers = status.observation.operations.iter().map(|operation| worker(app, operation, left));
    [
        Group { title: "Needs you", if_empty: "", rows: attention.collect() },
        Group { title: "Workers", if_empty: "Nothing is running", rows: workers.collect() },
        Group { title: "Merge queue", if_empty: "Empty", rows: queue.collect() },
        Group { title: "Recent outcomes", if_empty: "None yet", rows: outcomes.collect() },
    ]
}

/// The inspector has the whole of it.
fn advice<'a>(app: &App, item: &'a Attention) -> &'a str {
    let reason = item
        .task
        .as_ref()
        .and_then(|id| app.task_of(item.run.as_ref(), id)?.reason)
        .filter(|_| app.mode != Mode::ReadOnly);
    match reason {
        Some(BlockReason::Disputed) => "d shows it, and a then approves it",
        Some(reason) if reason.is_agents() => "n answers, r requeues, Enter shows what it needs",
        Some(BlockReason::Operator) if item.kind == AttentionKind::OperatorTask => {
            "m marks it as done, or cancels it"
        }
        _ => &item.action,
    }
}

fn named(app: &App, run: &RunId, id: &TaskId) -> Vec<Span<'static>> {
    vec![
        format!("{} ", clipped_id(id, WIDEST_ID)).bold(),
        app.task_of(Some(run), id).map(|task| text::headline(&task.title)).unwrap_or_default().into(),
    ]
}

fn worker(app: &App, operation: &OperationLine, width: usize) -> Row {
    let whole_run = match operation.kind {
        OperationKind::Plan => "Planning",
        OperationKind::Check => "Final check",
        OperationKind::Probe => "Trying the commands",
        OperationKind::Review | OperationKind::InterimReview => "Reviewing the product",
        OperationKind::Consult => "Looking into the setup",
        _ => "Hook or cleanup",
    };
    let name = match &operation.task {
        Some(id) if operation.with.is_empty() => named(app, &operation.run, id),
        Some(_) => vec![text::list(operation.tasks().map(|id| clipped_id(id, WIDEST_ID))).bold()],
        None => vec![whole_run.bold()],
    };
    let is_gone = operation.process == ProcessState::Missing;
    let time = operation.started.filter(|_| !is_gone).map(|started| app.since(started)).unwrap_or_default();
    let who = operation
        .agent
        .iter()
        .map(ToString::to_string)
        .filter(|name| !name.ends_with("command"))
        .chain(operation.activity.clone());
    let detail = if is_gone { "its process is gone".red() } else { Span::styled(text::list(who), QUIET) };
    Row {
        subject: operation.task.clone().map_or(Subject::Operation(operation.id.clone()), Subject::Task),
        run: Some(operation.run.clone()),
        lines: vec![
            spread(name, time.into(), width),
            spread(vec![format!("{}  ", operation.kind.shown()).fg(ACCENT), detail], "".into(), width),
        ],
    }
}
