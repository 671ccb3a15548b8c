//! The one way by which objects enter the user's repository: a synced pack that is kept from `git gc`
//! until a ref reaches them.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;

use super::own::OwnPacks;
use crate::git::objects::access::Objects;
use crate::git::objects::pack_file;
use crate::git::objects::pack_file::{DRAFT_PREFIXES, PackContent, TemporaryPack};
use crate::git::repository::Repository;
use crate::git::scratch::Scratch;
use crate::model::{CommitId, Context, Problem, Result};
use crate::process::LogError;

const KEEP_REASON: &str = "looper";
/// A concurrent `git gc --prune=now` can delete a temporary file.
const TRIES: usize = 4;

pub struct Packs {
    pub(in crate::git) repository: Repository,
    pub(in crate::git) own: OwnPacks,
}

/// Hold it until a ref reaches the objects.
pub struct KeptPack<'a> {
    packs: &'a Packs,
    name: String,
}

impl Packs {
    /// Through the file `list`, one process hands its packs on to the next.
    pub fn new(repository: Repository, list: Option<PathBuf>) -> Self {
        Self { repository, own: OwnPacks::listed_in(list) }
    }

    /// Stores what was written through `objects`.
    pub fn store(&self, objects: Objects) -> Result<Option<KeptPack<'_>>> {
        let content = objects.database.into_buffered();
        (!content.is_empty()).then(|| self.add(|| self.write(&content))).transpose()
    }

    /// Copies everything that `tip` reaches and the `known` commits do not.
    pub fn import(&self, scratch: &Scratch, tip: &CommitId, known: &[CommitId]) -> Result<KeptPack<'_>> {
        match scratch.objects().small_addition(tip, known) {
            Some(content) => self.add(|| self.write(&content)),
            None => self.add(|| self.import_with_git(scratch, tip, known)),
        }
    }

    /// Removes the `.keep` and temporary files of a controller that was killed. The caller must hold the
    /// controller's lock.
    pub fn release_stale(&self) {
        for entry in fs::read_dir(self.directory()).into_iter().flatten().flatten() {
            let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
            let is_own_keep = name.ends_with(".keep")
                && fs::read_to_string(&path).is_ok_and(|reason| reason.trim() == KEEP_REASON);
            if is_own_keep || DRAFT_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) {
                fs::remove_file(path).log_error("remove a stale pack file");
            }
        }
    }

    /// `write` syncs the files, and returns the pack's name.
    fn add(&self, write: impl Fn() -> Result<String>) -> Result<KeptPack<'_>> {
        let name = (1..TRIES).fold(write(), |result, _| result.or_else(|_| write()))?;
        let kept = KeptPack { packs: self, name };
        self.sync_directory().map(|()| kept)
    }

    fn write(&self, content: &PackContent) -> Result<String> {
        let write = || -> io::Result<String> {
            // Never its parents: the repository may have been deleted.
            let _ = fs::create_dir(self.directory());
            let TemporaryPack { name, pack, index } =
                pack_file::draft(&self.directory(), content, self.repository.hash)?;
            fs::write(self.file(&name, "keep"), format!("{KEEP_REASON}\n"))?;
            // Git sees a pack once it has an index.
            pack.persist(self.file(&name, "pack"))?;
            index.persist(self.file(&name, "idx"))?;
            Ok(name)
        };
        write().cannot_at("write into", &self.directory())
    }

    fn import_with_git(&self, scratch: &Scratch, tip: &CommitId, known: &[CommitId]) -> Result<String> {
        let pack = scratch.pack_objects(std::slice::from_ref(tip), known, &[])?;
        let git = self.repository.git().config("core.fsync=pack,pack-metadata");
        let said =
            git.args(["index-pack", "--stdin", &format!("--keep={KEEP_REASON}")]).input_file(pack).line()?;
        let name = said.split_whitespace().nth(1).map(str::to_owned);
        name.ok_or_else(|| Problem::of_machine("git index-pack named no pack"))
    }

    /// Without this, a power cut can lose the name of a file that was itself synced.
    pub(in crate::git) fn sync_directory(&self) -> Result<()> {
        File::open(self.directory()).and_then(|folder| folder.sync_all()).cannot_at("sync", &self.directory())
    }

    pub(in crate::git) fn directory(&self) -> PathBuf {
        self.repository.objects_dir().join("pack")
    }

    pub(in crate::git) fn file(&self, name: &str, extension: &str) -> PathBuf {
        self.directory().join(format!("pack-{name}.{extension}"))
    }
}

impl Drop for KeptPack<'_> {
    fn drop(&mut self) {
        fs::remove_file(self.packs.file(&self.name, "keep")).log_error("release a pack to git gc");
        self.packs.own.add(std::mem::take(&mut self.name));
    }
}
