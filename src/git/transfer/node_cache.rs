//! A node's copy of the objects that it has been sent, so that the next operation moves only a difference. It has no
//! refs, is never pruned, and may be deleted at any time.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::git::command::Git;
use crate::git::repository::{Repository, hash_named};
use crate::model::{CommitId, Context, Result};
use crate::process::{LogError, remove_tree};

pub(in crate::git) const USERS_SETTINGS: &str = "users-settings";
const TIPS_KEPT: usize = 32;
const MOST_PACKS: usize = 24;
const PACK_EXTENSIONS: [&str; 2] = [".pack", ".idx"];

#[derive(Serialize, Deserialize)]
struct Contents {
    tips: Vec<CommitId>,
    pack_files: BTreeSet<String>,
}

/// Several operations may use it at once.
pub struct ObjectCache {
    pub repository: Repository,
}

impl ObjectCache {
    /// `root` stands in for the user's checkout.
    pub fn open(git_dir: PathBuf, root: PathBuf, object_format: &str) -> Result<Self> {
        // A cleaner of scratch space takes old files and empty folders one by one.
        if !["HEAD", "config", "refs", "objects"].iter().all(|part| git_dir.join(part).exists()) {
            remove_tree(&git_dir).log_error("remove a damaged object cache");
            let parent = git_dir.parent().unwrap_or(Path::new("/"));
            let draft = tempfile::tempdir_in(parent).cannot_at("write into", parent)?;
            let format = format!("--object-format={object_format}");
            Git::at(draft.path(), None).args(["init", "--quiet", "--bare", "--template=", &format]).run()?;
            Git::at(draft.path(), None)
                .args(["config", "--file=config", "include.path", USERS_SETTINGS])
                .run()?;
            // Another operation may have been quicker.
            fs::rename(draft.path(), &git_dir).log_error("move a new object cache into place");
        }
        let (hash, common_dir) = (hash_named(object_format.as_bytes()), git_dir.clone());
        Ok(Self {
            repository: Repository {
                root,
                git_dir,
                common_dir,
                timeout: None,
                hash,
                shared: Default::default(),
            },
        })
    }

    /// The latest commits that it has with all their history. None, if a pack has been deleted since.
    pub fn tips(&self) -> Vec<CommitId> {
        self.lock().map(|_lock| self.read_tips()).unwrap_or_default()
    }

    pub fn take(&self, pack: File, tips: Vec<CommitId>) -> Result<()> {
        self.repository.git().args(["index-pack", "--stdin", "--fix-thin"]).input_file(pack).run()?;
        let _lock = self.lock()?;
        let earlier = self.read_tips().into_iter().filter(|id| !tips.contains(id));
        let tips = tips.iter().cloned().chain(earlier).take(TIPS_KEPT).collect();
        if self.pack_files().len() > MOST_PACKS * PACK_EXTENSIONS.len() {
            // It only saves time.
            let git = self.repository.git().config("repack.writeBitmaps=false");
            git.args(["repack", "-dqn", "--geometric=2"]).run().log_error("repack the object cache");
        }
        let contents = serde_json::to_vec(&Contents { tips, pack_files: self.pack_files() });
        fs::write(self.list(), contents.cannot("list the cache")?).cannot_at("write", &self.list())
    }

    fn read_tips(&self) -> Vec<CommitId> {
        let contents = serde_json::from_slice::<Contents>(&fs::read(self.list()).unwrap_or_default());
        let is_whole = |contents: &Contents| contents.pack_files.is_subset(&self.pack_files());
        contents.ok().filter(is_whole).map(|contents| contents.tips).unwrap_or_default()
    }

    fn pack_files(&self) -> BTreeSet<String> {
        let files = fs::read_dir(self.repository.objects_dir().join("pack")).into_iter().flatten().flatten();
        let names = files.filter_map(|file| file.file_name().into_string().ok());
        names.filter(|name| PACK_EXTENSIONS.iter().any(|extension| name.ends_with(extension))).collect()
    }

    fn lock(&self) -> Result<File> {
        let path = self.list().with_extension("lock");
        File::create(&path).and_then(|file| file.lock().map(|()| file)).cannot_at("lock", &path)
    }

    fn list(&self) -> PathBuf {
        self.repository.git_dir.join("looper-contents.json")
    }
}
