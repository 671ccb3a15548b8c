//! A disposable object directory over the user's repository. Snapshots and merges write here, and only
//! what is worth keeping is then imported.

use std::collections::HashSet;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use jiff::Timestamp;
use tempfile::TempDir;

use super::command::{Git, split_fields};
use super::objects::access::{Change, Objects};
use super::objects::database::Database;
use super::repository::Repository;
use crate::model::{CommitId, Context, Problem, Result, TreeId};

#[derive(Clone, Debug)]
pub struct Scratch {
    pub repository: Repository,
    pub(super) directory: PathBuf,
}

pub struct Merge {
    /// Holds conflict markers if there are conflicts.
    pub tree: TreeId,
    pub conflicts: Option<Vec<BString>>,
}

impl Scratch {
    pub fn create(repository: Repository, directory: PathBuf) -> Result<Self> {
        borrow_objects(&directory, &repository).cannot_at("create", &directory)?;
        Ok(Self { repository, directory })
    }

    /// It lasts as long as the folder that is returned with it.
    pub fn temporary(repository: &Repository) -> Result<(Self, TempDir)> {
        let folder = tempfile::tempdir().cannot("create a temporary folder")?;
        Ok((Self::create(repository.clone(), folder.path().join("objects"))?, folder))
    }

    pub(super) fn git(&self) -> Git {
        self.git_in(&self.repository.root)
    }

    pub(super) fn git_in(&self, work_tree: &Path) -> Git {
        self.repository
            .git_in(work_tree)
            .config("core.fsync=none")
            .env("GIT_OBJECT_DIRECTORY", &self.directory)
    }

    pub fn objects(&self) -> Objects {
        let Repository { hash, shared, .. } = &self.repository;
        Objects {
            database: Database::unbuffered(self.directory.clone(), *hash, shared.recent_objects.clone()),
        }
    }

    pub fn exists(&self) -> bool {
        self.directory.join("info/alternates").exists()
    }

    pub fn temporary_folder(&self) -> Result<tempfile::TempDir> {
        tempfile::tempdir_in(&self.directory).cannot_at("write into", &self.directory)
    }

    /// Tells a broken machine, such as a full disk, from files that git cannot store.
    pub fn is_writable(&self) -> bool {
        self.temporary_folder()
            .is_ok_and(|folder| fs::write(folder.path().join("probe"), vec![1; 1 << 20]).is_ok())
    }

