//! At a start, recovers the operations that were running when the last controller crashed.

use super::operations::record;
use crate::engine::Finished;
use crate::model::{AgentChoice, AgentName, Agents, BuiltInAgent, Label, Run, Signal, State};
use crate::operation::{Machine, salvage};
use crate::process;
use crate::store::Pins;

/// Ends what is left of their processes, and returns the results that can still be had.
pub fn recover(state: &State, machine: &Machine, pins: &Pins) -> Vec<Finished> {
    let labels = state.operations.values().map(|running| &running.label);
    let lost: Vec<_> = labels.filter(|label| !label.kind.is_bookkeeping()).collect();
    process::kill_marked(
        &lost.iter().map(|label| machine.resource_prefix(label).as_ref().into()).collect::<Vec<_>>(),
    );
    let result = |label: &Label| {
        let pinned = pins.recover(label).map(|(conclusion, evidence)| (conclusion, Some(evidence)));
        let (conclusion, evidence) = pinned.or_else(|| {
            let (run, name) = state.runs.get(&label.run).zip(label.agent.as_ref())?;
            let keep = |signal| match signal {
                Signal::Keep { commit, known } => pins.keep(label, &commit, &known),
                Signal::Activity { .. }
                | Signal::Checkpoint(_)
                | Signal::Usage(_)
                | Signal::Placed(_)
                | Signal::Process(_) => Ok(()),
            };

            Some(record(pins, label, salvage(label, run, agent_called(name, run, machine), machine, &keep)))
        })?;
        Some(Finished { operation: label.id.clone(), conclusion, evidence })
    };
    lost.into_iter().filter_map(result).collect()
}

/// The agent whose output is to be read. The run's terms may have changed since it was called, so its name decides.
fn agent_called(name: &AgentName, run: &Run, machine: &Machine) -> AgentChoice {
    let known = &machine.settings.known_agents;
    match Agents::of(&run.terms, known).named(name) {
        agent if agent.name() == *name => agent.clone(),
        _ if known.iter().any(|known| known.agent.name == *name) => {
            AgentChoice::BuiltIn(BuiltInAgent::named(name.clone()))
        }
        _ => AgentChoice::Command(String::new()),
    }
}
