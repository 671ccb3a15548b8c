//! A workspace's submodules. Each is checked out from the user's own copy, and watched through an index of
//! Looper's, so that nothing in its `.git` can hide an edit.

use std::fs;
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};

use crate::git::{Repository, Scratch, WorkTree};
use crate::model::{CommitId, Context, ProjectPath, Result, text};
use crate::process::remove_tree;
use crate::workspace::paths::on_disk;
use crate::workspace::snapshot::listing::Listing;

pub struct Submodule {
    /// From the top of the outermost repository.
    path: BString,
    commit: CommitId,
    /// Looper's index and scratch objects for it.
    state: PathBuf,
    /// Absent if the user does not have the commit.
    source: Option<(Scratch, Listing)>,
}

impl Submodule {
    /// Nested ones too, each after the one that holds it. `states` is a folder of Looper's own.
    pub fn all_in(scratch: &Scratch, listing: &Listing, states: &Path) -> Result<Vec<Self>> {
        Self::all_below(scratch, listing, b"", states)
    }

    fn all_below(scratch: &Scratch, listing: &Listing, prefix: &[u8], states: &Path) -> Result<Vec<Self>> {
        let mut all = Vec::new();
        for (inner_path, entry) in listing.submodules() {
            let (path, commit) = (BString::from([prefix, inner_path].concat()), entry.commit_id()?);
            let state = states.join(text::digest(&path));
            let (mut source, mut nested) = (None, Vec::new());
            if let Some(repository) = scratch.submodule(&listing.tree, inner_path.as_ref(), &commit)? {
                repository.fetch_missing_files(&commit)?;
                let scratch = Scratch::create(repository, state.join("objects"))?;
                let listing = Listing::of(&scratch, &scratch.objects().tree_of(&commit)?)?;
                nested = Self::all_below(&scratch, &listing, &[&path, &b"/"[..]].concat(), states)?;
                source = Some((scratch, listing));
            }
            all.push(Self { path, commit, state, source });
            all.extend(nested);
        }
        Ok(all)
    }

    fn index(&self) -> PathBuf {
        self.state.join("index")
    }

    /// `keep` names ignored paths to spare, from `top`.
    pub fn check_out(&self, top: &Path, keep: &[ProjectPath]) -> Result<()> {
        let folder = on_disk(top, &self.path);
        let Some((scratch, listing)) = &self.source else {
            let emptied = remove_tree(&self.index()).and_then(|()| remove_tree(&folder));
            return emptied.and_then(|()| fs::create_dir_all(&folder)).cannot_at("prepare", &folder);
        };
        let work_tree = WorkTree::new(scratch, &folder, self.index());
        listing.check_out(&work_tree)?;
        let prefix = format!("{}/", self.path);
        let inside = keep.iter().filter_map(|path| ProjectPath::parse(path.as_ref().strip_prefix(&prefix)?));
        work_tree.clean(&inside.collect::<Vec<_>>())?;
        work_tree.create_git_dir(&self.commit)?;
        listing.accept_as_checked_out(&work_tree)
    }

    /// As [`WorkTree::differences`], with paths from `top`. `outermost` is the workspace's own.
    pub fn differences(&self, top: &Path, outermost: &Scratch) -> Result<Vec<(char, BString)>> {
        let folder = on_disk(top, &self.path);
        if !folder.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            return Ok(vec![('R', self.path.clone())]);
        }
        let differences = match &self.source {
            Some((scratch, _)) if self.index().exists() => {
                WorkTree::new(scratch, &folder, self.index()).differences()?
            }
            _ if fs::read_dir(&folder).cannot_at("read", &folder)?.next().is_none() => Vec::new(),
            // Setup may have fetched what the user lacks.
            _ => {
                let temporary = outermost.temporary_folder()?;
                let Some(clone) =
                    outermost.over_clone(&folder, &self.commit, temporary.path().join("objects"))?
                else {
                    return Ok(vec![('C', self.path.clone())]);
                };
                let work_tree = WorkTree::new(&clone, &folder, temporary.path().join("index"));
                work_tree.load(&clone.objects().tree_of(&self.commit)?)?;
                work_tree.differences()?
            }
        };
        let from_top = |path: BString| bstr::join("/", [&self.path, &path]).into();
        Ok(differences.into_iter().map(|(how, path)| (how, from_top(path))).collect())
    }
}

/// The submodules of `HEAD` that workspaces would have to leave empty.
pub fn missing_submodules(repository: &Repository) -> Result<Vec<String>> {
    let has_any = repository.root.join(".gitmodules").exists();
    let Some(head) = has_any.then(|| repository.head()).transpose()?.flatten() else { return Ok(Vec::new()) };
    let (scratch, folder) = Scratch::temporary(repository)?;
    let listing = Listing::of(&scratch, &scratch.objects().tree_of(&head)?)?;
    let all = Submodule::all_in(&scratch, &listing, folder.path())?.into_iter();
    Ok(all.filter(|one| one.source.is_none()).map(|one| one.path.to_str_lossy().into_owned()).collect())
}
