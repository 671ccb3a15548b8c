//! Notices changes to a handful of files by their metadata. That works on every file system, and costs
//! next to nothing.

use std::collections::HashMap;
use std::path::PathBuf;

use crate::process::FileStamp;

#[derive(Default)]
pub struct Watch(HashMap<PathBuf, Option<FileStamp>>);

impl Watch {
    /// Whether any of `paths` differs from the last time that it was asked about.
    pub fn changed(&mut self, paths: impl IntoIterator<Item = PathBuf>) -> bool {
        let stamps = paths.into_iter().map(|path| (path.clone(), FileStamp::of(&path)));
        let before = std::mem::replace(&mut self.0, stamps.collect());
        self.0.iter().any(|(path, now)| before.get(path).is_some_and(|then| then != now))
    }
}
