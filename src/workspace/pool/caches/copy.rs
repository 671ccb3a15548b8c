//! Copies a cache with its files' times, by which build tools judge what is up to date.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::Path;
use std::{fs, io};

use bstr::ByteSlice;
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_OMIT};
use walkdir::{DirEntry, WalkDir};

use super::relative;

/// A larger file is not a script or a list of paths.
const LARGEST_TEXT: u64 = 4 << 20;

/// The folder in which a cache was built, and the one in which its copy is used.
#[derive(Clone, Copy)]
pub struct Move<'a> {
    pub old: &'a Path,
    pub new: &'a Path,
}

impl Move<'_> {
    /// `None` if `text` does not name anything in the old folder.
    fn apply(self, text: &[u8]) -> Option<Vec<u8>> {
        let [old, new] = [self.old, self.new].map(|folder| [folder.as_os_str().as_bytes(), b"/"].concat());
        (old != new && text.contains_str(&old)).then(|| text.replace(old, new))
    }
}

/// What is at `to` already stays. With `moved`, links and texts name the new folder: otherwise a Python environment, for
/// one, would go on running the code of the old one.
pub fn copy_tree(from: &Path, to: &Path, moved: Option<Move>) -> io::Result<()> {
    let mut entries =
        WalkDir::new(from).follow_root_links(false).into_iter().filter_entry(is_of_use_elsewhere);
    while let Some(entry) = entries.next().transpose()? {
        let copy = if entry.depth() == 0 { to.to_owned() } else { to.join(relative(from, entry.path())) };
        match (copy.symlink_metadata(), entry.file_type()) {
            (Ok(there), kind) if kind.is_dir() && !there.is_dir() => entries.skip_current_dir(),
            (Ok(_), _) => {}
            (Err(_), kind) if kind.is_dir() => fs::create_dir(copy)?,
            (Err(_), kind) if kind.is_file() => copy_file(&entry, &copy, moved)?,
            (Err(_), kind) if kind.is_symlink() => {
                let target = fs::read_link(entry.path())?;
                let new = moved.and_then(|moved| moved.apply(target.as_os_str().as_bytes()));
                symlink(new.as_deref().map_or(target.as_os_str(), OsStr::from_bytes), copy)?;
            }
            (Err(_), _) => {}
        }
    }
    Ok(())
}

/// Python's compiled files have paths in them, and rustc drops its own records when the folder changes.
fn is_of_use_elsewhere(entry: &DirEntry) -> bool {
    let is_rustcs =
        entry.file_name() == "incremental" && entry.path().with_file_name(".fingerprint").exists();
    !is_rustcs && entry.file_name() != "__pycache__"
}

fn copy_file(file: &DirEntry, copy: &Path, moved: Option<Move>) -> io::Result<()> {
    let found = file.metadata()?;
    let content = moved.filter(|_| found.len() <= LARGEST_TEXT).map(|_| fs::read(file.path())).transpose()?;
    match moved.zip(content).and_then(|(moved, text)| moved.apply(&text).filter(|_| !text.contains(&0))) {
        Some(text) => fs::write(copy, text).and_then(|()| fs::set_permissions(copy, found.permissions()))?,
        // This shares the blocks where the file system can.
        None => fs::copy(file.path(), copy).map(drop)?,
    }
    set_modified(copy, Timespec { tv_sec: found.mtime(), tv_nsec: found.mtime_nsec() })
}

/// It needs no right to write to the file, and follows no link.
pub fn set_modified(path: &Path, last_modification: Timespec) -> io::Result<()> {
    let times = Timestamps { last_access: Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT }, last_modification };
    Ok(rustix::fs::utimensat(CWD, path, &times, AtFlags::SYMLINK_NOFOLLOW)?)
}
