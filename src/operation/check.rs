//! Runs setup and checks on one commit, in a workspace that no agent has seen.

use super::shell::Ran;
use super::{Flow, Site};
use crate::model::{CheckJob, CommandResult, Ending, Failure, Outcome, Pass, text};
use crate::runtime::Pool;
use crate::workspace::{Caching, Workspace};

/// The rest are in `file-changes.txt`.
const CHANGED_PATHS_NAMED: usize = 50;

impl Site<'_> {
    pub(super) fn check(&self, job: &CheckJob) -> Flow<Outcome> {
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
            self.write_evidence(
                "file-changes.txt",
                differences.iter().map(line).collect::<String>().as_bytes(),
            )?;
        }
        let changed =
            differences.iter().take(CHANGED_PATHS_NAMED).map(|(_, path)| path.to_string()).collect();
        Err(Failure::Command(self.failure_of(ran, changed)).into())
    }
}
