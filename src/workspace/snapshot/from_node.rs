//! Applies the rules of a snapshot to a tree that a node has made. The node has applied them too, but is not
//! trusted.

use bstr::ByteSlice;

use super::included::IncludeRules;
use super::new_files::{LARGEST_NEW_FILE, SECRET_WITHIN};
use super::take::Snapshot;
use crate::git::{Change, EntryKind, Objects, Scratch};
use crate::model::secrets::holds_a_secret;
use crate::model::{Problem, ProjectPath, Result, TreeId, WithheldReason, stays_inside, text};
use crate::workspace::task_file_move;

pub fn snapshot_from_node(
    scratch: &Scratch,
    base: &TreeId,
    tree: &TreeId,
    task_file: &ProjectPath,
) -> Result<Snapshot> {
    let (objects, mut included) = (scratch.objects(), IncludeRules::of(&scratch.repository));
    let (mut taken, mut withheld) = (Vec::new(), Vec::new());
    let changes = objects.diff(base, tree)?;
    let task_file_edit = task_file_move::without_edits(&changes, task_file);
    for change in changes {
        match reason_to_withhold(&objects, &mut included, &change)? {
            Some(reason) => withheld.push((change.path, reason)),
            None => taken.push((change.path, change.new)),
        }
    }
    // Built anew on the base, so that it holds nothing but these changes. A file may be giving way to a folder.
    taken.sort_by_key(|(_, entry)| entry.is_some());
    let tree = objects.write_tree(Some(base), taken.into_iter().chain(task_file_edit))?;
    let mut snapshot = Snapshot { tree, withheld: Vec::new() };
    snapshot.withhold(withheld);
    snapshot.withhold_escaping_links(&objects, base)?;
    Ok(snapshot)
}

fn reason_to_withhold(
    objects: &Objects,
    included: &mut IncludeRules,
    change: &Change,
) -> Result<Option<WithheldReason>> {
    if [change.old, change.new].iter().flatten().any(|entry| entry.kind == EntryKind::Commit) {
        return Ok(Some(WithheldReason::Submodule));
    }
    let Some(new) = change.new else { return Ok(None) };
    let Some(size) = objects.blob_size(new).filter(|_| stays_inside(&change.path.to_str_lossy())) else {
        let cause = format!(
            "a node has sent a file that no git would store: {}",
            text::one_line(&change.path.to_str_lossy())
        );
        return Err(Problem::of_machine(cause));
    };
    if change.old.is_some() {
        return Ok(None);
    }
    if included.lists(&change.path) {
        return Ok(Some(WithheldReason::Included));
    }
    if size > LARGEST_NEW_FILE {
        return Ok(Some(WithheldReason::Huge));
    }
    let content = objects.blob(new)?;
    let is_secret = holds_a_secret(&change.path.to_str_lossy(), &content[..content.len().min(SECRET_WITHIN)]);
    Ok((new.is_file() && is_secret).then_some(WithheldReason::Secret))
}
