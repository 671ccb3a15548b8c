//! What a schedule's options add to an operation, and a schedule's shell command.

use std::fs::{self};
use std::sync::Arc;

use crate::agent::ScheduleInputs;
use crate::model::{
    CommandSource, Context, Ending, Failure, NoResult, PREFLIGHT_LOG, ProjectPath, Result, SandboxChoice,
    ScheduleAction, WorkRequest,
};
use crate::operation::context::OperationContext;
use crate::operation::early_exit::StepResult;
use crate::operation::evidence;
use crate::process::proven_backend;
use crate::runtime::Pool;
use crate::workspace::{Caching, Workspace};

const SHELL_LOG: &str = "shell.log";

impl OperationContext<'_> {
    pub fn apply_schedule_options(&mut self) -> Result<()> {
        let Some((scheduled, _)) = &self.scheduled else { return Ok(()) };
        if scheduled.options.safe
            && !self.terms.sandbox.is_on()
            && proven_backend(SandboxChoice::On, false).is_ok()
        {
            Arc::make_mut(&mut self.terms).sandbox = SandboxChoice::On;
        }
        let lines: String = scheduled.items.iter().map(|item| format!("{item}\n")).collect();
        fs::write(self.items_file(), lines).cannot_at("write", &self.items_file())
    }

    /// Runs the schedule's preflight command, whose failure ends the operation. Returns whether there is
    /// one.
    pub fn run_preflight(&self, workspace: &Workspace) -> StepResult<bool> {
        let preflight =
            self.scheduled.as_ref().and_then(|(scheduled, _)| scheduled.options.preflight.as_ref());
        preflight
            .map(|command| self.require_pass(workspace, CommandSource::Setup, command, PREFLIGHT_LOG))
            .transpose()
            .map(|ran| ran.is_some())
    }

    fn require_pass(
        &self,
        workspace: &Workspace,
        source: CommandSource,
        command: &str,
        log: &str,
    ) -> StepResult<()> {
        self.activity(format!("running its {}", log.trim_end_matches(".log")), Some(log));
        let ran = self.run_command(workspace, source, command, log)?;
        if ran.ending == Ending::SUCCESS {
            Ok(())
        } else {
            Err(Failure::Command(self.failure_of(workspace, ran, Vec::new())).into())
        }
    }

    /// What the prompt shows of the schedule. Its files are read from the workspace, or from the user's
    /// folder if git does not have them.
    pub fn schedule_inputs(&self, workspace: &Workspace) -> Option<ScheduleInputs> {
        let (scheduled, memory) = self.scheduled.clone()?;
        let read = |path: &ProjectPath| {
            let inside = |root: &std::path::Path| {
                root.join(path.as_ref())
                    .canonicalize()
                    .ok()
                    .filter(|file| file.starts_with(root) && file.is_file())
            };
            let file = inside(workspace.path()).or_else(|| inside(&self.machine.scratch.repository.root));
            (path.clone(), file.map(|file| evidence::read_masked(&file, &self.machine.masker)))
        };
        let files = scheduled
            .options
            .progress_file
            .iter()
            .chain(&scheduled.options.include_files)
            .map(read)
            .collect();
        Some(ScheduleInputs { scheduled, files, summaries: memory.summaries })
    }

    pub fn detect_notes_only_change(&mut self) -> Result<()> {
        let Some(((scheduled, _), code)) = self.scheduled.as_ref().zip(self.code.as_ref()) else {
            return Ok(());
        };
        let usual = ProjectPath::parse("progress.md").map(|name| name.inside(self.folder.as_ref()));
        let Some(progress) = scheduled.options.progress_file.clone().or(usual) else { return Ok(()) };
        let changes =
            self.machine.scratch.objects().diff(&self.tree_of(&code.base)?, &self.tree_of(&code.head)?)?;
        self.schedule_update.only_took_notes =
            changes.iter().all(|change| change.path.eq_ignore_ascii_case(progress.as_ref().as_bytes()));
        Ok(())
    }

    /// Whatever it changes in the workspace is dropped.
    pub fn run_scheduled_shell(&mut self, request: &WorkRequest) -> StepResult<String> {
        let Some(ScheduleAction::Shell { command, .. }) =
            self.scheduled.as_ref().map(|(scheduled, _)| scheduled.action.clone())
        else {
            return Err(NoResult::Interrupted.into());
        };
        let workspace = self.workspace(
            Pool::Work,
            &request.onto,
            &self.tree_of(&request.onto)?,
            Caching::Reuse(&request.command_set),
        )?;
        self.with_cleanup(&workspace, |context| {
            if let Some((failure, _)) = context.set_up_for_agent(&workspace, &request.command_set)? {
                return Err(Failure::Command(failure).into());
            }
            context.run_preflight(&workspace)?;
            context.require_pass(
                &workspace,
                CommandSource::Task(request.task.id.clone()),
                &command,
                SHELL_LOG,
            )?;
            context.run_schedule_check(&workspace)?;
            let output = evidence::excerpt(&context.evidence_dir().join(SHELL_LOG), &context.machine.masker);
            Ok(evidence::relative_to(workspace.path(), output))
        })
    }

    pub fn run_schedule_check(&self, workspace: &Workspace) -> StepResult<()> {
        let verify = self
            .scheduled
            .as_ref()
            .and_then(|(scheduled, _)| scheduled.options.verify.as_ref())
            .zip(self.label.task.clone());
        verify.map_or(Ok(()), |(command, task)| {
            self.require_pass(workspace, CommandSource::Task(task), command, "verify.log")
        })
    }
}
