//! Which agent takes which role, and with which model. It follows from a run's terms and from what is installed.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::model::{AgentName, AgentSpec, Layer, OperationKind, Terms};

const COMMAND: &str = "command";
const REVIEW_COMMAND: &str = "review-command";
const ACP: &str = "acp";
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
    /// A command that speaks the Agent Client Protocol.
    Acp {
        name: AgentName,
        command: String,
        model: Option<String>,
    },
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
    /// Who takes over from a worker that keeps failing, in turn.
    pub escalations: Vec<AgentChoice>,
    plan_model: Option<String>,
    review_model: Option<String>,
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
        let named = [&settings.agent, &settings.review_agent, &settings.fallback_agent].into_iter().flatten();
        let mut acp_agents: Vec<&AgentSpec> = Vec::new();
        for spec in named.chain(settings.escalate.iter().map(|step| &step.agent)) {
            if spec.built_in_name().is_none() && !acp_agents.contains(&spec) {
                acp_agents.push(spec);
            }
        }
        // Different commands get different names, so that each has its own outages and its own limit.
        let name_of = |spec: &AgentSpec| match (spec, acp_agents.iter().position(|own| *own == spec)) {
            (AgentSpec::BuiltIn(name), _) => name.clone(),
            (AgentSpec::Acp(_), place) => {
                let numbered = place.filter(|place| *place > 0).map(|place| format!("{ACP}-{}", place + 1));
                numbered.and_then(|name| name.try_into().ok()).unwrap_or(AgentName::of(ACP))
            }
        };
        let choice = |spec: &AgentSpec, is_workers_agent: bool| match spec {
            AgentSpec::BuiltIn(name) => built_in(terms, known, name, is_workers_agent),
            AgentSpec::Acp(command) => {
                let model = settings.model.clone().filter(|_| is_workers_agent);
                AgentChoice::Acp { name: name_of(spec), command: command.clone(), model }
            }
        };
        let worker = command(&settings.agent_cmd, "agent_cmd", "agent").unwrap_or_else(|| {
            let detected = known.iter().find(|known| known.is_present).map(|known| known.agent.name.clone());
            let usual = AgentSpec::BuiltIn(detected.unwrap_or(AgentName::of(DEFAULT_AGENT)));
            choice(settings.agent.as_ref().unwrap_or(&usual), true)
        });
        let reviewer = command(&settings.review_agent_cmd, "review_agent_cmd", "review_agent")
            .or_else(|| {
                settings.review_agent.as_ref().map(|spec| choice(spec, name_of(spec) == worker.name()))
            })
            .unwrap_or_else(|| worker.clone());
        let usable = known
            .iter()
            .filter(|own| own.is_usable)
            .map(|own| built_in(terms, known, &own.agent.name, false));
        let usable = usable.chain(acp_agents.iter().map(|spec| choice(spec, false)));
        let escalations =
            settings.escalate.iter().map(|step| choice(&step.agent, false).with_model(&step.model));
        Self {
            usable: usable.chain(settings.agent_cmd.clone().map(AgentChoice::Command)).collect(),
            fallback: settings.fallback_agent.as_ref().map(name_of),
            escalations: escalations.collect(),
            plan_model: settings.plan_model.clone(),
            review_model: settings.review_model.clone(),
            worker,
            reviewer,
        }
    }

    /// The agent `name` with the model for this call. A fallback agent keeps its own, since a model is one provider's.
    /// `escalations` counts how often the call's attempt has been handed on.
    pub fn for_call(&self, name: &AgentName, kind: OperationKind, escalations: usize) -> AgentChoice {
        let is_reviewer = *name == self.reviewer_name();
        match kind.role() {
            OperationKind::Plan if is_reviewer => self.named(name).clone().with_model(&self.plan_model),
            OperationKind::Review | OperationKind::Diagnose if is_reviewer => {
                self.named(name).clone().with_model(&self.review_model)
            }
            OperationKind::Work
                if let Some(own) = self.escalated(escalations).filter(|own| own.name() == *name) =>
            {
                own.clone()
            }
            _ => self.named(name).clone(),
        }
    }

    /// Absent for an attempt that is still with its first worker.
    pub fn escalated(&self, times: usize) -> Option<&AgentChoice> {
        self.escalations.get(times.min(self.escalations.len()).checked_sub(1)?)
    }

    /// Two different commands get different names, so that each has its own outages.
    pub fn reviewer_name(&self) -> AgentName {
        match &self.reviewer {
            AgentChoice::Command(_) if self.reviewer != self.worker => AgentName::of(REVIEW_COMMAND),
            reviewer => reviewer.name(),
        }
    }

    /// The settings that name a model for a role that a plain command takes.
    pub fn unused_model_settings(&self, terms: &Terms) -> Vec<&'static str> {
        let all = [
            ("model", &terms.settings().model, &self.worker),
            ("plan_model", &self.plan_model, &self.reviewer),
            ("review_model", &self.review_model, &self.reviewer),
        ];
        let unused = all
            .into_iter()
            .filter(|(_, model, agent)| model.is_some() && matches!(agent, AgentChoice::Command(_)));
        unused.map(|(name, ..)| name).collect()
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
            .chain(&self.escalations)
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
        let program = match name.as_ref() {
            // `cursor` and `kiro` are the editors.
            "cursor" => "cursor-agent",
            "kiro" => "kiro-cli",
            same => same,
        };
        Self { program: program.into(), name, model: None, effort: None, sandboxed: false }
    }
}

impl AgentChoice {
    /// For receipts and messages. Every command is called `command`.
    pub fn name(&self) -> AgentName {
        match self {
            Self::BuiltIn(agent) => agent.name.clone(),
            Self::Command(_) => AgentName::of(COMMAND),
            Self::Acp { name, .. } => name.clone(),
        }
    }

    /// What the user has typed to start it, unless it is built in.
    pub fn command(&self) -> Option<&str> {
        if let Self::Command(command) | Self::Acp { command, .. } = self { Some(command) } else { None }
    }

    /// With no `model`, it keeps its own. A command has none that Looper could choose.
    fn with_model(mut self, model: &Option<String>) -> Self {
        if let Self::BuiltIn(BuiltInAgent { model: own, .. }) | Self::Acp { model: own, .. } = &mut self {
            *own = model.clone().or(own.take());
        }
        self
    }

    /// As a report names it.
    pub fn name_with_model(&self) -> String {
        let name = match self {
            // Reports go to pull requests, where a command's folders and arguments do not belong.
            Self::Acp { name, command, .. } => {
                let first_word = command.split_whitespace().next().unwrap_or_default();
                format!("{name} ({})", first_word.rsplit('/').next().unwrap_or_default())
            }
            _ => self.name().to_string(),
        };
        self.model().map_or_else(|| name.clone(), |model| format!("{name}:{model}"))
    }

    pub fn model(&self) -> Option<&str> {
        match self {
            Self::BuiltIn(agent) => agent.model.as_deref(),
            Self::Acp { model, .. } => model.as_deref(),
            Self::Command(_) => None,
        }
    }
}

impl fmt::Display for AgentChoice {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Command(command) | Self::Acp { command, .. } => write!(f, "`{command}`"),
            Self::BuiltIn(agent) => {
                agent.name.fmt(f)?;
                agent.model.iter().try_for_each(|model| write!(f, ", model {model}"))?;
                agent.effort.iter().try_for_each(|effort| write!(f, ", effort {effort}"))
            }
        }
    }
}
