//! Exchanges a whole run with a remote.

use bstr::ByteSlice;

use crate::git::refs::own::RefName;
use crate::git::repository::Repository;
use crate::model::{Problem, Result};

impl Repository {
    /// Pushes all of Looper's refs but those under `except`, or none. Nothing is forced.
    pub fn push_run(&self, remote: &str, except: Option<&RefName>) -> Result<()> {
        self.push_lfs_content(remote)?;
        let except = Vec::from_iter(except.cloned());
        if self.shallow_boundary().is_some() {
            // A remote that lacks the history refuses the code and takes the other refs, in spite of `--atomic`. So the code goes
            // first, once it is known that the journal can follow.
            let records = ["journal", "notes", "evidence/*"].map(RefName::looper);
            self.push_refs(remote, &except, &["--dry-run"])?;
            self.push_refs(remote, &records, &[])?;
        }
        self.push_refs(remote, &except, &[])
    }

    fn push_refs(&self, remote: &str, except: &[RefName], options: &[&str]) -> Result<()> {
        let all = RefName::looper("*");
        let git = self.git().interactive();
        let git =
            git.args(["push", "--atomic", "--porcelain", "--no-follow-tags", "--no-recurse-submodules"]);
        let output = git
            .args(options)
            .args(["--", remote, &format!("{all}:{all}")])
            .args(except.iter().map(|name| format!("^{name}")))
            .run_accepting(&[0, 1, 128])?;
        if String::from_utf8_lossy(&output.stdout).contains("[rejected]") {
            return Err(Problem::new(
                format!("{remote} has events that this repository lacks, so nothing was pushed"),
                format!("Run `looper pull {}` first.", shell_words::quote(remote)),
            ));
        }
        refuse_shallow_push(&output.stdout)?;
        if String::from_utf8_lossy(&output.stdout).contains("[remote rejected]") {
            return Err(Problem::new(
                format!("{remote} declined the run: {}", String::from_utf8_lossy(&output.stderr).trim()),
                "Allow refs/looper/* there, or push the run to another repository.",
            ));
        }
        output.status.success().then_some(()).ok_or_else(|| unreachable_remote(remote, &output.stderr))
    }

    /// Fetches the remote's run into [`RefName::incoming`], and touches no other ref.
    pub fn fetch_run(&self, remote: &str) -> Result<()> {
        let git = self.git().config("core.fsync=objects,reference").interactive().args([
            "fetch",
            "--quiet",
            "--atomic",
            "--no-prune",
            "--no-tags",
            "--refmap=",
            "--no-filter",
        ]);
        let git = git.args([
            "--no-write-fetch-head",
            "--no-recurse-submodules",
            "--no-auto-maintenance",
            "--",
            remote,
        ]);
        let refspec = format!("+{}:{}", RefName::looper("*"), RefName::incoming("*"));
        let output = git.args([refspec]).run_accepting(&[0, 1, 128])?;
        // Git only warns, and fetches the journal without the code.
        if output.stderr.contains_str("shallow roots are not allowed to be updated") {
            let fetched = self.list_refs(&RefName::incoming(""))?;
            self.delete_refs(fetched.into_iter().map(|(name, _)| RefName::incoming(name)))?;
            return Err(Problem::new(
                format!("{remote} is a shallow clone, and this repository lacks the commits under its run"),
                "Run `git fetch --unshallow` there, or fetch those commits here, and pull again.",
            ));
        }
        output.status.success().then_some(()).ok_or_else(|| unreachable_remote(remote, &output.stderr))?;
        self.fetch_lfs_content(remote)
    }
}

/// `verdict` is what `git push --porcelain` printed.
pub(super) fn refuse_shallow_push(verdict: &[u8]) -> Result<()> {
    if !verdict.contains_str("shallow update not allowed") {
        return Ok(());
    }
    Err(Problem::new(
        "this is a shallow clone, and the remote lacks the history that it leaves out",
        "Run `git fetch --unshallow` here, and try again. In GitHub Actions, check out with `fetch-depth: 0`.",
    ))
}

fn unreachable_remote(remote: &str, said: &[u8]) -> Problem {
    Problem::new(
        format!("git could not use {remote}: {}", String::from_utf8_lossy(said).trim()),
        "Name a remote, a URL or a path that `git fetch` accepts.",
    )
}

#[test]
fn a_shallow_push_to_a_forge_is_not_blamed_on_its_rules() {
    use crate::git::{command::Git, scratch::Scratch};

    let folder = tempfile::tempdir().unwrap();
    let url = |name: &str| format!("file://{}/{name}", folder.path().display());
    let commit =
        "-C origin -c user.name=A -c user.email=a@b -c commit.gpgsign=false commit --allow-empty -m A";
    for command in ["init origin", commit, commit, "init --bare fork"] {
        Git::at(folder.path(), None).args(command.split(' ')).run().unwrap();
    }
    Git::at(folder.path(), None).args(["clone", "--depth=1", &url("origin"), "clone"]).run().unwrap();
    let clone = Repository::discover(&folder.path().join("clone")).unwrap().unwrap();
    let ((scratch, _kept), head) = (Scratch::temporary(&clone).unwrap(), clone.head().unwrap().unwrap());
    let refusal = scratch.push(&url("fork"), &head, "refs/heads/work").err();
    assert!(format!("{refusal:?}").contains("git fetch --unshallow"), "{refusal:?}");
}
