//! The only git commands that reach a remote.

use super::{RefName, Repository};
use crate::model::{Problem, Result};

impl Repository {
    /// Pushes all of Looper's refs but those under `except`, or none. Nothing is forced.
    pub fn push_run(&self, remote: &str, except: Option<&RefName>) -> Result<()> {
        let all = RefName::looper("*");
        let git = self.git().interactive();
        let git = git.args([
            "push",
            "--atomic",
            "--porcelain",
            "--no-follow-tags",
            "--no-recurse-submodules",
            "--",
            remote,
        ]);
        let output = git
            .args([format!("{all}:{all}")])
            .args(except.map(|name| format!("^{name}")))
            .run_accepting(&[0, 1, 128])?;
        if String::from_utf8_lossy(&output.stdout).contains("[rejected]") {
            return Err(Problem::new(
                format!("{remote} has events that this repository lacks, so nothing was pushed"),
                format!("Run `looper pull {}` first.", shell_words::quote(remote)),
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
        output.status.success().then_some(()).ok_or_else(|| unreachable_remote(remote, &output.stderr))
    }
}

fn unreachable_remote(remote: &str, said: &[u8]) -> Problem {
    Problem::new(
        format!("git could not use {remote}: {}", String::from_utf8_lossy(said).trim()),
        "Name a remote, a URL or a path that `git fetch` accepts.",
    )
}
