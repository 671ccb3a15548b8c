//! Diffs, logs and the report.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;

use super::parts::{ACCENT, Panel, QUIET, style_of, wrapped};
use crate::agent::LogEntryKind;
use crate::model::{Result, Section, TaskId, text};
use crate::report::{Dispute, Subject, Tone};
use crate::tui::app::App;
use crate::tui::data::Details;

/// The most lines to show, since every frame wraps all of them.
const MOST_LINES: usize = 3000;
const MOST_ITEMS: usize = 500;
const LONGEST_LINE: usize = 2000;

/// What to show in place of details that are still being read, or could not be.
pub fn unread(fetched: Option<&Result<Details>>, width: usize) -> Vec<Line<'static>> {
    match fetched {
        Some(Err(problem)) => {
            wrapped(&format!("{}\n{}", problem.cause, problem.remedy), width, style_of(Tone::Bad))
        }
        _ => vec![Line::styled("Reading…", QUIET)],
    }
}

pub fn diff(frame: &mut Frame, area: Rect, app: &mut App, task: Option<&TaskId>) {
    let panel = Panel::draw(
        frame,
        area,
        &task.map_or("Diff of the run".into(), |id| format!("Diff of {id}")),
        "",
        true,
    );
    let (mut lines, width) = (Vec::new(), panel.width());
    match app.fetched() {
        Some(Ok(Details::Diff(changes))) => {
            for change in changes.iter().rev() {
                lines.extend(wrapped(&change.heading(), width, Style::new().fg(ACCENT).bold()));
                if let Some(Dispute { claims, evidence, .. }) = &change.dispute {
                    lines.push("It needs your approval, which `a` gives, because it".bold().into());
                    lines.extend(
                        claims
                            .iter()
                            .flat_map(|claim| wrapped(&format!("  {claim}"), width, style_of(Tone::Bad))),
                    );
                    lines.extend(wrapped(evidence, width, QUIET));
                }
                // As git has it, since a carriage return in a file is a change worth seeing.
                let shown = |line: &str| {
                    text::one_line(&text::shortened(line.into(), LONGEST_LINE).replace('\t', "    "))
                };
                lines.extend(
                    change
                        .patch
                        .split_terminator('\n')
                        .flat_map(|line| wrapped(&shown(line), width, look_of_diff(line))),
                );
                lines.push(Line::default());
            }
            lines.extend(changes.is_empty().then(|| Line::styled("No changes yet.", QUIET)));
        }
        other => lines = unread(other, width),
    }
    panel.scroll(frame, lines, &mut app.scroll);
}

fn look_of_diff(line: &str) -> Style {
    match line {
        _ if line.starts_with("diff ") => Style::new().bold(),
        _ if ["\\ ", "+++ ", "--- ", "index ", "new file", "deleted file"]
            .iter()
            .any(|start| line.starts_with(start)) =>
        {
            QUIET
        }
        _ if line.starts_with("@@") => Style::new().magenta(),
        _ if line.starts_with('+') => style_of(Tone::Good),
        _ if line.starts_with('-') => style_of(Tone::Bad),
        _ => Style::new(),
    }
}

pub fn report(frame: &mut Frame, area: Rect, app: &mut App) {
    let panel = Panel::draw(frame, area, "Report", "", true);
    let (mut lines, width) = (Vec::new(), panel.width());
    match app.fetched() {
        Some(Ok(Details::Report(reports))) => {
            for (headline, sections) in reports {
                lines.extend(wrapped(headline, width, Style::new().bold()));
                for Section { name, items } in sections {
                    lines.extend([Line::default(), name.fg(ACCENT).bold().into()]);
                    for (line, more) in items.iter().take(MOST_ITEMS) {
                        lines.extend(wrapped(
                            &text::shortened(text::flattened(line), LONGEST_LINE),
                            width,
                            Style::new(),
                        ));
                        lines.extend(
                            more.iter().flat_map(|more| wrapped(&textwrap::indent(more, "  "), width, QUIET)),
                        );
                    }
                    let more = items.len().checked_sub(MOST_ITEMS).filter(|more| *more > 0);
                    lines.extend(more.map(|more| Line::styled(format!("and {more} more"), QUIET)));
                }
                lines.push(Line::default());
            }
            lines.extend(reports.is_empty().then(|| Line::styled("Looper has not run here yet.", QUIET)));
        }
        other => lines = unread(other, width),
    }
    panel.scroll(frame, lines, &mut app.scroll);
}

pub fn log(frame: &mut Frame, area: Rect, app: &mut App) {
    let logs = if let Some(Ok(Details::Log(logs))) = app.fetched() { Some(logs) } else { None };
    let first = logs.and_then(|logs| logs.first());
    let running = app
        .summary
        .status
        .observation
        .operations
        .iter()
        .find(|operation| first.is_some_and(|log| log.operation == operation.id));
    let whose = match (running, app.subject()) {
        (Some(operation), _) => format!(" of {}", operation.name()),
        (None, Subject::Task(id)) => format!(" of {id}"),
        (None, _) => String::new(),
    };
    let remark = match first.map(|log| (log.live, app.scroll.follows)) {
        Some((true, true)) => "live",
        Some((true, false)) => "scrolled; End follows",
        Some((false, _)) => "ended",
        None => "",
    };
    let panel = Panel::draw(frame, area, &format!("Log{whose}"), remark, true);
    let (mut lines, width) = (Vec::new(), panel.width());
    for log in logs.into_iter().flatten() {
        lines.extend((!lines.is_empty()).then(Line::default));
        lines.push(text::one_line(&log.log).fg(ACCENT).bold().into());
        for line in &log.lines[log.lines.len().saturating_sub(MOST_LINES)..] {
            let style = match line.kind {
                LogEntryKind::Text => Style::new(),
                LogEntryKind::Tool => Style::new().magenta(),
                LogEntryKind::Output => QUIET,
                LogEntryKind::Error => style_of(Tone::Bad),
            };
            lines.extend(wrapped(&line.to_string(), width, style));
        }
        if log.lines.is_empty() {
            let why = if log.live {
                "Nothing yet. Agents may buffer their output, so this does not mean that it is stuck."
            } else {
                "It wrote nothing."
            };
            lines.extend(wrapped(why, width, QUIET));
        }
    }
    match logs {
        Some(logs) if logs.is_empty() => {
            lines = wrapped(
                "No log: nothing has run for it yet, or its logs were pruned or deleted.",
                width,
                QUIET,
            )
        }
        Some(_) => {}
        None => lines = unread(app.fetched(), width),
    }
    panel.scroll(frame, lines, &mut app.scroll);
}
