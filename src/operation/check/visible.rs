//! Runs setup and checks on one commit, in a workspace that no agent has seen.

use std::fs;

use crate::model::{
    CheckCommand, CheckRequest, CommandFailure, CommandResult, CommandSet, CommandSource, Context, Ending,
    Failure, OperationKind, Pass, Problem, Result,
};
use crate::operation::check::missing_files::is_local_setting;
use crate::operation::context::OperationContext;
use crate::operation::early_exit::{EarlyExit, StepResult};
use crate::operation::evidence::check_log;
use crate::operation::exec::commands::{FinishedCommand, SETUP_LOG};
use crate::process::LogError;
use crate::runtime::Pool;
use crate::workspace::{Caching, Workspace};

/// The checks that have passed so far.
#[derive(Default)]
struct PassedChecks {
    checks: Vec<CommandResult>,
    has_run_tests: bool,
}

impl OperationContext<'_> {
    pub fn check(&mut self, request: &CheckRequest) -> StepResult<Pass> {
        let is_probe = self.label.kind == OperationKind::Probe;
        self.batch_base.clone_from(&request.batch_base);
        let first = self.try_checks(request, request.cold);
        let Some(failed) = command_failure(&first) else { return first };
        require_users_program(failed, &request.command_set)?;
        if is_probe {
            require_users_files(failed, &request.command_set)?;
        }
        // A probe tests whether the machine works, so it tries again without caches before it says no.
        let may_differ = self.terms.recheck
            || (is_probe && !request.cold && !request.command_set.commands.cache.is_empty());
        if !may_differ
            || matches!(failed.ending, Ending::TimedOut | Ending::RanNoTests)
            || !failed.changed.is_empty()
            || failed.denial.is_some()
        {
            return first;
        }
        self.set_logs_aside()?;
        let pass = self.try_checks(request, request.cold || is_probe)?;
        let is_the_failed_one =
            |check: &&CheckCommand| failed.visible_check() == Some(&self.machine.masker.text(&check.command));
        if let Some(check) = request.checks.iter().find(is_the_failed_one) {
            self.require_steady(request, check)?;
        }
        Ok(Pass { flaky: true, ..pass })
    }

    fn set_logs_aside(&self) -> Result<()> {
        let folder = self.evidence_dir();
        let names =
            fs::read_dir(&folder).cannot_at("read", &folder)?.flatten().map(|entry| entry.file_name());
        for log in names.filter(|name| name.as_encoded_bytes().ends_with(b".log")).collect::<Vec<_>>() {
            fs::rename(folder.join(&log), folder.join(format!("first-{}", log.display())))
                .cannot_at("write into", &folder)?;
        }
        Ok(())
    }

    fn try_checks(&mut self, request: &CheckRequest, cold: bool) -> StepResult<Pass> {
        let caching =
            if cold { Caching::Rebuild(&request.command_set) } else { Caching::Reuse(&request.command_set) };
        let tree = self.tree_of(&request.commit)?;
        let mut workspace = self.workspace(Pool::Check, &request.commit, &tree, caching)?;
        let mut progress = PassedChecks::default();
        let pass = loop {
            if let Some(pass) = self
                .with_cleanup(&workspace, |context| context.run_checks(&workspace, request, &mut progress))?
            {
                break pass;
            }
            self.activity("preparing a workspace", None);
            workspace.renew(&request.commit, &tree, Caching::Reuse(&request.command_set))?;
            self.squash_batch(&workspace, &request.commit)?;
        };
        // Only a probe runs no code that might yet be rejected.
        if self.label.kind == OperationKind::Probe {
            workspace.save_seed(&request.command_set.commands.cache).log_error("copy a check's caches");
        }
        let hidden_checks = self.run_hidden_checks(request, caching)?;
        let is_fresh = cold || (pass.is_fresh && hidden_checks.is_empty());
        Ok(Pass { tree: Some(tree), is_fresh, hidden_checks, ..pass })
    }

    /// Runs setup and the checks that are left, each on the files as setup left them. Ends early, with no pass,
    /// after a check that has changed some of those.
    fn run_checks(
        &self,
        workspace: &Workspace,
        request: &CheckRequest,
        progress: &mut PassedChecks,
    ) -> StepResult<Option<Pass>> {
        let PassedChecks { checks, has_run_tests } = progress;
        let setup = self
            .run_setup(workspace, &request.command_set, SETUP_LOG)?
            .map(|ran| self.require_clean_pass(workspace, ran))
            .transpose()?;
        let visible: Vec<_> =
            request.checks.iter().filter(|check| check.source != CommandSource::Hidden).collect();
        let first = checks.len();
        let prepared = (visible.len() > first + 1)
            .then(|| workspace.inventory(&request.command_set.commands.cache))
            .flatten();
        for (index, check) in visible.iter().enumerate().skip(first) {
            if index > first && !prepared.as_ref().is_some_and(|prepared| workspace.restore(prepared)) {
                return Ok(None);
            }
            let log = check_log(index);
            self.activity(format!("running check {} of {}", index + 1, visible.len()), Some(&log));
            let mut ran = self.run_command(workspace, check.source.clone(), &check.command, &log)?;
            let outcome = self.outcome_of(workspace, &ran);
            let verdict = outcome.tests.as_ref().map(|tests| tests.passed.count > 0);
            self.remember(&self.tree_of(&request.commit)?, &request.command_set, &check.command, outcome);
            if request.command_set.must_run_tests && ran.ending == Ending::SUCCESS {
                *has_run_tests |= verdict == Some(true);
                // A linter beside the tests is no test runner, and need not run any.
                if verdict == Some(false) || (!*has_run_tests && index + 1 == visible.len()) {
                    ran.ending = Ending::RanNoTests;
                }
            }
            checks.push(self.require_clean_pass(workspace, ran)?);
        }
        let assessment =
            request.assess.as_ref().map(|assess| self.assess(workspace, assess, &request.commit, checks));
        Ok(Some(Pass {
            tree: None,
            ran_on: None,
            is_fresh: workspace.is_fresh,
            setup,
            checks: std::mem::take(checks),
            cache: workspace.cache,
            flaky: false,
            hidden_checks: Vec::new(),
            assessment: assessment.transpose()?.flatten(),
        }))
    }

    /// Fails unless the command succeeded and changed no file: otherwise it has tested something other than
    /// the commit.
    fn require_clean_pass(&self, workspace: &Workspace, ran: FinishedCommand) -> StepResult<CommandResult> {
        // `looper prove` delivers nothing, so what a check leaves behind does no harm.
        let is_for_prove = self.label.kind == OperationKind::Prove && self.label.task.is_none();
        let changed = if is_for_prove { Vec::new() } else { self.changed_files(workspace)? };
        if changed.is_empty() && ran.ending == Ending::SUCCESS {
            return Ok(ran.into_result());
        }
        // The cause may be a setup that was skipped though it had something to do.
        workspace.forget_setup()?;
        Err(Failure::Command(self.failure_of(workspace, ran, changed)).into())
    }
}

