//! The lines of one file's diff, a page at a time.

use std::time::Duration;

use bstr::ByteSlice;
use bytesize::ByteSize;
use schemars::JsonSchema;
use serde::Serialize;
use similar::{ChangeTag, TextDiff};

use super::files::FileVersion;
use super::syntax::{Highlighter, Token};
use crate::git::{EntryKind, Objects};
use crate::model::{Context, Result};
use crate::report::observer::Observer;

const PAGE_LINES: usize = 500;
const CONTEXT_LINES: usize = 3;
const LARGEST_FILE: u64 = 64 << 20;
/// After this, the diff is still right, but may show more lines as changed than the smallest one would.
const LONGEST_COMPARISON: Duration = Duration::from_secs(2);

#[derive(Serialize, JsonSchema)]
pub struct Patch {
    /// What the lines do not show.
    pub remarks: Vec<String>,
    pub lines: Vec<PatchLine>,
    /// How many there are on all its pages.
    pub all_lines: usize,
}

#[derive(Serialize, JsonSchema)]
pub struct PatchLine {
    /// Its numbers on the two sides. An added line has no old one, and a removed line no new one.
    pub old: Option<usize>,
    pub new: Option<usize>,
    /// Unchanged lines are left out before it.
    pub follows_a_gap: bool,
    pub tokens: Vec<Token>,
}

/// One side of a diff. It is empty where the file does not exist.
#[derive(Default)]
struct Side {
    name: String,
    kind: Option<EntryKind>,
    size: u64,
    /// `None` if it is binary or too large.
    text: Option<String>,
}

impl Observer {
    /// The page that starts at line `from` of the diff.
    pub fn patch(&self, old: Option<&FileVersion>, new: Option<&FileVersion>, from: usize) -> Result<Patch> {
        let objects = self.git()?.objects();
        let (old, new) = (Side::read(&objects, old)?, Side::read(&objects, new)?);
        let remarks = remarks(&old, &new);
        let Some((old_text, new_text)) = old.text.as_ref().zip(new.text.as_ref()) else {
            return Ok(Patch { remarks, lines: Vec::new(), all_lines: 0 });
        };
        // As git splits them, so that the numbers are those of the user's editor.
        let [old_lines, new_lines] =
            [old_text, new_text].map(|text| Vec::from_iter(text.split_inclusive('\n')));
        let diff = TextDiff::configure().timeout(LONGEST_COMPARISON).diff_slices(&old_lines, &new_lines);
        let hunks = diff.grouped_ops(CONTEXT_LINES);
        let changes =
            || hunks.iter().flat_map(|hunk| hunk.iter().flat_map(|step| diff.iter_changes(step)).enumerate());
        let (mut old_side, mut new_side) =
            (Highlighter::new(&old.name, &old_lines), Highlighter::new(&new.name, &new_lines));
        let lines = changes().skip(from).take(PAGE_LINES).map(|(place, change)| {
            let (old, new) = (change.old_index(), change.new_index());
            PatchLine {
                old: old.map(|index| index + 1),
                new: new.map(|index| index + 1),
                follows_a_gap: place == 0 && old.or(new) != Some(0),
                tokens: match change.tag() {
                    ChangeTag::Delete => old_side.line(old.unwrap_or(0)),
                    _ => new_side.line(new.unwrap_or(0)),
                },
            }
        });
        Ok(Patch { remarks, lines: lines.collect(), all_lines: changes().count() })
    }
}

impl Side {
    fn read(objects: &Objects, version: Option<&FileVersion>) -> Result<Self> {
        let Some(version) = version else { return Ok(Self { text: Some(String::new()), ..Self::default() }) };
        let (commit, path) = version.parts().ok_or("that names no version of it").cannot("read the file")?;
        let entry = objects.entry(&objects.tree_of(&commit)?, &path)?;
        let entry = entry.ok_or(format!("{} has no {path}", commit.short())).cannot("read the file")?;
        let size = objects.blob_size(entry).unwrap_or(0);
        let text = match entry.kind {
            EntryKind::Commit => Some(format!("Submodule at {}\n", entry.commit_id()?)),
            _ if size > LARGEST_FILE => None,
            _ => Some(objects.blob(entry)?)
                .filter(|bytes| !bytes.contains(&0))
                .map(|bytes| bytes.to_str_lossy().into()),
        };
        Ok(Self { name: path.to_string(), kind: Some(entry.kind), size, text })
    }
}

fn remarks(old: &Side, new: &Side) -> Vec<String> {
    let kind = |side: &Side| match side.kind {
        Some(EntryKind::BlobExecutable) => "an executable file",
        Some(EntryKind::Link) => "a symbolic link",
        Some(EntryKind::Commit) => "a submodule",
        _ => "a plain file",
    };
    let mut remarks = Vec::new();
    if new.kind.is_some() && kind(old) != kind(new) {
        remarks.push(format!("It is {} now.", kind(new)));
    }
    match old.text.as_ref().zip(new.text.as_ref()) {
        None => {
            let [before, after] = [old, new].map(|side| ByteSize(side.size).display().si());
            remarks.push(format!("It is binary, or too large to show. It had {before}, and has {after}."));
        }
        Some((before, after)) if !before.is_empty() && !after.is_empty() => {
            let differs = |has: fn(&str) -> bool| has(before) != has(after);
            remarks.extend(differs(|text| text.contains("\r\n")).then(|| "Its line endings differ.".into()));
            let last_break = || "Only one of the two versions ends in a line break.".into();
            remarks.extend(differs(|text| text.ends_with('\n')).then(last_break));
        }
        Some(_) => {}
    }
    remarks
}
