//! Bounds the total size of the new files that go into git, and with that into every workspace.

use std::collections::{BTreeMap, HashMap};

use bstr::{BString, ByteSlice};

use super::new_files::NewFiles;
use crate::git::WorkTree;
use crate::model::{Result, TreeId, WithheldReason};
use crate::workspace::paths::on_disk;

/// Small files and large ones each have this much room, so that data never crowds out source code.
const ROOM: u64 = 64 << 20;
pub const LARGEST_SMALL_FILE: u64 = 256 << 10;
/// What a tiny file counts for, which bounds their number.
const SMALLEST_SIZE: u64 = 2 << 10;

/// The bytes that may still be taken in.
#[derive(Clone, Copy)]
pub struct Room {
    pub large: u64,
    small: u64,
}

impl Room {
    pub const FULL: Self = Self { large: ROOM, small: ROOM };

    /// Counts a file that was taken in earlier.
    pub fn count(&mut self, size: u64) {
        let left = if size > LARGEST_SMALL_FILE { &mut self.large } else { &mut self.small };
        *left = left.saturating_sub(size.max(SMALLEST_SIZE));
    }

    /// Withholds the largest of the new files until the rest fit. The small files of a folder that `base` lacks stay
    /// together, since half of a folder is of no use.
    pub fn withhold_excess(mut self, work_tree: &WorkTree, base: &TreeId, new: &mut NewFiles) -> Result<()> {
        let size = |path: &BString| {
            on_disk(&work_tree.directory, path).symlink_metadata().map_or(0, |file| file.len())
        };
        let files = std::mem::take(&mut new.safe).into_iter().map(|path| (size(&path), path));
        let (mut large, small): (Vec<_>, Vec<_>) = files.partition(|(size, _)| *size > LARGEST_SMALL_FILE);
        let in_lfs =
            work_tree.stored_in_lfs(&large.iter().map(|(_, path)| path.clone()).collect::<Vec<_>>())?;
        large.retain(|(_, path)| !in_lfs.contains(path));
        new.safe = in_lfs;

        let (objects, mut known_folders) = (work_tree.scratch.objects(), HashMap::new());
        let mut groups = BTreeMap::<BString, (u64, Vec<BString>)>::new();
        for (size, path) in small {
            let mut is_new = |folder: &[u8]| {
                !*known_folders
                    .entry(folder.to_owned())
                    .or_insert_with(|| objects.entry(base, folder).is_ok_and(|entry| entry.is_some()))
            };
            let end = path
                .find_iter("/")
                .find(|slash| is_new(&path[..*slash]))
                .map_or(path.len(), |slash| slash + 1);
            let group = groups.entry(path[..end].into()).or_default();
            group.0 += size.max(SMALLEST_SIZE);
            group.1.push(path);
        }
        let small = groups.into_iter().map(|(name, (size, paths))| (size, name, paths));
        let large = large.into_iter().map(|(size, path)| (size, path.clone(), vec![path]));
        for (left, mut groups) in
            [(&mut self.small, Vec::from_iter(small)), (&mut self.large, Vec::from_iter(large))]
        {
            groups.sort();
            for (size, name, paths) in groups {
                if size <= *left {
                    *left -= size;
                    new.safe.extend(paths);
                } else {
                    new.withheld.push((name, WithheldReason::OverTotal));
                }
            }
        }
        Ok(())
    }
}
