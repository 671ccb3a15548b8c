//! The one change that a task may make to the task file: giving it another name or folder.

use bstr::{BString, ByteSlice};

use crate::git::{Change, TreeEdit};
use crate::model::ProjectPath;

/// Where `changes` put the task file, if they move it. A new file counts if it has the same content, or the same name.
pub fn new_place(changes: &[Change], task_file: &ProjectPath) -> Option<BString> {
    let old = changes.iter().find(|change| change.path == task_file.as_ref() && change.new.is_none())?;
    let name = |change: &Change| change.path.rsplit_str("/").next().map(<[u8]>::to_vec);
    let added = || {
        changes.iter().filter(|change| {
            let path = change.path.to_str().ok().and_then(ProjectPath::parse);
            change.old.is_none() && path.is_some_and(|path| path.is_checklist() == task_file.is_checklist())
        })
    };
    let new =
        added().find(|new| new.new == old.old).or_else(|| added().find(|new| name(new) == name(old)))?;
    Some(new.path.clone())
}

/// The edit that takes any other change to the task file out of a worker's `changes`.
pub fn without_edits(changes: &[Change], task_file: &ProjectPath) -> Option<TreeEdit> {
    let change = changes.iter().find(|change| change.path == task_file.as_ref())?;
    Some((new_place(changes, task_file).unwrap_or_else(|| change.path.clone()), change.old))
}
