//! What a schedule's terms add to an operation, and a schedule's shell command.

use std::fs::{self};

use crate::agent::ScheduleInputs;
use crate::model::{
    CommandSource, Context, Deed, Ending, Failure, Outcome, PREFLIGHT_LOG, ProjectPath, Result, Sandbox,
    WorkJob,
};
use crate::operation::context::OperationContext;
use crate::operation::early_exit::StepResult;
use crate::operation::evidence;
use crate::process::require_sandbox;
use crate::runtime::Pool;
use crate::workspace::{Caching, Workspace};

const SHELL_LOG: &str = "shell.log";

impl OperationContext<'_> {
    pub fn apply_schedule_terms(&mut self) -> Result<()> {
        let Some((occurrence, _)) = &self.occurrence else { return Ok(()) };
        if occurrence.terms.safe && self.sandbox.is_none() && require_sandbox(false).is_ok() {
            self.sandbox = Some(Sandbox {
                writable: self.machine.settings.sandbox_writable.clone(),
                check_network: true,
            });
        }
        let lines: String = occurrence.items.iter().map(|item| format!("{item}\n")).collect();
        fs::write(self.items_file(), lines).cannot_at("write", &self.items_file())
    }

    /// Runs the schedule's preflight command, whose failure ends the operation. Returns whether there is
    /// one.
    pub fn run_preflight(&self, workspace: &Workspace) -> StepResult<bool> {
        let preflight =
            self.occurrence.as_ref().and_then(|(occurrence, _)| occurrence.terms.preflight.as_ref());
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
        let (occurrence, memory) = self.occurrence.clone()?;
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
        let files =
            occurrence.terms.progress_file.iter().chain(&occurrence.terms.include_files).map(read).collect();
        Some(ScheduleInputs { occurrence, files, summaries: memory.summaries })
    }

    pub fn detect_notes_only_change(&mut self) -> Result<()> {
        let Some(((occurrence, _), code)) = self.occurrence.as_ref().zip(self.code.as_ref()) else {
            return Ok(());
        };
        let usual = ProjectPath::parse("progress.md").map(|name| name.inside(self.folder.as_ref()));
        let Some(progress) = occurrence.terms.progress_file.clone().or(usual) else { return Ok(()) };
        let changes =
            self.machine.scratch.objects().diff(&self.tree_of(&code.base)?, &self.tree_of(&code.head)?)?;
        self.trail.only_took_notes =
            changes.iter().all(|change| change.path.eq_ignore_ascii_case(progress.as_ref().as_bytes()));
        Ok(())
    }

    /// Whatever it changes in the workspace is dropped.
    pub fn run_scheduled_shell(&mut self, request: &WorkJob) -> StepResult<Outcome> {
        let Some(Deed::Shell { command, .. }) =
            self.occurrence.as_ref().map(|(occurrence, _)| occurrence.action.clone())
        else {
            return Ok(Outcome::Interrupted);
        };
        let workspace = self.workspace(
            Pool::Work,
            &request.onto,
            &self.tree_of(&request.onto)?,
            Caching::Reuse(&request.toolchain),
        )?;
        self.with_cleanup(&workspace, |context| {
            if let Some((failure, _)) = context.set_up_for_agent(&workspace, &request.toolchain)? {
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
            Ok(Outcome::Answered(evidence::relative_to(
                workspace.path(),
                evidence::excerpt(&context.evidence_dir().join(SHELL_LOG), &context.machine.masker),
            )))
        })
    }

    pub fn run_schedule_check(&self, workspace: &Workspace) -> StepResult<()> {
        let verify = self
            .occurrence
            .as_ref()
            .and_then(|(occurrence, _)| occurrence.terms.verify.as_ref())
            .zip(self.label.task.clone());
        verify.map_or(Ok(()), |(command, task)| {
            self.require_pass(workspace, CommandSource::Task(task), command, "verify.log")
        })
    }
}
