//! Reads the user's index for what their working directory does not show: submodules, and files outside a
//! sparse checkout.

use bstr::{BString, ByteSlice};

use crate::git::objects::access::{Entry, EntryKind};
use crate::git::repository::Repository;
use crate::model::Result;

#[derive(Default)]
pub struct IndexedOnly {
    /// Each at its recorded commit, whatever is checked out there.
    pub submodules: Vec<(BString, Entry)>,
    /// Absent from the disk, unless something has written them since.
    pub outside_sparse_checkout: Vec<(BString, Entry)>,
}

impl Repository {
    pub fn indexed_only(&self) -> Result<IndexedOnly> {
        let mut found = IndexedOnly::default();
        let may_be_sparse = self.git_dir.join("info/sparse-checkout").exists();
        if !may_be_sparse && !self.root.join(".gitmodules").exists() {
            return Ok(found);
        }
        for line in self.git().args(["ls-files", "-z", "-t", "--stage"]).fields()? {
            let Some((about, path)) = line.split_once_str("\t") else { continue };
            let &[tag, mode, id, b"0"] = about.fields().collect::<Vec<_>>().as_slice() else { continue };
            let Some(entry) = Entry::from_index(mode, id) else { continue };
            if entry.kind == EntryKind::Commit {
                found.submodules.push((path.into(), entry));
            } else if may_be_sparse && tag == b"S" {
                found.outside_sparse_checkout.push((path.into(), entry));
            }
        }
        Ok(found)
    }

    /// Every path that the user tracks, and every other file that they do not ignore.
    pub fn visible_files(&self) -> Result<Vec<BString>> {
        self.git()
            .args(["ls-files", "-z", "--cached", "--others", "--exclude-standard", "--deduplicate"])
            .fields()
    }

    /// Whether a file of this name is anywhere in the checkout, outside what is ignored.
    pub fn has_file_named(&self, name: &str) -> Result<bool> {
        let git = self.git().args(["ls-files", "-z", "--cached", "--others", "--exclude-standard"]);
        Ok(self.root.join(name).exists()
            || !git.args(["--", &format!(":(glob)**/{name}")]).fields()?.is_empty())
    }

    /// The untracked files that the files called `list` name, as a `.gitignore` in their place would. The search
    /// goes through ignored folders, which is too slow to do for nothing.
    pub fn untracked_named_by(&self, list: &str) -> Result<Vec<BString>> {
        let git = self.git().args(["ls-files", "-z", "--others", "--ignored"]);
        git.args([format!("--exclude-per-directory={list}")]).fields()
    }
}
