//! Saves a worker's files as commits, while it runs and when it ends.

use std::fs;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::{Code, CommitId, Context, Result, TreeId, WorkJob, text};
use crate::operation::context::Site;
use crate::workspace::{Snapshot, Workspace, screen_foreign};

pub const BOOKMARK_FILE: &str = "bookmark.json";

/// Left in the operation's folder just before the agent starts.
#[derive(Serialize, Deserialize)]
pub struct Bookmark {
    pub slot: PathBuf,
    pub recorder: Recorder,
}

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
    pub fn new(site: &Site, job: &WorkJob, untouched: Option<TreeId>, conflicted: bool) -> Result<Self> {
        let base_tree = site.tree_of(&job.onto)?;
        Ok(Self { job: job.clone(), base_tree, untouched, conflicted, latest: None, is_refused: false })
    }

    /// Returns whether anything was new.
    pub fn save(&mut self, site: &Site, workspace: &Workspace) -> Result<bool> {
        self.record(site, workspace.snapshot(&self.base_tree, site.task_file)?)
    }

    /// Leaves the record from which the next start can salvage the worker's files after a crash.
    pub fn write_salvage_record(&self, site: &Site, workspace: &Workspace) -> Result<()> {
        let path = site.directory.join(BOOKMARK_FILE);
        let record = Bookmark { slot: workspace.slot_name().into(), recorder: self.clone() };
        fs::write(&path, serde_json::to_vec(&record).cannot_at("write", &path)?).cannot_at("write", &path)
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
    pub fn save_finally(&mut self, site: &Site, workspace: &Workspace) -> Result<()> {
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
