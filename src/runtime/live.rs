//! What a controller's operations are doing at this moment. It is never journalled, and holds no command,
//! output or reasoning.

use std::fs;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::lock::Holder;
use crate::model::{AGENT_STDERR, AGENT_STDOUT, Label, LiveSettings, SessionId};

const FILE_NAME: &str = "live.json";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Live {
    pub session: SessionId,
    /// Renewed every few seconds, whether or not anything has changed.
    pub written: Timestamp,
    #[serde(rename = "dials")]
    pub settings: LiveSettings,
    pub operations: Vec<Activity>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Activity {
    pub label: Label,
    pub started: Timestamp,
    pub words: String,
    /// The file that is growing.
    pub log: Option<PathBuf>,
    /// The process that supervises the operation's child, while it has one.
    pub pid: Option<u32>,
}

impl Activity {
    /// The growing log, and for an agent also the log of its stderr.
    pub fn logs(&self) -> Vec<PathBuf> {
        let errors = self.log.iter().filter(|_| self.is_agents()).map(|log| log.with_file_name(AGENT_STDERR));
        self.log.iter().cloned().chain(errors).collect()
    }

    pub fn is_agents(&self) -> bool {
        self.log.as_ref().is_some_and(|log| log.ends_with(AGENT_STDOUT))
    }

    /// The size of its logs, and when one of them was last made or written.
    pub fn output(&self) -> Option<(u64, Timestamp)> {
        let file = |log: &PathBuf| {
            log.metadata().ok().and_then(|file| Some((file.len(), file.modified().ok()?.try_into().ok()?)))
        };
        self.logs().iter().filter_map(file).reduce(|a: (u64, Timestamp), b| (a.0 + b.0, a.1.max(b.1)))
    }
}

impl Live {
    pub fn write(&self, runtime: &Path) -> std::io::Result<()> {
        // The runtime directory may have been deleted.
        fs::DirBuilder::new().recursive(true).mode(0o700).create(runtime)?;
        let draft = runtime.join(FILE_NAME).with_extension("draft");
        fs::write(&draft, serde_json::to_vec(self)?)?;
        fs::rename(draft, runtime.join(FILE_NAME))
    }

    /// The snapshot in the holder's runtime directory, which an earlier session may have left.
    pub fn read(holder: &Holder) -> Option<Self> {
        serde_json::from_slice(&fs::read(Path::new(&holder.runtime).join(FILE_NAME)).ok()?).ok()
    }

    /// The snapshot, if the holder itself wrote it.
    pub fn of(holder: &Holder) -> Option<Self> {
        Self::read(holder).filter(|live| live.session == holder.session)
    }
}
