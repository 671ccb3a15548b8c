//! What is particular to the operations of scheduled jobs.

use std::fs::{self, File};
use std::io::Read;
use std::path::PathBuf;
use std::time::Duration;

use crate::agent::{Assignment, Situation};
use crate::model::{
    AskReply, CommandSource, Context, Deed, Ending, Failure, Outcome, PREFLIGHT_LOG, ProjectPath, Result,
    Sandbox, ScriptJob, WorkJob, text,
};
use crate::operation::exec::child::without_nul;
use crate::operation::exec::commands::INSTALL_BASH;
use crate::operation::{Flow, Site, evidence};
use crate::process::{Launch, Withholding, remove_tree, require_sandbox};
use crate::runtime::Pool;
use crate::workspace::{Caching, Workspace};

const POLL_TIMEOUT: Duration = Duration::from_secs(120);
const LARGEST_READ: u64 = 16 << 20;
const LONGEST_ITEM: usize = 16_000;
const SHELL_LOG: &str = "shell.log";
const POSTRUN_LOG: &str = "postrun.log";

impl Site<'_> {
    fn items_file(&self) -> PathBuf {
        self.context_dir().join("items.txt")
    }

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

    pub fn name_job(&self, launch: &mut Launch) {
        if let Some((own, _)) = &self.occurrence {
            launch.set("LOOPER_SCHEDULE", without_nul(&own.name));
            launch.set("LOOPER_ITEMS_FILE", self.items_file());
        }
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

    pub fn ask(&mut self, job: &WorkJob) -> Flow<Outcome> {
        let workspace =
            self.workspace(Pool::Throwaway, &job.onto, &self.tree_of(&job.onto)?, Caching::Never)?;
        self.tidily(&workspace, |site| {
            site.run_preflight(&workspace)?;
            let prompt = site.prompt(
                job,
                &Situation { assignment: site.assignment(&workspace), ..Situation::default() },
            )?;
            let AskReply { answer } = site.call_agent(&workspace, &prompt, |_| {})?;
            site.verify_deed(&workspace).map(|()| Outcome::Answered(answer))
        })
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

    fn verify_deed(&self, workspace: &Workspace) -> Flow<()> {
        let verify = self
            .occurrence
            .as_ref()
            .and_then(|(own, _)| own.terms.verify.as_ref())
            .zip(self.label.task.clone());
        verify.map_or(Ok(()), |(command, task)| {
            self.require_pass(workspace, CommandSource::Task(task), command, "verify.log")
        })
    }

    /// It leaves no evidence, since most polls find nothing.
    pub fn poll(&self, job: &ScriptJob) -> Flow<Outcome> {
        let (items, errors) = (self.directory.join("items"), self.directory.join("errors"));
        let launch =
            Launch { stderr: Some(errors.clone().into()), ..self.launch_at_home(job, "poll", &items) };
        let ending = self.run_at_home(launch, job, Some(POLL_TIMEOUT))?;
        if ending != Ending::SUCCESS {
            let how = if ending == Ending::TimedOut {
                format!("ran for over {}", text::brief_span(POLL_TIMEOUT.as_secs_f64()))
            } else {
                ending.to_string()
            };
            let said = text::headline(&evidence::excerpt(&errors, &self.machine.masker));
            return Ok(Outcome::Polled(Err(format!("{how}: {said}").trim_end_matches(": ").into())));
        }
        let mut bytes = Vec::new();
        File::open(&items)
            .and_then(|file| file.take(LARGEST_READ).read_to_end(&mut bytes))
            .cannot_at("read", &items)?;
        let printed = self.machine.masker.text(&String::from_utf8_lossy(&bytes));
        let lines = printed.lines().map(str::trim).filter(|line| !line.is_empty());
        Ok(Outcome::Polled(Ok(lines.map(|line| text::shortened(line.into(), LONGEST_ITEM)).collect())))
    }

    pub fn postrun(&self, job: &ScriptJob) -> Flow<Outcome> {
        let mut launch = self.launch_at_home(job, "postrun", &self.evidence_dir().join(POSTRUN_LOG));
        if let Some(ran) = &job.after {
            launch.set("LOOPER_TASK_ID", without_nul(&ran.task.0));
            launch.set("LOOPER_RESULT", ran.result.to_string());
            launch.set("LOOPER_MESSAGE", without_nul(&ran.summary));
        }
        let ending = self.run_at_home(launch, job, self.machine.settings.check_timeout)?;
        let error = self
            .complaint(ending, "check_timeout", POSTRUN_LOG)
            .map(|how| format!("the postrun of {} {how}", job.name));
        if error.is_none() {
            // Only a failure is worth a ref.
            let _ = remove_tree(&self.evidence_dir());
        }
        Ok(Outcome::Attended(error))
    }

    /// In the user's own folder, where the remotes are.
    fn launch_at_home(&self, job: &ScriptJob, role: &str, log: &std::path::Path) -> Launch {
        let mut launch = self.launch(&self.machine.scratch.repository.root.join(self.folder()), role, log);
        launch.set("LOOPER_SCHEDULE", without_nul(&job.name));
        launch
    }

    fn run_at_home(&self, mut launch: Launch, job: &ScriptJob, limit: Option<Duration>) -> Flow<Ending> {
        let settings = &self.machine.settings;
        let withholding = Withholding::from_agents(settings)?;
        withholding.apply(&mut launch);
        self.through_bash(&mut launch, &job.command, &withholding, settings.login_shell)?;
        let lock = File::create(self.directory.join("lock")).cannot_at("write into", &self.directory)?;
        self.supervise_for(limit, &lock, &launch, INSTALL_BASH)
    }
}
