//! The `.git` that agents and checks see: a repository of its own that borrows the user's objects. A linked
//! worktree would leak an agent's branches, stash and configuration into the user's repository.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::sync::LazyLock;

use bstr::{BString, ByteSlice};
use regex::Regex;

use super::work_tree::{WorkTree, copy_index};
use crate::git::command::Git;
use crate::git::objects::access::{EntryKind, Objects};
use crate::git::objects::database::Database;
use crate::git::repository::TRACKED_IGNORED;
use crate::git::scratch::Scratch;
use crate::git::scratch::borrow_objects;
use crate::model::text::constant_regex;
use crate::model::{CommitId, Context, Result};

const BRANCH: &str = "refs/heads/work";
const NO_PUSH: &str = "/dev/null/a-workspace-of-looper-cannot-push";
const MOST_OWN_COMMITS: usize = 10_000;

impl Scratch {
    /// The commit that `revision` named in a workspace that was prepared on `onto`.
    pub fn resolve_in_workspace(&self, revision: &str, onto: &CommitId) -> Option<CommitId> {
        let (name, suffix) = revision.split_at(revision.find(['~', '^']).unwrap_or(revision.len()));
        let name = match name {
            "HEAD" | "@" | "work" => onto.as_ref(),
            // These would be read from the user's own reflog and pseudo-refs.
            name if name.contains("@{") || name.ends_with("_HEAD") || name.starts_with(':') => return None,
            name => name,
        };
        let git = self.git().args(["rev-parse", "--quiet", "--verify", "--end-of-options"]);
        git.args([format!("{name}{suffix}^{{commit}}")]).line().ok()?.try_into().ok()
    }
}

