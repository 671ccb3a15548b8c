//! Reads and moves refs, always through the git program, which knows every ref format.

use std::fmt;
use std::fs;

use super::Repository;
use crate::model::{CommitId, Context, Result};

const NAMESPACE: &str = "refs/looper";

/// A ref under `refs/looper/`. No other can be named, so no other can be moved.
#[derive(Clone, Debug, PartialEq)]
pub struct RefName(String);

impl RefName {
    pub fn looper(name: impl fmt::Display) -> Self {
        Self(format!("{NAMESPACE}/{name}"))
    }
}

impl fmt::Display for RefName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Repository {
    pub fn read_ref(&self, name: &RefName) -> Result<Option<CommitId>> {
        // Unlike `rev-parse`, this fails on a ref whose commit is missing, and guesses no other name.
        let listing =
            self.git().args(["for-each-ref", "--format=%(refname) %(objectname)", &name.0]).line()?;
        let id = listing.lines().find_map(|line| line.strip_prefix(&format!("{name} ")).map(str::to_owned));
        id.map(CommitId::try_from).transpose().cannot("read a ref")
    }

    /// Moves one ref if it is still at `old`, and syncs it to disk.
    pub fn swap_ref(&self, name: &RefName, old: Option<&CommitId>, new: &CommitId) -> Result<()> {
        self.update_refs(match old {
            Some(old) => format!("update {name} {new} {old}\n"),
            None => format!("create {name} {new}\n"),
        })
    }

    /// A crash may leave only some of them moved.
    pub fn set_refs(&self, updates: &[(RefName, CommitId)]) -> Result<()> {
        if updates.is_empty() {
            return Ok(());
        }
        self.update_refs(updates.iter().map(|(name, id)| format!("update {name} {id}\n")).collect())
    }

    fn update_refs(&self, commands: String) -> Result<()> {
        // `git pack-refs` holds a ref's lock for a moment.
        let git = self.git().config("core.fsync=reference").config("core.filesRefLockTimeout=2000");
        git.args(["update-ref", "--no-deref", "--stdin"]).input(commands).run().map(drop)
    }

    /// Makes `--notes=looper` work: git looks for notes only under `refs/notes/`.
    pub fn expose_notes(&self, notes: &RefName) -> Result<()> {
        const ALIAS: &str = "refs/notes/looper";
        if self.git().args(["rev-parse", "--quiet", "--verify", ALIAS]).optional_line()?.is_none() {
            self.git().args(["symbolic-ref", ALIAS, &notes.0]).run()?;
        }
        Ok(())
    }

    /// Only for the lock holder: then any lock on Looper's refs was left by a git that was killed.
    pub fn clear_ref_locks(&self) {
        let mut folders = vec![self.common_dir.join(NAMESPACE)];
        while let Some(folder) = folders.pop() {
            for path in fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
                if path.extension().is_some_and(|extension| extension == "lock") {
                    let _ = fs::remove_file(path);
                } else if path.is_dir() {
                    folders.push(path);
                }
            }
        }
    }
}
