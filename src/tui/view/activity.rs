//! The journal, with what operations are doing in between.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::parts::{Panel, QUIET, spread, style_of};
use crate::tui::app::App;
use crate::tui::history::Entry;

pub fn draw(frame: &mut Frame, area: Rect, app: &mut App) {
    let wanted = app.history.entries.iter().filter(|entry| app.shows_earlier_runs || app.is_current(entry));
    let (entries, later): (Vec<_>, Vec<_>) =
        wanted.partition(|entry| app.frozen_at.is_none_or(|last| entry.serial <= last));
    let remark =
        if app.frozen_at.is_some() { format!("frozen, {} new", later.len()) } else { "following".into() };
    let title = if app.shows_earlier_runs { "Activity, all runs" } else { "Activity" };
    let panel = Panel::draw(frame, area, title, &remark, true);
    let window = app.scroll.window(entries.len(), panel.height());
    let line = |entry: &&Entry| {
        let time = Span::styled(format!("{} ", app.clock(entry.time, panel.width() > 50)), QUIET);
        spread(
            vec![time, Span::styled(entry.message.clone(), style_of(entry.tone))],
            "".into(),
            panel.width(),
        )
    };
    let mut lines: Vec<_> = entries[window.clone()].iter().map(line).collect();
    lines.extend(entries.is_empty().then(|| Line::styled("Nothing has happened yet.", QUIET)));
    panel.show(frame, lines, window, entries.len());
}
