//! What a controller's operations are doing at this moment. It is never journalled, and holds no command,
//! output or reasoning.

use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Holder;
use crate::model::{Label, SessionId};

const FILE_NAME: &str = "live.json";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Live {
    pub session: SessionId,
    pub operations: Vec<Activity>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Activity {
    pub label: Label,
    pub started: Timestamp,
    pub words: String,
    /// The file that is growing.
    pub log: Option<PathBuf>,
}

impl Live {
    pub fn write(&self, runtime: &Path) -> std::io::Result<()> {
        let draft = runtime.join(FILE_NAME).with_extension("draft");
        fs::write(&draft, serde_json::to_vec(self)?)?;
        fs::rename(draft, runtime.join(FILE_NAME))
    }

    /// Absent if what is there was written by an earlier session.
    pub fn of(holder: &Holder) -> Option<Self> {
        let live: Self =
            serde_json::from_slice(&fs::read(Path::new(&holder.runtime).join(FILE_NAME)).ok()?).ok()?;
        (live.session == holder.session).then_some(live)
    }
}