    /// The text files of `tree` that hold `text`, among those whose path `is_wanted`.
    pub fn files_with_text(
        &self,
        tree: &TreeId,
        text: &str,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Vec<String>> {
        // Most of a large repository is often data, which git need not read. It is given the wanted files' endings,
        // since their paths could be too many for a command line.
        let files = self.objects().files(tree)?;
        let wanted = files.iter().map(|(path, _)| path.to_str_lossy()).filter(|path| is_wanted(path));
        let ending = |path: &str| {
            path.rsplit(|c: char| !c.is_ascii_alphanumeric()).next().map(|end| format!("*{end}"))
        };
        let patterns: HashSet<_> = wanted.filter_map(|path| ending(&path)).collect();
        if patterns.is_empty() {
            return Ok(Vec::new());
        }
        let git = self.git().args(["grep", "-I", "-l", "-z", "--no-color", "--fixed-strings", "-e", text]);
        let git = git.args([tree.as_ref(), "--"]).args(patterns);
        let found = split_fields(&git.run_accepting(&[0, 1])?.stdout);
        Ok(found
            .iter()
            .filter_map(|name| Some(name.split_once_str(":")?.1.to_str_lossy().into_owned()))
            .filter(|path| is_wanted(path))
            .collect())
    }

    /// Merges three versions of a text. Where they conflict, the lines of both sides are kept.
    pub fn merge_lines(&self, base: &[u8], ours: &[u8], theirs: &[u8]) -> Result<Vec<u8>> {
        let folder = self.temporary_folder()?;
        let files = ["ours", "base", "theirs"].map(|name| folder.path().join(name));
        for (file, content) in files.iter().zip([ours, base, theirs]) {
            fs::write(file, content).cannot_at("write", file)?;
        }
        // Git refuses a file that is not text.
        let merged =
            self.git().args(["merge-file", "--stdout", "--union"]).args(&files).run_accepting(&[0, 255])?;
        Ok(if merged.status.success() { merged.stdout } else { theirs.to_vec() })
    }

    /// Those of `paths` that the user's attributes do not leave to git's usual merge of lines.
    pub fn with_merge_driver(&self, paths: &[BString]) -> Result<Vec<BString>> {
        let listing = self.git().args(["check-attr", "-z", "--stdin", "merge"]).input_paths(paths).run()?;
        let fields: Vec<_> = listing.split_str("\0").collect();
        let is_usual = |value: &[u8]| [&b"unspecified"[..], b"set", b"text"].contains(&value);
        Ok(fields
            .chunks_exact(3)
            .filter(|record| !is_usual(record[2]))
            .map(|record| record[0].into())
            .collect())
    }

    /// Merges by content: history is ignored, and `base` is the only common ground.
    pub fn merge(&self, base: &TreeId, ours: &TreeId, theirs: &TreeId) -> Result<Merge> {
        if base == ours || ours == theirs {
            return Ok(Merge { tree: theirs.clone(), conflicts: None });
        }
        if base == theirs {
            return Ok(Merge { tree: ours.clone(), conflicts: None });
        }
        let objects = self.objects();
        let changes = objects.diff(base, theirs)?;
        if are_independent(&objects.diff(base, ours)?, &changes) {
            let tree = objects
                .write_tree(Some(ours), changes.into_iter().map(|change| (change.path, change.new)))?;
            return Ok(Merge { tree, conflicts: None });
        }
        // Git 2.39 cannot be told the merge base, so it gets a history that has no other.

        let commit =
            |tree, parents: &[&CommitId]| objects.write_commit(tree, parents, "merge", Timestamp::UNIX_EPOCH);
        let base = commit(base, &[])?;
        let output = self
            .git()
            .args(["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z"])
            .args([commit(ours, &[&base])?.as_ref(), commit(theirs, &[&base])?.as_ref()])
            .run_accepting(&[0, 1])?;
        let mut fields = split_fields(&output.stdout).into_iter();
        let tree = fields.next().and_then(|id| TreeId::try_from(id.to_string()).ok()).ok_or_else(|| {
            Problem::of_machine(format!("git merge-tree failed: {}", output.stderr.trim().as_bstr()))
        })?;
        Ok(Merge { tree, conflicts: (!output.status.success()).then(|| fields.collect()) })
    }
}

/// Whether git too would just apply both. They touch no common path, and neither adds a file while either deletes
/// one, which could be a rename.
fn are_independent(ours: &[Change], theirs: &[Change]) -> bool {
    let all = || ours.iter().chain(theirs);
    let may_rename = all().any(|change| change.old.is_none()) && all().any(|change| change.new.is_none());
    let paths: HashSet<&[u8]> = all().map(|change| change.path.as_slice()).collect();
    let is_below_a_file = |path: &&[u8]| path.find_iter("/").any(|slash| paths.contains(&path[..slash]));
    !may_rename && paths.len() == all().count() && !paths.iter().any(is_below_a_file)
}

/// Makes `directory` an object directory that also sees the repository's objects.
pub(super) fn borrow_objects(directory: &Path, repository: &Repository) -> std::io::Result<()> {
    fs::create_dir_all(directory.join("info"))?;
    fs::create_dir_all(directory.join("pack"))?;
    fs::write(
        directory.join("info/alternates"),
        [repository.objects_dir().as_os_str().as_bytes(), b"\n"].concat(),
    )
}

#[test]
fn only_changes_that_cannot_meet_are_merged_without_git() {
    let entry = crate::git::objects::access::Entry::from_index(b"100644", &[b'1'; 40]);
    let changes = |text: &str| -> Vec<_> {
        let change = |word: &str| Change {
            path: word[1..].into(),
            old: entry.filter(|_| !word.starts_with('+')),
            new: entry.filter(|_| !word.starts_with('-')),
        };
        text.split(' ').map(change).collect()
    };
    for (ours, theirs, expected) in [
        ("~a +d/b", "~c +d/e", true),
        ("-a", "~b -c", true),
        ("~a", "~a", false),
        ("+a", "+a/b", false),
        ("-d/a +e/a", "+d/b", false),
    ] {
        assert_eq!(are_independent(&changes(ours), &changes(theirs)), expected, "{ours} and {theirs}");
    }
}
