//! A directory of files, seen through an index of Looper's own. A `.git` inside it plays no part, so
//! nothing that an agent does there can hide an edit, and the user's index is left alone.

use std::cell::{OnceCell, RefCell};
use std::fs;
use std::fs::File;
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};

use super::conversion::Conversions;
use crate::git::command::Git;
use crate::git::lfs::{ContentId, Lfs, SKIP_SMUDGE};
use crate::git::objects::access::Entry;
use crate::git::repository::TRACKED_IGNORED;
use crate::git::scratch::Scratch;
use crate::model::{Context, ProjectPath, Result, TreeId};
use crate::process::LogError;
use crate::process::remove_leftover_file;

pub struct WorkTree<'a> {
    pub scratch: &'a Scratch,
    pub directory: PathBuf,
    pub index: PathBuf,
    /// Held by git too, so one that outlives a killed controller keeps the directory to itself.
    pub lock: Option<File>,
    pub(in crate::git) conversions: OnceCell<Conversions>,
    /// The tree that the index is known to hold.
    loaded: RefCell<Option<TreeId>>,
}

impl<'a> WorkTree<'a> {
    /// The caller must be the only user of `index`.
    pub fn new(scratch: &'a Scratch, directory: &Path, index: PathBuf) -> Self {
        // Left by a git that was killed.
        remove_leftover_file(&index.with_added_extension("lock"));
        Self {
            scratch,
            directory: directory.to_owned(),
            index,
            lock: None,
            conversions: OnceCell::new(),
            loaded: RefCell::new(None),
        }
    }

    pub(in crate::git) fn git(&self) -> Git {
        let mut git =
            self.scratch.git_in(&self.directory).env("GIT_INDEX_FILE", &self.index).env(SKIP_SMUDGE, "1");
        if let Some(lock) = self.lock.as_ref().and_then(|lock| lock.try_clone().ok()) {
            git = git.input_file(lock);
        }
        // The user's settings describe the file system of their checkout, not that of a workspace.
        if self.directory == self.scratch.repository.root {
            git
        } else {
            let git = self.conversions().overrides.iter().fold(git, |git, setting| git.config(setting));
            git.config("core.fileMode=true").config("core.symlinks=true")
        }
    }

    /// For a command that changes the index's entries.
    fn editing(&self) -> Git {
        self.loaded.take();
        self.git()
    }

    /// Spares a new index the reading of every file that the user's index knows to be unchanged.
    pub fn start_from_users_index(&self) {
        copy_index(&self.scratch.repository.git_dir.join("index"), &self.index)
            .log_error("copy the user's index");
    }

    /// Sets the index to `tree` and leaves the files. Entries that stay the same need no second reading.
    pub fn load(&self, tree: &TreeId) -> Result<()> {
        if self.loaded.take().as_ref() != Some(tree) || !self.index.exists() {
            self.git().args(["read-tree", "--reset", tree.as_ref()]).run()?;
        }
        self.loaded.replace(Some(tree.clone()));
        Ok(())
    }

    /// Sets the index and the files that it knows to `tree`.
    pub fn check_out(&self, tree: &TreeId) -> Result<()> {
        let git = self.editing().config("checkout.workers=0").config("checkout.thresholdForParallelism=1000");
        git.args(["read-tree", "--reset", "-u", tree.as_ref()]).run()?;
        self.loaded.replace(Some(tree.clone()));
        self.fill_in_lfs_content()
    }

    /// Writes these files of the index, through the repository's filters.
    pub fn write_files(&self, paths: &[BString]) -> Result<()> {
        self.git().args(["checkout-index", "--force", "-z", "--stdin"]).input_paths(paths).run()?;
        self.fill_in_lfs_content()
    }

    /// Removes every file that the index does not have, except ignored ones under `keep`.
    pub fn clean(&self, keep: &[ProjectPath]) -> Result<()> {
        if !keep.is_empty() {
            self.git().args(["clean", "-ffdq"]).run()?;
        }
        let exceptions = keep.iter().map(|path| format!("--exclude=/{path}"));
        self.git().args(["clean", "-ffdqx"]).args(exceptions).run().map(drop)
    }

    /// Files that are neither in the index nor ignored. A nested repository is one path that ends in `/`.
    pub fn untracked(&self) -> Result<Vec<BString>> {
        self.git().args(["ls-files", "-z", "--others", "--exclude-standard"]).fields()
    }

    /// Files of the index that are changed or gone.
    pub fn modified(&self) -> Result<Vec<BString>> {
        self.git().args(["ls-files", "-z", "--modified"]).fields()
    }

    pub fn tracked_ignored(&self) -> Result<Vec<BString>> {
        self.git().args(TRACKED_IGNORED).fields()
    }

    /// What git ignores and the index lacks. A folder with nothing else in it is one path that ends in `/`.
    pub fn ignored(&self) -> Result<Vec<BString>> {
        let git = self.git().args(["ls-files", "-z", "--others", "--ignored", "--exclude-standard"]);
        git.args(["--directory", "--no-empty-directory"]).fields()
    }

