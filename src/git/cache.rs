//! A node's copy of the objects that it has been sent, so that the next operation moves only a difference. It has no
//! refs, is never pruned, and may be deleted at any time.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use super::Repository;
use super::command::Git;
use super::repository::hash_named;
use crate::model::{CommitId, Context, Result};

const TIPS_KEPT: usize = 32;
const MOST_PACKS: usize = 24;

/// Several operations may use it at once.
pub struct ObjectCache {
    pub repository: Repository,
}

impl ObjectCache {
    /// `root` stands in for the user's checkout.
    pub fn open(git_dir: PathBuf, root: PathBuf, object_format: &str) -> Result<Self> {
        if !git_dir.exists() {
            let parent = git_dir.parent().unwrap_or(Path::new("/"));
            let draft = tempfile::tempdir_in(parent).cannot_at("write into", parent)?;
            let format = format!("--object-format={object_format}");
            Git::at(draft.path(), None).args(["init", "--quiet", "--bare", "--template=", &format]).run()?;
            // Another operation may have been quicker.
            let _ = fs::rename(draft.path(), &git_dir);
        }
        let (hash, common_dir) = (hash_named(object_format.as_bytes()), git_dir.clone());
        Ok(Self {
            repository: Repository {
                root,
                git_dir,
                common_dir,
                timeout: None,
                hash,
                session: Default::default(),
            },
        })
    }

    /// The latest commits that it has with all their history.
    pub fn tips(&self) -> Vec<CommitId> {
        let list = fs::read_to_string(self.list()).unwrap_or_default();
        list.lines().filter_map(|id| id.to_owned().try_into().ok()).collect()
    }

    pub fn take(&self, pack: File, tips: Vec<CommitId>) -> Result<()> {
        let git_dir = &self.repository.git_dir;
        let lock = File::create(git_dir.join("looper-tips.lock")).cannot_at("write into", git_dir)?;
        self.repository.git().args(["index-pack", "--stdin", "--fix-thin"]).input_file(pack).run()?;
        lock.lock().cannot_at("lock", git_dir)?;
        let earlier = self.tips().into_iter().filter(|id| !tips.contains(id));
        let list: String =
            tips.iter().cloned().chain(earlier).take(TIPS_KEPT).map(|id| format!("{id}\n")).collect();
        let draft = self.list().with_extension("draft");
        fs::write(&draft, list).and_then(|()| fs::rename(&draft, self.list())).cannot_at("write", &draft)?;
        let files = fs::read_dir(self.repository.objects_dir().join("pack")).into_iter().flatten().flatten();
        if files.filter(|file| file.file_name().as_encoded_bytes().ends_with(b".pack")).count() > MOST_PACKS {
            // It only saves time.
            let _ = self
                .repository
                .git()
                .config("repack.writeBitmaps=false")
                .args(["repack", "-dqn", "--geometric=2"])
                .run();
        }
        Ok(())
    }

    fn list(&self) -> PathBuf {
        self.repository.git_dir.join("looper-tips")
    }
}
