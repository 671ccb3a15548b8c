//! What the controller makes sure of before it passes a node's conclusion on.

use crate::model::{
    CheckRequest, CommandSource, Conclusion, Context, NoResult, Node, Operation, Outcome, Pass, Problem,
    ResourceStatus, Result,
};
use crate::operation::agent::recorder::WorkRecorder;
use crate::operation::context::OperationContext;
use crate::runner::ConnectionError;

pub fn unusable_result(node: &Node, why: &str) -> Problem {
    Problem::new(
        format!("what came from {node} cannot be used: {why}"),
        "Nothing of it was delivered. Delete Looper's cache on that node, or take the node out, and run `looper` again.",
    )
}

impl OperationContext<'_> {
    pub fn accept(
        &mut self,
        remote: &mut RemoteOperation,
        conclusion: Conclusion,
    ) -> Result<Outcome, ConnectionError> {
        // The node does not know this machine's secrets.
        let mut masked = serde_json::to_value(conclusion).cannot("encode a conclusion")?;
        self.machine.masker.json(&mut masked);
        let Conclusion { outcome, code, agent, usage, resources, schedule_update, .. } =
            serde_json::from_value(masked).cannot("decode a conclusion")?;
        self.peak_memory.set(usage.peak_memory_bytes);
        // Only a failed cleanup is reported. The node looks after the rest.
        self.resources = resources.filter(|left| left.status == ResourceStatus::Failed);
        (self.called_agent, self.usage, self.schedule_update) = (agent, usage, schedule_update);
        if let Some((recorder, code)) = remote.recorder.as_mut().zip(code) {
            recorder.adopt(self, code)?;
            self.code = recorder.code();
        }
        let node = &remote.node;
        let from_node = |Problem { cause, remedy }| Problem::new(format!("on {node}, {cause}"), remedy);
        let is_check = remote.operation.request.checks().is_some();
        Ok(match outcome {
            Err(NoResult::NodeLost { why, .. } | NoResult::Unsaved(Problem { cause: why, .. })) => {
                return Err(ConnectionError::Lost(why));
            }
            Err(NoResult::Interrupted) if !self.is_cancelled() => {
                return Err(ConnectionError::Lost("the node was told to stop".into()));
            }
            Err(NoResult::Interrupted) => Err(NoResult::Interrupted),
            Err(NoResult::Fault(problem)) => Err(NoResult::Fault(from_node(problem))),
            Err(NoResult::Refused(problem)) if !is_check => Err(NoResult::Refused(from_node(problem))),
            Err(NoResult::Unusable(problem)) if !is_check => Err(NoResult::Unusable(from_node(problem))),
            Err(reason) if !is_check => Err(reason),
            Ok(mut result) if result.fits(self.label) => {
                if let Some((pass, request)) = result.pass_mut().zip(remote.operation.request.checks()) {
                    self.require_match(request, pass)
                        .map_err(|problem| unusable_result(node, &problem.cause))?;
                    pass.ran_on = Some(node.clone());
                }
                Ok(result)
            }
            // The engine would ignore it, and wait for ever.
            _ => return Err(unusable_result(node, "its outcome is not one of this operation").into()),
        })
    }

    /// The node has to name this very tree, and a pass of every command.
    fn require_match(&self, request: &CheckRequest, pass: &Pass) -> Result<()> {
        let tree = self.tree_of(&request.commit)?;
        if pass.tree.as_ref() != Some(&tree) {
            return Err(Problem::of_machine(format!("it has checked another tree than {tree}")));
        }
        let (hidden, visible): (Vec<_>, Vec<_>) =
            request.checks.iter().partition(|check| check.source == CommandSource::Hidden);
        let asked =
            request.command_set.commands.setup.iter().chain(visible.iter().map(|check| &check.command));
        let ran: Vec<_> = pass.setup.iter().chain(&pass.checks).collect();
        // The node masks secrets of its own too.
        let is_same = |(asked, ran): (&String, &&crate::model::CommandResult)| {
            ran.exit_code == 0 && (*asked == ran.command || ran.command.contains(crate::model::secrets::MASK))
        };
        let is_whole = asked.clone().count() == ran.len()
            && asked.zip(&ran).all(is_same)
            && hidden.len() == pass.hidden_checks.len();
        is_whole
            .then_some(())
            .ok_or_else(|| Problem::of_machine("it has not run the commands that it was given"))
    }
}

/// An operation that is running on a node.
pub struct RemoteOperation<'a> {
    pub operation: &'a Operation,
    pub node: Node,
    /// Only a worker and a formatter have one.
    pub recorder: Option<WorkRecorder>,
}
