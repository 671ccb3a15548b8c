//! A change that may weaken the checks, and who let it through.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::text;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Suspicion {
    pub signs: Vec<Sign>,
    /// A hash of the lines that change in those files, so it outlasts a merge with other work.
    pub change: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Sign {
    pub path: String,
    pub kind: SignKind,
    /// Of the test or the script entry.
    pub name: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SignKind {
    DeletedTestFile,
    RemovedTest,
    SkippedTest,
    EditedScript,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Approval {
    pub by: Approver,
    pub reason: String,
    #[serde(flatten)]
    pub suspicion: Suspicion,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Approver {
    Review,
    Operator,
}

impl Suspicion {
    pub fn paths(&self) -> Vec<&str> {
        let mut paths: Vec<_> = self.signs.iter().map(|sign| sign.path.as_str()).collect();
        paths.dedup();
        paths
    }
}

impl fmt::Display for Suspicion {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&text::list(&self.signs))
    }
}

impl fmt::Display for Sign {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let path = &self.path;
        match (self.kind, &self.name) {
            (SignKind::DeletedTestFile, _) | (SignKind::RemovedTest, None) => write!(f, "deletes {path}"),
            (SignKind::RemovedTest, Some(name)) => write!(f, "removes `{name}` from {path}"),
            (SignKind::SkippedTest, Some(name)) => write!(f, "skips `{name}` in {path}"),
            (SignKind::SkippedTest, None) => write!(f, "skips tests in {path}"),
            (SignKind::EditedScript, Some(name)) => write!(f, "edits `{name}` in {path}"),
            (SignKind::EditedScript, None) => write!(f, "edits {path}"),
        }
    }
}
