//! Reads and moves refs, always through the git program, which knows every ref format.

use std::{fmt, fs};

use crate::git::repository::Repository;
use crate::model::{CommitId, Context, Problem, Result};
use crate::process::LogError;

const NAMESPACE: &str = "refs/looper";
const NOTES_ALIAS: &str = "refs/notes/looper";

/// A ref of Looper's own. No other can be named, so no other can be moved.
#[derive(Clone, Debug, PartialEq)]
pub struct RefName(String);

impl RefName {
    pub fn looper(name: impl fmt::Display) -> Self {
        Self(format!("{NAMESPACE}/{name}"))
    }

    /// Outside the run's own refs, so that a damaged commit does not travel with it.
    pub fn damaged(name: impl fmt::Display) -> Self {
        Self(format!("{NAMESPACE}-damaged/{name}"))
    }

    /// Where a fetch puts a ref for a moment, so that nothing is overwritten before it is compared.
    pub fn incoming(name: impl fmt::Display) -> Self {
        Self(format!("{NAMESPACE}-incoming/{name}"))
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
        let output = self
            .git()
            .args(["for-each-ref", "--format=%(refname) %(objectname)", &name.0])
            .run_accepting(&[0])?;
        // Git only warns of a ref file that has lost its content.
        if String::from_utf8_lossy(&output.stderr).contains(&format!("broken ref {name}")) {
            return Err(Problem::of_machine(format!("the ref {name} is broken")));
        }
        let listing = String::from_utf8_lossy(&output.stdout);
        let id = listing.lines().find_map(|line| line.strip_prefix(&format!("{name} ")).map(str::to_owned));
        id.map(CommitId::try_from).transpose().cannot("read a ref")
    }

    /// For a ref that Looper moves often, and so is a file of its own unless the repository has another format.
    pub fn read_recent_ref(&self, name: &RefName) -> Result<Option<CommitId>> {
        let loose = fs::read_to_string(self.common_dir.join(&name.0))
            .ok()
            .and_then(|id| id.trim_end().to_owned().try_into().ok());
        if loose.is_some() { Ok(loose) } else { self.read_ref(name) }
    }

    /// The refs below `folder`, each by the rest of its name.
    pub fn list_refs(&self, folder: &RefName) -> Result<Vec<(String, CommitId)>> {
        let listing =
            self.git().args(["for-each-ref", "--format=%(refname) %(objectname)", &folder.0]).line()?;
        let entry = |line: &str| {
            let (name, id) = line.strip_prefix(&folder.0)?.split_once(' ')?;
            Some((name.to_owned(), CommitId::try_from(id.to_owned()).ok()?))
        };
        Ok(listing.lines().filter_map(entry).collect())
    }

    /// What a ref says, even if that commit is missing.
    pub fn read_ref_unchecked(&self, name: &RefName) -> Option<CommitId> {
        CommitId::try_from(self.git().args(["rev-parse", "--quiet", "--verify", &name.0]).line().ok()?).ok()
    }

    /// Git refuses to update or delete a ref whose file it cannot read.
    pub fn discard_if_broken(&self, name: &RefName) {
        if self.read_ref(name).is_err() && self.read_ref_unchecked(name).is_none() {
            fs::remove_file(self.common_dir.join(&name.0)).log_error("remove a broken ref");
        }
    }

    pub fn delete_refs(&self, names: impl IntoIterator<Item = RefName>) -> Result<()> {
        self.update_refs(names.into_iter().map(|name| format!("delete {name}\n")).collect())
    }

    pub fn hide_notes(&self, notes: &RefName) -> Result<()> {
        let target = self.git().args(["symbolic-ref", "--quiet", NOTES_ALIAS]).optional_line()?;
        if target.as_ref() == Some(&notes.0) {
            self.git().args(["symbolic-ref", "--delete", NOTES_ALIAS]).run()?;
        }
        Ok(())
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
        let git = || {
            // `git pack-refs` holds a ref's lock for a moment.
            let git = self.git().config("core.fsync=reference").config("core.filesRefLockTimeout=2000");
            git.args(["update-ref", "--no-deref", "--stdin"])
        };
        if self.shared.ref_updaters.apply(&commands, self.timeout, git) {
            return Ok(());
        }
        git().input(commands).run().map(drop)
    }

    /// Ends the git processes that wait for more work.
    pub fn stop_idle_processes(&self) {
        self.shared.ref_updaters.stop_idle();
    }

    /// Makes `--notes=looper` work: git looks for notes only under `refs/notes/`.
    pub fn expose_notes(&self, notes: &RefName) -> Result<()> {
        if self.git().args(["rev-parse", "--quiet", "--verify", NOTES_ALIAS]).optional_line()?.is_none() {
            self.git().args(["symbolic-ref", NOTES_ALIAS, &notes.0]).run()?;
        }
        Ok(())
    }

    /// Removes the locks that a killed git has left on Looper's refs. The caller must hold the controller's
    /// lock.
    pub fn clear_ref_locks(&self) {
        let mut folders = vec![self.common_dir.join(NAMESPACE)];
        while let Some(folder) = folders.pop() {
            for path in fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
                if path.extension().is_some_and(|extension| extension == "lock") {
                    fs::remove_file(path).log_error("remove a stale ref lock");
                } else if path.is_dir() {
                    folders.push(path);
                }
            }
        }
    }
}
