//! Runs a change's checks on the versions of the files that its proof needs, and on no others.

use jiff::Timestamp;

use crate::model::proof::questions;
use crate::model::{
    Answers, CheckCommand, CheckOutcome, CheckOutcomes, CommitId, FailedProof, NoResult, Pass, ProofRequest,
    Proved, Result, Suspicion, TreeId, text,
};
use crate::operation::context::OperationContext;
use crate::operation::early_exit::{StepResult, into_result};
use crate::workspace::{Split, SplitRules};

/// The old tests accuse a change only if they fail this often in a row. Where the check is known to be flaky, twice as often.
const FAILURES_TO_ACCUSE: usize = 3;
const LONGEST_OUTPUT: usize = 6 << 10;

/// The proof of the difference between two commits, while it is being made.
struct Prover<'a, 'b> {
    context: &'a mut OperationContext<'b>,
    request: &'a ProofRequest,
    base: &'a CommitId,
    split: Split,
    /// Set once the change itself has passed its checks.
    pass: Option<Pass>,
}

impl OperationContext<'_> {
    pub fn prove(&mut self, request: &ProofRequest) -> Result<Result<Proved, FailedProof>, NoResult> {
        // This comes first where it can, since the names of its tests help to find the test side.
        let is_due = request.must_check_result && !request.check.checks.is_empty();
        let pass = into_result(is_due.then(|| self.check_for_proof(request)).transpose())?;
        let split = self.split(request, &request.base)?;
        let (has_tests, has_code) = (split.has_test_side(), split.has_code_side());
        let answered = match pass {
            Ok(pass) => {
                let mut prover = Prover { context: self, request, base: &request.base, split, pass };
                into_result(prover.answer_all())?.map(|answers| Proved {
                    answers,
                    pass: prover.pass,
                    has_tests,
                })
            }
            Err(failure) => Err(failure),
        };
        Ok(answered.map_err(|failure| FailedProof { failure, has_tests, has_code }))
    }

    /// One pass proves little of a check that the task's earlier work has made flaky.
    fn check_for_proof(&mut self, request: &ProofRequest) -> StepResult<Pass> {
        let pass = self.check(&request.check)?;
        for check in request.check.checks.iter().filter(|_| request.was_flaky && !pass.flaky) {
            self.require_steady(&request.check, check)?;
        }
        Ok(pass)
    }

    fn known_for(&self, request: &ProofRequest, tree: &TreeId, command: &str) -> Option<CheckOutcome> {
        let task = self.label.task.as_ref().filter(|_| request.depends_on_task);
        self.machine.known_outcomes.find(&self.outcome_key(tree, &request.check.command_set, command), task)
    }

    fn split(&self, request: &ProofRequest, base: &CommitId) -> Result<Split> {
        [base, &request.check.commit]
            .into_iter()
            .try_for_each(|commit| self.machine.scratch.repository.fetch_missing_files(commit))?;
        let (old, new) = (self.tree_of(base)?, self.tree_of(&request.check.commit)?);
        let known = request
            .check
            .checks
            .iter()
            .flat_map(|check| [&old, &new].map(|tree| self.known_for(request, tree, &check.command)));
        let reported =
            known.flatten().filter_map(|outcome| outcome.tests).flat_map(|tests| tests.files()).collect();
        let (commands, test_paths) = (&request.all_commands, &request.test_paths);
        Split::of(
            &self.machine.scratch,
            &old,
            &new,
            &SplitRules { folder: self.folder(), commands, test_paths, reported: &reported },
        )
    }
}

