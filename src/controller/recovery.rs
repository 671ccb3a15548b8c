//! At a start, recovers the operations that were running when the last controller crashed.

use super::operations::record;
use crate::engine::Finished;
use crate::model::{Label, OperationKind, Signal, State};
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
            let run = state
                .find_run(&label.run)
                .filter(|_| label.agent.is_some() || label.kind == OperationKind::Work)?;
            let attempt = label.task.as_ref().and_then(|id| run.tasks.get(id)?.attempt.as_ref());
            let attempt = attempt.filter(|attempt| {
                label.kind == OperationKind::Work && Some(&attempt.id) == label.attempt.as_ref()
            });
            let keep = |signal| match signal {
                Signal::Keep { commit, known } => pins.keep(label, &commit, &known),
                Signal::Activity { .. } | Signal::Checkpoint(_) | Signal::Placed(_) | Signal::Process(_) => {
                    Ok(())
                }
            };

            Some(record(pins, label, salvage(label, &run.task_file, attempt, machine, &keep)))
        })?;
        Some(Finished { operation: label.id.clone(), conclusion, evidence })
    };
    lost.into_iter().filter_map(result).collect()
}
