//! Notices a change that may weaken the checks. It reads text and runs nothing, and errs towards a second look.

mod inventory;
mod scripts;
#[cfg(test)]
mod tests;

use bstr::ByteSlice;
use similar::{ChangeTag, TextDiff};

use self::inventory::FileChange;
use crate::git::{Entry, Objects};
use crate::model::{Result, Suspicion, TreeId, text};

/// Larger files are generated or data.
const LARGEST_FILE: usize = 2 << 20;

/// `commands` are setup and the checks, which run in `folder`.
pub fn suspect(
    objects: &Objects,
    old: &TreeId,
    new: &TreeId,
    folder: &str,
    commands: &[String],
) -> Result<Option<Suspicion>> {
    let read = |tree: &TreeId, path: &str| text_of(objects, objects.entry(tree, path).ok()?).ok()?;
    let mut changes = Vec::new();
    for change in objects
        .diff(old, new)?
        .into_iter()
        .filter(|change| inventory::may_hold_tests(&change.path.to_str_lossy()))
    {
        changes.push(FileChange {
            path: change.path.to_string(),
            old: text_of(objects, change.old)?,
            new: text_of(objects, change.new)?,
        });
    }
    let mut signs = inventory::losses(&changes);
    signs.extend(scripts::edits(folder, commands, &|path| read(old, path), &|path| read(new, path)));
    signs.sort();
    signs.dedup();
    let mut suspicion = Suspicion { signs, change: String::new() };
    let lines = |path: &&str| {
        format!(
            "{path}\0{}\0",
            changed_lines(&read(old, path).unwrap_or_default(), &read(new, path).unwrap_or_default())
        )
    };
    // The signs count too, since a test that was moved elsewhere can be taken out there later.
    suspicion.change = text::digest(
        format!("{:?}{}", suspicion.signs, suspicion.paths().iter().map(lines).collect::<String>())
            .as_bytes(),
    );
    Ok((!suspicion.signs.is_empty()).then_some(suspicion))
}

/// Whether a script of `tree` that `commands` call asks which task it is checking.
pub fn reads_task_id(objects: &Objects, tree: &TreeId, folder: &str, commands: &[String]) -> bool {
    let read = |path: &str| text_of(objects, objects.entry(tree, path).ok()?).ok()?;
    scripts::any_mentions(folder, commands, &read, &["LOOPER_TASK_ID", "LOOPER_ATTEMPT_ID"])
}

fn text_of(objects: &Objects, entry: Option<Entry>) -> Result<Option<String>> {
    let Some(entry) = entry.filter(Entry::is_file) else { return Ok(None) };
    let content = objects.blob(entry)?;
    Ok(Some(if content.len() > LARGEST_FILE {
        text::digest(&content)
    } else {
        content.to_str_lossy().into_owned()
    }))
}

fn changed_lines(old: &str, new: &str) -> String {
    let diff = TextDiff::from_lines(old, new);
    diff.iter_all_changes()
        .filter(|line| line.tag() != ChangeTag::Equal)
        .map(|line| format!("{}{line}", line.tag()))
        .collect()
}
