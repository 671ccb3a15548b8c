//! Saves a worker's files as commits, while it runs and when it ends.

use std::fs;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::{Code, CommitId, Context, Result, TaskSpec, TreeId, WithheldReason, WorkRequest, text};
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
        let snapshot = self.snapshot(context, workspace)?;
        self.record(context, snapshot)
    }

    fn snapshot(&mut self, context: &OperationContext, workspace: &Workspace) -> Result<Snapshot> {
        let (snapshot, has_conflict_markers) =
            workspace.result(&self.request.onto, context.task_file, &context.git_log())?;
        self.conflicted |= has_conflict_markers;
        Ok(snapshot)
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
        let (withheld, base, tree) = (snapshot.named(), self.request.onto.clone(), snapshot.tree);
        let previous = self.latest.as_ref().map(|(code, _)| code).or(self.request.code.as_ref());
        let head = match (previous, &self.latest) {
            (_, Some((code, saved))) if *saved == tree => code.head.clone(),
            (None, _) if tree == self.base_tree => base.clone(),
            _ => {
                let mut parents: Vec<CommitId> = previous.map(|code| code.head.clone()).into_iter().collect();
                if previous.is_none_or(|code| code.base != base) {
                    parents.push(base.clone());
                }
                let TaskSpec { id, contract, .. } = &self.request.task;
                let message = format!("{}{id}: {}", Code::SUBJECT_START, text::headline(&contract.title));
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
        self.latest =
            Some((Code { base, head, edited, conflicted: self.conflicted, withheld, kept_in: None }, tree));
        Ok(is_new)
    }

    /// The last save, which also keeps copies of what is withheld. A nested repository is reported as withheld, but its
    /// files stay in the result for the repair.
    pub fn save_finally(&mut self, context: &OperationContext, workspace: &Workspace) -> Result<()> {
        let mut snapshot = self.snapshot(context, workspace)?;
        if workspace.flatten_nested_repositories(&snapshot.withheld) {
            let nested = snapshot.withheld;
            snapshot = self.snapshot(context, workspace)?;
            snapshot.withheld.extend(nested);
        }
        let ignored = workspace.ignored_files(&snapshot.tree)?;
        snapshot.withhold(ignored.into_iter().map(|path| (path, WithheldReason::Ignored)));
        let folder = context.label.attempt.as_ref().map(|attempt| context.machine.runtime.withheld(attempt));
        let folder = folder.filter(|folder| workspace.keep_copies(&snapshot.withheld, folder));
        let scratch = &context.machine.scratch;
        scratch.repository.keep_lfs_content(&scratch.objects(), &self.base_tree, &snapshot.tree)?;
        self.record(context, snapshot)?;
        if let Some((code, _)) = &mut self.latest {
            code.kept_in = folder.map(|folder| folder.display().to_string());
        }
        Ok(())
    }

    /// Takes what a formatter did to the files that the attempt has changed. The rest is none of the task's business.
    pub fn save_formatted(&mut self, context: &OperationContext, workspace: &Workspace) -> Result<()> {
        let Some(code) = self.request.code.clone() else { return Ok(()) };
        let (objects, before) = (context.machine.scratch.objects(), context.tree_of(&code.head)?);
        let after = workspace.snapshot(&before, context.task_file)?.tree;
        let mut edits = Vec::new();
        for change in objects.diff(&before, &after)? {
            let is_rewritten =
                change.old.zip(change.new).is_some_and(|(old, new)| old.is_file() && new.is_file());
            if is_rewritten && objects.entry(&self.base_tree, &change.path)? != change.old {
                edits.push((change.path, change.new));
            }
        }
        let tree = objects.write_tree(Some(&before), edits)?;
        context.machine.scratch.repository.keep_lfs_content(&objects, &before, &tree)?;
        (self.conflicted, self.latest) = (code.conflicted, Some((code.clone(), before)));
        self.record(context, Snapshot { tree, withheld: code.withheld }).map(drop)
    }

    /// For files that Looper itself has made from the attempt's.
    pub fn save_tree(&mut self, context: &OperationContext, tree: TreeId) -> Result<()> {
        let withheld = self.request.code.iter().flat_map(|code| code.withheld.clone()).collect();
        self.record(context, Snapshot { tree, withheld }).map(drop)
    }

    pub fn code(&self) -> Option<Code> {
        self.latest.as_ref().map(|(code, _)| code.clone())
    }
}
