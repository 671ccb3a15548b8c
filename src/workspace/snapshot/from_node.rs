//! Applies the rules of a snapshot to a tree that a node has made. The node has applied them too, but is not
//! trusted.

use bstr::ByteSlice;

use super::included::IncludeRules;
use super::take::{LARGEST_NEW_FILE, SECRET_WITHIN, Snapshot};
use crate::git::{Change, EntryKind, Objects, Scratch};
use crate::model::secrets::{is_secret_file, starts_like_a_secret};
use crate::model::{Problem, ProjectPath, Result, TreeId, WithheldReason, stays_inside, text};

pub fn snapshot_from_node(
    scratch: &Scratch,
    base: &TreeId,
    tree: &TreeId,
    task_file: &ProjectPath,
) -> Result<Snapshot> {
    let (objects, mut included) = (scratch.objects(), IncludeRules::of(&scratch.repository));
    let (mut taken, mut withheld) = (Vec::new(), Vec::new());
    for change in objects.diff(base, tree)?.into_iter().filter(|change| change.path != task_file.as_ref()) {
        match reason_to_withhold(&objects, &mut included, &change)? {
            Some(reason) => withheld.push((change.path, reason)),
            None => taken.push((change.path, change.new)),
        }
    }
    // Built anew on the base, so that it holds nothing but these changes. A file may be giving way to a folder.
    taken.sort_by_key(|(_, entry)| entry.is_some());
    let tree = objects.write_tree(Some(base), taken)?;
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
    let is_secret = is_secret_file(&change.path.to_str_lossy())
        || starts_like_a_secret(&content[..content.len().min(SECRET_WITHIN)]);
    Ok((new.is_file() && is_secret).then_some(WithheldReason::Secret))
}
