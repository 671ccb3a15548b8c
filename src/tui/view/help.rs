//! Every key.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;

use super::parts::{ACCENT, Panel, padded, wrapped};
use crate::tui::app::App;

const KEY_WIDTH: usize = 10;

const KEYS: &[(&str, &[(&str, &str)])] = &[
    (
        "Look",
        &[
            ("1", "Overview"),
            ("2", "Tasks"),
            ("/", "Search the tasks"),
            ("f", "Filter them: active, ready, waiting, blocked, done, cancelled"),
            ("Enter", "Inspect the selected task"),
            ("d", "Its diff, or the run's"),
            ("l", "The log of its worker or check, or of the planner"),
            ("3", "Activity. Scrolling freezes it, and End resumes"),
            ("h", "Activity of earlier runs too"),
            ("4", "Statistics"),
            ("5", "The report"),
            ("c", "Copy a handoff for an agent: the task, or from the overview the run"),
        ],
    ),
    (
        "Steer",
        &[
            ("m", "The menu: start, land, undo, rework, approve, cancel, mark as done"),
            ("n", "A note for the selected task, or for the whole run"),
            ("r", "Requeue the selected task"),
            ("a", "Add a plan. In a task's diff: approve its change"),
            ("s", "Settings. In the inspector: skip its agent call"),
            ("Space", "Pause, or go on"),
            ("x", "Drain: finish what is running, then stop"),
        ],
    ),
    (
        "Move",
        &[
            ("j k ↑ ↓", "Down and up. Also Page Up, Page Down, Home and End"),
            ("Tab", "The next screen"),
            ("Esc", "Back"),
            ("q", "Leave. If the run is this dashboard's own, drain or interrupt it"),
            ("Ctrl-C", "Leave. If the run is its own, interrupt it and keep the work"),
        ],
    ),
];

pub fn draw(frame: &mut Frame, area: Rect, app: &mut App) {
    let panel = Panel::draw(frame, area, "Keys", "in either case", true);
    let mut lines = Vec::new();
    for (title, keys) in KEYS {
        lines.extend((!lines.is_empty()).then(Line::default));
        lines.push(title.bold().into());
        for (key, meaning) in *keys {
            for (index, mut line) in wrapped(meaning, panel.width().saturating_sub(KEY_WIDTH), Style::new())
                .into_iter()
                .enumerate()
            {
                line.spans.insert(0, padded(if index == 0 { key } else { "" }, KEY_WIDTH).fg(ACCENT).bold());
                lines.push(line);
            }
        }
    }
    panel.scroll(frame, lines, &mut app.scroll);
}
