//! Turns a directory into a tree.

use std::collections::HashSet;

use bstr::{BStr, BString, ByteSlice};

use super::included::AgentKeys;
use super::links::escaping_links;
use super::new_files::{NewFiles, SecretTest, is_unreadable};
use crate::git::{Change, Entry, Objects, WorkTree};
use crate::model::{ProjectPath, Result, TreeId, Withheld, WithheldReason};
use crate::runtime::TEMPORARY_PREFIX;
use crate::workspace::paths::{has_file, holds, on_disk};
use crate::workspace::task_file_move;

const MOST_WITHHELD_NAMED: usize = 100;

pub struct Snapshot {
    pub tree: TreeId,
    pub withheld: Vec<Withheld>,
}

impl Snapshot {
    pub fn withhold_escaping_links(&mut self, objects: &Objects, base: &TreeId) -> Result<()> {
        let links = escaping_links(objects, base, &self.tree)?;
        if !links.is_empty() {
            self.tree = objects
                .write_tree(Some(&self.tree), links.iter().map(|link| (link.path.clone(), link.old)))?;
            self.withhold(links.into_iter().map(|link| (link.path, WithheldReason::EscapingLink)));
        }
        Ok(())
    }

    pub fn withhold(&mut self, files: impl IntoIterator<Item = (BString, WithheldReason)>) {
        self.withheld
            .extend(files.into_iter().map(|(path, reason)| Withheld { path: path.to_string(), reason }));
    }

    /// The withheld files that go into the journal. A reason to send work back is never crowded out.
    pub fn named(&self) -> Vec<Withheld> {
        let mut named = self.withheld.clone();
        named.sort_by(|a, b| (!a.reason.is_missing_work(), a).cmp(&(!b.reason.is_missing_work(), b)));
        named.dedup();
        named.truncate(MOST_WITHHELD_NAMED);
        named
    }
}

/// The rules that differ between the user's directory and a workspace.
pub trait SnapshotRules {
    /// Entries that the tree gets whatever is at their paths.
    fn not_read_from_disk(&self) -> Result<Vec<(BString, Entry)>>;

    /// Whether it is the user's directory. Most snapshots of that find no edit, so it pays to look before storing anything.
    const IS_USERS: bool;

    const IS_SECRET: SecretTest;

    /// Those of the `changed` files of the base to treat as new.
    fn no_longer_tracked(&self, _changed: Vec<BString>) -> Result<Vec<BString>> {
        Ok(Vec::new())
    }

    /// The files that the index lacks.
    fn untracked(&self) -> Result<Vec<BString>>;

    /// Makes the final choice of which new files are stored, and which are withheld.
    fn choose(&self, new: &mut NewFiles) -> Result<()>;
}

/// The task file stays as `base` has it, but a worker may move it.
pub fn take<S: SnapshotRules>(
    work_tree: &WorkTree,
    base: &TreeId,
    task_file: &ProjectPath,
    rules: &S,
) -> Result<Snapshot> {
    let keys = AgentKeys::of(&work_tree.scratch.repository.root);
    let once = || {
        // Starting from the base each time forgets build output that has since been ignored.
        work_tree.load(base)?;
        let mut paths = take_edits(work_tree, base, task_file, rules, &keys)?;
        paths.retain(|path| path != task_file.as_ref() && !is_temporary(path.as_ref()));
        let mut new = NewFiles::sort(work_tree, paths, S::IS_SECRET, |file| keys.is_added_to(file, b""))?;
        rules.choose(&mut new)?;
        work_tree.add(&new.safe)?;
        Ok((work_tree.write_tree()?, new.withheld))
    };
    // Git gives up on a file that changes or vanishes while it is being read.
    let (mut tree, withheld) = once().or_else(|_: crate::model::Problem| once()).or_else(|_| once())?;

    let objects = work_tree.scratch.objects();
    // A file that was committed against its attributes would be converted, although nobody has touched it.
    let is_untouched = |change: &Change| {
        let old =
            change.old.filter(|old| old.is_file() && change.new.is_some_and(|new| new.kind == old.kind));
        old.and_then(|old| objects.blob(old).ok())
            .is_some_and(|old| holds(&on_disk(&work_tree.directory, &change.path), &old))
    };
    let changes = objects.diff(base, &tree)?;
    let is_kept =
        |change: &&Change| (S::IS_USERS && change.path == task_file.as_ref()) || is_untouched(change);
    let mut as_before: Vec<_> =
        changes.iter().filter(is_kept).map(|change| (change.path.clone(), change.old)).collect();
    as_before.extend(task_file_move::without_edits(&changes, task_file).filter(|_| !S::IS_USERS));
    if !as_before.is_empty() {
        tree = objects.write_tree(Some(&tree), as_before)?;
    }
    let mut snapshot = Snapshot { tree, withheld: Vec::new() };
    snapshot.withhold(withheld);
    Ok(snapshot)
}

/// Puts the changes to known files into the index, and returns the files that it does not know or must not take.
fn take_edits<S: SnapshotRules>(
    work_tree: &WorkTree,
    base: &TreeId,
    task_file: &ProjectPath,
    rules: &S,
    keys: &AgentKeys,
) -> Result<Vec<BString>> {
    let objects = work_tree.scratch.objects();
    let (mut given, mut held_back) = (rules.not_read_from_disk()?, Vec::new());
    if S::IS_USERS {
        work_tree.refresh()?;
        let differences = work_tree.differences()?.into_iter().filter(|(_, path)| path != task_file.as_ref());
        let (new, changed): (Vec<_>, Vec<_>) = differences.partition(|(how, _)| *how == '?');
        let [new, mut changed] =
            [new, changed].map(|paths| Vec::from_iter(paths.into_iter().map(|(_, path)| path)));
        if changed.is_empty()
            && given.is_empty()
            && new.iter().all(|path| !on_disk(&work_tree.directory, path).is_symlink())
        {
            return Ok(new);
        }
        held_back.extend(changed.extract_if(.., |path| is_unreadable(&on_disk(&work_tree.directory, path))));
        work_tree.forget(&rules.no_longer_tracked(changed)?)?;
    } else if !keys.is_empty() {
        work_tree.refresh()?;
        for path in work_tree.modified()? {
            let Some(entry) = objects.entry(base, &path)?.filter(|entry| entry.is_file()) else { continue };
            if keys.is_added_to(&on_disk(&work_tree.directory, &path), &objects.blob(entry)?) {
                held_back.push(path);
            }
        }
    }
    for path in &held_back {
        given.extend(objects.entry(base, path)?.map(|entry| (path.clone(), entry)));
    }
    update_tracked(work_tree, &given)?;
    Ok([rules.untracked()?, held_back].concat())
}

fn update_tracked(work_tree: &WorkTree, given: &[(BString, Entry)]) -> Result<()> {
    if given.is_empty() {
        return work_tree.add_tracked();
    }
    // `git add` would delete the absent files of a sparse checkout, and run git inside each submodule.
    work_tree.set_entries(given)?;
    work_tree.refresh()?;
    let given: HashSet<_> = given.iter().map(|(path, _)| path).collect();
    let changed = work_tree.modified()?.into_iter().filter(|path| !given.contains(path));
    let (present, gone): (Vec<_>, Vec<_>) = changed.partition(|path| has_file(&work_tree.directory, path));
    work_tree.forget(&gone)?;
    work_tree.add(&present)
}

fn is_temporary(path: &BStr) -> bool {
    path.rsplit_str("/").next().is_some_and(|name| name.starts_with_str(TEMPORARY_PREFIX))
}
