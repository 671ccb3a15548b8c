//! The looks and pieces that every screen shares. Only the terminal's own sixteen colours are used.

use std::ops::Range;

use jiff::Timestamp;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{
    Block, BorderType, Borders, Padding, Paragraph, Scrollbar, ScrollbarOrientation, ScrollbarState,
};

use crate::model::{TaskId, text};
use crate::report::Tone;
use crate::tui::app::App;
use crate::tui::scroll::Scroll;

pub const ACCENT: Color = Color::Cyan;
pub const QUIET: Style = Style::new().dim();
/// On a screen with fewer rows than this, the tabs and blank lines are left out.
pub const TALL: u16 = 20;
pub const WIDEST_ID: usize = 20;
/// Narrower panels do without their sides and bottom.
const FRAMED: u16 = 56;

pub fn style_of(tone: Tone) -> Style {
    match tone {
        Tone::Plain => Style::new(),
        Tone::Quiet => QUIET,
        Tone::Good => Style::new().green(),
        Tone::Bad => Style::new().red(),
        Tone::Action => Style::new().yellow(),
    }
}

/// A titled area, drawn at once.
pub struct Panel {
    outer: Rect,
    pub inner: Rect,
}

impl Panel {
    pub fn draw(frame: &mut Frame, outer: Rect, title: &str, remark: &str, has_focus: bool) -> Self {
        let is_framed = frame.area().width >= FRAMED;
        let title = clipped(title, usize::from(outer.width).saturating_sub(4));
        let remark = clipped(remark, usize::from(outer.width).saturating_sub(width_of(&title) + 8));
        let mut block = Block::new()
            .borders(if is_framed { Borders::ALL } else { Borders::TOP })
            .border_type(BorderType::Rounded)
            .border_style(if has_focus { Style::new().fg(ACCENT) } else { QUIET })
            .padding(if is_framed { Padding::horizontal(1) } else { Padding::right(1) })
            .title(Span::from(format!(" {title} ")).bold().not_dim());
        if width_of(&remark) > 1 {
            block = block.title(Line::from(format!(" {remark} ")).right_aligned());
        }
        let inner = block.inner(outer);
        frame.render_widget(block, outer);
        Self { outer, inner }
    }

    pub fn width(&self) -> usize {
        self.inner.width.into()
    }

    pub fn height(&self) -> usize {
        self.inner.height.into()
    }

    /// Draws `lines`, which are the rows `window` out of `length` in all.
    pub fn show(&self, frame: &mut Frame, lines: Vec<Line>, window: Range<usize>, length: usize) {
        frame.render_widget(Paragraph::new(lines), self.inner);
        if window.len() < length && !self.inner.is_empty() {
            let bar = Scrollbar::new(ScrollbarOrientation::VerticalRight)
                .begin_symbol(None)
                .end_symbol(None)
                .track_symbol(None)
                .thumb_symbol("┃");
            let mut state = ScrollbarState::new(length - window.len() + 1)
                .position(window.start)
                .viewport_content_length(window.len());
            frame.render_stateful_widget(
                bar,
                Rect { y: self.inner.y, height: self.inner.height, ..self.outer },
                &mut state,
            );
        }
    }

    pub fn scroll(&self, frame: &mut Frame, mut lines: Vec<Line>, scroll: &mut Scroll) {
        let length = lines.len();
        let window = scroll.window(length, self.height());
        self.show(frame, lines.drain(window.clone()).collect(), window, length);
    }
}

pub fn width_of(text: &str) -> usize {
    Span::raw(text).width()
}

/// Shortens `text` to at most `width` columns, ending in an ellipsis if anything was cut.
pub fn clipped(text: &str, width: usize) -> String {
    if width_of(text) <= width {
        return text.to_owned();
    }
    let ends = text.char_indices().map(|(index, _)| index);
    let end = ends.take_while(|end| width_of(&text[..*end]) < width).last();
    end.map(|end| format!("{}…", &text[..end])).unwrap_or_default()
}

/// Leaves out the middle of a long id, since ids that start alike tend to differ at their ends.
pub fn clipped_id(id: &TaskId, width: usize) -> String {
    let id = id.to_string();
    if width_of(&id) <= width {
        return id;
    }
    let starts = id.char_indices().rev().map(|(index, _)| index);
    let start = starts.take_while(|start| width_of(&id[*start..]) <= width / 2).last().unwrap_or(id.len());
    clipped(&id, width - width_of(&id[start..])) + &id[start..]
}

/// Clips or pads `text` to exactly `width` columns.
pub fn padded(text: &str, width: usize) -> String {
    let text = clipped(text, width);
    format!("{text}{}", " ".repeat(width.saturating_sub(width_of(&text))))
}

/// Wraps `text`, with further lines indented like the first.
pub fn wrapped(text: &str, width: usize, style: Style) -> Vec<Line<'static>> {
    let wrap = |line: &str| {
        let line = text::as_shown(line);
        let indent = " ".repeat((line.len() - line.trim_start_matches(' ').len()).min(width / 2));
        let options = textwrap::Options::new(width.max(1))
            .subsequent_indent(&indent)
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        textwrap::wrap(&line, options)
            .into_iter()
            .map(|part| Line::styled(part.into_owned(), style))
            .collect::<Vec<_>>()
    };
    text.split('\n').flat_map(wrap).collect()
}

/// As much of the left part as fits, and then `right` at the far end.
pub fn spread(left: Vec<Span<'static>>, right: Span<'static>, width: usize) -> Line<'static> {
    let (mut room, mut spans) =
        (width.saturating_sub(right.width() + usize::from(right.width() > 0)), Vec::new());
    for span in left {
        let span = Span::styled(clipped(&span.content, room), span.style);
        room = room.saturating_sub(span.width());
        spans.push(span);
    }
    spans.extend([" ".repeat(room + usize::from(right.width() > 0)).into(), right]);
    Line::from(spans)
}

/// A bar, drawn in eighths of a cell. Anything above zero shows.
pub fn bar(share: f64, width: usize) -> String {
    let eighths = (share.clamp(0.0, 1.0) * 8.0 * width as f64).ceil() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

/// `950`, `12.3k`, `4.56M`.
pub fn short_count(count: u64) -> String {
    match count {
        0..1000 => count.to_string(),
        1000..1_000_000 => format!("{:.1}k", count as f64 / 1e3),
        _ => format!("{:.2}M", count as f64 / 1e6),
    }
}

impl App {
    pub(super) fn since(&self, time: Timestamp) -> String {
        text::span(self.now.duration_since(time).as_secs_f64())
    }

    /// A time, with its day unless that is today.
    pub(super) fn clock(&self, time: Timestamp, with_seconds: bool) -> String {
        let [then, now] = [time, self.now].map(|time| self.zone.to_datetime(time));
        let format = match (then.date() == now.date(), with_seconds) {
            (true, true) => "%H:%M:%S",
            (true, false) => "%H:%M",
            (false, _) => "%m-%d %H:%M",
        };
        then.strftime(format).to_string()
    }
}
