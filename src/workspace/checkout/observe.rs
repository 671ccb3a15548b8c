//! Brings the user's edits into a run's line, its chain of accepted commits. They are merged by content,
//! never by ancestry: the user's commit of Looper's files shares no history with Looper's commit of them.

use jiff::Timestamp;

use super::missed_commits::MissedCommits;
use super::missing_work::MissingWork;
use super::reconcile::{Sides, reconcile};
use super::targets::PublishTargets;
use super::user_checkout::UserCheckout;
use crate::model::{Attention, Checkout, CommitId, Line, Observation, Resolution, Result, TaskChange};
use crate::workspace::history::{CHECKOUT_FILES, History, NEW_RUN, OUTSIDE_EDITS};
use crate::workspace::paths::has_file;

pub enum Observed {
    /// `known` lists commits that the repository has; the line's tip may be a new one.
    Current {
        observation: Box<Observation>,
        known: Vec<CommitId>,
    },
    Held(Attention),
}

impl UserCheckout<'_> {
    /// Starts a line on `HEAD`, with the uncommitted changes as its first commit.
    pub fn open_line(&self, previous: Option<&CommitId>) -> Result<Observed> {
        if let Some(attention) = self.unfinished_git_command() {
            return Ok(Observed::Held(attention));
        }
        let objects = self.work_tree.scratch.objects();
        let head = self.repository().head()?;
        head.iter().try_for_each(|head| self.repository().fetch_missing_files(head))?;
        let base = match &head {
            Some(head) if previous.is_none_or(|previous| previous == head) => head.clone(),
            _ => {
                let tree = head
                    .as_ref()
                    .map_or_else(|| objects.write_tree(None, []), |head| objects.tree_of(head))?;
                let start = match &head {
                    Some(head) => head.clone(),
                    None => objects.write_commit(
                        &tree,
                        &[],
                        "Start from an empty repository",
                        Timestamp::now(),
                    )?,
                };
                let join =
                    |previous| objects.write_commit(&tree, &[&start, previous], NEW_RUN, Timestamp::now());
                previous.map(join).transpose()?.unwrap_or_else(|| start.clone())
            }
        };
        let known = head.iter().chain(previous).cloned().collect();
        let line = Line { base: base.clone(), tip: base.clone() };
        self.take_in_edits(
            line,
            self.repository().branch()?,
            Checkout { published: base, head, diverged: false },
            known,
            None,
            None,
        )
    }

    pub fn follow_line(
        &self,
        line: &Line,
        branch: Option<&str>,
        record: Option<&Checkout>,
        obstructed: Option<&CommitId>,
        resolution: Option<Resolution>,
    ) -> Result<Observed> {
        let renamed = self.renamed_branch(branch, record.and_then(|record| record.head.as_ref()))?;
        let branch = renamed.as_deref().or(branch);
        if let Some(attention) = self.ambiguity(branch)? {
            return Ok(Observed::Held(attention));
        }
        let record = match record {
            Some(record) => record.clone(),
            // A checkout that the run has not seen holds what its `HEAD` shares with the line.
            None => {
                let shared =
                    self.repository().head()?.map(|head| self.repository().merge_base(&head, &line.tip));
                let shared = shared.transpose()?.flatten();
                Checkout {
                    published: shared.clone().unwrap_or_else(|| line.base.clone()),
                    head: shared,
                    diverged: false,
                }
            }
        };
        let known = vec![line.tip.clone(), record.published.clone()];
        self.take_in_edits(line.clone(), branch.map(str::to_owned), record, known, obstructed, resolution)
    }

    fn take_in_edits(
        &self,
        mut line: Line,
        branch: Option<String>,
        mut checkout: Checkout,
        mut known: Vec<CommitId>,
        obstructed: Option<&CommitId>,
        resolution: Option<Resolution>,
    ) -> Result<Observed> {
        let scratch = self.work_tree.scratch;
        let objects = scratch.objects();
        let (recorded, accepted) = (objects.tree_of(&checkout.published)?, objects.tree_of(&line.tip)?);
        let snapshot = self.snapshot(&Line { base: line.base.clone(), tip: checkout.published.clone() })?;
        let missed = MissedCommits::of(scratch, &objects, &line, &checkout.published)?;
        let published = missed.merge_base(&checkout, &snapshot.tree)?;
        let edits = objects.diff(&published, &snapshot.tree)?;
        let (mut edited, mut lost, mut partly_lost, mut removed, mut overruled) = Default::default();

        if snapshot.tree == accepted {
            (checkout.published, checkout.diverged) = (line.tip.clone(), false);
        } else if !edits.is_empty() || snapshot.tree != recorded || checkout.diverged {
            let sides = Sides { published: &published, accepted: &accepted, mine: &snapshot.tree };
            let (history, head) = (History::of(&objects, &line)?, self.repository().head()?);
            // A file that is still on disk is withheld from now on, and not gone.
            let edits: Vec<_> = edits
                .iter()
                .filter(|edit| edit.new.is_some() || !has_file(self.root(), &edit.path))
                .cloned()
                .collect();
            let missing = MissingWork::find(self.repository(), &objects, &history, &edits, head.as_ref())?;
            removed = missing
                .removed
                .iter()
                .filter(|_| resolution != Some(Resolution::Accepted))
                .map(|commit| commit.id.clone())
                .collect();
            let merge = match reconcile(scratch, &missed, &sides, &missing, resolution)? {
                Ok(merge) => merge,
                Err(attention) => return Ok(Observed::Held(attention)),
            };
            (lost, partly_lost, overruled) = (merge.lost, merge.partly_lost, merge.overruled);
            edited =
                objects.diff(&accepted, &merge.tree)?.iter().map(|change| change.path.to_string()).collect();
            let moved_head =
                head.clone().filter(|head| Some(head) != checkout.head.as_ref() && *head != line.tip);
            known.extend(moved_head.clone());
            // A checkout that is behind needs a commit of its own files, to publish from.
            let own_files = (merge.tree != snapshot.tree)
                .then(|| {
                    objects.write_commit(
                        &snapshot.tree,
                        &[&checkout.published],
                        CHECKOUT_FILES,
                        Timestamp::now(),
                    )
                })
                .transpose()?;
            let parents: Vec<_> = [&line.tip].into_iter().chain(&moved_head).chain(&own_files).collect();
            line.tip = objects.write_commit(&merge.tree, &parents, OUTSIDE_EDITS, Timestamp::now())?;
            checkout =
                Checkout { published: own_files.unwrap_or_else(|| line.tip.clone()), head, diverged: false };
        }
        if let (Some(target), true) = (obstructed, edits.is_empty()) {
            let planned = PublishTargets::new(self, &published, &objects.tree_of(target)?)?;
            if let Some(attention) = planned.obstruction(planned.targets.iter()) {
                return Ok(Observed::Held(attention));
            }
        }
        let observation = Observation {
            line,
            branch,
            checkout,
            edited,
            lost,
            partly_lost,
            removed,
            overruled,
            reverted: Vec::new(),
            withheld: snapshot.named(),
            cleared: Vec::new(),
        };
        Ok(Observed::Current { observation: Box::new(observation), known })
    }

    /// Whether nothing keeps a task's change from being written on top of `tip` any more.
    pub fn has_room_for(&self, change: &TaskChange, tip: &CommitId) -> Result<bool> {
        let (scratch, objects) = (self.work_tree.scratch, self.work_tree.scratch.objects());
        let current = objects.tree_of(tip)?;
        let merge =
            scratch.merge(&objects.tree_of(&change.from)?, &current, &objects.tree_of(&change.to)?)?;
        let planned = PublishTargets::new(self, &current, &merge.tree)?;
        Ok(planned.obstruction(planned.targets.iter()).is_none())
    }
}
