//! Fetches from and pushes to a forge while nobody is there, with git's own credentials.
//!
//! No local ref is ever touched: a fetch stores only objects, and a push goes to a URL, for which git tracks nothing.

use std::process::Output;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::Regex;

use crate::git::command::Git;
use crate::git::repository::Repository;
use crate::git::scratch::Scratch;
use crate::model::text::{self, constant_regex};
use crate::model::{CommitId, ForgeError, Problem, Result};

pub struct Remote {
    pub name: String,
    /// As the user wrote it, so `url.*.insteadOf` has yet to be applied.
    pub url: String,
    pub push_url: String,
    /// `gh repo set-default` has chosen it for issues and pull requests.
    pub is_default_of_gh: bool,
}

pub enum PushResult {
    Pushed,
    /// The ref has commits that the pushed one lacks.
    Behind,
    /// A rule or a hook of the server's has refused it, in these words.
    Declined(String),
}

impl Repository {
    /// The one that `git push` would use comes first.
    pub fn remotes(&self) -> Result<Vec<Remote>> {
        let settings = self.settings(|name| name.starts_with("remote.") || name.starts_with("branch."))?;
        let value = |wanted: String| {
            settings.iter().rfind(|(name, _)| *name == wanted).map(|(_, value)| value.clone())
        };
        let remote = |(name, url): &(String, String)| {
            let name = name.strip_prefix("remote.")?.strip_suffix(".url")?.to_owned();
            Some(Remote {
                push_url: value(format!("remote.{name}.pushurl")).unwrap_or_else(|| url.clone()),
                is_default_of_gh: value(format!("remote.{name}.gh-resolved"))
                    .is_some_and(|choice| choice == "base"),
                url: url.clone(),
                name,
            })
        };
        let own = self.branch()?.and_then(|branch| value(format!("branch.{branch}.pushremote")));
        let preferred = own.or_else(|| value("remote.pushdefault".into())).unwrap_or_else(|| "origin".into());
        let mut remotes: Vec<_> = settings.iter().filter_map(remote).collect();
        remotes.sort_by_key(|remote| remote.name != preferred);
        Ok(remotes)
    }

    /// With `url.*.insteadOf` applied.
    pub fn expanded_url(&self, url: &str) -> Result<String> {
        self.git().args(["ls-remote", "--get-url", "--", url]).line()
    }

    /// The name on the remote of the branch that is checked out, if it follows one.
    pub fn upstream_branch(&self) -> Result<Option<String>> {
        let Some(branch) = self.branch()? else { return Ok(None) };
        let merge = self.settings(|name| name == format!("branch.{branch}.merge"))?.pop();
        Ok(merge.and_then(|(_, name)| Some(name.strip_prefix("refs/heads/")?.to_owned())))
    }

    /// `source` is a remote's name or a URL. `pattern` is a whole ref's name, in which `*` matches anything.
    pub fn remote_refs(&self, source: &str, pattern: &str) -> Result<Vec<(String, CommitId)>, ForgeError> {
        let listing =
            succeeded(unattended(self.git().args(["ls-remote", "--refs", "--", source, pattern]))?)?;
        let entry = |line: &str| {
            let (id, name) = line.split_once('\t')?;
            Some((name.to_owned(), id.to_owned().try_into().ok()?))
        };
        Ok(listing.stdout.to_str_lossy().lines().filter_map(entry).collect())
    }

    /// Absent if there is no such ref. The caller has to make a ref reach the commit, or `git gc` will drop it in the end.
    pub fn fetch_ref(&self, source: &str, name: &str) -> Result<Option<CommitId>, ForgeError> {
        let found = self.remote_refs(source, name)?.into_iter().find(|(own, _)| own == name);
        let Some((_, commit)) = found else { return Ok(None) };
        if !self.has_with_history(&commit) {
            let git =
                self.git().config("core.fsync=objects").args(["fetch", "--quiet", "--no-prune", "--no-tags"]);
            let git =
                git.args(["--refmap=", "--no-filter", "--no-write-fetch-head", "--no-recurse-submodules"]);
            succeeded(unattended(git.args(["--no-auto-maintenance", "--", source, name]))?)?;
        }
        let is_there = self.has_with_history(&commit);
        is_there
            .then_some(Some(commit))
            .ok_or_else(|| ForgeError::outage(format!("{name} was rewritten during the fetch")))
    }

