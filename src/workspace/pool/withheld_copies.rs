//! Keeps what a worker wrote and git did not take, since its workspace is about to be reset.

use std::path::Path;
use std::{fs, io};

use walkdir::WalkDir;

use crate::model::{ProjectPath, Withheld, WithheldReason};
use crate::process::{LogError, remove_tree};
use crate::workspace::paths::first_non_folder;

/// Anything ignored that is larger than this is build output.
const MOST_IGNORED_FILES: usize = 200;
const MOST_IGNORED_BYTES: u64 = 1 << 20;

/// Links the files of the workspace at `top` into `folder`. Returns whether there was any.
pub fn keep(top: &Path, withheld: &[Withheld], folder: &Path) -> bool {
    let mut has_kept = false;
    for Withheld { path, reason } in withheld {
        let Some(path) = ProjectPath::parse(path.trim_end_matches('/')) else { continue };
        let (original, copy) = (top.join(path.as_ref()), folder.join(path.as_ref()));
        let is_reachable = original.symlink_metadata().is_ok()
            && first_non_folder(top, &original).is_none()
            && first_non_folder(folder, &copy).is_none();
        if is_reachable && (*reason != WithheldReason::Ignored || is_small(&original)) {
            let linked = link_tree(&original, &copy);
            has_kept |= linked.is_ok();
            linked.log_error("keep a withheld file");
        }
    }
    has_kept
}

fn is_small(path: &Path) -> bool {
    let entries = WalkDir::new(path).follow_root_links(false).into_iter().take(MOST_IGNORED_FILES + 1);
    let sizes: Vec<_> = entries.filter_map(|entry| Some(entry.ok()?.metadata().ok()?.len())).collect();
    sizes.len() <= MOST_IGNORED_FILES && sizes.iter().sum::<u64>() <= MOST_IGNORED_BYTES
}

fn link_tree(original: &Path, copy: &Path) -> io::Result<()> {
    remove_tree(copy)?;
    fs::create_dir_all(copy.parent().unwrap_or(copy))?;
    let entries = WalkDir::new(original).follow_root_links(false).into_iter();
    for entry in entries.filter_entry(|entry| entry.file_name() != ".git") {
        let entry = entry?;
        let below = entry.path().strip_prefix(original).map_err(io::Error::other)?;
        let target: std::path::PathBuf = copy.iter().chain(below).collect();
        if entry.file_type().is_dir() {
            fs::create_dir(target)?
        } else {
            fs::hard_link(entry.path(), target)?
        }
    }
    Ok(())
}
