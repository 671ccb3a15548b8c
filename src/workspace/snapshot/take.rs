//! Turns a directory into a tree. History is permanent, so new files are looked at before git stores them.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use bstr::{BStr, BString, ByteSlice};

use super::links::escaping_links;
use crate::git::{Change, Entry, Objects, WorkTree};
use crate::model::secrets::{is_secret_file, starts_like_a_secret};
use crate::model::{ProjectPath, Result, TreeId, Withheld, WithheldReason};
use crate::process::LogError;
use crate::runtime::TEMPORARY_PREFIX;
use crate::workspace::paths::{has_file, holds, on_disk};

pub const LARGEST_NEW_FILE: u64 = 50 << 20;
/// How much of a file's start is searched for a key.
pub const SECRET_WITHIN: usize = 4 << 10;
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
        // However many secrets there are, they must not crowd out a reason to send the work back.
        self.withheld.sort_by_key(|file| !file.reason.is_missing_work());
        self.withheld.truncate(MOST_WITHHELD_NAMED);
    }
}

/// Files that are not in the base, sorted into those to store and those to hold back.
#[derive(Default)]
pub struct NewFiles {
    pub safe: Vec<BString>,
    pub withheld: Vec<(BString, WithheldReason)>,
}

impl NewFiles {
    pub fn take_out(&mut self, mut is_wanted: impl FnMut(&BString) -> bool) -> Vec<BString> {
        let mut taken: Vec<_> = self.safe.extract_if(.., |path| is_wanted(path)).collect();
        taken.extend(self.withheld.extract_if(.., |(path, _)| is_wanted(path)).map(|(path, _)| path));
        taken
    }
}

/// The rules that differ between the user's directory and a workspace.
pub trait SnapshotRules {
    /// Entries that the tree gets whatever is at their paths.
    fn not_read_from_disk(&self) -> Result<Vec<(BString, Entry)>>;

    /// Whether most snapshots find no edit, so that it pays to look before storing anything.
    const IS_MOSTLY_UNCHANGED: bool = false;

    /// Those of the `changed` files of the base to treat as new.
    fn no_longer_tracked(&self, _changed: Vec<BString>) -> Result<Vec<BString>> {
        Ok(Vec::new())
    }

    /// False if it is known that there is none.
    fn may_have_new_files(&self) -> bool {
        true
    }

    /// Makes the final choice of which new files are stored, and which are withheld.
    fn choose(&self, new: &mut NewFiles) -> Result<()>;
}

/// The task file stays as `base` has it.
pub fn take(
    work_tree: &WorkTree,
    base: &TreeId,
    task_file: &ProjectPath,
    rules: &impl SnapshotRules,
) -> Result<Snapshot> {
    let once = || {
        // Starting from the base each time forgets build output that has since been ignored.
        work_tree.load(base)?;
        let mut new = NewFiles::default();
        for path in take_edits(work_tree, task_file, rules)? {
            if path == task_file.as_ref() || is_temporary(path.as_ref()) {
                continue;
            }
            match reason_to_withhold(&work_tree.directory, path.as_ref()) {
                Some(reason) => new.withheld.push((path, reason)),
                None => new.safe.push(path),
            }
        }
        admit_lfs_files(work_tree, &mut new)?;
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
    let mut as_before = objects.diff(base, &tree)?;
    as_before.retain(|change| change.path == task_file.as_ref() || is_untouched(change));
    if !as_before.is_empty() {
        tree =
            objects.write_tree(Some(&tree), as_before.into_iter().map(|change| (change.path, change.old)))?;
    }
    let mut snapshot = Snapshot { tree, withheld: Vec::new() };
    snapshot.withhold(withheld);
    Ok(snapshot)
}

/// Puts the changes to known files into the index, and returns the files that it does not know.
fn take_edits<S: SnapshotRules>(
    work_tree: &WorkTree,
    task_file: &ProjectPath,
    rules: &S,
) -> Result<Vec<BString>> {
    let given = rules.not_read_from_disk()?;
    if S::IS_MOSTLY_UNCHANGED {
        work_tree.refresh()?;
        let differences = work_tree.differences()?.into_iter().filter(|(_, path)| path != task_file.as_ref());
        let (new, changed): (Vec<_>, Vec<_>) = differences.partition(|(how, _)| *how == '?');
        let [new, changed] =
            [new, changed].map(|paths| Vec::from_iter(paths.into_iter().map(|(_, path)| path)));
        if changed.is_empty()
            && given.is_empty()
            && new.iter().all(|path| !on_disk(&work_tree.directory, path).is_symlink())
        {
            return Ok(new);
        }
        work_tree.forget(&rules.no_longer_tracked(changed)?)?;
    }
    update_tracked(work_tree, &given)?;
    if rules.may_have_new_files() { work_tree.untracked() } else { Ok(Vec::new()) }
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

/// Size is no reason to withhold a file of which history gets only a pointer.
fn admit_lfs_files(work_tree: &WorkTree, new: &mut NewFiles) -> Result<()> {
    let huge = new.withheld.iter().filter(|(_, reason)| *reason == WithheldReason::Huge);
    for path in work_tree.stored_in_lfs(&huge.map(|(path, _)| path.clone()).collect::<Vec<_>>())? {
        new.withheld.retain(|(other, _)| *other != path);
        if looks_like_a_secret(&path.to_str_lossy(), &on_disk(&work_tree.directory, &path)) {
            new.withheld.push((path, WithheldReason::Secret));
        } else {
            new.safe.push(path);
        }
    }
    Ok(())
}

fn is_temporary(path: &BStr) -> bool {
    path.rsplit_str("/").next().is_some_and(|name| name.starts_with_str(TEMPORARY_PREFIX))
}

pub fn reason_to_withhold(root: &Path, path: &BStr) -> Option<WithheldReason> {
    if path.ends_with(b"/") {
        return Some(WithheldReason::NestedRepository);
    }
    let file = on_disk(root, path);
    // A link stores only the name of its target.
    let found = file.symlink_metadata().ok().filter(|found| found.is_file())?;
    if found.len() > LARGEST_NEW_FILE {
        return Some(WithheldReason::Huge);
    }
    looks_like_a_secret(&path.to_str_lossy(), &file).then_some(WithheldReason::Secret)
}

/// By its name or by the start of its content.
pub fn looks_like_a_secret(name: &str, file: &Path) -> bool {
    let mut start = Vec::new();
    File::open(file)
        .and_then(|file| file.take(SECRET_WITHIN as u64).read_to_end(&mut start))
        .log_error("search a file for secrets");
    is_secret_file(name) || starts_like_a_secret(&start)
}
