//! Tells from a file's metadata whether it has changed, without reading it.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// Two stamps of a file differ if it was written, replaced or given another mode in between.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FileStamp {
    pub inode: u64,
    pub mode: u32,
    size: u64,
    mtime_nanos: i128,
    /// Shows even a write after which the program has put the old mtime back.
    ctime_nanos: i128,
}

impl FileStamp {
    /// Follows a symbolic link. Absent if there is no such file.
    pub fn of(path: &Path) -> Option<Self> {
        path.metadata().ok().as_ref().map(Self::from)
    }

    /// A stamp that stays the same when the file is renamed, or gets another hard link.
    pub fn without_ctime(self) -> Self {
        Self { ctime_nanos: 0, ..self }
    }

    /// The part that stays the same even when the file system is mounted anew, and so can be stored.
    pub fn size_and_mtime(&self) -> (u64, i128) {
        (self.size, self.mtime_nanos)
    }
}

impl From<&Metadata> for FileStamp {
    fn from(file: &Metadata) -> Self {
        let nanos = |seconds: i64, rest: i64| i128::from(seconds) * 1_000_000_000 + i128::from(rest);
        Self {
            inode: file.ino(),
            mode: file.mode(),
            size: file.len(),
            mtime_nanos: nanos(file.mtime(), file.mtime_nsec()),
            ctime_nanos: nanos(file.ctime(), file.ctime_nsec()),
        }
    }
}
