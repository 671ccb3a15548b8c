//! Questions that the dashboard asks before it sends a request.

use crossterm::event::{Event, KeyCode};
use tui_input::Input;

use super::app::{App, Effect};
use super::keys::{folded, type_into};
use crate::config;
use crate::model::{Action, Budget, Dials, Problem, Result, SessionId, Target};
use crate::report::Tone;

pub struct Dialog {
    pub question: Question,
    /// The one that was on the screen when it was asked.
    pub session: Option<SessionId>,
    pub mistake: Option<Problem>,
}

pub enum Question {
    Quit,
    Confirm { question: String, action: Box<Action> },
    Note { task: Option<Target>, text: Input },
    Plan { file: Input },
    Settings { fields: Vec<Field>, focus: usize, seen: Box<Dials> },
}

pub struct Field {
    pub setting: &'static str,
    pub label: &'static str,
    /// What it means when it is left empty.
    pub otherwise: &'static str,
    pub input: Input,
}

impl Question {
    pub fn settings(seen: &Dials) -> Self {
        let Dials { jobs, agent, model, budget: Budget { cost_usd, tokens, runtime } } = seen;
        let runtime = runtime.and_then(|limit| jiff::SignedDuration::try_from(limit).ok());
        let fields = [
            ("jobs", "Workers", "1", Some(jobs.to_string())),
            ("agent", "Agent", "", Some(agent.to_string())),
            ("model", "Model", "the agent's own", Some(model.clone())),
            ("max_cost", "Max dollars", "no limit", cost_usd.map(|limit| limit.to_string())),
            ("max_tokens", "Max tokens", "no limit", tokens.map(|limit| limit.to_string())),
            ("max_runtime", "Max runtime", "no limit", runtime.map(|limit| format!("{limit:#}"))),
        ];
        let field = |(setting, label, otherwise, value): (_, _, _, Option<String>)| Field {
            setting,
            label,
            otherwise,
            input: value.unwrap_or_default().into(),
        };
        Self::Settings { fields: fields.map(field).into(), focus: 0, seen: seen.clone().into() }
    }

    /// Absent while there is nothing to send.
    fn answer(&self) -> Result<Option<Effect>> {
        let typed = |input: &Input| Some(input.value().trim().to_owned()).filter(|text| !text.is_empty());
        Ok(match self {
            Self::Quit => None,
            Self::Confirm { action, .. } => Some(Effect::send(action.as_ref().clone())),
            Self::Note { task, text } => {
                typed(text).map(|text| Effect::send(Action::Note { task: task.clone(), text }))
            }
            Self::Plan { file } => typed(file).map(|file| Effect::AddPlan(file.into())),
            Self::Settings { fields, seen, .. } => {
                let typed = fields.iter().map(|field| (field.setting, field.input.value().to_owned()));
                Some(Effect::send(Action::Tune {
                    seen: seen.clone(),
                    wanted: config::dials(&typed.collect())?.into(),
                }))
            }
        })
    }
}

impl App {
    pub(super) fn answer_dialog(&mut self, mut dialog: Dialog, input: &Event) -> Option<Effect> {
        match (&mut dialog.question, input.as_key_press_event().map(folded)) {
            (_, Some(KeyCode::Esc))
            | (Question::Quit | Question::Confirm { .. }, Some(KeyCode::Char('n' | 'q'))) => return None,
            (Question::Quit, Some(KeyCode::Char(letter @ ('d' | 'i')))) => {
                return Some(self.stop_and_leave(letter == 'i'));
            }
            (Question::Confirm { .. }, Some(KeyCode::Char('y'))) => return self.submit(dialog),
            (Question::Quit | Question::Confirm { .. }, _) => {}
            (_, Some(KeyCode::Enter)) => return self.submit(dialog),
            (Question::Note { text: field, .. } | Question::Plan { file: field }, _) => {
                type_into(field, input)
            }
            (Question::Settings { fields, focus, .. }, Some(KeyCode::Tab | KeyCode::Down)) => {
                *focus = (*focus + 1) % fields.len()
            }
            (Question::Settings { fields, focus, .. }, Some(KeyCode::BackTab | KeyCode::Up)) => {
                *focus = (*focus + fields.len() - 1) % fields.len()
            }
            (Question::Settings { fields, focus, .. }, _) => edit(fields, *focus, input),
        }
        self.dialog = Some(dialog);
        None
    }

    /// What was typed is kept unless it is sent.
    fn submit(&mut self, mut dialog: Dialog) -> Option<Effect> {
        let shown = self.board.status.observation.session.clone();
        if self.may_act() {
            match dialog.question.answer() {
                _ if std::mem::replace(&mut dialog.session, shown.clone()) != shown => {
                    self.say(Tone::Action, "Nothing was sent: another controller has taken over. Confirm again to send it there.");
                }
                Ok(Some(effect)) => return Some(effect),
                answer => dialog.mistake = answer.err(),
            }
        }
        self.dialog = Some(dialog);
        None
    }
}

fn edit(fields: &mut [Field], focus: usize, input: &Event) {
    let before = fields[focus].input.value().to_owned();
    type_into(&mut fields[focus].input, input);
    // One agent's model means nothing to another.
    if fields[focus].setting == "agent" && fields[focus].input.value() != before {
        fields.iter_mut().filter(|field| field.setting == "model").for_each(|field| field.input.reset());
    }
}
