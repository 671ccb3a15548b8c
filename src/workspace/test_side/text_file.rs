//! One changed file, with its text.

use std::collections::BTreeSet;
use std::time::Duration;

use bstr::{BString, ByteSlice};
use similar::{ChangeTag, DiffableStr, TextDiff};

use crate::git::{Entry, Objects};
use crate::model::{Result, TreeId};

/// Larger files are generated or data.
const LARGEST_FILE: u64 = 512 << 10;
/// After this a diff is coarser, and still right.
const DIFF_TIME: Duration = Duration::from_secs(2);

/// Gives the text of a file by its path.
pub type Read<'a> = &'a dyn Fn(&str) -> Option<String>;

/// A text is absent where there is no such file, or it is not text, or too large to be written by hand.
pub struct FileChange {
    pub path: String,
    pub raw_path: BString,
    pub old_entry: Option<Entry>,
    pub new_entry: Option<Entry>,
    pub old: Option<String>,
    pub new: Option<String>,
}

impl FileChange {
    pub fn all(objects: &Objects, old: &TreeId, new: &TreeId) -> Result<Vec<Self>> {
        let changes = objects.diff(old, new)?.into_iter().map(|change| Self {
            path: change.path.to_str_lossy().into_owned(),
            old: text_of(objects, change.old),
            new: text_of(objects, change.new),
            old_entry: change.old,
            new_entry: change.new,
            raw_path: change.path,
        });
        Ok(changes.collect())
    }

    /// The old and the new text, with nothing for a missing one.
    pub fn texts(&self) -> [&str; 2] {
        [&self.old, &self.new].map(|text| text.as_deref().unwrap_or_default())
    }

    pub fn had(&self, text: &str) -> bool {
        self.texts()[0].contains(text)
    }

    pub fn has(&self, text: &str) -> bool {
        self.texts()[1].contains(text)
    }

    /// Those that are deleted, or those that are inserted.
    pub fn lines(&self, tag: ChangeTag) -> Vec<&str> {
        let [old, new] = self.texts();
        let all: Vec<_> = (if tag == ChangeTag::Delete { old } else { new }).tokenize_lines();
        let diff = line_diff(old, new);
        let changed = diff.iter_all_changes().filter(|line| line.tag() == tag);
        changed.filter_map(|line| all.get(line.old_index().or(line.new_index())?).copied()).collect()
    }

    /// Names the change wherever in the file it is.
    pub fn changed_lines(&self) -> String {
        let whole = self.new_entry.filter(|_| self.new.is_none());
        format!(
            "{}\0{:?}{:?}{whole:?}",
            self.path,
            self.lines(ChangeTag::Delete),
            self.lines(ChangeTag::Insert)
        )
    }
}

pub fn line_diff<'a>(old: &'a str, new: &'a str) -> TextDiff<'a, 'a, str> {
    TextDiff::configure().timeout(DIFF_TIME).diff_lines(old, new)
}

pub fn read_text(objects: &Objects, tree: &TreeId, path: &str) -> Option<String> {
    text_of(objects, objects.entry(tree, path).ok()?)
}

fn text_of(objects: &Objects, entry: Option<Entry>) -> Option<String> {
    let entry = entry.filter(|entry| {
        entry.is_file() && objects.blob_size(*entry).is_some_and(|size| size <= LARGEST_FILE)
    })?;
    String::from_utf8(objects.blob(entry).ok()?).ok()
}

/// Runs of letters, digits and underscores.
pub fn words(text: &str) -> BTreeSet<&str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()).collect()
}
