//! Merges a task's work onto the accepted work, and resolves the conflicts that need no agent.

mod additions;
mod items;
mod lock_files;
mod syntax;

use bstr::{BString, ByteSlice};

use crate::git::{Entry, Objects, Scratch};
use crate::model::{Result, TreeId, UnmarkedConflict};
use crate::workspace::lines::text_of;

pub struct WorkMerge {
    /// Where there are conflicts, a text has markers. A lock file or a binary file has its accepted version.
    pub tree: TreeId,
    /// The list may be empty, since git also has conflicts that name no file.
    pub conflicts: Option<Vec<BString>>,
    /// Files in which both sides add lines at one place. The tree has both.
    pub joined: Vec<BString>,
    /// The base, the accepted work and the task's.
    sides: [TreeId; 3],
}

impl WorkMerge {
    pub fn of(scratch: &Scratch, base: &TreeId, accepted: &TreeId, work: &TreeId) -> Result<Self> {
        let (git, sides) = (scratch.merge(base, accepted, work)?, [base, accepted, work].map(Clone::clone));
        let mut merge = Self { tree: git.tree, conflicts: None, joined: Vec::new(), sides };
        let Some(mut paths) = git.conflicts else { return Ok(merge) };
        // Where the user has said how a file is merged, what git has made of it stands.
        let (objects, with_driver, mut edits) =
            (scratch.objects(), scratch.with_merge_driver(&paths)?, Vec::new());
        for path in paths.iter().filter(|path| !with_driver.contains(path)) {
            let [base, accepted, task] = merge.versions(&objects, path)?;
            let (Some(accepted), Some(task), Some(merged)) =
                (accepted, task, objects.entry(&merge.tree, path)?)
            else {
                continue;
            };
            if lock_files::is_lock_file(path) {
                edits.push((path.clone(), Some(accepted)));
            } else if let Some(text) = joined_text(&objects, path, base, accepted, task) {
                edits.push((path.clone(), Some(objects.write_file(text)?.with_kind(merged.kind))));
                merge.joined.push(path.clone());
            }
        }
        paths.retain(|path| !merge.joined.contains(path));
        merge.tree = objects.write_tree(Some(&merge.tree), edits)?;
        merge.conflicts = Some(paths).filter(|paths| !paths.is_empty() || merge.joined.is_empty());
        Ok(merge)
    }

    fn versions(&self, objects: &Objects, path: &BString) -> Result<[Option<Entry>; 3]> {
        let [base, accepted, work] = self.sides.each_ref().map(|tree| objects.entry(tree, path));
        Ok([base?, accepted?, work?])
    }

    /// The command that makes each conflicting file anew, to be run at the top of the workspace. `None` unless there is
    /// one for all of them.
    pub fn lock_commands(&self, objects: &Objects) -> Result<Option<Vec<String>>> {
        let [base, _, work] = &self.sides;
        let changed: Vec<_> = objects.diff(base, work)?.into_iter().map(|change| change.path).collect();
        let mut commands = Vec::new();
        for path in self.conflicts.iter().flatten() {
            let is_on_both_sides = self.versions(objects, path)?[1..].iter().all(Option::is_some);
            commands.push(lock_files::command_for(path, &changed).filter(|_| is_on_both_sides));
        }
        Ok(commands.into_iter().collect::<Option<Vec<_>>>().filter(|commands| !commands.is_empty()))
    }

    /// Whether `made`, the lock file at `path` as it was made anew, still has something that the task had replaced. That is so
    /// if the task has also upgraded a package, which no manifest records.
    pub fn loses_an_upgrade(&self, objects: &Objects, path: &BString, made: Entry) -> Result<bool> {
        let [base, _, task] = self.versions(objects, path)?.map(|entry| text_of(objects, entry));
        Ok(lock_files::keeps_a_replaced_line(&base, &task, &text_of(objects, Some(made))))
    }

    pub fn unmarked_conflicts(&self, objects: &Objects) -> Result<Vec<UnmarkedConflict>> {
        let mut unmarked = Vec::new();
        for path in self.conflicts.iter().flatten() {
            let ([_, accepted, task], merged) =
                (self.versions(objects, path)?, objects.entry(&self.tree, path)?);
            if text_of(objects, merged).lines().any(|line| line.starts_with(b"<<<<<<<")) {
                continue;
            }
            let content = |entry: Option<Entry>| {
                entry.filter(Entry::is_file).map(|entry| objects.blob(entry)).transpose()
            };
            unmarked.push(UnmarkedConflict {
                path: path.to_string(),
                is_lock_file: lock_files::is_lock_file(path),
                accepted: content(accepted)?,
                task: content(task)?,
                shows_accepted: merged == accepted,
            });
        }
        Ok(unmarked)
    }
}

fn joined_text(
    objects: &Objects,
    path: &BString,
    base: Option<Entry>,
    accepted: Entry,
    task: Entry,
) -> Option<Vec<u8>> {
    let text = |entry: Entry| {
        let text = text_of(objects, Some(entry));
        (entry.is_file() && objects.blob_size(entry) == Some(text.len() as u64)).then_some(text)
    };
    let base = match base {
        Some(entry) => Some(text(entry)?),
        None => None,
    };
    additions::join(&path.to_str_lossy(), base.as_deref(), &text(accepted)?, &text(task)?)
}
