//! Finds the user's own copy of a submodule, so that a workspace needs no network to check it out.

use std::path::{Path, PathBuf};

use bstr::{BStr, ByteSlice};

use crate::git::command::Git;
use crate::git::repository::{Repository, hash_named};
use crate::git::scratch::{Scratch, borrow_objects};
use crate::model::{CommitId, Context, ProjectPath, Result, TreeId};

impl Scratch {
    /// A repository of the user's that has `commit` of the submodule at `path` in `tree`.
    pub fn submodule(&self, tree: &TreeId, path: &BStr, commit: &CommitId) -> Result<Option<Repository>> {
        let Repository { root, git_dir, common_dir, .. } = &self.repository;
        let checked_out = |checkout: &Path| checkout.join(path.to_path_lossy()).join(".git");
        if let Some(found) = self.open_with(&checked_out(root), commit) {
            return Ok(Some(found));
        }
        // Git keeps a submodule after `deinit`, and a linked worktree starts without those of the main one.
        let kept = self
            .submodule_name(tree, path)?
            .into_iter()
            .flat_map(|name| [git_dir, common_dir].map(|folder| folder.join("modules").join(name.as_ref())));
        let in_main_checkout = common_dir.parent().filter(|_| git_dir != common_dir).map(checked_out);
        Ok(kept.chain(in_main_checkout).find_map(|git_dir| self.open_with(&git_dir, commit)))
    }

    /// Sees the objects of a clone that a command made in `folder`, and none of that clone's configuration.
    pub fn over_clone(&self, folder: &Path, commit: &CommitId, directory: PathBuf) -> Result<Option<Self>> {
        let Some(clone) = self.open_with(&folder.join(".git"), commit) else { return Ok(None) };
        borrow_objects(&directory, &clone).cannot_at("create", &directory)?;
        Ok(Some(Self { repository: self.repository.clone(), directory }))
    }

    fn submodule_name(&self, tree: &TreeId, path: &BStr) -> Result<Option<ProjectPath>> {
        let git = self.git().args(["config", "-z", "--blob", &format!("{tree}:.gitmodules")]);
        let listing =
            git.args(["--get-regexp", r"^submodule\..*\.path$"]).run_accepting(&[0, 1, 128])?.stdout;
        Ok(listing.split_str("\0").find_map(|setting| {
            let (key, _) = setting.split_once_str("\n").filter(|(_, value)| path == *value)?;
            ProjectPath::parse(key.to_str().ok()?.strip_prefix("submodule.")?.strip_suffix(".path")?)
        }))
    }

    fn open_with(&self, git_dir: &Path, commit: &CommitId) -> Option<Repository> {
        let Repository { root, timeout, .. } = &self.repository;
        let git = Git::at(root, *timeout).env("GIT_DIR", git_dir).env("GIT_WORK_TREE", root);
        let git = git.args(["rev-parse", "--path-format=absolute", "--show-object-format"]);
        let output = git_dir.exists().then(|| git.args(["--git-dir", "--git-common-dir"]).run())?.ok()?;
        let &[hash, own, common] = output.lines().collect::<Vec<_>>().as_slice() else { return None };
        let repository = Repository {
            // One that is not checked out has no other folder to run git in.
            root: git_dir.parent().filter(|_| git_dir.ends_with(".git")).unwrap_or(git_dir).to_owned(),
            git_dir: own.to_path_lossy().into_owned(),
            common_dir: common.to_path_lossy().into_owned(),
            timeout: *timeout,
            hash: hash_named(hash),
            shared: Default::default(),
        };
        repository.objects().commit(commit).is_ok().then_some(repository)
    }
}
