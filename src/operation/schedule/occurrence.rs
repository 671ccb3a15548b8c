//! What is particular to the operations of scheduled jobs.

use std::fs::{self};
use std::io::Read;

use crate::agent::Assignment;
use crate::model::{
    CommandSource, Context, Deed, Ending, Failure, Outcome, PREFLIGHT_LOG, ProjectPath, Result, Sandbox,
    WorkJob,
};
use crate::operation::context::Site;
use crate::operation::early_exit::Flow;
use crate::operation::evidence;
use crate::process::require_sandbox;
use crate::runtime::Pool;
use crate::workspace::{Caching, Workspace};

const SHELL_LOG: &str = "shell.log";

impl Site<'_> {
    pub fn take_job_terms(&mut self) -> Result<()> {
        let Some((own, _)) = &self.occurrence else { return Ok(()) };
        if own.terms.safe && self.sandbox.is_none() && require_sandbox(false).is_ok() {
            self.sandbox = Some(Sandbox {
                writable: self.machine.settings.sandbox_writable.clone(),
                check_network: true,
            });
        }
        let lines: String = own.items.iter().map(|item| format!("{item}\n")).collect();
        fs::write(self.items_file(), lines).cannot_at("write", &self.items_file())
    }

    /// No agent is called after one that fails. Returns whether there was one.
    pub fn run_preflight(&self, workspace: &Workspace) -> Flow<bool> {
        let preflight = self.occurrence.as_ref().and_then(|(own, _)| own.terms.preflight.as_ref());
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
    ) -> Flow<()> {
        self.activity(format!("running its {}", log.trim_end_matches(".log")), Some(log));
        let ran = self.run_command(workspace, source, command, log)?;
        if ran.ending == Ending::SUCCESS {
            Ok(())
        } else {
            Err(Failure::Command(self.failure_of(workspace, ran, Vec::new())).into())
        }
    }

    /// Its files are read from the workspace, or from the user's folder if git does not have them.
    pub fn assignment(&self, workspace: &Workspace) -> Option<Assignment> {
        let (own, memory) = self.occurrence.clone()?;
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
        let files = own.terms.progress_file.iter().chain(&own.terms.include_files).map(read).collect();
        Some(Assignment { occurrence: own, files, summaries: memory.summaries })
    }

    pub fn note_whether_it_only_took_notes(&mut self) -> Result<()> {
        let Some(((own, _), code)) = self.occurrence.as_ref().zip(self.code.as_ref()) else { return Ok(()) };
        let usual = ProjectPath::parse("progress.md").map(|name| name.inside(self.folder.as_ref()));
        let Some(progress) = own.terms.progress_file.clone().or(usual) else { return Ok(()) };
        let changes =
            self.machine.scratch.objects().diff(&self.tree_of(&code.base)?, &self.tree_of(&code.head)?)?;
        self.trail.only_took_notes =
            changes.iter().all(|change| change.path.eq_ignore_ascii_case(progress.as_ref().as_bytes()));
        Ok(())
    }

    /// Whatever it changes in the workspace is dropped.
    pub fn run_shell_job(&mut self, job: &WorkJob) -> Flow<Outcome> {
        let Some(Deed::Shell { command, .. }) = self.occurrence.as_ref().map(|(own, _)| own.action.clone())
        else {
            return Ok(Outcome::Interrupted);
        };
        let workspace =
            self.workspace(Pool::Work, &job.onto, &self.tree_of(&job.onto)?, Caching::Reuse(&job.toolchain))?;
        self.tidily(&workspace, |site| {
            if let Some((failure, _)) = site.set_up_for_agent(&workspace, &job.toolchain)? {
                return Err(Failure::Command(failure).into());
            }
            site.run_preflight(&workspace)?;
            site.require_pass(&workspace, CommandSource::Task(job.task.id.clone()), &command, SHELL_LOG)?;
            site.verify_deed(&workspace)?;
            Ok(Outcome::Answered(evidence::relative_to(
                workspace.path(),
                evidence::excerpt(&site.evidence_dir().join(SHELL_LOG), &site.machine.masker),
            )))
        })
    }

    pub fn verify_deed(&self, workspace: &Workspace) -> Flow<()> {
        let verify = self
            .occurrence
            .as_ref()
            .and_then(|(own, _)| own.terms.verify.as_ref())
            .zip(self.label.task.clone());
        verify.map_or(Ok(()), |(command, task)| {
            self.require_pass(workspace, CommandSource::Task(task), command, "verify.log")
        })
    }
}
