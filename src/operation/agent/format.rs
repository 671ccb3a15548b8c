//! Runs the project's formatter on a worker's files, as a pre-commit hook would: with the change staged.

use super::recorder::WorkRecorder;
use crate::model::{CommandFailure, CommandSource, Ending, FormatRequest, Formatted, WorkRequest};
use crate::operation::context::OperationContext;
use crate::operation::early_exit::StepResult;
use crate::operation::exec::commands::SETUP_LOG;
use crate::runtime::Pool;
use crate::workspace::{Caching, Workspace};

impl OperationContext<'_> {
    pub fn format(&mut self, FormatRequest { work, command }: &FormatRequest) -> StepResult<Formatted> {
        let caching = Caching::Reuse(&work.command_set);
        let files = self.tree_of(work.code.as_ref().map_or(&work.onto, |code| &code.head))?;
        let mut workspace = self.workspace(Pool::Work, &work.onto, &files, caching)?;
        let formatted =
            self.with_cleanup(&workspace, |context| context.format_work(&workspace, work, command))?;
        let Formatted::Refused(failure) = formatted else { return Ok(formatted) };

        workspace.renew(&work.onto, &self.tree_of(&work.onto)?, caching)?;
        let fails_anyway = self.with_cleanup(&workspace, |context| {
            let setup = context.run_setup(&workspace, &work.command_set, "base-setup.log")?;
            // Without a setup, as in an empty project, the formatter could not have passed.
            Ok(setup.is_none_or(|ran| ran.ending == Ending::SUCCESS)
                && context.run_formatter(&workspace, command, "base-format.log")?.is_some())
        })?;
        Ok(if fails_anyway { Formatted::Broken(failure) } else { Formatted::Refused(failure) })
    }

    fn format_work(
        &mut self,
        workspace: &Workspace,
        work: &WorkRequest,
        command: &str,
    ) -> StepResult<Formatted> {
        if self
            .run_setup(workspace, &work.command_set, SETUP_LOG)?
            .is_some_and(|ran| ran.ending != Ending::SUCCESS)
        {
            return Ok(Formatted::SetupFailed);
        }
        let failure = self.run_formatter(workspace, command, "format.log")?;
        let mut recorder = WorkRecorder::new(self, work, None, false)?;
        recorder.save_formatted(self, workspace)?;
        self.code = recorder.code();
        Ok(failure.map_or(Formatted::Passed, Formatted::Refused))
    }

    /// Hooks such as `pre-commit` fail whenever they have mended a file, so only a second failure counts.
    fn run_formatter(
        &self,
        workspace: &Workspace,
        command: &str,
        log: &str,
    ) -> StepResult<Option<CommandFailure>> {
        self.activity("formatting", Some(log));
        let run = || {
            self.run_command(workspace, CommandSource::Format, &format!("git add --all :/\n{command}"), log)
        };
        let mut ran = run()?;
        if !matches!(ran.ending, Ending::SUCCESS | Ending::TimedOut) {
            ran = run()?;
        }
        ran.command = self.machine.masker.text(command);
        Ok((ran.ending != Ending::SUCCESS).then(|| self.failure_of(workspace, ran, Vec::new())))
    }
}
