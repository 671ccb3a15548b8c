//! Finds the tasks whose changes the user's edits take out again, as `git stash`, `git reset` and `git clean` do.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap, HashSet};

use bstr::BString;

use crate::git::{Change, Commit, Entry, Objects, Repository};
use crate::model::{CommitId, Result};
use crate::workspace::history::{History, is_task};
use crate::workspace::lines::{LineChange, Presence, lines_beyond, text_of};

type Lines = HashSet<Vec<u8>>;

#[derive(Default)]
pub struct MissingWork<'a> {
    /// The commits whose work is gone as a whole. `git stash` leaves new files alone, so those count only for a task
    /// that changed nothing else.
    pub tasks: Vec<&'a Commit>,
    /// Those of which some files are still there.
    pub partly: Vec<&'a Commit>,
    /// Those whose work the user has committed, and then taken out or cut down. Their git can give that back.
    pub removed: Vec<&'a Commit>,
    pub paths: BTreeMap<BString, Loss>,
}

pub enum Loss {
    /// The file is deleted, or is just as it once was.
    Whole,
    /// It has other changes too. These are the tasks' changes that it lacks, oldest first.
    Lines(Vec<Change>),
}

/// The user's edits since the last look, and what tells how they came about.
struct Edits<'a> {
    repository: &'a Repository,
    objects: &'a Objects,
    head: Option<&'a CommitId>,
    all: &'a [Change],
    gained_lines: OnceCell<Vec<(&'a Change, Lines)>>,
}

impl<'a> MissingWork<'a> {
    pub fn find(
        repository: &Repository,
        objects: &Objects,
        history: &'a History,
        edits: &[Change],
        head: Option<&CommitId>,
    ) -> Result<Self> {
        let added: HashSet<_> =
            edits.iter().filter(|edit| edit.old.is_none()).filter_map(|edit| edit.new).collect();
        let is_renamed =
            |edit: &Change| edit.new.is_none() && edit.old.is_some_and(|old| added.contains(&old));
        let by_path: HashMap<_, _> =
            edits.iter().filter(|edit| !is_renamed(edit)).map(|edit| (&edit.path, edit)).collect();
        let edits = Edits { repository, objects, head, all: edits, gained_lines: OnceCell::new() };
        let (mut missing, mut earlier) = (Self::default(), HashMap::<BString, Vec<Option<Entry>>>::new());
        let mut committed = HashMap::new();
        for (commit, before) in history.oldest_first() {
            let (changes, mut gone) = (objects.diff(before, &commit.tree)?, Vec::new());
            for (change, edit) in
                changes.iter().filter_map(|change| Some((change, *by_path.get(&change.path)?)))
            {
                let versions = earlier.entry(change.path.clone()).or_default();
                versions.push(change.old);
                if is_task(commit) {
                    let is_behind = missing.paths.contains_key(&change.path);
                    gone.extend(edits.loss(change, edit, versions, is_behind).map(|loss| (edit, loss)));
                }
            }
            let only_added = changes.iter().all(|change| change.old.is_none());
            let mut telling = changes.iter().filter(|change| only_added || change.old.is_some());
            if gone.is_empty() {
                continue;
            } else if gone
                .iter()
                .all(|(edit, _)| *committed.entry(&edit.path).or_insert_with(|| edits.was_committed(edit)))
            {
                missing.removed.push(commit);
            } else if telling.all(|change| gone.iter().any(|(edit, _)| edit.path == change.path)) {
                missing.tasks.push(commit);
            } else {
                missing.partly.push(commit);
            }
            for (edit, loss) in gone {
                match (missing.paths.get_mut(&edit.path), loss) {
                    (Some(Loss::Lines(earlier)), Loss::Lines(later)) => earlier.extend(later),
                    (_, loss) => drop(missing.paths.insert(edit.path.clone(), loss)),
                }
            }
        }
        Ok(missing)
    }
}

impl Edits<'_> {
    /// How `edit` takes back a task's `change`, if it does. `versions` are the file's up to that change, and `is_behind`
    /// says that the edit takes back an earlier task's change too.
    fn loss(
        &self,
        change: &Change,
        edit: &Change,
        versions: &[Option<Entry>],
        is_behind: bool,
    ) -> Option<Loss> {
        let [before, after, last, now] =
            [change.old, change.new, edit.old, edit.new].map(|entry| text_of(self.objects, entry));
        let lines = LineChange::between(&before, &after);
        if versions.contains(&edit.new) || (edit.new.is_none() && change.new.is_some()) {
            return (!versions.contains(&edit.old) && !self.is_moved(&lines, edit)).then_some(Loss::Whole);
        }
        let [old_mode, new_mode, last_mode, mode] =
            [change.old, change.new, edit.old, edit.new].map(|entry| entry.map(|entry| entry.kind));
        let has_lost_its_mode =
            before == after && old_mode != new_mode && (last_mode, mode) == (new_mode, old_mode);
        let is_missing = match lines.presence_in(&now) {
            Presence::Gone => true,
            _ if !lines_beyond(&now, &before).is_disjoint(&lines_beyond(&after, &before)) => false,
            Presence::Replaced => is_behind || self.is_from_head(edit),
            // What looks like a rewording is none, if the work has gone into the stash.
            Presence::There => {
                before != after
                    && (is_behind
                        || (self.is_from_head(edit)
                            && self.is_stashed(edit)
                            && !lines_beyond(&after, &before).is_empty()))
            }
        };
        let was_there = || lines.presence_in(&last) == Presence::There;
        (has_lost_its_mode || (is_missing && was_there() && !self.is_moved(&lines, edit)))
            .then(|| Loss::Lines(vec![change.clone()]))
    }

    /// Whether the lines are in another file now. A file that was renamed may have been reworded too.
    fn is_moved(&self, lines: &LineChange, edit: &Change) -> bool {
        let gained = |other: &Change| {
            let (old, new) = (text_of(self.objects, other.old), text_of(self.objects, other.new));
            lines_beyond(&new, &old).into_iter().map(<[u8]>::to_vec).collect()
        };
        let all =
            self.gained_lines.get_or_init(|| self.all.iter().map(|other| (other, gained(other))).collect());
        all.iter().filter(|(other, _)| other.path != edit.path).any(|(other, gained)| {
            let may_be_renamed = edit.new.is_none() && other.old.is_none();
            lines.is_among(|line| gained.contains(line))
                || (may_be_renamed && lines.is_reworded_in(gained.iter().map(Vec::as_slice)))
        })
    }

    fn version_in(&self, commit: &CommitId, path: &BString) -> Option<Option<Entry>> {
        self.objects.entry(&self.objects.tree_of(commit).ok()?, path).ok()
    }

    /// Whether the file is as `HEAD` has it, so that git may have written it.
    fn is_from_head(&self, edit: &Change) -> bool {
        self.head.and_then(|head| self.version_in(head, &edit.path)) == Some(edit.new)
    }

    fn is_stashed(&self, edit: &Change) -> bool {
        self.repository
            .stashes()
            .unwrap_or_default()
            .iter()
            .any(|stash| self.version_in(stash, &edit.path) == Some(edit.old))
    }

    /// Whether the user's branch has had the version that the edit replaces.
    fn was_committed(&self, edit: &Change) -> bool {
        let commits = self.head.and_then(|head| self.repository.latest_changes_of(head, &edit.path).ok());
        commits.into_iter().flatten().any(|commit| self.version_in(&commit, &edit.path) == Some(edit.old))
    }
}
