//! The three calls that look at one attempt: work, report and diagnose.

use std::time::Instant;

use super::recorder::Recorder;
use crate::agent::Situation;
use crate::backlog::task_json;
use crate::model::{Failure, Outcome, Result, Setback, Signal, Status, TaskSpec, WorkJob};
use crate::operation::context::Site;
use crate::operation::early_exit::Flow;
use crate::process::LogError;
use crate::runtime::Pool;
use crate::workspace::{Caching, Workspace};

impl<'a> Site<'a> {
    pub fn work(&mut self, job: &WorkJob) -> Flow<Outcome> {
        let (workspace, situation) = self.resume(job, Pool::Work, Caching::Reuse(&job.toolchain))?;
        self.tidily(&workspace, |site| site.work_in(&workspace, job, situation))
    }

    fn work_in(&mut self, workspace: &Workspace, job: &WorkJob, mut situation: Situation) -> Flow<Outcome> {
        let base_tree = self.tree_of(&job.onto)?;
        let is_first = job.code.as_ref().is_none_or(|code| !code.edited);
        situation.failed_setup = self.set_up_for_agent(workspace, &job.toolchain)?;

        let is_prepared = self.run_preflight(workspace)? || job.toolchain.commands.setup.is_some();
        let untouched = (is_first && is_prepared)
            .then(|| workspace.snapshot(&base_tree, self.task_file).map(|snapshot| snapshot.tree))
            .transpose()?;
        let conflicted =
            !situation.conflicts.is_empty() || job.code.as_ref().is_some_and(|code| code.conflicted);
        let mut recorder = Recorder::new(self, job, untouched, conflicted)?;

        let prompt = self.prompt(job, &situation)?;
        recorder.write_salvage_record(self, workspace)?;
        let mut last_save = Instant::now();
        let reply = self.call_agent(workspace, &prompt, |site| {
            if site.machine.settings.checkpoint.is_some_and(|every| last_save.elapsed() > every) {
                // A checkpoint that fails is made up for by the next one, or by the final snapshot.
                if let (Ok(true), Some(code)) = (recorder.save(site, workspace), recorder.code()) {
                    (site.signal)(Signal::Checkpoint(code)).log_error("report a checkpoint");
                }
                last_save = Instant::now();
            }
        });
        self.activity("saving its files", None);
        let saved = recorder.save_finally(self, workspace);
        self.code = recorder.code();
        match saved {
            Ok(()) => {
                self.note_whether_it_only_took_notes()?;
                reply.map(Outcome::Worked)
            }
            // Calling this a fault would pay for the same call at every start, and hold up every other task.
            Err(problem)
                if self.machine.scratch.is_writable() && !self.is_cancelled() && !recorder.is_refused =>
            {
                Err(Failure::Unstorable { problem: self.machine.masker.text(&problem.cause) }.into())
            }
            Err(problem) => Ok(Outcome::Stranded(problem)),
        }
    }

    pub fn report(&mut self, job: &WorkJob) -> Flow<Outcome> {
        let (workspace, situation) = self.resume(job, Pool::Throwaway, Caching::Never)?;
        let base_tree = self.tree_of(&job.onto)?;
        let before = workspace.snapshot(&base_tree, self.task_file)?.tree;
        let prompt = self.prompt(job, &situation)?;
        let reply = self.call_agent(&workspace, &prompt, |_| {})?;
        // The reply would describe files that are not the attempt's.
        if workspace.snapshot(&base_tree, self.task_file)?.tree != before {
            return Err(Failure::InvalidReply {
                problem: "the report call edited files, which were discarded".into(),
            }
            .into());
        }
        Ok(Outcome::Worked(reply))
    }

    pub fn diagnose(&mut self, job: &WorkJob) -> Flow<Outcome> {
        let (workspace, mut situation) = self.resume(job, Pool::Throwaway, Caching::Never)?;
        self.tidily(&workspace, |site| {
            situation.failed_setup = site.set_up_for_agent(&workspace, &job.toolchain)?;
            let prompt = site.prompt(job, &situation)?;
            site.call_agent(&workspace, &prompt, |_| {}).map(Outcome::Diagnosed)
        })
    }

    /// A workspace on the accepted tip, with the attempt's changes merged in and uncommitted.
    fn resume(&self, job: &WorkJob, pool: Pool, caching: Caching) -> Result<(Workspace<'a>, Situation)> {
        let mut situation = Situation {
            failure_log: job.setback.as_ref().and_then(|setback| self.log_of(setback)),
            red_base_log: job.red_base.as_ref().and_then(|setback| self.log_of(setback)),
            ..Situation::default()
        };
        let mut files = self.tree_of(&job.onto)?;
        if let Some(code) = job.code.as_ref().filter(|code| code.edited) {
            let merge =
                self.machine.scratch.merge(&self.tree_of(&code.base)?, &files, &self.tree_of(&code.head)?)?;
            situation.conflicts = merge.conflicts.iter().flatten().map(ToString::to_string).collect();
            files = merge.tree;
            let paths = match job.setback.as_ref().map(|setback| &setback.failure) {
                Some(Failure::Weakening(suspicion)) => suspicion.paths(),
                _ => Vec::new(),
            };
            situation.patch = Some(self.machine.scratch.repository.patch_of(&code.base, &code.head, &paths)?);
        }
        let workspace = self.workspace(pool, &job.onto, &files, caching)?;
        situation.assignment = self.assignment(&workspace);
        Ok((workspace, situation))
    }

    /// Evidence may have been pruned, and then the excerpt has to do.
    fn log_of(&self, setback: &Setback) -> Option<Vec<u8>> {
        let objects = self.machine.scratch.objects();
        objects
            .file(&objects.tree_of(&setback.evidence.as_ref()?.commit).ok()?, setback.failure.log()?)
            .ok()?
    }

    pub fn prompt(&self, job: &WorkJob, situation: &Situation) -> Result<String> {
        let task = TaskSpec { status: Status::Doing, ..job.task.clone() };
        self.brief(|briefing| {
            briefing.attempt(self.label.kind, job, &format!("{:#}", task_json(&task)), situation)
        })
    }
}
