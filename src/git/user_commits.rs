//! Makes commits as the user's own `git commit` would: in their name, signed if they sign, and past their `commit-msg` hook.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use jiff::Timestamp;

use super::command::Git;
use super::scratch::Scratch;
use crate::model::{CommitId, Context, Result, TreeId};

/// As in `git -c user.email=... looper land`.
const GIVEN_SETTINGS: &str = "GIT_CONFIG_PARAMETERS";
const HOOK: &str = "commit-msg";

pub struct Committer<'a> {
    scratch: &'a Scratch,
    /// Somebody is there to type a passphrase, or to be told that git does not know them.
    is_attended: bool,
    pub signs: bool,
    /// Absent if it has no `commit-msg` hook.
    hooks_dir: Option<PathBuf>,
}

impl<'a> Committer<'a> {
    pub fn new(scratch: &'a Scratch, is_attended: bool) -> Result<Self> {
        let has_hook = |folder: &PathBuf| {
            folder.join(HOOK).metadata().is_ok_and(|hook| hook.permissions().mode() & 0o111 != 0)
        };
        let hooks_dir = Some(scratch.repository.hooks_dir()?).filter(has_hook);
        let mut committer = Self { scratch, is_attended, signs: false, hooks_dir };
        let signs = committer.git().args(["config", "--type=bool", "commit.gpgSign"]).optional_line()?;
        committer.signs = signs.as_deref() == Some("true");
        Ok(committer)
    }

    fn git(&self) -> Git {
        let given = std::env::var_os(GIVEN_SETTINGS).into_iter();
        let git = given.fold(self.scratch.git(), |git, given| git.env(GIVEN_SETTINGS, given));
        if self.is_attended { git.interactive() } else { git }
    }

    /// The message as the hook leaves it, or what the hook said in refusing it.
    pub fn ask_hook(&self, message: &str) -> Result<Result<String, String>> {
        let Some(hooks_dir) = &self.hooks_dir else { return Ok(Ok(message.to_owned())) };
        let folder = self.scratch.temporary_folder()?;
        let (file, index) = (folder.path().join("COMMIT_EDITMSG"), folder.path().join("index"));
        fs::write(&file, message).cannot_at("write", &file)?;
        // pre-commit and lefthook set unstaged edits aside while they run. In this copy of the index there are none.
        let users_index = self.scratch.repository.git_dir.join("index");
        if users_index.exists() {
            fs::copy(&users_index, &index).cannot_at("copy", &users_index)?;
            self.git().env("GIT_INDEX_FILE", &index).args(["add", "--update"]).run_accepting(&[0, 1, 128])?;
        }
        let git = self.git().config(&format!("core.hooksPath={}", hooks_dir.display()));
        let git = git.env("GIT_INDEX_FILE", &index).env("GIT_EDITOR", ":").args(["hook", "run", HOOK, "--"]);
        let ended = git.args([&file]).run_accepting(&Vec::from_iter(0..=255))?;
        if !ended.status.success() {
            return Ok(Err(String::from_utf8_lossy(&ended.stderr).trim().to_owned()));
        }
        Ok(Ok(String::from_utf8_lossy(&fs::read(&file).cannot_at("read", &file)?).into_owned()))
    }

    /// Unattended, on a machine where git knows no user, the commit is Looper's own.
    pub fn commit(&self, tree: &TreeId, parents: &[&CommitId], message: &str) -> Result<CommitId> {
        let git = self.git().args(["commit-tree", tree.as_ref()]).args(self.signs.then_some("--gpg-sign"));
        let made = git.args(parents.iter().flat_map(|parent| ["-p", parent.as_ref()])).input(message).line();
        let has_no_user = || self.git().args(["var", "GIT_AUTHOR_IDENT"]).run().is_err();
        if made.is_err() && !self.is_attended && has_no_user() {
            return self.scratch.objects().write_commit(tree, parents, message, Timestamp::now());
        }
        CommitId::try_from(made?).cannot("make a commit")
    }
}
