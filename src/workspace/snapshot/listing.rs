//! Every path of one tree.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use walkdir::WalkDir;

use crate::git::{Entry, EntryKind, Scratch, WorkTree};
use crate::model::{Context, Result, TreeId};
use crate::process::remove_tree;
use crate::workspace::paths::on_disk;

pub struct Listing {
    pub tree: TreeId,
    files: BTreeMap<BString, Entry>,
    folders: BTreeSet<BString>,
}

impl Listing {
    pub fn of(scratch: &Scratch, tree: &TreeId) -> Result<Self> {
        let files: BTreeMap<_, _> = scratch.objects().files(tree)?.into_iter().collect();
        let mut parents: Vec<_> =
            files.keys().filter_map(|path| Some(path.rsplit_once_str("/")?.0)).collect();
        parents.dedup();
        let with_ancestors = |path: &'_ [u8]| {
            path.find_iter("/").chain([path.len()]).map(|end| BString::from(&path[..end])).collect::<Vec<_>>()
        };
        Ok(Self {
            tree: tree.clone(),
            folders: parents.into_iter().flat_map(with_ancestors).collect(),
            files,
        })
    }

    pub fn contains(&self, path: &BString) -> bool {
        self.files.contains_key(path)
    }

    pub fn files(&self) -> impl Iterator<Item = (&BString, &Entry)> {
        self.files.iter()
    }

    pub fn submodules(&self) -> impl Iterator<Item = (&BString, &Entry)> {
        self.files.iter().filter(|(_, entry)| entry.kind == EntryKind::Commit)
    }

    pub fn attribute_files(&self) -> impl Iterator<Item = (&BString, &Entry)> {
        self.files.iter().filter(|(path, _)| *path == ".gitattributes" || path.ends_with(b"/.gitattributes"))
    }

    /// Each before those inside it.
    pub fn folders(&self) -> BTreeSet<&[u8]> {
        self.folders.iter().map(|folder| folder.as_slice()).collect()
    }

    /// Whether there is nothing under `top` but the tree's own paths and the `.git`. Then git need not be asked
    /// what is untracked, or to remove it.
    pub fn accounts_for(&self, top: &Path) -> bool {
        let entries = WalkDir::new(top).min_depth(1).into_iter();
        entries.filter_entry(|entry| entry.depth() > 1 || entry.file_name() != ".git").all(|entry| {
            entry.is_ok_and(|entry| {
                let path = entry.path().as_os_str().as_encoded_bytes()[top.as_os_str().len() + 1..].as_bstr();
                if entry.file_type().is_dir() {
                    self.folders.contains(path)
                } else {
                    self.files.contains_key(path)
                }
            })
        })
    }

    /// Writes the tree, having removed what git overlooks: a `.git` among its files, and a link in the place of
    /// a folder, through which the files seem to be there.
    pub fn check_out(&self, work_tree: &WorkTree) -> Result<()> {
        let top: &Path = &work_tree.directory;
        let below = self.folders().into_iter().map(|folder| on_disk(top, folder));
        for folder in std::iter::once(top.to_owned()).chain(below) {
            let is_folder = folder.symlink_metadata().is_ok_and(|found| found.is_dir());
            let to_remove: PathBuf = if is_folder { folder.join(".git") } else { folder };
            remove_tree(&to_remove).cannot_at("clear", &to_remove)?;
        }
        std::fs::create_dir_all(top).cannot_at("prepare", top)?;
        work_tree.check_out(&self.tree)
    }

    /// A file that was committed against its attributes looks modified as soon as it is checked out. That is
    /// nobody's change, so Looper's index takes it as it is.
    pub fn accept_as_checked_out(&self, work_tree: &WorkTree) -> Result<()> {
        if self.attribute_files().next().is_none() {
            return Ok(());
        }
        let mut paths = work_tree.modified()?;
        paths.retain(|path| on_disk(&work_tree.directory, path).is_file());
        work_tree.add(&paths)
    }
}
