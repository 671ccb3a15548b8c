//! The files that differ between two commits, with renames and counts of lines.

use bstr::{BString, ByteSlice};

use super::repository::Repository;
use crate::model::{CommitId, Context, Result};

pub struct FileStat {
    /// Absent for a file that was added.
    pub old_path: Option<BString>,
    /// Absent for one that was deleted.
    pub new_path: Option<BString>,
    /// Lines added and removed. Absent for a binary file.
    pub lines: Option<(u64, u64)>,
}

impl Repository {
    pub fn file_stats(&self, old: &CommitId, new: &CommitId) -> Result<Vec<FileStat>> {
        let arguments = ["diff-tree", "-r", "-z", "--find-renames", "--raw", "--numstat"];
        let listing = self.git().args(arguments).args([old.as_ref(), new.as_ref()]).run()?;
        parse(&listing).ok_or("its list of files is not as expected").cannot("read git's diff")
    }
}

impl FileStat {
    pub fn paths(&self) -> impl Iterator<Item = &BString> {
        self.old_path.iter().chain(&self.new_path)
    }
}

/// All the `--raw` records come first, and then a `--numstat` record for each, in the same order.
fn parse(listing: &[u8]) -> Option<Vec<FileStat>> {
    let (mut fields, mut files) = (listing.split_str("\0").peekable(), Vec::new());
    while let Some(header) = fields.next_if(|field| field.starts_with(b":")) {
        let (status, path) = (*header.rsplit_str(" ").next()?.first()?, BString::from(fields.next()?));
        let (old_path, new_path) = match status {
            b'A' => (None, Some(path)),
            b'D' => (Some(path), None),
            b'R' => (Some(path), Some(fields.next()?.into())),
            _ => (Some(path.clone()), Some(path)),
        };
        files.push(FileStat { old_path, new_path, lines: None });
    }
    for file in &mut files {
        let mut parts = fields.next()?.splitn_str(3, "\t");
        let mut count = || parts.next()?.to_str().ok()?.parse().ok();
        file.lines = count().zip(count());
        // A rename has its two paths in fields of their own.
        if parts.next()?.is_empty() {
            fields.nth(1)?;
        }
    }
    Some(files)
}
