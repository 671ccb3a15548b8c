//! Remembers git's answers until the files behind them change.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::model::Result;
use crate::process::FileStamp;

/// An answer also expires, for changes that no stamp shows, such as a new configuration file.
const MAX_AGE: Duration = Duration::from_secs(5);

#[derive(Debug, Default)]
pub struct QueryCache {
    pub settings: Cached<Settings>,
    pub branch: Cached<Option<String>>,
    pub users_refs: Cached<Vec<u8>>,
}

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub files: Vec<PathBuf>,
    pub values: Vec<(String, String)>,
}

#[derive(Debug, Default)]
pub struct Cached<T>(Mutex<Option<(Instant, Stamps, T)>>);

type Stamps = Vec<Option<FileStamp>>;

impl<T: Clone> Cached<T> {
    /// Calls `ask` unless the `files` behind the last answer are unchanged. They are stamped before git is
    /// asked, so that no change goes unnoticed.
    pub fn get(
        &self,
        files: impl Fn(Option<&T>) -> Vec<PathBuf>,
        ask: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let mut last = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let stamps: Vec<_> =
            files(last.as_ref().map(|(.., answer)| answer)).iter().map(|path| FileStamp::of(path)).collect();
        match &*last {
            Some((time, then, answer)) if *then == stamps && time.elapsed() < MAX_AGE => Ok(answer.clone()),
            _ => Ok(last.insert((Instant::now(), stamps, ask()?)).2.clone()),
        }
    }
}
