//! Which agent takes which role, and with which model. It follows from a run's terms and from what is installed.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::model::{AgentName, Layer, Terms};

const COMMAND: &str = "command";
const REVIEW_COMMAND: &str = "review-command";
const DEFAULT_AGENT: &str = "codex";

/// A built-in agent as this machine has it. Its own variables, such as `CODEX_MODEL`, describe the machine, so they
/// are read at each start.
#[derive(Clone, Debug)]
pub struct KnownAgent {
    /// With the model and effort of its own variables.
    pub agent: BuiltInAgent,
    /// Its program was found, or a variable names it.
    pub is_present: bool,
    /// It can be called. That is assumed where agents run on other machines.
    pub is_usable: bool,
    /// The model and effort that `smart` stands for, if it has any.
    pub smart: Option<(String, String)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum AgentChoice {
    BuiltIn(BuiltInAgent),
    Command(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BuiltInAgent {
    pub name: AgentName,
    pub program: PathBuf,
    pub model: Option<String>,
    pub effort: Option<String>,
    /// Codex only: run workers in its workspace-write sandbox.
    pub sandboxed: bool,
}

/// The agents of one run.
#[derive(Clone, Debug)]
pub struct Agents {
    pub worker: AgentChoice,
    /// Plans, diagnoses and reviews.
    pub reviewer: AgentChoice,
    pub fallback: Option<AgentName>,
    /// Every agent that can be called, as a fallback or `requeue --agent` would run it.
    usable: Vec<AgentChoice>,
}

impl Agents {
    pub fn of(terms: &Terms, known: &[KnownAgent]) -> Self {
        let settings = terms.settings();
        // A name and a command compete like two values of one setting.
        let command = |text: &Option<String>, own: &str, rival: &str| {
            text.clone().filter(|_| terms.layer_of(own) >= terms.layer_of(rival)).map(AgentChoice::Command)
        };
        let worker = command(&settings.agent_cmd, "agent_cmd", "agent").unwrap_or_else(|| {
            let detected = known.iter().find(|known| known.is_present).map(|known| known.agent.name.clone());
            built_in(
                terms,
                known,
                &settings.agent.clone().or(detected).unwrap_or(AgentName::of(DEFAULT_AGENT)),
                true,
            )
        });
        let reviewer = command(&settings.review_agent_cmd, "review_agent_cmd", "review_agent")
            .or_else(|| {
                settings
                    .review_agent
                    .as_ref()
                    .map(|name| built_in(terms, known, name, *name == worker.name()))
            })
            .unwrap_or_else(|| worker.clone());
        let usable = known
            .iter()
            .filter(|own| own.is_usable)
            .map(|own| built_in(terms, known, &own.agent.name, false));
        Self {
            usable: usable.chain(settings.agent_cmd.clone().map(AgentChoice::Command)).collect(),
            fallback: settings.fallback_agent.clone(),
            worker,
            reviewer,
        }
    }

    /// Two different commands get different names, so that each has its own outages.
    pub fn reviewer_name(&self) -> AgentName {
        match &self.reviewer {
            AgentChoice::Command(_) if self.reviewer != self.worker => AgentName::of(REVIEW_COMMAND),
            reviewer => reviewer.name(),
        }
    }

    pub fn usable_names(&self) -> Vec<AgentName> {
        self.usable.iter().map(AgentChoice::name).collect()
    }

    /// A name that means nothing under today's terms gives the workers' agent.
    pub fn named(&self, name: &AgentName) -> &AgentChoice {
        let roles = [(self.worker.name(), &self.worker), (self.reviewer_name(), &self.reviewer)];
        let mut all = roles.into_iter().chain(self.usable.iter().map(|agent| (agent.name(), agent)));
        all.find(|(own, _)| own == name).map_or(&self.worker, |(_, agent)| agent)
    }

    pub fn in_use(&self) -> Vec<AgentChoice> {
        let mut agents = Vec::new();
        for agent in [&self.worker, &self.reviewer]
            .into_iter()
            .chain(self.fallback.as_ref().map(|name| self.named(name)))
        {
            if !agents.contains(agent) {
                agents.push(agent.clone());
            }
        }
        agents
    }
}

fn built_in(terms: &Terms, known: &[KnownAgent], name: &AgentName, is_workers_agent: bool) -> AgentChoice {
    let (settings, known) = (terms.settings(), known.iter().find(|known| known.agent.name == *name));
    let own = known.map_or_else(|| BuiltInAgent::named(name.clone()), |known| known.agent.clone());
    let (smart_model, smart_effort) =
        known.and_then(|known| known.smart.clone()).filter(|_| settings.smart).unzip();
    // The strongest layer wins. Within one, the general setting beats `smart`, which beats the agent's own variable.
    let pick = |own: Option<String>, smart: Option<String>, general: Option<(Layer, Option<String>)>| {
        let own = own.map(|value| (Layer::Environment, Some(value)));
        let smart = terms.layer_of("smart").zip(smart.map(Some));
        [own, smart, general].into_iter().flatten().max_by_key(|(layer, _)| *layer)?.1
    };
    let model =
        terms.layer_of("model").filter(|_| is_workers_agent).map(|layer| (layer, settings.model.clone()));
    let effort = terms.layer_of("effort").map(|layer| (layer, settings.effort.clone()));
    AgentChoice::BuiltIn(BuiltInAgent {
        model: pick(own.model.clone(), smart_model, model),
        effort: pick(own.effort.clone(), smart_effort, effort),
        ..own
    })
}

impl BuiltInAgent {
    /// With its usual program and its own defaults.
    pub fn named(name: AgentName) -> Self {
        Self { program: name.as_ref().into(), name, model: None, effort: None, sandboxed: false }
    }
}

impl AgentChoice {
    /// For receipts and messages. Every command is called `command`.
    pub fn name(&self) -> AgentName {
        match self {
            Self::BuiltIn(agent) => agent.name.clone(),
            Self::Command(_) => AgentName::of(COMMAND),
        }
    }

    pub fn model(&self) -> Option<&str> {
        match self {
            Self::BuiltIn(agent) => agent.model.as_deref(),
            Self::Command(_) => None,
        }
    }
}

impl fmt::Display for AgentChoice {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Command(command) => write!(f, "`{command}`"),
            Self::BuiltIn(agent) => {
                agent.name.fmt(f)?;
                agent.model.iter().try_for_each(|model| write!(f, ", model {model}"))?;
                agent.effort.iter().try_for_each(|effort| write!(f, ", effort {effort}"))
            }
        }
    }
}
