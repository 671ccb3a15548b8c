//! Holds each task's commit against its receipt, and each receipt against the journal.

use std::collections::HashMap;

use serde::Serialize;

use crate::git::{Commit, Objects, RefName, Repository};
use crate::model::{CommitId, Line, ProjectPath, Receipt, Result, Run, Verdict};
use crate::store;
use crate::workspace::{History, is_same_apart_from, is_task};

#[derive(Serialize)]
pub struct Audit {
    schema_version: u32,
    /// Null if the journal is whole.
    pub journal_flaw: Option<String>,
    pub commits: Vec<AuditedCommit>,
}

#[derive(Serialize)]
pub struct AuditedCommit {
    pub commit: CommitId,
    pub subject: String,
    /// Null if the commit has a passing receipt for its own tree, or for that of its batch.
    pub flaw: Option<String>,
    /// Null unless the checks were run again.
    pub rerun_passed: Option<bool>,
    pub receipt: Option<Receipt>,
}

impl Audit {
    /// With no `range`, the lines of all runs.
    pub fn new(repository: &Repository, range: Option<&str>) -> Result<Self> {
        // Before the journal, which a live controller moves first.
        let accepted = repository.read_ref(&RefName::looper("accepted")).ok().flatten();
        let mut journal_flaw = store::journal_flaw(repository).map(|problem| problem.cause);
        let runs = store::read_runs(repository).unwrap_or_default();
        if let (None, Some(run), Some(accepted)) = (&journal_flaw, runs.last(), accepted)
            && !repository.contains(run.accepted_ref(), &accepted)?
        {
            journal_flaw = Some(format!(
                "refs/looper/accepted is at {}, which the journal never accepted",
                accepted.short()
            ));
        }
        let objects = repository.objects();
        let mut commits = Vec::new();
        match range {
            Some(range) => {
                commits = repository
                    .commits_in(range)?
                    .iter()
                    .map(|id| objects.commit(id))
                    .collect::<Result<_>>()?
            }
            None => {
                for run in &runs {
                    // The ref, not the journal's word for it: that is what a person looks at.
                    let tip = repository.read_ref(&RefName::looper(format_args!("runs/{}", run.id)))?;
                    let line = Line { tip: tip.unwrap_or_else(|| run.line.tip.clone()), ..run.line.clone() };
                    commits.extend(History::of(&objects, &line)?.tasks().map(|(commit, _)| commit.clone()));
                }
            }
        }
        let journalled = journalled_receipts(&runs);
        let audit = |commit: Commit| {
            let receipt = store::read_receipt(repository, &commit.id)?;
            let flaw = flaw(&objects, &commit, receipt.as_ref(), journalled.get(&commit.id))?;
            let subject = commit.message.lines().next().unwrap_or_default().to_owned();
            Ok(AuditedCommit {
                commit: commit.id,
                subject,
                flaw: flaw.map(str::to_owned),
                rerun_passed: None,
                receipt,
            })
        };
        let commits =
            commits.into_iter().filter(|commit| is_task(commit) || journalled.contains_key(&commit.id));
        Ok(Self { schema_version: 1, journal_flaw, commits: commits.map(audit).collect::<Result<_>>()? })
    }

    pub fn is_clean(&self) -> bool {
        self.journal_flaw.is_none() && self.commits.iter().all(AuditedCommit::is_proven)
    }
}

impl AuditedCommit {
    /// A rerun settles the matter either way, except for a receipt that cannot be trusted.
    pub fn is_proven(&self) -> bool {
        let is_derived = self.flaw.as_deref() == Some(DERIVED);
        self.rerun_passed.map_or(self.flaw.is_none(), |passed| passed && (self.flaw.is_none() || is_derived))
    }

    /// The commit on which its checks belong.
    pub fn checked(&self) -> &CommitId {
        let batch = self.receipt.as_ref().filter(|receipt| receipt.verdict == Verdict::PassedInBatch);
        batch.map_or(&self.commit, |receipt| &receipt.checked_commit)
    }

    pub fn can_be_rerun(&self) -> bool {
        self.flaw.as_deref().is_none_or(|flaw| flaw == DERIVED)
    }
}

const DERIVED: &str = "the same change passed on another tree, but this tree was never checked";

fn journalled_receipts(runs: &[Run]) -> HashMap<&CommitId, (&Receipt, &ProjectPath)> {
    let of_run = |run| -> Vec<_> {
        let all = Run::tasks(run).flat_map(|task| task.integrations.iter().chain(&task.landings));
        all.map(|done| (&done.commit, (&done.receipt, &run.task_file))).collect()
    };
    runs.iter().flat_map(of_run).collect()
}

fn flaw(
    objects: &Objects,
    commit: &Commit,
    note: Option<&Receipt>,
    journalled: Option<&(&Receipt, &ProjectPath)>,
) -> Result<Option<&'static str>> {
    let Some(receipt) = note else { return Ok(Some("it has no receipt")) };
    let Some((_, task_file)) = journalled.filter(|(known, _)| *known == receipt) else {
        return Ok(Some("the journal does not know its receipt"));
    };
    let all_passed = (!receipt.checks.is_empty() || !receipt.hidden_checks.is_empty())
        && receipt.checks.iter().chain(&receipt.setup).all(|check| check.exit_code == 0);
    Ok(match receipt.verdict {
        Verdict::Unchecked => Some("it was delivered with no check"),
        _ if !all_passed => Some("its receipt shows no passing check"),
        Verdict::Derived => Some(DERIVED),
        Verdict::PassedInBatch => {
            let own_tree = objects.tree_of(receipt.own_commit())?;
            (!is_same_apart_from(objects, &commit.tree, &own_tree, task_file)?
                || !is_in_checked_commit(objects, receipt)?)
            .then_some("its receipt is for another batch")
        }
        Verdict::Passed => (!is_same_apart_from(objects, &commit.tree, &receipt.tree, task_file)?)
            .then_some("its receipt is for another tree"),
    })
}

/// The tasks of a batch follow each other on the line.
fn is_in_checked_commit(objects: &Objects, receipt: &Receipt) -> Result<bool> {
    let checked = objects.commit(&receipt.checked_commit)?;
    let has_its_tree = checked.tree == receipt.tree;
    let line = std::iter::successors(Some(checked), |commit| objects.commit(commit.parents.first()?).ok());
    let mut batch = line.take_while(|commit| commit.id != receipt.base);
    Ok(has_its_tree && batch.any(|commit| commit.id == *receipt.own_commit()))
}
