//! The list of the packs that Looper has written, which are the only ones that it may merge.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::process::LogError;

/// A pack that is missing from the list, as when its file was deleted, is left to `git gc`.
pub struct OwnPacks {
    names: Mutex<BTreeSet<String>>,
    list: Option<PathBuf>,
}

impl OwnPacks {
    pub fn listed_in(list: Option<PathBuf>) -> Self {
        let text = list.as_ref().and_then(|list| fs::read_to_string(list).ok()).unwrap_or_default();
        let names = text.lines().filter(|name| hex::decode(name).is_ok()).map(str::to_owned);
        Self { names: Mutex::new(names.collect()), list }
    }

    pub fn names(&self) -> MutexGuard<'_, BTreeSet<String>> {
        self.names.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The name is written to the file at once, since a controller may be killed.
    pub fn add(&self, name: String) {
        let mut names = self.names();
        if let Some(list) = &self.list {
            let file = File::options().create(true).append(true).open(list);
            file.and_then(|mut file| file.write_all(format!("{name}\n").as_bytes()))
                .log_error("add to the list of packs");
        }
        names.insert(name);
    }

    pub fn rewrite_list(&self) {
        let names = self.names();
        if let Some(list) = &self.list {
            fs::write(list, names.iter().map(|name| format!("{name}\n")).collect::<String>())
                .log_error("rewrite the list of packs");
        }
    }
}