impl WorkTree<'_> {
    /// Makes a new `.git` with `head` checked out. Looper's index must hold that commit's tree.
    pub fn create_git_dir(&self, head: &CommitId) -> Result<()> {
        let repository = &self.scratch.repository;
        let mut inherited =
            repository.settings(|name| ["user.name", "user.email", "core.excludesfile"].contains(&name))?;
        // No filter is `required` here: one that needs a key in the user's `.git` would break every git command.
        inherited.extend_from_slice(&self.conversions().settings);
        inherited.extend(self.remote_settings()?);
        inherited.extend(repository.promisor_settings()?);
        repository.fetch_recent_history()?;
        let git_dir = self.directory.join(".git");
        self.write_git_dir(&git_dir, head, &inherited).cannot_at("create", &git_dir)?;
        // For `git describe`, and for checks that compare with `origin/main`.
        let listing = repository.users_refs()?;
        let is_in_the_way = |line: &[u8]| {
            line.ends_with_str(format!(" {BRANCH}\n")) || line.contains_str(format!(" {BRANCH}/"))
        };
        let (symbolic, refs): (Vec<_>, Vec<_>) = listing
            .lines_with_terminator()
            .filter(|line| !is_in_the_way(line))
            .partition(|line| line.contains_str(" -> "));
        for (name, target) in symbolic
            .iter()
            .filter_map(|line| line.split_once_str(" -> "))
            .filter(|(name, _)| name.starts_with(b"refs/remotes/"))
        {
            let file = git_dir.join(name.to_path_lossy());
            fs::create_dir_all(file.parent().unwrap_or(&git_dir))
                .and_then(|()| fs::write(&file, [b"ref: ", target].concat()))
                .cannot_at("write", &file)?;
        }
        fs::write(git_dir.join("packed-refs"), refs.concat()).cannot_at("write into", &git_dir)
    }

    /// The user's remotes, without any login in their URLs, and their branch's upstream. Nothing can be pushed to them.
    fn remote_settings(&self) -> Result<Vec<(String, String)>> {
        static LOGIN: LazyLock<Regex> = LazyLock::new(|| constant_regex("^(https?://)[^/]*@"));
        let (repository, mut settings) = (&self.scratch.repository, Vec::new());
        let all = repository.settings(|name| name.starts_with("remote.") || name.starts_with("branch."))?;
        let has_upstreams = all.iter().any(|(name, _)| name.starts_with("branch."));
        let branch = has_upstreams
            .then(|| repository.branch())
            .transpose()?
            .flatten()
            .map(|name| format!("branch.{name}"));
        for (name, value) in &all {
            match name.rsplit_once('.') {
                Some((remote, "url")) => {
                    let url = if value.starts_with('.') {
                        repository.root.join(value).display().to_string()
                    } else {
                        value.clone()
                    };
                    settings.push((name.clone(), LOGIN.replace(&url, "$1").into_owned()));
                    settings.push((format!("{remote}.pushurl"), NO_PUSH.into()));
                }
                Some((_, "fetch")) if !value.contains("looper") => {
                    settings.push((name.clone(), value.clone()))
                }
                Some((section, key @ ("remote" | "merge"))) if Some(section) == branch.as_deref() => {
                    settings.push((format!("branch.work.{key}"), value.clone()));
                }
                _ => {}
            }
        }
        Ok(settings)
    }

    /// The commit of the user's repository on which the workspace's `HEAD` is built, if that lacks `onto`.
    pub fn base_of_head(&self, onto: &CommitId) -> Result<Option<CommitId>> {
        let git_dir = self.directory.join(".git");
        let says = |name: &str, line: String| {
            git_dir.join(name).is_file()
                && fs::read_to_string(git_dir.join(name)).is_ok_and(|found| found == line)
        };
        if says("HEAD", format!("ref: {BRANCH}\n")) && says(BRANCH, format!("{onto}\n")) {
            return Ok(None);
        }
        // This reads no object, so nothing in the agent's configuration can make git run a program.
        let git = Git::at(&self.directory, self.scratch.repository.timeout).env("GIT_DIR", &git_dir);
        let head = git
            .args(["rev-parse", "--quiet", "--verify", "HEAD"])
            .line()
            .ok()
            .and_then(|id| id.try_into().ok());
        let (agents, known) = (self.own_objects(), self.scratch.repository.objects());
        let (mut pending, mut seen, mut bases) = (Vec::from_iter(head), HashSet::new(), Vec::new());
        while let Some(id) = pending.pop().filter(|_| seen.len() < MOST_OWN_COMMITS) {
            if known.commit(&id).is_ok() {
                bases.push(id);
            } else if seen.insert(id.clone()) {
                pending.extend(
                    agents.commit(&id).into_iter().flat_map(|commit| commit.parents.into_iter().rev()),
                );
            }
        }
        for base in &bases {
            if self.scratch.repository.contains(base, onto)? {
                return Ok(None);
            }
        }
        Ok(bases.into_iter().next())
    }

    /// The ignored files in the workspace's own index, where only `git add --force` puts a new one.
    pub fn force_added(&self) -> Vec<BString> {
        let index = self.directory.join(".git/index");
        let listed =
            index.is_file().then(|| self.git().env("GIT_INDEX_FILE", &index).args(TRACKED_IGNORED).fields());
        listed.and_then(Result::ok).unwrap_or_default()
    }

    /// Gives the workspace one commit in the place of those from `base` to `head`. It exists only there.
    pub fn squash(&self, base: &CommitId, head: &CommitId) -> Result<()> {
        let objects = self.own_objects();
        let last = objects.commit(head)?;
        let (mut messages, mut commit) = (Vec::new(), last.clone());
        while commit.id != *base {
            messages.insert(0, commit.message);
            let Some(parent) = commit.parents.first() else { break };
            commit = objects.commit(parent)?;
        }
        let squashed = objects.write_commit(&last.tree, &[base], &messages.join("\n"), last.time)?;
        let branch = self.directory.join(".git").join(BRANCH);
        fs::write(&branch, format!("{squashed}\n")).cannot_at("write", &branch)
    }

    /// Gives the workspace a commit of the scratch directory, which it cannot see. Its parent must be in the repository.
    pub fn copy_commit(&self, id: &CommitId) -> Result<()> {
        let (known, own) = (self.scratch.objects(), self.own_objects());
        let commit = known.commit(id)?;
        let Some(parent) = commit.parents.first() else { return Ok(()) };
        let base = known.tree_of(parent)?;
        let mut changes = known.diff(&base, &commit.tree)?;
        changes.sort_by_key(|change| change.new.is_some());
        for entry in
            changes.iter().filter_map(|change| change.new).filter(|entry| entry.kind != EntryKind::Commit)
        {
            own.write_file(known.blob(entry)?)?;
        }
        let tree =
            own.write_tree(Some(&base), changes.into_iter().map(|change| (change.path, change.new)))?;
        own.write_commit(&tree, &[parent], &commit.message, commit.time).map(drop)
    }

    /// With a cache of their own, so that an agent's commit never passes for one of the repository's.
    fn own_objects(&self) -> Objects {
        let directory = self.directory.join(".git/objects");
        Objects {
            database: Database::unbuffered(directory, self.scratch.repository.hash, Default::default()),
        }
    }

    /// Has the workspace's own git ignore these very paths.
    pub fn exclude(&self, paths: &[BString]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let literal = |path: &BString| {
            let escaped = path
                .iter()
                .flat_map(|&byte| br"\*?[ ".contains(&byte).then_some(b'\\').into_iter().chain([byte]));
            b"\n/".iter().copied().chain(escaped).collect::<Vec<_>>()
        };
        let (file, lines): (_, Vec<_>) = (
            self.directory.join(".git/info/exclude"),
            paths.iter().flat_map(literal).chain([b'\n']).collect(),
        );
        File::options()
            .create(true)
            .append(true)
            .open(&file)
            .and_then(|mut file| file.write_all(&lines))
            .cannot_at("write", &file)
    }

    fn write_git_dir(
        &self,
        git_dir: &Path,
        head: &CommitId,
        settings: &[(String, String)],
    ) -> io::Result<()> {
        let repository = &self.scratch.repository;
        borrow_objects(&git_dir.join("objects"), repository)?;
        for folder in ["refs/heads", "refs/tags", "info", "hooks"] {
            fs::create_dir_all(git_dir.join(folder))?;
        }
        fs::write(git_dir.join("HEAD"), format!("ref: {BRANCH}\n"))?;
        fs::write(git_dir.join(BRANCH), format!("{head}\n"))?;
        fs::write(git_dir.join("config"), config(repository.hash, settings))?;
        for inherited in ["shallow", "info/exclude", "info/attributes"] {
            if repository.common_dir.join(inherited).exists() {
                fs::copy(repository.common_dir.join(inherited), git_dir.join(inherited))?;
            }
        }
        copy_index(&self.index, &git_dir.join("index"))
    }
}

fn config(hash: gix::hash::Kind, settings: &[(String, String)]) -> String {
    let format = if hash == gix::hash::Kind::Sha256 {
        "\trepositoryformatversion = 1\n[extensions]\n\tobjectformat = sha256\n"
    } else {
        "\trepositoryformatversion = 0\n"
    };
    let mut config = format!(
        "[core]\n\tbare = false\n\tfilemode = true\n{format}[gc]\n\tauto = 0\n[commit]\n\tgpgsign = false\n[tag]\n\tgpgsign = false\n\
         [submodule]\n\tactive = .\n[lfs]\n\trepositoryformatversion = 0\n\
         [user]\n\tname = Looper\n\temail = looper@localhost\n"
    );
    let quoted =
        |text: &str| format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"));
    for (name, value) in settings {
        let Some((section, key)) = name.rsplit_once('.') else { continue };
        let section = match section.split_once('.') {
            Some((section, subsection)) => format!("{section} {}", quoted(subsection)),
            None => section.to_owned(),
        };
        config += &format!("[{section}]\n\t{key} = {}\n", quoted(value));
    }
    config
}
