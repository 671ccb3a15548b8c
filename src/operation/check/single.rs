//! Runs one check by itself, only to see how it ends.

use super::known_outcomes::OutcomeKey;
use crate::model::{CheckCommand, CheckOutcome, CommandFailure, CommandSet, CommitId, Ending, TreeId};
use crate::operation::context::OperationContext;
use crate::operation::early_exit::StepResult;
use crate::operation::exec::commands::FinishedCommand;
use crate::runtime::Pool;
use crate::workspace::{Caching, Workspace};

impl OperationContext<'_> {
    /// It may change files, since no pass of this kind is ever delivered. A mixed commit is one that a proof has made up.
    pub fn run_alone(
        &mut self,
        (commit, is_mixed): (&CommitId, bool),
        command_set: &CommandSet,
        check: &CheckCommand,
        log: &str,
    ) -> StepResult<(CheckOutcome, Option<CommandFailure>)> {
        let tree = self.tree_of(commit)?;
        // This is no commit of a batch, whatever else the operation checks.
        let batch_base = self.batch_base.take();
        let workspace = self.workspace(Pool::Check, commit, &tree, Caching::Reuse(command_set));
        self.batch_base = batch_base;
        let workspace = workspace?;
        if is_mixed {
            workspace.copy_commit(commit)?;
        }
        self.with_cleanup(&workspace, |context| {
            let failed_setup = context.run_setup(&workspace, command_set, &format!("setup-{log}"))?;
            let (outcome, ran) = match failed_setup.filter(|ran| ran.ending != Ending::SUCCESS) {
                Some(ran) => {
                    (CheckOutcome { is_inconclusive: true, ..context.outcome_of(&workspace, &ran) }, ran)
                }
                None => {
                    context.activity("running a check", Some(log));
                    let ran = context.run_command(&workspace, check.source.clone(), &check.command, log)?;
                    (context.outcome_of(&workspace, &ran), ran)
                }
            };
            let failure = (!outcome.passed).then(|| context.failure_of(&workspace, ran, Vec::new()));
            Ok((outcome, failure))
        })
    }

    pub fn remember(&self, tree: &TreeId, command_set: &CommandSet, command: &str, outcome: CheckOutcome) {
        let task = self.label.task.clone().filter(|_| self.batch_base.is_none());
        self.machine.known_outcomes.remember(self.outcome_key(tree, command_set, command), task, outcome);
    }

    pub fn outcome_key(&self, tree: &TreeId, command_set: &CommandSet, command: &str) -> OutcomeKey {
        let setup = command_set.commands.setup.clone();
        OutcomeKey { run: self.label.run.clone(), tree: tree.clone(), setup, command: command.into() }
    }

    pub fn outcome_of(&self, workspace: &Workspace, ran: &FinishedCommand) -> CheckOutcome {
        CheckOutcome {
            passed: ran.ending == Ending::SUCCESS,
            timed_out: ran.ending == Ending::TimedOut,
            is_inconclusive: ran.denial.is_some(),
            tests: super::test_results::read(
                &ran.output,
                &[&self.artifact_dir(), workspace.path()],
                ran.started,
                &self.machine.masker,
            ),
            excerpt: self.excerpt_of(workspace, &ran.log),
        }
    }
}
