//! Cleanup scripts that have yet to succeed. They outlast the runtime directory, but stay out of git: a
//! script may hold a password, and must never run on a machine that merely fetched the run.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::discard::discard_file;
use super::lock::host_name;
use crate::model::{Context, Home, ResourcePrefix, Resources, Result};

const SCRIPT: &str = ".cleanup.sh";
const RECORD: &str = ".cleanup.json";

pub struct CleanupScripts {
    folder: PathBuf,
    host: String,
    home: Home,
}

/// Describes a script. It says where the script was made, since a repository's folder may be copied or shared.
#[derive(Serialize, Deserialize)]
struct Record {
    host: String,
    home: Home,
    #[serde(flatten)]
    resources: Resources,
}

impl CleanupScripts {
    pub fn new(folder: PathBuf, home: Home) -> Self {
        Self { folder, host: host_name(), home }
    }

    pub fn script(&self, prefix: &ResourcePrefix) -> PathBuf {
        self.folder.join(format!("{prefix}{SCRIPT}"))
    }

    fn record(&self, prefix: &ResourcePrefix) -> PathBuf {
        self.folder.join(format!("{prefix}{RECORD}"))
    }

    /// Writes the record, and creates an empty script unless there is one.
    pub fn write(&self, resources: &Resources) -> Result<()> {
        let (script, path) = (self.script(&resources.prefix), self.record(&resources.prefix));
        let record =
            Record { host: self.host.clone(), home: self.home.clone(), resources: resources.clone() };
        let write = || -> io::Result<()> {
            let draft = tempfile::Builder::new().prefix("looper-").tempfile_in(&self.folder)?;
            serde_json::to_writer(&draft, &record)?;
            draft.persist(&path)?;
            File::options().create(true).append(true).mode(0o600).open(&script).map(drop)
        };
        write().cannot_at("write", &path)
    }

    pub fn read(&self, prefix: &ResourcePrefix) -> Option<Resources> {
        let Record { host, home, resources } =
            serde_json::from_slice(&fs::read(self.record(prefix)).ok()?).ok()?;
        (host == self.host && home.may_be(&self.home)).then_some(resources)
    }

    pub fn has_script(&self, prefix: &ResourcePrefix) -> bool {
        self.script(prefix).metadata().is_ok_and(|file| file.len() > 0)
    }

    pub fn remove(&self, prefix: &ResourcePrefix) {
        for path in [self.script(prefix), self.record(prefix)] {
            discard_file(&path);
        }
    }

    /// What earlier sessions on this machine left to clean up. Only for the lock holder.
    pub fn leftovers(&self) -> Vec<Resources> {
        let names = fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
        let prefixes =
            names.filter_map(|name| name.to_str()?.strip_suffix(RECORD)?.to_owned().try_into().ok());
        let (mut due, unused): (Vec<_>, Vec<_>) =
            prefixes.filter_map(|prefix| self.read(&prefix)).partition(|left| self.has_script(&left.prefix));
        unused.iter().for_each(|left| self.remove(&left.prefix));
        due.sort_by(|a, b| a.prefix.cmp(&b.prefix));
        due
    }
}
