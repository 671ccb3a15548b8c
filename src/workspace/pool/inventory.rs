//! What a workspace held when its setup ended, so that each check can start from that. Only names and stamps
//! are kept: what a check adds can be removed, and what it changes can only be noticed.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use walkdir::{DirEntry, WalkDir};

use super::caches::CachePaths;
use crate::model::ProjectPath;
use crate::process::FileStamp;

pub struct Inventory {
    top: PathBuf,
    caches: CachePaths,
    items: HashMap<PathBuf, Item>,
    /// Kept whole, since even `git status` rewrites one.
    git_indexes: HashMap<PathBuf, (Vec<u8>, SystemTime)>,
}

#[derive(PartialEq)]
enum Item {
    Folder { mode: u32 },
    File(FileStamp),
}

impl Inventory {
    /// Leaves out what is under `caches`.
    pub fn take(top: &Path, caches: &[ProjectPath]) -> io::Result<Self> {
        let caches = CachePaths::new(top, caches)?;
        let items: HashMap<_, _> = list_items(top, &caches)?.into_iter().collect();
        let mut git_indexes = HashMap::new();
        for path in items.keys().filter(|path| path.ends_with(".git/index") && path.is_file()) {
            git_indexes.insert(path.clone(), (fs::read(path)?, path.metadata()?.modified()?));
        }
        Ok(Self { top: top.to_owned(), caches, items, git_indexes })
    }

    /// Removes what has appeared since. Returns false if that is not enough.
    pub fn restore(&self) -> io::Result<bool> {
        let mut unchanged = 0;
        for (path, item) in list_items(&self.top, &self.caches)?.into_iter().rev() {
            match (self.items.get(&path), self.git_indexes.get(&path)) {
                (Some(before), _) if *before == item => unchanged += 1,
                (Some(_), Some((content, modified))) => {
                    fs::remove_file(&path)?;
                    let mut index = File::create_new(&path)?;
                    index.write_all(content)?;
                    index.set_modified(*modified)?;
                    unchanged += 1;
                }
                (Some(_), None) => return Ok(false),
                (None, _) if matches!(item, Item::File(_)) => fs::remove_file(&path)?,
                (None, _) => match fs::remove_dir(&path) {
                    // It holds a cache.
                    Err(error) if error.kind() == io::ErrorKind::DirectoryNotEmpty => {}
                    removed => removed?,
                },
            }
        }
        Ok(unchanged == self.items.len())
    }
}

/// Each folder comes before what it holds.
fn list_items(top: &Path, caches: &CachePaths) -> io::Result<Vec<(PathBuf, Item)>> {
    let is_cached = |entry: &DirEntry| caches.cover(entry.path(), entry.file_type().is_dir());
    let entries = WalkDir::new(top).follow_root_links(false).into_iter();
    let item = |entry: walkdir::Result<DirEntry>| {
        let entry = entry?;
        let found = entry.metadata()?;
        let item = if found.is_dir() {
            Item::Folder { mode: found.mode() }
        } else {
            Item::File(FileStamp::from(&found).without_ctime())
        };
        Ok((entry.into_path(), item))
    };
    entries.filter_entry(|entry| entry.depth() == 0 || !is_cached(entry)).map(item).collect()
}
