//! A question, over the screen.

use ratatui::Frame;
use ratatui::layout::{Constraint, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Clear, Padding, Paragraph};
use tui_input::Input;

use super::parts::{ACCENT, QUIET, clipped, padded, style_of, width_of, wrapped};
use crate::model::text;
use crate::report::Tone;
use crate::tui::dialog::{Dialog, Question};

const WIDEST: u16 = 68;
const LABEL_WIDTH: usize = 13;

#[derive(Default)]
struct Form {
    width: usize,
    lines: Vec<Line<'static>>,
    cursor: Option<(usize, usize)>,
}

pub fn draw(frame: &mut Frame, area: Rect, dialog: &Dialog) {
    let width = area.width.min(WIDEST);
    let mut form = Form { width: width.saturating_sub(4).into(), ..Form::default() };
    let title = match &dialog.question {
        Question::Quit => {
            form.choice("d", "Drain: let running agents finish");
            form.choice("i", "Interrupt, keep work");
            "The run ends with this dashboard".into()
        }
        Question::Confirm { question, .. } => {
            form.show_notice(question, Style::new());
            form.choice("y", "Yes");
            "Confirm".into()
        }
        Question::Menu(entries) => {
            for (number, (label, _)) in (1..).zip(entries) {
                form.choice(&number.to_string(), &text::one_line(label));
            }
            "Menu".into()
        }
        Question::Note { task, about, is_feedback, text, .. } => {
            if !about.trim().is_empty() {
                // The field has to stay in view.
                let room = usize::from(area.height).saturating_sub(4) * form.width * 3 / 4;
                form.show_notice(&text::shortened(text::flattened(about), room), style_of(Tone::Action));
            }
            let (what, hint) = match is_feedback {
                true => ("Feedback", "What is to be different"),
                false => ("Note", "Guidance, or the answer to a question"),
            };
            form.field("> ", text, hint, true);
            task.as_ref().map_or("Note for every agent".into(), |task| format!("{what} for {}", task.id))
        }
        Question::Plan { file } => {
            form.show_notice("The planner makes tasks of this file of requirements.", QUIET);
            form.field("> ", file, "Its path", true);
            "Add a plan".into()
        }
        Question::Settings { fields, focus, .. } => {
            for (index, field) in fields.iter().enumerate() {
                form.field(&padded(field.label, LABEL_WIDTH), &field.input, field.otherwise, index == *focus);
            }
            "Settings, until Looper ends".to_owned()
        }
    };
    dialog.mistake.iter().for_each(|mistake| form.show_notice(&mistake.remedy, style_of(Tone::Bad)));
    let outer = area.centered(Constraint::Length(width), Constraint::Length(form.lines.len() as u16 + 2));
    let block = Block::bordered()
        .border_type(BorderType::Thick)
        .border_style(Style::new().fg(ACCENT))
        .padding(Padding::horizontal(1))
        .title(format!(" {} ", clipped(&title, form.width)).bold());
    let inner = block.inner(outer);
    frame.buffer_mut().set_style(area, QUIET);
    frame.render_widget(Clear, outer);
    frame.render_widget(Paragraph::new(form.lines).block(block), outer);
    if let Some((column, row)) = form.cursor.filter(|(_, row)| *row < inner.height.into()) {
        frame.set_cursor_position((inner.x + column as u16, inner.y + row as u16));
    }
}

impl Form {
    fn show_notice(&mut self, text: &str, style: Style) {
        self.lines.extend(wrapped(text, self.width, style));
    }

    fn choice(&mut self, key: &str, meaning: &str) {
        let meaning = clipped(meaning, self.width.saturating_sub(3));
        self.lines.push(Line::from(vec![format!("{key}  ").fg(ACCENT).bold(), meaning.into()]));
    }

    /// Scrolled so that the cursor shows.
    fn field(&mut self, label: &str, input: &Input, placeholder: &'static str, has_focus: bool) {
        let room = self.width.saturating_sub(width_of(label) + 1);
        let (mut hidden, mut shown) = (0, input.value().chars());
        while hidden < input.visual_scroll(room)
            && let Some(passed) = shown.next()
        {
            hidden += width_of(&passed.to_string());
        }
        if has_focus {
            self.cursor =
                Some((width_of(label) + input.visual_cursor().saturating_sub(hidden), self.lines.len()));
        }
        let value = if input.value().is_empty() {
            Span::styled(placeholder, QUIET)
        } else {
            text::one_line(shown.as_str()).into()
        };
        self.lines.push(Line::from(vec![
            if has_focus { label.to_owned().fg(ACCENT).bold() } else { label.to_owned().into() },
            value,
        ]));
    }
}
