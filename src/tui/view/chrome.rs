//! The lines that are on every screen.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::{Color, Stylize};
use ratatui::text::{Line, Span};

use super::parts::{ACCENT, QUIET, spread, style_of, width_of, wrapped};
use crate::model::{OperationKind, text};
use crate::report::{RunState, Tone};
use crate::tui::app::{App, Mode, Screen};
use crate::tui::dialog::Question;

const NOTICE_LINES: usize = 3;
const ROOMY: u16 = 70;

pub fn header(frame: &mut Frame, area: Rect, app: &App) {
    let (status, state) = (&app.summary.status, app.state());
    let operations = &status.observation.operations;
    let planner = operations
        .iter()
        .find(|operation| operation.kind == OperationKind::Plan)
        .filter(|_| state == RunState::Running);
    let word = match planner.and_then(|planner| planner.started) {
        Some(started) => format!("PLANNING {}", app.since(started)),
        None if app.has_crashed() => "CRASHED".into(),
        None => state.to_string().to_uppercase(),
    };
    let colour = match state {
        _ if app.has_crashed() => Color::Red,
        RunState::Running | RunState::Complete => Color::Green,
        RunState::Waiting | RunState::Paused | RunState::Stopping | RunState::Unknown => Color::Yellow,
        RunState::Blocked => Color::Red,
        RunState::Stopped => Color::Gray,
    };
    let (is_roomy, (done, all)) = (area.width >= ROOMY, status.progress());
    let mut left = vec![format!(" {word} ").fg(colour).reversed().bold()];
    left.extend(is_roomy.then(|| format!("  {}", super::parts::clipped(&app.project, 24)).bold()));
    left.extend(
        (all > 0)
            .then(|| if is_roomy { format!("  {done}/{all} done") } else { format!(" {done}/{all}") }.into()),
    );
    let needs = status.attention.len();
    left.extend(
        (needs > 0)
            .then(|| if is_roomy { format!("  {needs} for you") } else { format!(" {needs}!") }.red().bold()),
    );
    left.extend((is_roomy && app.mode == Mode::ReadOnly).then(|| Span::styled("  read-only", QUIET)));

    let silence = operations.iter().filter_map(|operation| operation.silent_seconds).min_by(f64::total_cmp);
    let right = match silence {
        _ if state == RunState::Unknown => "stale ".yellow(),
        Some(seconds) => {
            let seconds = seconds + app.now.duration_since(app.summary.view.now).as_secs_f64();
            Span::styled(
                format!("{}silent {} ", if is_roomy { "agents " } else { "" }, text::span(seconds)),
                QUIET,
            )
        }
        None => "".into(),
    };
    frame.render_widget(spread(left, right, area.width.into()), area);
}

pub fn tabs(frame: &mut Frame, area: Rect, app: &App) {
    let tab = |(index, (key, name)): (usize, (&str, &'static str))| {
        let key = if area.width >= ROOMY { format!(" {key} ") } else { " ".into() };
        let name =
            if index == app.tab() { name.fg(ACCENT).bold().underlined() } else { Span::styled(name, QUIET) };
        [key.fg(ACCENT), name, if area.width >= ROOMY { "  " } else { "" }.into()]
    };
    let names = [("1", "Overview"), ("2", "Tasks"), ("3", "Activity"), ("4", "Statistics"), ("5", "Report")];
    frame.render_widget(Line::from_iter(names.into_iter().enumerate().flat_map(tab)), area);
}

pub fn notice(app: &App, width: u16) -> Vec<Line<'static>> {
    let notice = app
        .notice
        .as_ref()
        .filter(|notice| notice.until > app.now)
        .map(|notice| (notice.tone, notice.text.clone()));
    let leaving = || {
        (app.is_leaving && app.state() == RunState::Stopping)
            .then(|| "Leaving once the run has stopped. Ctrl-C interrupts it, and keeps the work.".into())
    };
    let Some((tone, text)) = notice.or_else(|| Some((Tone::Action, leaving()?))) else { return Vec::new() };
    wrapped(&format!(" {text}"), width.into(), style_of(tone)).into_iter().take(NOTICE_LINES).collect()
}

/// Draws as many key hints as fit, the most useful first, and always the key that shows the help.
pub fn hints(frame: &mut Frame, area: Rect, app: &App) {
    const STEERING: [&str; 8] = ["menu", "requeue", "note", "pause", "drain", "settings", "skip", "approve"];
    let (own, always): (&[_], &[_]) = match app.dialog.as_ref().map(|dialog| &dialog.question) {
        Some(Question::Quit) => (&[("d", "drain"), ("i", "interrupt")], &[("Esc", "stay")]),
        Some(Question::Menu(_)) => (&[("1-9", "choose")], &[("Esc", "close")]),
        Some(Question::Confirm { .. }) => (&[("y", "yes")], &[("Esc", "no")]),
        Some(Question::Settings { .. }) => (&[("Enter", "apply"), ("Tab", "next")], &[("Esc", "cancel")]),
        Some(_) => (&[("Enter", "send")], &[("Esc", "cancel")]),
        None if app.tasks.is_searching => (&[("Enter", "keep")], &[("Esc", "clear")]),
        None => (keys_of(&app.screen), &[("?", "help"), ("q", "quit")]),
    };
    let size = |(key, name): &(&str, &str)| width_of(key) + width_of(name) + 3;
    let mut room = (usize::from(area.width) + 1).saturating_sub(always.iter().map(size).sum());
    let usable = own.iter().filter(|(_, name)| app.mode != Mode::ReadOnly || !STEERING.contains(name));
    let fitting =
        usable.map_while(|hint| room.checked_sub(size(hint)).map(|left| room = left).map(|()| hint));
    let is_paused = app.state() == RunState::Paused;
    let spans = fitting.chain(always).flat_map(|&(key, name)| {
        [
            format!(" {key}").fg(ACCENT).bold(),
            Span::styled(format!(" {} ", if name == "pause" && is_paused { "go on" } else { name }), QUIET),
        ]
    });
    frame.render_widget(Line::from_iter(spans), area);
}

fn keys_of(screen: &Screen) -> &'static [(&'static str, &'static str)] {
    match screen {
        Screen::Overview => &[
            ("Tab", "tasks"),
            ("m", "menu"),
            ("Enter", "open"),
            ("l", "log"),
            ("d", "diff"),
            ("Space", "pause"),
            ("n", "note"),
            ("s", "settings"),
            ("c", "copy"),
            ("x", "drain"),
        ],
        Screen::Tasks => &[
            ("/", "find"),
            ("f", "filter"),
            ("Enter", "inspect"),
            ("m", "menu"),
            ("l", "log"),
            ("d", "diff"),
            ("r", "requeue"),
            ("n", "note"),
            ("c", "copy"),
        ],
        Screen::Inspector(_) => &[
            ("Esc", "back"),
            ("m", "menu"),
            ("n", "note"),
            ("r", "requeue"),
            ("l", "log"),
            ("d", "diff"),
            ("s", "skip"),
            ("a", "approve"),
            ("c", "copy"),
        ],
        Screen::Log(_) => &[("Esc", "back"), ("End", "follow"), ("↑↓", "scroll"), ("c", "copy")],
        Screen::Activity => &[("End", "follow"), ("h", "earlier runs"), ("↑↓", "scroll"), ("Tab", "next")],
        Screen::Diff(_) | Screen::Report => &[("Esc", "back"), ("m", "menu"), ("↑↓", "scroll")],
        Screen::Statistics | Screen::Help => &[("Esc", "back"), ("↑↓", "scroll")],
    }
}
