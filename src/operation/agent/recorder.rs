//! Saves a worker's files as commits, while it runs and when it ends.

use std::fs;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::{Code, CommitId, Context, Result, TreeId, WorkRequest, text};
use crate::operation::context::OperationContext;
use crate::workspace::{Snapshot, Workspace, snapshot_from_node};

pub const SALVAGE_FILE: &str = "bookmark.json";

/// Written to the operation's folder just before the agent starts, for recovery after a crash.
#[derive(Serialize, Deserialize)]
pub struct SalvageRecord {
    pub slot: PathBuf,
    pub recorder: WorkRecorder,
}

/// Each commit that it makes is the child of the one before.
#[derive(Clone, Serialize, Deserialize)]
pub struct WorkRecorder {
    pub request: WorkRequest,
    base_tree: TreeId,
    /// For a first call, the files as setup left them. A worker that leaves them so has changed nothing.
    untouched: Option<TreeId>,
    conflicted: bool,
    latest: Option<(Code, TreeId)>,
    /// The last commit could not be stored in the user's repository.
    pub is_refused: bool,
}

impl WorkRecorder {
    pub fn new(
        context: &OperationContext,
        request: &WorkRequest,
        untouched: Option<TreeId>,
        conflicted: bool,
    ) -> Result<Self> {
        let base_tree = context.tree_of(&request.onto)?;
        Ok(Self {
            request: request.clone(),
            base_tree,
            untouched,
            conflicted,
            latest: None,
            is_refused: false,
        })
    }

    /// Commits the workspace's files. Returns whether they had changed since the last commit.
    pub fn save(&mut self, context: &OperationContext, workspace: &Workspace) -> Result<bool> {
        self.record(context, workspace.snapshot(&self.base_tree, context.task_file)?)
    }

    /// Leaves the record from which the next start can salvage the worker's files after a crash.
    pub fn write_salvage_record(&self, context: &OperationContext, workspace: &Workspace) -> Result<()> {
        let path = context.directory.join(SALVAGE_FILE);
        let record = SalvageRecord { slot: workspace.slot_name().into(), recorder: self.clone() };
        fs::write(&path, serde_json::to_vec(&record).cannot_at("write", &path)?).cannot_at("write", &path)
    }

    /// Takes over what a node has saved. Its files are screened again, and committed anew on this machine.
    pub fn adopt(&mut self, context: &OperationContext, theirs: Code) -> Result<bool> {
        let mut snapshot = snapshot_from_node(
            &context.machine.scratch,
            &self.base_tree,
            &context.tree_of(&theirs.head)?,
            context.task_file,
        )?;
        snapshot.withhold(theirs.withheld.into_iter().map(|file| (file.path.into(), file.reason)));
        (self.conflicted, self.untouched) =
            (theirs.conflicted, (!theirs.edited).then(|| snapshot.tree.clone()));
        self.record(context, snapshot)
    }

    fn record(&mut self, context: &OperationContext, snapshot: Snapshot) -> Result<bool> {
        let (base, tree) = (self.request.onto.clone(), snapshot.tree);
        let previous = self.latest.as_ref().map(|(code, _)| code).or(self.request.code.as_ref());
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
                    self.request.task.id,
                    text::headline(&self.request.task.contract.title)
                );
                let objects = context.machine.scratch.objects();
                let message = context.machine.masker.text(&message);
                let head = objects.write_commit(
                    &tree,
                    &parents.iter().collect::<Vec<_>>(),
                    &message,
                    Timestamp::now(),
                )?;
                let kept = context.keep(&head, parents);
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

    /// The last save. A nested repository is reported as withheld, but its files are kept for the repair.
    pub fn save_finally(&mut self, context: &OperationContext, workspace: &Workspace) -> Result<()> {
        self.save(context, workspace)?;
        let withheld = self.code().map(|code| code.withheld).unwrap_or_default();
        if workspace.flatten_nested_repositories(&withheld) {
            self.save(context, workspace)?;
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
