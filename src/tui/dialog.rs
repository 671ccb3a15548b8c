//! Questions that the dashboard asks before it sends a request.

use tui_input::Input;

use super::message::Effect;
use crate::config;
use crate::controller::{DashboardCommand, DashboardRequest};
use crate::model::{
    Action, Budget, ControllerAction, LiveSettings, Problem, Result, RunId, SessionId, Target, TaskAction,
    TaskId,
};

pub struct Dialog {
    pub question: Question,
    /// The controller session that was on the screen when the question was asked.
    pub session: Option<SessionId>,
    pub mistake: Option<Problem>,
}

pub enum Question {
    Quit,
    /// Each entry has its label, and the question that it leads to.
    Menu(Vec<(String, Question)>),
    Confirm {
        question: String,
        request: Box<DashboardRequest>,
    },
    /// `about` is what the task's worker has asked. Feedback has a finished task reworked.
    Note {
        run: Option<RunId>,
        task: Option<Target>,
        about: String,
        is_feedback: bool,
        text: Input,
    },
    Plan {
        file: Input,
    },
    Settings {
        fields: Vec<Field>,
        focus: usize,
        seen: Box<LiveSettings>,
    },
}

pub struct Field {
    pub setting: &'static str,
    pub label: &'static str,
    /// What it means when it is left empty.
    pub otherwise: &'static str,
    pub input: Input,
}

impl Question {
    pub fn confirm(question: &str, request: impl Into<DashboardRequest>) -> Self {
        Self::Confirm { question: question.to_owned(), request: Box::new(request.into()) }
    }

    /// The task whose change a yes would approve.
    pub fn approved_task(&self) -> Option<&TaskId> {
        let Self::Confirm { request, .. } = self else { return None };
        match &request.command {
            DashboardCommand::Action(Action::Task(task, TaskAction::Approve)) => Some(&task.id),
            _ => None,
        }
    }

    pub fn note_for_all() -> Self {
        Self::Note { run: None, task: None, about: String::new(), is_feedback: false, text: Input::default() }
    }

    pub fn settings(seen: &LiveSettings) -> Self {
        let LiveSettings { jobs, agent, model, budget: Budget { cost_usd, tokens, runtime } } = seen;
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

    /// What confirming the dialog does, or `None` while its field is empty.
    pub fn answer(&self) -> Result<Option<Effect>> {
        let typed = |input: &Input| Some(input.value().trim().to_owned()).filter(|text| !text.is_empty());
        Ok(match self {
            Self::Quit | Self::Menu(_) => None,
            Self::Confirm { request, .. } => Some(Effect::Send(request.clone())),
            Self::Note { run, task, is_feedback, text, .. } => typed(text).map(|text| {
                let command = match task.clone() {
                    Some(task) if *is_feedback => DashboardCommand::Redo { task, feedback: text },
                    task => DashboardCommand::Action(Action::note(task, text)),
                };
                Effect::send(DashboardRequest { command, run: run.clone(), identity: None })
            }),
            Self::Plan { file } => {
                typed(file).map(|file| Effect::send(DashboardCommand::AddPlan(file.into())))
            }
            Self::Settings { fields, seen, .. } => {
                let typed = fields.iter().map(|field| (field.setting, field.input.value().to_owned()));
                Some(Effect::send(ControllerAction::Tune {
                    seen: seen.clone(),
                    wanted: config::live_settings(&typed.collect())?.into(),
                }))
            }
        })
    }
}
