//! Says at a start who pays for the agents' calls, and which settings for a model have no effect.

use super::ui::output;
use crate::agent;
use crate::model::{AgentChoice, Agents, Settings, Terms};

/// That a key takes the place of a subscription is said even with `quiet`.
pub fn announce(settings: &Settings, terms: &Terms) {
    let is_set = |variable: &&str| std::env::var_os(variable).is_some_and(|value| !value.is_empty());
    let agents = Agents::of(terms, &settings.known_agents);
    for name in agents.unused_model_settings(terms) {
        output::note(format_args!(
            "`{name}` has no effect, since that agent is a command of yours. Name the model in the command."
        ));
    }
    for agent in agents.in_use() {
        let AgentChoice::BuiltIn(agent) = agent else { continue };
        let (name, login) = (&agent.name, agent::login(agent.name.as_ref()));
        match (login.billed_key.filter(is_set), login.keys.iter().copied().find(is_set)) {
            (Some(key), _) => output::note(format_args!(
                "Warning: {key} is set, so {name}'s calls are billed to that API key, and not to any subscription. To use your login, start with `env -u {key} looper`."
            )),
            _ if settings.quiet => {}
            (None, Some(key)) => output::note(format_args!(
                "{name}'s calls are billed to its login, or to {key} where it uses that."
            )),
            (None, None) => output::note(format_args!(
                "{name}'s calls are billed to the account that it is logged in to."
            )),
        }
    }
}
