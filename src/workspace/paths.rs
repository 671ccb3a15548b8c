//! Looks at paths on disk without following a symbolic link out of the project.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub fn on_disk(root: &Path, path: &[u8]) -> PathBuf {
    root.join(OsStr::from_bytes(path))
}

/// The outermost thing between `root` and `file` that exists and is not a real folder. Writing through a
/// link there could leave the project.
pub fn first_non_folder<'a>(root: &Path, file: &'a Path) -> Option<&'a Path> {
    let parents = file.ancestors().skip(1).take_while(|parent| *parent != root);
    parents.filter(|parent| parent.symlink_metadata().is_ok_and(|found| !found.is_dir())).last()
}

/// A link counts, but not what lies behind one.
pub fn has_file(root: &Path, path: &[u8]) -> bool {
    let file = on_disk(root, path);
    file.symlink_metadata().is_ok_and(|found| !found.is_dir()) && first_non_folder(root, &file).is_none()
}

pub fn holds(file: &Path, content: &[u8]) -> bool {
    let has_its_size =
        file.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() == content.len() as u64);
    has_its_size && std::fs::read(file).is_ok_and(|found| found == content)
}
