//! The three calls that look at one attempt: work, report and diagnose.

use std::time::Instant;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::agent::Situation;
use crate::backlog::task_json;
use crate::model::{
    Code, CommitId, Failure, Outcome, Result, Setback, Signal, Status, TaskSpec, TreeId, WorkJob, text,
};
use crate::operation::{Flow, Site};
use crate::runtime::Pool;
use crate::workspace::{Caching, Snapshot, Workspace, screen_foreign};

/// Saves a worker's files as commits, each the child of the one before.
#[derive(Clone, Serialize, Deserialize)]
pub struct Recorder {
    pub job: WorkJob,
    base_tree: TreeId,
    /// The files of a first call as setup left them. Leaving them so is not doing any work.
    untouched: Option<TreeId>,
    conflicted: bool,
    latest: Option<(Code, TreeId)>,
    /// The repository did not take the last commit.
    pub is_refused: bool,
}

impl Recorder {
    /// Returns whether anything was new.
    pub fn save(&mut self, site: &Site, workspace: &Workspace) -> Result<bool> {
        self.record(site, workspace.snapshot(&self.base_tree, site.task_file)?)
    }

    /// For a worker on a node, which sends what it has saved.
    pub fn of_relay(site: &Site, job: &WorkJob) -> Result<Self> {
        let base_tree = site.tree_of(&job.onto)?;
        Ok(Self {
            job: job.clone(),
            base_tree,
            untouched: None,
            conflicted: false,
            latest: None,
            is_refused: false,
        })
    }

    /// Only the files are taken, and screened again. The commit is this machine's own.
    pub fn adopt(&mut self, site: &Site, theirs: Code) -> Result<bool> {
        let mut snapshot = screen_foreign(
            &site.machine.scratch,
            &self.base_tree,
            &site.tree_of(&theirs.head)?,
            site.task_file,
        )?;
        snapshot.withhold(theirs.withheld.into_iter().map(|file| (file.path.into(), file.reason)));
        (self.conflicted, self.untouched) =
            (theirs.conflicted, (!theirs.edited).then(|| snapshot.tree.clone()));
        self.record(site, snapshot)
    }

    fn record(&mut self, site: &Site, snapshot: Snapshot) -> Result<bool> {
        let (base, tree) = (self.job.onto.clone(), snapshot.tree);
        let previous = self.latest.as_ref().map(|(code, _)| code).or(self.job.code.as_ref());
        let head = match (previous, &self.latest) {
            (_, Some((code, saved))) if *saved == tree => code.head.clone(),
            (None, _) if tree == self.base_tree => base.clone(),
            _ => {
                let mut parents: Vec<CommitId> = previous.map(|code| code.head.clone()).into_iter().collect();
                if previous.is_none_or(|code| code.base != base) {
                    parents.push(base.clone());
                }
                let message = format!(
                    "Work on {}: {}",
                    self.job.task.id,
                    text::headline(&self.job.task.contract.title)
                );
                let objects = site.machine.scratch.objects();
                let message = site.machine.masker.text(&message);
                let head = objects.write_commit(
                    &tree,
                    &parents.iter().collect::<Vec<_>>(),
                    &message,
                    Timestamp::now(),
                )?;
                let kept = site.keep(&head, parents);
                self.is_refused = kept.is_err();
                kept?;
                head
            }
        };
        let is_new = head != base && previous.is_none_or(|code| code.head != head);
        let edited = tree != self.base_tree && Some(&tree) != self.untouched.as_ref();
        self.latest = Some((
            Code { base, head, edited, conflicted: self.conflicted, withheld: snapshot.withheld },
            tree,
        ));
        Ok(is_new)
    }

    /// A nested repository is still sent back, but its files are kept for the repair.
    fn save_finally(&mut self, site: &Site, workspace: &Workspace) -> Result<()> {
        self.save(site, workspace)?;
        let withheld = self.code().map(|code| code.withheld).unwrap_or_default();
        if workspace.dissolve(&withheld) {
            self.save(site, workspace)?;
            if let Some((code, _)) = &mut self.latest {
                code.withheld.extend(withheld);
                code.withheld.sort();
                code.withheld.dedup();
            }
        }
        Ok(())
    }

    pub fn code(&self) -> Option<Code> {
        self.latest.as_ref().map(|(code, _)| code.clone())
    }
}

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
        let mut recorder =
            Recorder { job: job.clone(), base_tree, untouched, conflicted, latest: None, is_refused: false };

        let prompt = self.prompt(job, &situation)?;
        self.leave_bookmark(workspace, &recorder)?;
        let mut last_save = Instant::now();
        let reply = self.call_agent(workspace, &prompt, |site| {
            if site.machine.settings.checkpoint.is_some_and(|every| last_save.elapsed() > every) {
                // A checkpoint that fails is made up for by the next one, or by the final snapshot.
                if let (Ok(true), Some(code)) = (recorder.save(site, workspace), recorder.code()) {
                    let _ = (site.signal)(Signal::Checkpoint(code));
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
