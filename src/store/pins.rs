//! Keeps what operations produce: code under `attempts/`, the user's edits under `snapshots/`, prompts and
//! logs under `evidence/`. Every operation has refs of its own, so they never collide or move back.

use std::collections::HashMap;
use std::sync::Arc;

use bstr::BString;
use jiff::Timestamp;
use serde::Deserialize;

use super::format::{layout, version_1};
use crate::git::{Objects, Packs, RefName, Repository, Scratch};
use crate::model::{
    CommitId, Conclusion, Evidence, Label, OperationId, OperationKind, Result, RunId, TaskId, TreeId,
};
use crate::process::crash_point;

const CONCLUSION_FILE: &str = "conclusion.json";

#[derive(Clone)]
pub struct Pins {
    pub scratch: Scratch,
    pub packs: Arc<Packs>,
}

impl Pins {
    /// Brings a commit from the scratch directory into the repository for good.
    pub fn keep(&self, label: &Label, commit: &CommitId, known: &[CommitId]) -> Result<()> {
        let Label { id, kind, run, .. } = label;
        let name = match label.task.as_ref().zip(label.attempt.as_ref()) {
            Some((task, attempt)) => {
                RefName::looper(format_args!("attempts/{run}/{}/{attempt}/{id}-{kind}", task.encoded()))
            }
            None => RefName::looper(format_args!("snapshots/{run}/{id}-{kind}")),
        };
        let _kept = self.packs.import(&self.scratch, commit, known)?;
        crash_point("code stored");
        self.scratch.repository.set_refs(&[(name, commit.clone())])
    }

    /// `files` must be masked already. With a `conclusion`, the result survives a crash before the journal.
    pub fn store_evidence(
        &self,
        label: &Label,
        files: Vec<(BString, Vec<u8>)>,
        conclusion: Option<&Conclusion>,
    ) -> Result<Evidence> {
        let objects = self.scratch.repository.objects();
        let mut edits = Vec::new();
        for (path, content) in files {
            edits.push((path, Some(objects.write_file(content)?)));
        }
        if let Some(conclusion) = conclusion {
            edits.push((CONCLUSION_FILE.into(), Some(layout::write_json(&objects, conclusion)?)));
        }
        let task =
            label.task.as_ref().map(|task| format!(" for {task}\n\nLooper-Task: {task}")).unwrap_or_default();
        let message = format!("Evidence of {} {}{task}", label.kind, label.id);
        let commit =
            objects.write_commit(&objects.write_tree(None, edits)?, &[], &message, Timestamp::now())?;
        let name = evidence_ref(label);
        let _kept = self.packs.store(objects)?;
        crash_point("evidence stored");
        self.scratch.repository.set_refs(&[(name.clone(), commit.clone())])?;
        Ok(Evidence { reference: name.to_string(), commit })
    }

    /// The result of an operation that ended just before a crash. Without one, the operation runs again.
    pub fn recover(&self, label: &Label) -> Option<(Conclusion, Evidence)> {
        let (repository, name) = (&self.scratch.repository, evidence_ref(label));
        let commit = repository.read_ref(&name).ok()??;
        let objects = repository.objects();
        let saved = layout::read_json(&objects, &objects.tree_of(&commit).ok()?, CONCLUSION_FILE).ok()?;
        // Evidence has no format number, and may be older than the journal's migration.
        let conclusion = Conclusion::deserialize(&saved)
            .or_else(|_| serde_json::from_value(version_1::conclusion(&saved, label)));
        let conclusion =
            conclusion.ok().filter(|saved| saved.outcome.as_ref().is_ok_and(|result| result.fits(label)))?;
        Some((conclusion, Evidence { reference: name.to_string(), commit }))
    }
}

/// The last commit that each operation on a task has saved. `looper gc` drops those of finished attempts.
pub fn saved_work(
    repository: &Repository,
    run: &RunId,
    task: &TaskId,
) -> Result<HashMap<OperationId, CommitId>> {
    let refs = repository.list_refs(&RefName::looper(format_args!("attempts/{run}/{}/", task.encoded())))?;
    let operation = |name: &str| name.rsplit('/').next()?.rsplit_once('-')?.0.to_owned().try_into().ok();
    Ok(refs.into_iter().filter_map(|(name, commit)| Some((operation(&name)?, commit))).collect())
}

fn evidence_ref(label: &Label) -> RefName {
    let task = label.task.as_ref().map(|task| format!("-{}", task.encoded())).unwrap_or_default();
    // A proof has the logs of a task's checks, and scripts look for those under this name.
    let kind = if label.kind == OperationKind::Prove { OperationKind::Check } else { label.kind };
    RefName::looper(format_args!("evidence/{}/{}-{kind}{task}", label.run, label.id))
}

/// An operation's prompt and logs, for reading.
pub struct StoredEvidence {
    objects: Objects,
    tree: TreeId,
}

impl StoredEvidence {
    /// Absent if it was pruned.
    pub fn open(repository: &Repository, reference: &str) -> Result<Option<Self>> {
        // A fetched journal can name anything.
        let name =
            reference.strip_prefix("refs/looper/").filter(|name| !name.contains('\0')).map(RefName::looper);
        let Some(commit) = name.map(|name| repository.read_ref(&name)).transpose()?.flatten() else {
            return Ok(None);
        };
        let objects = repository.objects();
        Ok(Some(Self { tree: objects.tree_of(&commit)?, objects }))
    }

    pub fn of(repository: &Repository, operation: &OperationId) -> Result<Option<Self>> {
        let (refs, wanted) = (repository.list_refs(&RefName::looper("evidence/"))?, format!("{operation}-"));
        let found = refs
            .into_iter()
            .find(|(name, _)| name.split_once('/').is_some_and(|(_, name)| name.starts_with(&wanted)));
        let objects = repository.objects();
        found.map(|(_, commit)| Ok(Self { tree: objects.tree_of(&commit)?, objects })).transpose()
    }

    pub fn names(&self) -> Result<Vec<String>> {
        Ok(self.objects.files(&self.tree)?.into_iter().map(|(name, _)| name.to_string()).collect())
    }

    /// In bytes.
    pub fn size(&self, name: &str) -> Option<u64> {
        self.objects.blob_size(self.objects.entry(&self.tree, name).ok()??)
    }

    pub fn read(&self, name: &str) -> Result<Vec<u8>> {
        self.objects.file(&self.tree, name).map(Option::unwrap_or_default)
    }
}
