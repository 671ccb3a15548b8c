//! An agent as a setting names it.

use serde::{Deserialize, Serialize};

use crate::model::AgentName;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum AgentSpec {
    BuiltIn(AgentName),
    /// The command that starts an agent which speaks the Agent Client Protocol.
    Acp(String),
}

/// One entry of `escalate`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Escalation {
    pub agent: AgentSpec,
    pub model: Option<String>,
}

impl AgentSpec {
    pub fn parse(text: &str) -> Option<Self> {
        match text.trim().split_once(':') {
            Some((kind, command)) if kind.eq_ignore_ascii_case("acp") => {
                let has_a_program = shell_words::split(command).is_ok_and(|words| !words.is_empty());
                has_a_program.then(|| Self::Acp(command.trim().to_owned()))
            }
            _ => text.trim().to_lowercase().try_into().ok().map(Self::BuiltIn),
        }
    }

    pub fn built_in_name(&self) -> Option<&AgentName> {
        if let Self::BuiltIn(name) = self { Some(name) } else { None }
    }
}

impl Escalation {
    /// `AGENT[:MODEL]`. All that follows `acp:` is the command.
    pub fn parse(text: &str) -> Option<Self> {
        if let Some(agent) = AgentSpec::parse(text) {
            return Some(Self { agent, model: None });
        }
        let (agent, model) =
            text.split_once(':').filter(|(agent, _)| !agent.trim().eq_ignore_ascii_case("acp"))?;
        let model = Some(model.trim()).filter(|model| !model.is_empty())?;
        Some(Self { agent: AgentSpec::parse(agent)?, model: Some(model.to_owned()) })
    }
}

#[test]
fn a_models_name_and_a_command_may_have_colons() {
    let built_in = |name| AgentSpec::BuiltIn(AgentName::of(name));
    for (text, agent, model) in [
        (" Claude ", built_in("claude"), None),
        ("opencode: ollama/qwen3:30b", built_in("opencode"), Some("ollama/qwen3:30b")),
        ("acp:npx a:b --acp", AgentSpec::Acp("npx a:b --acp".into()), None),
    ] {
        assert_eq!(Escalation::parse(text), Some(Escalation { agent, model: model.map(String::from) }));
    }
    for text in ["", "claude:", ":opus", "acp:", "acp:'open", "two words"] {
        assert_eq!(Escalation::parse(text), None, "{text}");
    }
}
