//! Finds out whose fault it is when a check both fails and passes on the same files.

use crate::model::{CheckCommand, CheckRequest, CommandFailure, CommitId, Ending, Failure};
use crate::operation::context::OperationContext;
use crate::operation::early_exit::StepResult;

/// A failure that does not come back in this many runs is put down to chance.
const RUNS_WITH_THE_CHANGE: usize = 3;
/// A check that fails one time in five shows that in ten runs nine times out of ten.
const RUNS_WITHOUT_THE_CHANGE: usize = 10;
/// A check that fails this often in a row cannot pass without the change at all.
const FAILURES_TO_BE_RED: usize = 4;

impl OperationContext<'_> {
    /// Fails if `check` goes on failing at random on the request's commit, and does not on its base.
    pub fn require_steady(&mut self, request: &CheckRequest, check: &CheckCommand) -> StepResult<()> {
        let Some(base) = request.base.as_ref().filter(|base| **base != request.commit) else { return Ok(()) };
        let Some(failure) = self.fail_again(request, check)? else { return Ok(()) };
        if self.is_flaky_on(base, request, check)? {
            return Ok(());
        }
        Err(Failure::Command(CommandFailure { ending: Ending::Flaky, ..failure }).into())
    }

    fn fail_again(
        &mut self,
        request: &CheckRequest,
        check: &CheckCommand,
    ) -> StepResult<Option<CommandFailure>> {
        for run in 1..=RUNS_WITH_THE_CHANGE {
            let log = format!("again-{run}.log");
            if let (_, Some(failure)) =
                self.run_alone((&request.commit, false), &request.command_set, check, &log)?
            {
                return Ok(Some(failure));
            }
        }
        Ok(None)
    }

    fn is_flaky_on(
        &mut self,
        base: &CommitId,
        request: &CheckRequest,
        check: &CheckCommand,
    ) -> StepResult<bool> {
        let (mut passes, mut failures) = (0, 0);
        while passes + failures < RUNS_WITHOUT_THE_CHANGE && failures < FAILURES_TO_BE_RED {
            let log = format!("base-again-{}.log", passes + failures + 1);
            let (outcome, _) = self.run_alone((base, false), &request.command_set, check, &log)?;
            *(if outcome.passed { &mut passes } else { &mut failures }) += 1;
            if passes > 0 && failures > 0 {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
