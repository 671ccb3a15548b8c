//! Times, totals, and what each day's work took.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};

use super::parts::{ACCENT, Panel, QUIET, bar, padded, short_count, wrapped};
use crate::model::{Day, spending, text};
use crate::report::{DayLine, Statistics, Timing};
use crate::tui::app::{App, Figures};

const NOT_KNOWN: &str = "–";
const FIGURE_WIDTH: usize = 13;
const DATE_WIDTH: usize = 7;
const VALUE_WIDTH: usize = 8;
/// Below this, the measures are stacked.
const SIDE_BY_SIDE: usize = 72;

struct Measure {
    name: &'static str,
    colour: Color,
    of: fn(&Day) -> Option<f64>,
    written: fn(f64) -> String,
}

const MEASURES: [Measure; 4] = [
    Measure {
        name: "Tasks done",
        colour: Color::Green,
        of: |day| Some(day.counts.integrations as f64),
        written: |count| count.to_string(),
    },
    Measure {
        name: "Hours active",
        colour: Color::Cyan,
        of: |day| Some((day.active_seconds / 36.0).round() / 100.0),
        written: |hours| format!("{hours:.2}"),
    },
    Measure {
        name: "Tokens",
        colour: Color::Magenta,
        of: |day| Some(day.tokens? as f64),
        written: |count| short_count(count as u64),
    },
    Measure { name: "Dollars", colour: Color::Yellow, of: |day| day.cost_usd, written: text::dollars },
];

pub fn draw(frame: &mut Frame, area: Rect, app: &mut App) {
    let Figures { taken, timing, statistics } = &app.figures;
    let panel = Panel::draw(frame, area, "Statistics", &format!("as of {}", app.clock(*taken, true)), true);
    let width = panel.width();
    let mut lines = figures(timing, statistics, width);
    let crashes = (timing.available && !timing.history_complete).then(|| {
        "Some time is not counted: a crash left its end unknown, or it was never recorded.".to_owned()
    });
    let models = statistics.models.iter().map(|model| {
        let cost = model.cost_usd.map(|cost| format!(", {}", text::dollars(cost))).unwrap_or_default();
        format!(
            "{}: {} tokens{cost}",
            model.model.as_deref().unwrap_or("An unnamed model"),
            short_count(model.tokens.total())
        )
    });
    let remarks = spending::costs(&statistics.usage).into_iter().chain(models).chain(crashes);
    lines.extend(remarks.flat_map(|remark| wrapped(&remark, width, QUIET)));
    lines.extend([Line::default(), "By day, in UTC".fg(ACCENT).bold().into()]);
    let days: Vec<_> = statistics.days.iter().rev().collect();
    if width >= SIDE_BY_SIDE {
        lines.extend(chart(&days, &MEASURES, width));
    } else {
        let busy: Vec<_> = days.into_iter().filter(|day| day.figures != Day::default()).collect();
        lines.extend(MEASURES.chunks(1).flat_map(|measure| chart(&busy, measure, width)));
    }
    panel.scroll(frame, lines, &mut app.scroll);
}

fn figures(timing: &Timing, statistics: &Statistics, width: usize) -> Vec<Line<'static>> {
    let (counts, usage) = (statistics.counts, &statistics.usage);
    let figures = [
        ("Elapsed", timing.elapsed_seconds.map(text::span)),
        ("Active", timing.active_seconds.map(text::span)),
        ("Workers", timing.worker_seconds.map(text::span)),
        ("Controller", timing.controller_seconds.map(text::span)),
        ("Delivered", Some(counts.integrations.to_string())),
        ("Repairs", Some(counts.repairs.to_string())),
        ("Check runs", Some(counts.checks.to_string())),
        ("Agent calls", Some(usage.calls.to_string())),
        ("Tokens", usage.tokens.map(|tokens| short_count(tokens.total()))),
        ("Cost", statistics.cost_usd.map(text::dollars)),
    ];
    let rows = figures.chunks((width / FIGURE_WIDTH).max(1)).flat_map(|row| {
        let names = row.iter().map(|(name, _)| Span::styled(padded(name, FIGURE_WIDTH), QUIET));
        let values =
            row.iter().map(|(_, value)| padded(value.as_deref().unwrap_or(NOT_KNOWN), FIGURE_WIDTH).bold());
        [Line::from_iter(names), Line::from_iter(values)]
    });
    rows.chain([Line::default()]).collect()
}

/// A row for each day, and a column of bars for each measure, scaled to its own largest.
fn chart(days: &[&DayLine], measures: &[Measure], width: usize) -> Vec<Line<'static>> {
    let column = width.saturating_sub(DATE_WIDTH) / measures.len();
    let bar_width = column.saturating_sub(VALUE_WIDTH + 2);
    let names = measures.iter().map(|measure| padded(measure.name, column).fg(measure.colour).bold());
    let heading = std::iter::once(" ".repeat(DATE_WIDTH).into()).chain(names).collect();
    let row = |day: &&DayLine| {
        let cells = measures.iter().flat_map(|measure| {
            let largest = days.iter().filter_map(|day| (measure.of)(&day.figures)).fold(0.0, f64::max);
            let value = (measure.of)(&day.figures).filter(|_| day.figures != Day::default());
            let filled = bar(value.filter(|_| largest > 0.0).map_or(0.0, |value| value / largest), bar_width);
            let written = value.map_or(Span::styled(padded(NOT_KNOWN, VALUE_WIDTH), QUIET), |value| {
                padded(&(measure.written)(value), VALUE_WIDTH).into()
            });
            [written, Span::styled(padded(&filled, bar_width + 2), Style::new().fg(measure.colour))]
        });
        std::iter::once(Span::styled(day.date.strftime("%b %d ").to_string(), QUIET)).chain(cells).collect()
    };
    std::iter::once(heading).chain(days.iter().map(row)).collect()
}