    /// A fetch that was killed may have left the commit without its files.
    fn has_with_history(&self, commit: &CommitId) -> bool {
        let git = self.git().env("GIT_NO_LAZY_FETCH", "1").args([
            "rev-list",
            "--objects",
            "--quiet",
            commit.as_ref(),
        ]);
        git.args(["--not", "--all"]).run().is_ok()
    }

    /// Tries the credentials for a push by deleting a ref that does not exist. A dry run ends before the server's hooks.
    pub fn try_push(&self, url: &str, is_dry_run: bool) -> Result<(), ForgeError> {
        match push(
            self.git().args(["push"]).args(is_dry_run.then_some("--dry-run")),
            url,
            ":refs/looper-claims/none",
        )? {
            PushResult::Declined(said) => Err(Problem::new(
                format!("the forge declines a push: {said}"),
                "Use git credentials that may push there.",
            )
            .into()),
            PushResult::Pushed | PushResult::Behind => Ok(()),
        }
    }
}

impl Scratch {
    /// Never forced. The commit may be one that only this scratch directory has.
    pub fn push(&self, url: &str, commit: &CommitId, name: &str) -> Result<PushResult, ForgeError> {
        push(self.git().args(["push"]), url, &format!("{commit}:{name}"))
    }
}

fn push(git: Git, url: &str, refspec: &str) -> Result<PushResult, ForgeError> {
    // Another push got there first, between the server's listing of its refs and their update.
    static RACE: LazyLock<Regex> = LazyLock::new(|| {
        constant_regex("failed to update ref|cannot lock ref|incorrect old value|reference already exists")
    });
    let git = git.args(["--porcelain", "--no-follow-tags", "--no-recurse-submodules", "--", url]);
    let output = unattended(git.args([refspec]))?;
    super::remote::refuse_shallow_push(&output.stdout)?;
    let verdict = output.stdout.to_str_lossy();
    match verdict.lines().find(|line| line.starts_with('!')) {
        Some(line) if line.contains("[rejected]") || RACE.is_match(line) => Ok(PushResult::Behind),
        Some(line) if line.contains("[remote rejected]") => {
            let reason = line.rsplit('\t').next().unwrap_or_default();
            Ok(PushResult::Declined(format!("{reason} {}", said(&output))))
        }
        _ => succeeded(output).map(|_| PushResult::Pushed),
    }
}

fn unattended(git: Git) -> Result<Output, ForgeError> {
    git.without_passphrase().run_accepting(&[0, 1, 128]).map_err(|problem| ForgeError::outage(problem.cause))
}

fn succeeded(output: Output) -> Result<Output, ForgeError> {
    static REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
        constant_regex(
            r"(?i)authentication failed|permission|could not read (username|password)|error: 40[134]|not found|host key verification|does not appear to be a git",
        )
    });
    if output.status.success() {
        return Ok(output);
    }
    let cause = format!("git cannot use the forge: {}", said(&output));
    if !REFUSAL.is_match(&cause) {
        return Err(ForgeError::outage(cause));
    }
    Err(Problem::new(cause, "Make sure that `git fetch` and `git push` work here and ask nothing.").into())
}

/// Without the login that a URL may have.
fn said(output: &Output) -> String {
    static LOGIN: LazyLock<Regex> = LazyLock::new(|| constant_regex(r"://[^/\s]*@"));
    text::shortened(text::flattened(&LOGIN.replace_all(&output.stderr.to_str_lossy(), "://")), 1000)
}
