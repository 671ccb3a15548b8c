//! The user's git settings. Every workspace needs some, so they are read again only when they may have changed.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use bstr::ByteSlice;

use super::Repository;
use crate::model::Result;

/// A file that held no setting is not watched.
const LONGEST_USE: Duration = Duration::from_secs(5);

#[derive(Debug, Default)]
pub struct Configuration(Mutex<Option<Reading>>);

#[derive(Debug)]
struct Reading {
    time: Instant,
    files: Vec<(Stamp, PathBuf)>,
    settings: Vec<(String, String)>,
}

type Stamp = Option<(u64, u64, i64, i64)>;

fn stamp(path: &Path) -> Stamp {
    path.metadata().ok().map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
}

impl Repository {
    /// The wanted names, each with its value, the winning one last. Sections and keys are in lower case.
    pub(super) fn settings(&self, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<(String, String)>> {
        let mut last = self.session.configuration.0.lock().unwrap_or_else(PoisonError::into_inner);
        let is_current = |last: &Reading| {
            last.time.elapsed() < LONGEST_USE && last.files.iter().all(|(then, path)| stamp(path) == *then)
        };
        let reading = last.take().filter(is_current).map_or_else(|| self.read_settings(), Ok)?;
        Ok(last.insert(reading).settings.iter().filter(|(name, _)| is_wanted(name)).cloned().collect())
    }

    fn read_settings(&self) -> Result<Reading> {
        let fields = self.git().args(["config", "-z", "--list", "--show-origin"]).fields()?;
        // A file may be included on one branch only.
        let (mut paths, mut settings) = (BTreeSet::from([self.git_dir.join("HEAD")]), Vec::new());
        for [origin, setting] in fields.as_chunks().0 {
            paths.extend(origin.strip_prefix(b"file:").map(|path| self.root.join(path.to_path_lossy())));
            let setting = setting.to_string();
            let (name, value) = setting.split_once('\n').unwrap_or((&setting, "true"));
            settings.push((name.to_owned(), value.to_owned()));
        }
        let files = paths.into_iter().map(|path| (stamp(&path), path)).collect();
        Ok(Reading { time: Instant::now(), files, settings })
    }
}