fn command_failure(result: &StepResult<Pass>) -> Option<&CommandFailure> {
    let Err(EarlyExit::Failed(failure)) = result else { return None };
    if let Failure::Command(failed) = failure.as_ref() { Some(failed) } else { None }
}

/// Stops the run if the commands miss a file that only the user's checkout has, such as `.venv/bin/pytest`. A planner's command
/// may just lack a step of its setup, which a diagnosis can add.
fn require_users_files(failed: &CommandFailure, command_set: &CommandSet) -> Result<()> {
    let is_the_users_to_mend =
        |path: &&String| !command_set.proven && (is_users(failed, command_set) || is_local_setting(path));
    let Some(path) = failed.missing_file.as_ref().filter(is_the_users_to_mend) else { return Ok(()) };
    let failed = CommandFailure { missing_file: None, ..failed.clone() };
    Err(Problem::new(
        format!(
            "{failed}, because it needs {path}, which your checkout has but a workspace does not: it holds only what git would"
        ),
        "List it in .worktreeinclude to have it copied, or give a --setup that makes it. Then start Looper again.",
    ))
}

fn is_users(failed: &CommandFailure, command_set: &CommandSet) -> bool {
    match failed.source {
        CommandSource::Setup => command_set.user_setup,
        CommandSource::Project => command_set.user_verify,
        CommandSource::Format | CommandSource::Task(_) | CommandSource::Hidden => false,
    }
}

/// Stops the run if a command of the user's names a program that is not installed. That is not done for a
/// planner's command, which a diagnosis can correct, nor for one that has passed before, which may work
/// again later.
fn require_users_program(failed: &CommandFailure, command_set: &CommandSet) -> Result<()> {
    missing_program(failed).filter(|_| is_users(failed, command_set) && !command_set.proven).map_or(
        Ok(()),
        |program| {
            Err(Problem::new(
                format!("your command starts with `{program}`, which is not on PATH"),
                "Install it or correct the command, and start Looper again.",
            ))
        },
    )
}

/// A program that Bash looked for on `PATH` before running anything else, so no file of a worker's could
/// have supplied it.
fn missing_program(failed: &CommandFailure) -> Option<&str> {
    let program = failed.command.split_whitespace().next()?;
    (failed.ending == Ending::Exited(127)
        && failed.excerpt.contains(&format!(": {program}: command not found")))
    .then_some(program)
}
