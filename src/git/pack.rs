//! The one way by which objects enter the user's repository: a synced pack that is kept from `git gc`
//! until a ref reaches them.

use std::fs::{self, File};
use std::io::{Seek, Write};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use flate2::write::ZlibEncoder;
use gix::objs::Kind;
use gix::odb::pack::data::{self, entry::Header};

use super::command::Git;
use super::{Objects, Repository, Scratch};
use crate::model::{CommitId, Context, Problem, Result};

const KEEP_REASON: &str = "looper";
/// This many packs of one generation are merged into one of the next, which keeps their number small.
const ROLL_UP_AT: usize = 16;
const LARGEST_TO_ROLL_UP: u64 = 8 << 20;
/// A concurrent `git gc --prune=now` can delete the temporary file of `index-pack`.
const TRIES: usize = 4;

pub struct Packs {
    repository: Repository,
    /// The packs that this process wrote, by generation. No other pack is ever merged or deleted.
    generations: Mutex<Vec<Vec<String>>>,
}

/// Hold it until a ref reaches the objects.
pub struct KeptPack<'a> {
    packs: &'a Packs,
    name: String,
    generation: usize,
}

impl Packs {
    pub fn new(repository: Repository) -> Self {
        Self { repository, generations: Mutex::default() }
    }

    /// Stores what was written through `objects`.
    pub fn store(&self, mut objects: Objects) -> Result<Option<KeptPack<'_>>> {
        let objects = objects.take_buffered();
        if objects.is_empty() {
            return Ok(None);
        }
        let pack = encode(&objects, self.repository.hash)?;
        self.index(0, |git| Ok(git.input(pack.clone()))).map(Some)
    }

    /// Copies everything that `tip` reaches and the `known` commits do not.
    pub fn import(&self, scratch: &Scratch, tip: &CommitId, known: &[CommitId]) -> Result<KeptPack<'_>> {
        let wanted = std::iter::once(format!("{tip}\n"));
        let revisions: String = wanted.chain(known.iter().map(|id| format!("^{id}\n"))).collect();
        self.index(0, |git| {
            let pack = pack_objects(scratch.git(), "--revs", &revisions, scratch)?;
            Ok(git.input_file(pack))
        })
    }

    /// Merges this process's small packs, so that a long run does not slow the user's git.
    pub fn roll_up(&self, scratch: &Scratch) -> Result<()> {
        // Deleting a pack that a multi-pack index lists would break that index.
        if self.directory().join("multi-pack-index").exists() {
            return Ok(());
        }
        let Some((generation, names)) = self.take_full_generation() else { return Ok(()) };
        let small = |name: &String| {
            self.file(name, "pack").metadata().is_ok_and(|pack| pack.len() < LARGEST_TO_ROLL_UP)
        };
        let names: Vec<_> =
            names.into_iter().filter(|name| small(name) && !self.file(name, "keep").exists()).collect();
        if names.len() < 2 {
            return Ok(());
        }
        let list: String = names.iter().map(|name| format!("pack-{name}.pack\n")).collect();
        let merged = self.index(generation + 1, |git| {
            Ok(git.input_file(pack_objects(self.repository.git(), "--stdin-packs", &list, scratch)?))
        })?;
        for name in names.iter().filter(|name| **name != merged.name) {
            for extension in ["idx", "pack", "rev"] {
                let _ = fs::remove_file(self.file(name, extension));
            }
        }
        Ok(())
    }

    fn take_full_generation(&self) -> Option<(usize, Vec<String>)> {
        let mut generations = self.generations.lock().unwrap_or_else(PoisonError::into_inner);
        let full = generations.iter().position(|names| names.len() >= ROLL_UP_AT)?;
        Some((full, std::mem::take(&mut generations[full])))
    }

    /// Only for the lock holder: releases packs that a killed controller left kept.
    pub fn release_stale(&self) {
        for path in fs::read_dir(self.directory()).into_iter().flatten().flatten().map(|entry| entry.path()) {
            if path.extension().is_some_and(|extension| extension == "keep")
                && fs::read_to_string(&path).is_ok_and(|reason| reason.trim() == KEEP_REASON)
            {
                let _ = fs::remove_file(path);
            }
        }
    }

    fn index(&self, generation: usize, feed: impl Fn(Git) -> Result<Git>) -> Result<KeptPack<'_>> {
        let once = || {
            let git = self.repository.git().config("core.fsync=pack,pack-metadata");
            feed(git.args(["index-pack", "--stdin", &format!("--keep={KEEP_REASON}")]))?.line()
        };
        let said = (1..TRIES).fold(once(), |result, _| result.or_else(|_| once()))?;
        let name = said
            .split_whitespace()
            .nth(1)
            .ok_or_else(|| Problem::of_machine("git index-pack named no pack"))?;
        // `index-pack` syncs the files but not the folder that names them.
        File::open(self.directory())
            .and_then(|folder| folder.sync_all())
            .cannot_at("sync", &self.directory())?;
        Ok(KeptPack { packs: self, name: name.to_owned(), generation })
    }

    fn directory(&self) -> PathBuf {
        self.repository.objects_dir().join("pack")
    }

    fn file(&self, name: &str, extension: &str) -> PathBuf {
        self.directory().join(format!("pack-{name}.{extension}"))
    }
}

impl Drop for KeptPack<'_> {
    fn drop(&mut self) {
        let _ = fs::remove_file(self.packs.file(&self.name, "keep"));
        let mut generations = self.packs.generations.lock().unwrap_or_else(PoisonError::into_inner);
        if generations.len() <= self.generation {
            generations.resize_with(self.generation + 1, Vec::new);
        }
        generations[self.generation].push(std::mem::take(&mut self.name));
    }
}

/// The pack goes through a file, since a snapshot can be larger than memory.
fn pack_objects(git: Git, selection: &str, input: &str, scratch: &Scratch) -> Result<File> {
    const ACTION: &str = "write a temporary pack";
    let mut pack = tempfile::tempfile_in(&scratch.directory).cannot(ACTION)?;
    git.config("pack.useBitmaps=false")
        .args(["pack-objects", "--quiet", "--stdout", "--delta-base-offset", "--no-reuse-delta", selection])
        .input(input)
        .output_file(pack.try_clone().cannot(ACTION)?)
        .run()?;
    pack.rewind().cannot(ACTION)?;
    Ok(pack)
}

fn encode(objects: &[(Kind, Vec<u8>)], hash: gix::hash::Kind) -> Result<Vec<u8>> {
    const ACTION: &str = "build a pack";
    let mut pack =
        data::header::encode(data::Version::V2, u32::try_from(objects.len()).cannot(ACTION)?).to_vec();
    for (kind, content) in objects {
        let header = match kind {
            Kind::Commit => Header::Commit,
            Kind::Tree => Header::Tree,
            Kind::Blob => Header::Blob,
            Kind::Tag => Header::Tag,
        };
        header.write_to(content.len() as u64, &mut pack).cannot(ACTION)?;
        let mut compressor = ZlibEncoder::new(&mut pack, flate2::Compression::fast());
        compressor.write_all(content).and_then(|()| compressor.try_finish()).cannot(ACTION)?;
    }
    let mut hasher = gix::hash::hasher(hash);
    hasher.update(&pack);
    pack.extend_from_slice(hasher.try_finalize().cannot(ACTION)?.as_bytes());
    Ok(pack)
}