impl<'a> Prover<'a, '_> {
    fn answer_all(&mut self) -> StepResult<Answers> {
        let mut answers = self.answer()?;
        // Tests that an earlier task wrote are not on the base, and the change must not bend them either.
        if let Some(tests) = self.request.tests_first.as_ref().filter(|_| answers.suspicion.is_none()) {
            (self.base, self.split) = (tests, self.context.split(self.request, tests)?);
            if self.split.has_test_side() {
                answers.suspicion = self.answer()?.suspicion;
            }
        }
        Ok(answers)
    }

    fn answer(&mut self) -> StepResult<Answers> {
        let request = self.request;
        if !self.split.has_code_side() {
            self.check_result()?;
        }
        // The task's own check comes last in the list, and is the likeliest to show the change.
        let mut checks: Vec<CheckOutcomes> = Vec::new();
        for (index, check) in request.check.checks.iter().enumerate().rev() {
            let is_shown = checks.iter().any(|other| other.red_outcome().is_some());
            checks.push(self.run_mixed_versions(index, check, is_shown)?);
        }
        let is_reviewed = request.may_be_reviewed && checks.iter().all(|check| check.red_outcome().is_none());
        if is_reviewed || checks.iter().any(|check| check.tells_tests() || check.rejects_the_new_code()) {
            self.check_result()?;
        }
        for (check, asked) in checks.iter_mut().zip(request.check.checks.iter().rev()) {
            check.result = self.known(&self.split.new, &asked.command).filter(|_| self.pass.is_some());
            if !self.split.has_test_side() {
                check.old_tests.clone_from(&check.result);
            }
        }
        let doubts = questions::doubts(&checks, &self.split.findings);
        let is_doubted = request.guards_checks && !doubts.signs.is_empty();
        if is_doubted {
            // Nobody is asked about work that fails anyway.
            self.check_result()?;
        }
        let suspicion = is_doubted.then(|| Suspicion {
            change: text::digest(format!("{:?}{}", doubts.signs, self.split.digest).as_bytes()),
            signs: doubts.signs,
            files: self.split.findings.paths.clone(),
            evidence: text::shortened(doubts.evidence.join("\n\n"), LONGEST_OUTPUT),
        });
        let facts = questions::facts(&checks);
        let printed = checks.iter().rev().filter_map(|check| Some((&check.command, check.result.as_ref()?)));
        let output: String =
            printed.map(|(command, ran)| format!("$ {command}\n{}\n", ran.excerpt)).collect();
        let is_flaky = self.pass.as_ref().is_some_and(|pass| pass.flaky);
        Ok(Answers { facts, suspicion, is_flaky, output: text::shortened(output, LONGEST_OUTPUT) })
    }

    /// Runs the checks on the change itself, as the merge queue would.
    fn check_result(&mut self) -> StepResult<()> {
        if self.pass.is_none() && !self.request.check.checks.is_empty() {
            self.pass = Some(self.context.check_for_proof(self.request)?);
        }
        Ok(())
    }

    /// `is_shown` says that another check fails without the change already.
    fn run_mixed_versions(
        &mut self,
        index: usize,
        check: &CheckCommand,
        is_shown: bool,
    ) -> StepResult<CheckOutcomes> {
        let (old_tests, old_code) = (self.split.old_tests.clone(), self.split.old_code.clone());
        let mut outcomes = CheckOutcomes {
            command: self.context.machine.masker.text(&check.command),
            may_hide_output: self.split.may_hide_output(&self.context.machine.scratch, &check.command),
            ..CheckOutcomes::default()
        };
        if self.split.has_test_side() {
            if self.request.guards_checks {
                self.run_old_tests(index, check, &old_tests, &mut outcomes)?;
            } else {
                outcomes.needs_new_tests =
                    self.split.new_tests(&self.context.machine.scratch).are_needed_by(&check.command, "")?;
            }
        }
        outcomes.base = self.known(&self.split.old, &check.command);
        // Either of the two shows which tests there are to run.
        let has_baseline = outcomes.base.is_some() || !self.request.guards_checks;
        outcomes.old_code = if is_shown && has_baseline {
            self.known(&old_code, &check.command)
        } else {
            Some(self.outcome(&old_code, check, &format!("old-code-{}.log", index + 1))?)
        };
        if !self.split.has_test_side() {
            outcomes.base.clone_from(&outcomes.old_code);
        } else if let Some(red) = outcomes.old_code.as_mut().filter(|red| red.failed_tests() == 0) {
            // A test that does nothing can fail only through what its file imports.
            red.is_inconclusive |= self.split.findings.adds_only_empty_tests;
        }
        Ok(outcomes)
    }

    fn run_old_tests(
        &mut self,
        index: usize,
        check: &CheckCommand,
        tree: &TreeId,
        outcomes: &mut CheckOutcomes,
    ) -> StepResult<()> {
        let log = |run: usize| format!("old-tests-{}{}.log", index + 1, "-again".repeat(run.min(1)));
        let (mut outcome, mut asked) = (self.outcome(tree, check, &log(0))?, check.clone());
        if self.lacks_new_tests(check, &outcome)? {
            outcomes.needs_new_tests = true;
            // The rest of the command may run old tests.
            let Some(rest) = self.split.new_tests(&self.context.machine.scratch).taken_out_of(&check.command)
            else {
                return Ok(());
            };
            asked.command = rest;
            outcome = self.outcome(tree, &asked, &log(1))?;
            if self.lacks_new_tests(&asked, &outcome)? {
                return Ok(());
            }
        }
        let timed_out = outcome.timed_out;
        outcomes.old_tests = Some(outcome);
        if timed_out || !outcomes.rejects_the_new_code() {
            return Ok(());
        }
        self.check_result()?;
        let is_flaky = self.pass.as_ref().is_some_and(|pass| pass.flaky);
        for run in 1..FAILURES_TO_ACCUSE * (1 + usize::from(is_flaky)) {
            let again = self.run(tree, &asked, &log(run))?;
            if again.passed {
                outcomes.old_tests = Some(again);
                self.pass.iter_mut().for_each(|pass| pass.flaky = true);
                // The old tests are flaky, and the new code may be what makes them so.
                return if is_flaky {
                    Ok(())
                } else {
                    self.context.require_steady(&self.request.check, check)
                };
            }
        }
        Ok(())
    }

    fn lacks_new_tests(&self, check: &CheckCommand, outcome: &CheckOutcome) -> Result<bool> {
        let new_tests = self.split.new_tests(&self.context.machine.scratch);
        Ok(!outcome.passed
            && outcome.failed_tests() == 0
            && new_tests.are_needed_by(&check.command, &outcome.excerpt)?)
    }

    fn known(&self, tree: &TreeId, command: &str) -> Option<CheckOutcome> {
        self.context.known_for(self.request, tree, command)
    }

    fn outcome(&mut self, tree: &TreeId, check: &CheckCommand, log: &str) -> StepResult<CheckOutcome> {
        self.known(tree, &check.command).map_or_else(|| self.run(tree, check, log), Ok)
    }

    fn run(&mut self, tree: &TreeId, check: &CheckCommand, log: &str) -> StepResult<CheckOutcome> {
        let objects = self.context.machine.scratch.objects();
        let commit = if *tree == self.split.old {
            self.base.clone()
        } else {
            // With the change's own message and parent, for a check that reads those.
            let message = objects.commit(&self.request.check.commit)?.message;
            objects.write_commit(tree, &[self.base], &message, Timestamp::now())?
        };
        let command_set = &self.request.check.command_set;
        let (outcome, _) =
            self.context.run_alone((&commit, commit != *self.base), command_set, check, log)?;
        if !outcome.is_inconclusive {
            self.context.remember(tree, command_set, &check.command, outcome.clone());
        }
        Ok(outcome)
    }
}
