//! What the controller makes sure of before it passes a node's conclusion on.

use crate::model::{
    CheckJob, CommandSource, Conclusion, Context, Failure, Job, Node, Operation, Outcome, Pass, Problem,
    ResourceStatus, Result,
};
use crate::operation::agent::recorder::WorkRecorder;
use crate::operation::context::OperationContext;
use crate::runner::ConnectionError;

pub fn unusable_result(node: &Node, why: &str) -> Problem {
    Problem::new(
        format!("what came from {node} cannot be used: {why}"),
        "Nothing of it was published. Delete Looper's cache on that node, or take the node out, and run `looper` again.",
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
        let Conclusion { outcome, code, agent, usage, resources, trail, .. } =
            serde_json::from_value(masked).cannot("decode a conclusion")?;
        self.peak_memory.set(usage.peak_memory_bytes);
        // Only a failed cleanup is reported. The node looks after the rest.
        self.resources = resources.filter(|left| left.status == ResourceStatus::Failed);
        (self.agent, self.usage, self.trail) = (agent, usage, trail);
        if let Some((recorder, code)) = remote.recorder.as_mut().zip(code) {
            recorder.adopt(self, code)?;
            self.code = recorder.code();
        }
        let node = &remote.node;
        let from_node = |Problem { cause, remedy }| Problem::new(format!("on {node}, {cause}"), remedy);
        Ok(match (outcome, &remote.operation.job) {
            (Outcome::Lost { why, .. }, _) | (Outcome::Stranded(Problem { cause: why, .. }), _) => {
                return Err(ConnectionError::Lost(why));
            }
            (Outcome::Interrupted, _) if !self.is_cancelled() => {
                return Err(ConnectionError::Lost("the node was told to stop".into()));
            }
            (Outcome::Fault(problem), _) => Outcome::Fault(from_node(problem)),
            (Outcome::Refused(problem), _) => Outcome::Refused(from_node(problem)),
            (Outcome::Unusable(problem), _) => Outcome::Unusable(from_node(problem)),
            (Outcome::Passed(pass), Job::Check(job) | Job::Probe(job)) => {
                self.require_match(job, &pass).map_err(|problem| unusable_result(node, &problem.cause))?;
                Outcome::Passed(Pass { ran_on: Some(node.clone()), ..pass })
            }
            (outcome, job) if is_outcome_of(&outcome, job) => outcome,
            _ => return Err(unusable_result(node, "its outcome is not one of this job").into()),
        })
    }

    /// The node has to name this very tree, and a pass of every command.
    fn require_match(&self, job: &CheckJob, pass: &Pass) -> Result<()> {
        let tree = self.tree_of(&job.commit)?;
        if pass.tree.as_ref() != Some(&tree) {
            return Err(Problem::of_machine(format!("it has checked another tree than {tree}")));
        }
        let (hidden, visible): (Vec<_>, Vec<_>) =
            job.checks.iter().partition(|check| check.source == CommandSource::Hidden);
        let asked = job.toolchain.commands.setup.iter().chain(visible.iter().map(|check| &check.command));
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

/// Whether `outcome` is one that this kind of operation can have. The engine would ignore any other, and
/// wait for ever.
fn is_outcome_of(outcome: &Outcome, job: &Job) -> bool {
    match (outcome, job) {
        (Outcome::Interrupted, _) => true,
        (
            Outcome::Failed(Failure::Command(_) | Failure::JudgeEdited { .. }),
            Job::Check(_) | Job::Probe(_),
        ) => true,
        (_, Job::Check(_) | Job::Probe(_)) => false,
        (
            Outcome::Failed(_) | Outcome::SetupFailed(_) | Outcome::Transient(_) | Outcome::UsageLimit { .. },
            _,
        ) => true,
        pair => matches!(
            pair,
            (Outcome::Planned(_), Job::Plan(_))
                | (Outcome::Worked(_), Job::Work(_) | Job::Report(_))
                | (Outcome::Diagnosed(_), Job::Diagnose(_))
                | (Outcome::Reviewed(_), Job::Review(_) | Job::InterimReview(_))
                | (Outcome::Advised(_), Job::Consult(_))
                | (Outcome::Answered(_), Job::Ask(_) | Job::Shell(_))
        ),
    }
}

/// An operation that is running on a node.
pub struct RemoteOperation<'a> {
    pub operation: &'a Operation,
    pub node: Node,
    /// Only a worker has one.
    pub recorder: Option<WorkRecorder>,
}
