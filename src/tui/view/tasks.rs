//! The list of tasks, and the inspector.

use ratatui::Frame;
use ratatui::layout::Constraint::Fill;
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};

use super::pages::unread;
use super::parts::{
    ACCENT, Panel, QUIET, WIDEST_ID, clipped_id, padded, spread, style_of, width_of, wrapped,
};
use crate::model::text;
use crate::report::{TaskLine, Tone};
use crate::tui::app::{App, Screen};
use crate::tui::data::Details;
use crate::tui::scroll::Scroll;
use crate::tui::task_list::TaskState;

pub fn draw(frame: &mut Frame, area: Rect, app: &mut App) {
    let is_inspecting = matches!(app.screen, Screen::Inspector(_));
    let [left, right] =
        if app.is_wide { Layout::horizontal([Fill(5), Fill(6)]).areas(area) } else { [area; 2] };
    if app.is_wide || !is_inspecting {
        list(frame, left, app, !is_inspecting);
    }
    if app.is_wide || is_inspecting {
        inspector(frame, right, app, is_inspecting);
    }
}

fn list(frame: &mut Frame, area: Rect, app: &mut App, has_focus: bool) {
    let (list, tasks) = (&mut app.tasks, &app.summary.status.tasks);
    let search = (list.is_searching || !list.search.value().is_empty())
        .then(|| format!(" /{}", text::one_line(list.search.value())));
    let title = format!("{} tasks{}", list.filter.map_or("all", TaskState::name), search.unwrap_or_default());
    let (title, shown) = (title[..1].to_uppercase() + &title[1..], list.shown.len());
    let place = if shown == 0 { String::new() } else { format!("{}/{shown}", list.cursor.index + 1) };
    let panel = Panel::draw(frame, area, &title, &place, has_focus);
    if list.is_searching {
        frame.set_cursor_position((
            (panel.inner.x + width_of(&title) as u16)
                .max(area.x + 1 + width_of(&title) as u16)
                .min(area.right().saturating_sub(1)),
            area.y,
        ));
    }
    let window = list.cursor.window(shown, panel.height());
    let visible: Vec<_> = list.shown[window.clone()].iter().map(|&index| &tasks[index]).collect();
    let id_width = visible
        .iter()
        .map(|task| width_of(&task.id.to_string()))
        .max()
        .unwrap_or(0)
        .min(WIDEST_ID)
        .min(panel.width() / 3);
    let line = |(index, task): (usize, &TaskLine)| {
        let line = row(task, id_width, panel.width(), app.summary.status.runs.len() > 1);
        match (index == list.cursor.index, has_focus) {
            (true, true) => Line::from(line.to_string()).fg(ACCENT).reversed(),
            (true, false) => line.bold(),
            (false, _) => line,
        }
    };
    let mut lines: Vec<_> = window.clone().zip(visible).map(line).collect();
    lines.extend((shown == 0).then(|| {
        Line::styled(if tasks.is_empty() { "No tasks yet" } else { "None. Esc shows them all" }, QUIET)
    }));
    panel.show(frame, lines, window, shown);
}

fn row(task: &TaskLine, id_width: usize, width: usize, shows_run: bool) -> Line<'static> {
    let standing = TaskState::of(task);
    let (mark, style) = match standing {
        TaskState::Active => ('●', Style::new().fg(ACCENT)),
        TaskState::Ready => ('○', Style::new()),
        TaskState::Waiting => ('◌', QUIET),
        TaskState::Blocked => ('✗', style_of(Tone::Bad)),
        TaskState::Cancelled => ('–', QUIET),
        TaskState::Done => ('✓', style_of(Tone::Good)),
    };
    let spans = vec![
        Span::styled(format!("{mark} "), style),
        padded(&clipped_id(&task.id, id_width), id_width).bold(),
        format!(" {}", text::headline(&task.title)).into(),
    ];
    let priority = if width >= 60 { format!("P{}  ", task.priority) } else { String::new() };
    // `--run` takes this first part of the id.
    let run = task.run.as_ref().filter(|_| shows_run).and_then(|run| run.as_ref().split('-').next());
    let run = run.map(|run| format!("{run}  ")).unwrap_or_default();
    spread(spans, Span::styled(format!("{run}{priority}{:>9}", standing.name()), style), width)
}

fn inspector(frame: &mut Frame, area: Rect, app: &mut App, has_focus: bool) {
    let task = app.selected_task();
    let line = task.as_ref().and_then(|id| app.task(id));
    let title = task.as_ref().map_or("Inspector".into(), ToString::to_string);
    let panel =
        Panel::draw(frame, area, &title, line.map_or("", |task| TaskState::of(task).name()), has_focus);
    let mut lines = Vec::new();
    match app.fetched() {
        Some(Ok(Details::Inspection(inspection))) => {
            for section in inspection.sections(&app.zone) {
                lines.extend((!lines.is_empty()).then(Line::default));
                lines.push(section.title.fg(ACCENT).bold().into());
                lines.extend(
                    section
                        .lines
                        .iter()
                        .flat_map(|(tone, line)| wrapped(line, panel.width(), style_of(*tone))),
                );
            }
        }
        other => lines.extend(task.into_iter().flat_map(|_| unread(other, panel.width()))),
    }
    if has_focus {
        panel.scroll(frame, lines, &mut app.scroll)
    } else {
        panel.scroll(frame, lines, &mut Scroll::default())
    }
}