    /// Takes paths out of the index and leaves their files.
    pub fn forget(&self, paths: &[BString]) -> Result<()> {
        self.update_index(&["--force-remove"], paths)
    }

    /// How the files differ from the index, without storing any of them: `R` removed, `C` changed, `?` new.
    pub fn differences(&self) -> Result<Vec<(char, BString)>> {
        let git = self.git().args([
            "ls-files",
            "-z",
            "-t",
            "--deleted",
            "--modified",
            "--others",
            "--exclude-standard",
        ]);
        let tagged = git
            .fields()?
            .into_iter()
            .filter_map(|line| Some((char::from(*line.first()?), line.get(2..)?.into())));
        let mut differences: Vec<(char, BString)> = tagged.collect();
        differences.dedup_by(|later, earlier| later.1 == earlier.1);
        Ok(differences)
    }

    /// Puts entries into the index, whatever is on disk.
    pub fn set_entries(&self, entries: &[(BString, Entry)]) -> Result<()> {
        let line =
            |(path, entry): &(BString, Entry)| [entry.index_info().as_bytes(), b"\t", path, b"\0"].concat();
        let lines: Vec<_> = entries.iter().flat_map(line).collect();
        self.editing().args(["update-index", "-z", "--index-info"]).input(lines).run().map(drop)
    }

    /// Notes which files are unchanged, so that they need not be read again.
    pub fn refresh(&self) -> Result<()> {
        let git =
            self.git().args(["update-index", "-q", "--ignore-missing", "--ignore-submodules", "--refresh"]);
        git.run().map(drop)
    }

    pub fn add_tracked(&self) -> Result<()> {
        self.editing().args(["add", "--update"]).run().map(drop)
    }

    pub fn add(&self, paths: &[BString]) -> Result<()> {
        self.update_index(&["--add", "--remove", "--replace"], paths)
    }

    fn update_index(&self, options: &[&str], paths: &[BString]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        self.editing()
            .args(["update-index"])
            .args(options)
            .args(["-z", "--stdin"])
            .input_paths(paths)
            .run()
            .map(drop)
    }

    pub fn write_tree(&self) -> Result<TreeId> {
        if let Some(tree) = self.loaded.borrow().clone() {
            return Ok(tree);
        }
        TreeId::try_from(self.git().args(["write-tree"]).line()?).cannot("write a tree")
    }
}

impl WorkTree<'_> {
    /// A configuration that cannot be read fails the git command that these are for.
    pub(in crate::git) fn conversions(&self) -> &Conversions {
        self.conversions.get_or_init(|| Conversions::of(&self.scratch.repository).unwrap_or_default())
    }

    /// Changes when the same tree would be checked out differently.
    pub fn conversion_rules(&self) -> String {
        let attributes = fs::read(self.scratch.repository.common_dir.join("info/attributes")).ok();
        format!("{:?} {attributes:?}", self.conversions().settings)
    }

    /// Replaces the pointers on disk with their content, where the user has it.
    pub(super) fn fill_in_lfs_content(&self) -> Result<()> {
        let Some(lfs) = Lfs::of(&self.scratch.repository)? else { return Ok(()) };
        let file = |path: &BString| self.directory.join(path.to_path_lossy());
        let mut paths = self.git().args(["ls-files", "-z", "--", ":(attr:filter=lfs)"]).fields()?;
        paths.retain(|path| ContentId::from_pointer_file(&file(path)).is_some_and(|id| lfs.has(&id)));
        if paths.is_empty() {
            return Ok(());
        }
        // Git would pass over a file that looks up to date.
        for file in paths.iter().map(file) {
            fs::remove_file(&file).cannot_at("replace", &file)?;
        }
        let git = lfs.smudging(self.git()).args(["checkout-index", "--index", "-z", "--stdin"]);
        git.input_paths(&paths).run().map(drop)
    }

    /// Those of `paths` of which git would store only a pointer.
    pub fn stored_in_lfs(&self, paths: &[BString]) -> Result<Vec<BString>> {
        if paths.is_empty() || Lfs::of(&self.scratch.repository)?.is_none() {
            return Ok(Vec::new());
        }
        let answers = self.git().args(["check-attr", "-z", "--stdin", "filter"]).input_paths(paths).run()?;
        let fields: Vec<_> = answers.split_str("\0").collect();
        let (answers, _) = fields.as_chunks();
        Ok(answers
            .iter()
            .filter(|[_, _, filter]| *filter == b"lfs")
            .map(|[path, ..]| (*path).into())
            .collect())
    }
}

/// Git trusts an entry only if the file is older than the index, so the copy keeps its time.
pub(super) fn copy_index(index: &Path, copy: &Path) -> std::io::Result<()> {
    let modified = index.metadata()?.modified()?;
    fs::copy(index, copy)?;
    File::options().write(true).open(copy)?.set_modified(modified)
}
