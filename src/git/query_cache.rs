//! Remembers git's answers until the files behind them change.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::model::Result;
use crate::process::FileStamp;

/// For what no file shows, such as a configuration file that did not exist.
const LONGEST_USE: Duration = Duration::from_secs(5);

#[derive(Debug, Default)]
pub struct Answers {
    pub settings: Remembered<Settings>,
    pub branch: Remembered<Option<String>>,
    pub users_refs: Remembered<Vec<u8>>,
}

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub files: Vec<PathBuf>,
    pub values: Vec<(String, String)>,
}

#[derive(Debug, Default)]
pub struct Remembered<T>(Mutex<Option<(Instant, Vec<Option<FileStamp>>, T)>>);

impl<T: Clone> Remembered<T> {
    /// `files` is shown the last answer. They are stamped before git is asked, so that no change goes unnoticed.
    pub fn get(
        &self,
        files: impl Fn(Option<&T>) -> Vec<PathBuf>,
        ask: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let mut last = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let stamps: Vec<_> =
            files(last.as_ref().map(|(.., answer)| answer)).iter().map(|path| FileStamp::of(path)).collect();
        match &*last {
            Some((time, then, answer)) if *then == stamps && time.elapsed() < LONGEST_USE => {
                Ok(answer.clone())
            }
            _ => Ok(last.insert((Instant::now(), stamps, ask()?)).2.clone()),
        }
    }
}
