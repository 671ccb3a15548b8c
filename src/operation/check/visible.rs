//! Runs setup and checks on one commit, in a workspace that no agent has seen.

use std::fs;

use super::test_count::ran_tests;
use crate::model::{
    CheckJob, CommandFailure, CommandResult, CommandSource, Context, Ending, Failure, OperationKind, Outcome,
    Pass, Problem, Result, Toolchain,
};
use crate::operation::context::Site;
use crate::operation::early_exit::{Ended, Flow};
use crate::operation::evidence::{check_log, read_masked};
use crate::operation::exec::commands::Ran;
use crate::runtime::Pool;
use crate::workspace::{Caching, Workspace};

/// The checks of one commit that have passed so far.
#[derive(Default)]
struct Progress {
    checks: Vec<CommandResult>,
    has_run_tests: bool,
}

impl Site<'_> {
    pub fn check(&mut self, job: &CheckJob) -> Flow<Outcome> {
        let is_probe = self.label.kind == OperationKind::Probe;
        self.is_batch = job.is_batch;
        let first = self.try_checks(job, job.cold);
        let Some(failed) = command_failure(&first) else { return first.map(Outcome::Passed) };
        require_users_program(failed, &job.toolchain)?;
        // A probe must not blame the machine for a spoilt cache.
        let may_differ = self.machine.settings.recheck
            || (is_probe && !job.cold && !job.toolchain.commands.cache.is_empty());
        if !may_differ
            || matches!(failed.ending, Ending::TimedOut | Ending::RanNoTests)
            || !failed.changed.is_empty()
        {
            return first.map(Outcome::Passed);
        }
        self.set_logs_aside()?;
        self.try_checks(job, job.cold || is_probe).map(|pass| Outcome::Passed(Pass { flaky: true, ..pass }))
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

    fn try_checks(&mut self, job: &CheckJob, cold: bool) -> Flow<Pass> {
        let caching = if cold { Caching::Rebuild(&job.toolchain) } else { Caching::Reuse(&job.toolchain) };
        let tree = self.tree_of(&job.commit)?;
        let mut workspace = self.workspace(Pool::Check, &job.commit, &tree, caching)?;
        let mut progress = Progress::default();
        let pass = loop {
            if let Some(pass) =
                self.tidily(&workspace, |site| site.run_checks(&workspace, job, &mut progress))?
            {
                break pass;
            }
            self.activity("preparing a workspace", None);
            workspace.renew(&job.commit, &tree, Caching::Reuse(&job.toolchain))?;
        };
        let hidden_checks = self.run_hidden_checks(job, caching)?;
        let is_fresh = cold || (pass.is_fresh && hidden_checks.is_empty());
        Ok(Pass { tree: Some(tree), is_fresh, hidden_checks, ..pass })
    }

    /// Runs setup and the checks that are left, each on the files as setup left them. Ends early, with no pass,
    /// after a check that has changed some of those.
    fn run_checks(
        &self,
        workspace: &Workspace,
        job: &CheckJob,
        progress: &mut Progress,
    ) -> Flow<Option<Pass>> {
        let Progress { checks, has_run_tests } = progress;
        let setup =
            self.run_setup(workspace, &job.toolchain)?.map(|ran| self.judge(workspace, ran)).transpose()?;
        let visible: Vec<_> =
            job.checks.iter().filter(|check| check.source != CommandSource::Hidden).collect();
        let first = checks.len();
        let prepared =
            (visible.len() > first + 1).then(|| workspace.inventory(&job.toolchain.commands.cache)).flatten();
        for (index, check) in visible.iter().enumerate().skip(first) {
            if index > first && !prepared.as_ref().is_some_and(|prepared| workspace.go_back_to(prepared)) {
                return Ok(None);
            }
            let log = check_log(index);
            self.activity(format!("running check {} of {}", index + 1, visible.len()), Some(&log));
            let mut ran = self.run_command(workspace, check.source.clone(), &check.command, &log)?;
            if job.toolchain.must_run_tests && ran.ending == Ending::SUCCESS {
                let verdict = ran_tests(&String::from_utf8_lossy(&read_masked(
                    &self.evidence_dir().join(&log),
                    &self.machine.masker,
                )));
                *has_run_tests |= verdict == Some(true);
                // A linter beside the tests is no test runner, and need not run any.
                if verdict == Some(false) || (!*has_run_tests && index + 1 == visible.len()) {
                    ran.ending = Ending::RanNoTests;
                }
            }
            checks.push(self.judge(workspace, ran)?);
        }
        let assessment =
            job.assess.as_ref().map(|assess| self.assess(workspace, assess, &job.commit, checks));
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

    /// A command that changes the files has tested something other than the commit.
    fn judge(&self, workspace: &Workspace, ran: Ran) -> Flow<CommandResult> {
        let changed = self.changed_files(workspace)?;
        if changed.is_empty() && ran.ending == Ending::SUCCESS {
            return Ok(ran.into_result());
        }
        Err(Failure::Command(self.failure_of(workspace, ran, changed)).into())
    }
}

fn command_failure(result: &Flow<Pass>) -> Option<&CommandFailure> {
    let Ended(outcome) = result.as_ref().err()?;
    if let Outcome::Failed(Failure::Command(failed)) = outcome.as_ref() { Some(failed) } else { None }
}

/// The planner's wrong commands are for a diagnosis to correct, and a program that was there before is for a
/// probe to wait for.
fn require_users_program(failed: &CommandFailure, toolchain: &Toolchain) -> Result<()> {
    let is_users = match failed.source {
        CommandSource::Setup => toolchain.user_setup,
        CommandSource::Project => toolchain.user_verify,
        CommandSource::Task(_) | CommandSource::Hidden => false,
    };
    missing_program(failed).filter(|_| is_users && !toolchain.proven).map_or(Ok(()), |program| {
        Err(Problem::new(
            format!("cannot launch `{program}`, with which your command starts: it is not on PATH"),
            "Install it or correct the command, and start Looper again.",
        ))
    })
}

/// A program that Bash looked for on `PATH` before running anything else, so no file of a worker's could
/// have supplied it.
fn missing_program(failed: &CommandFailure) -> Option<&str> {
    let program = failed.command.split_whitespace().next()?;
    (failed.ending == Ending::Exited(127)
        && failed.excerpt.contains(&format!(": {program}: command not found")))
    .then_some(program)
}
