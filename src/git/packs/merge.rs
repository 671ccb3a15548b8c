//! Merges Looper's small packs, so that a long run neither slows the user's git nor sets off its `gc`.
//! No other pack is ever merged or deleted.

use std::path::PathBuf;

use super::writer::Packs;
use crate::model::{Context, Result};
use crate::process::remove_leftover_file;

/// Git's own limit is 50, and the user has some packs too.
const MOST_PACKS: usize = 28;
const LARGEST_TO_MERGE: u64 = 32 << 20;
const MULTI_PACK_INDEXES: [&str; 3] = ["multi-pack-index", "multi-pack-index.lock", "multi-pack-index.d"];

impl Packs {
    pub fn are_too_many(&self) -> bool {
        self.own.names().len() >= MOST_PACKS
    }

    pub fn merge_smallest(&self) -> Result<()> {
        let names = self.take_smallest();
        if names.len() < 2 {
            return Ok(());
        }
        // By id, since `--stdin-packs` walks the whole history behind each commit.
        let mut ids = String::new();
        for path in names.iter().map(|name| self.file(name, "idx")) {
            let index =
                gix::odb::pack::index::File::at(&path, self.repository.hash).cannot_at("read", &path)?;
            ids.extend(index.iter().map(|entry| format!("{}\n", entry.oid)));
        }
        let settings = ["core.fsync=pack,pack-metadata", "pack.writeReverseIndex=false"];
        let git = settings.into_iter().fold(self.repository.git(), crate::git::command::Git::config);
        // `status` reads every task, and each through its whole chain of deltas.
        let git = git.args(["pack-objects", "--quiet", "--delta-base-offset", "--threads=1", "--depth=12"]);
        let merged = git.args([self.directory().join("pack")]).input(ids).line()?;
        self.sync_directory()?;
        self.own.names().extend(merged.lines().map(str::to_owned));
        for name in names.iter().filter(|name| !merged.contains(*name) && self.may_delete(name)) {
            for extension in ["idx", "pack", "rev"] {
                remove_leftover_file(&self.file(name, extension));
            }
        }
        self.own.rewrite_list();
        Ok(())
    }

    /// Leaves each pack that has more objects than all smaller ones together. So few are left, and no object is
    /// copied often.
    fn take_smallest(&self) -> Vec<String> {
        let size =
            |name: &str, extension| self.file(name, extension).metadata().map_or(u64::MAX, |file| file.len());
        let mut names = Vec::from_iter(std::mem::take(&mut *self.own.names()));
        names.retain(|name| size(name, "pack") < LARGEST_TO_MERGE && self.may_delete(name));
        names.sort_by_cached_key(|name| size(name, "idx"));
        let (mut smaller, mut count) = (0, 0);
        for (position, own) in names.iter().map(|name| size(name, "idx")).enumerate() {
            count = if own <= smaller { position + 1 } else { count };
            smaller = own.saturating_add(smaller);
        }
        self.own.names().extend(names.split_off(count));
        names
    }

    /// Deleting a pack that a multi-pack index lists would break that index.
    fn may_delete(&self, name: &str) -> bool {
        let time = |path: PathBuf| path.metadata().and_then(|file| file.modified()).ok();
        let indexed = MULTI_PACK_INDEXES.iter().filter_map(|index| time(self.directory().join(index))).max();
        let is_being_indexed = self.directory().join(MULTI_PACK_INDEXES[1]).exists();
        time(self.file(name, "idx")) > indexed && !is_being_indexed && !self.file(name, "keep").exists()
    }
}
