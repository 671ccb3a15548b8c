//! Runs setup and checks on one commit, in a workspace that no agent has seen.

use super::shell::Ran;
use super::{Ended, Flow, Site};
use crate::model::{
    CheckJob, CommandFailure, CommandResult, CommandSource, Ending, FILE_CHANGES, Failure, Outcome, Pass,
    Problem, text,
};
use crate::runtime::Pool;
use crate::workspace::{Caching, Workspace};

/// The rest are in `file-changes.txt`.
const CHANGED_PATHS_NAMED: usize = 50;

impl Site<'_> {
    pub(super) fn check(&self, job: &CheckJob) -> Flow<Outcome> {
        let is_users = |source: &CommandSource| match source {
            CommandSource::Setup => job.toolchain.user_setup,
            CommandSource::Project => job.toolchain.user_verify,
            CommandSource::Task(_) => false,
        };
        let result = self.run_checks(job);
        // The planner's wrong commands are for a diagnosis to correct. The user's are the user's.
        if let Err(Ended(outcome)) = &result
            && let Outcome::Failed(Failure::Command(failed)) = outcome.as_ref()
            && let Some(program) = missing_program(failed).filter(|_| is_users(&failed.source))
        {
            let cause =
                format!("cannot launch `{program}`, with which your command starts: it is not on PATH");
            return Err(
                Problem::new(cause, "Install it or correct the command, and run `looper` again.").into()
            );
        }
        result
    }

    fn run_checks(&self, job: &CheckJob) -> Flow<Outcome> {
        let caching =
            if job.cold { Caching::Rebuild(&job.toolchain) } else { Caching::Reuse(&job.toolchain) };
        let workspace = self.workspace(Pool::Check, &job.commit, &self.tree_of(&job.commit)?, caching)?;
        let setup =
            self.run_setup(&workspace, &job.toolchain)?.map(|ran| self.judge(&workspace, ran)).transpose()?;
        let mut checks = Vec::new();
        for (index, check) in job.checks.iter().enumerate() {
            self.activity(text::headline(&self.machine.masker.text(&check.command)));
            let log = format!("check-{}.log", index + 1);
            let ran = self.run_command(&workspace, check.source.clone(), &check.command, &log)?;
            checks.push(self.judge(&workspace, ran)?);
        }
        Ok(Outcome::Passed(Pass { setup, checks, cache: workspace.cache }))
    }

    /// A command that changes the files has tested something other than the commit.
    fn judge(&self, workspace: &Workspace, ran: Ran) -> Flow<CommandResult> {
        let differences = workspace.differences()?;
        if differences.is_empty() && ran.ending == Ending::SUCCESS {
            return Ok(ran.into_result());
        }
        if !differences.is_empty() {
            let line = |(tag, path): &(char, bstr::BString)| {
                let how = match tag {
                    'R' => "deleted ",
                    '?' => "created ",
                    _ => "modified",
                };
                format!("{how} {}\n", text::one_line(&path.to_string()))
            };
            self.write_evidence(FILE_CHANGES, differences.iter().map(line).collect::<String>().as_bytes())?;
        }
        let changed =
            differences.iter().take(CHANGED_PATHS_NAMED).map(|(_, path)| path.to_string()).collect();
        Err(Failure::Command(self.failure_of(workspace, ran, changed)).into())
    }
}

/// A program that Bash looked for on `PATH` before running anything else, so no file of a worker's could
/// have supplied it.
fn missing_program(failed: &CommandFailure) -> Option<&str> {
    let program = failed.command.split_whitespace().next()?;
    (failed.ending == Ending::Exited(127)
        && failed.excerpt.contains(&format!(": {program}: command not found")))
    .then_some(program)
}
