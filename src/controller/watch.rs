//! Notices changes to a handful of files by their metadata. That works on every file system, and costs
//! next to nothing.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

type Fingerprint = Option<(u64, u64, i64, i64)>;

#[derive(Default)]
pub struct Watch(HashMap<PathBuf, Fingerprint>);

impl Watch {
    /// Whether any of `paths` differs from the last time that it was asked about.
    pub fn changed(&mut self, paths: impl IntoIterator<Item = PathBuf>) -> bool {
        let fingerprint = |path: PathBuf| {
            let found =
                path.metadata().ok().map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()));
            (path, found)
        };
        let before = std::mem::replace(&mut self.0, paths.into_iter().map(fingerprint).collect());
        self.0.iter().any(|(path, now)| before.get(path).is_some_and(|then| then != now))
    }
}
