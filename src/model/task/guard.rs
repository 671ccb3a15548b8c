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
    /// The files with the part of the change that it is about.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    /// What the checks showed.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub evidence: String,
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
    /// With the tests as they were, a check fails on the new code.
    OldTestFails,
    TestNotRun,
    /// A check exits with 0 although it reports failed tests.
    HiddenFailure,
    /// The product gains a way to end the tests with success, and nothing tells whether they ran.
    AddedExit,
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
        let mut paths: Vec<_> =
            self.signs.iter().map(|sign| &sign.path).chain(&self.files).map(String::as_str).collect();
        paths.sort_unstable();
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
            (SignKind::OldTestFails, Some(name)) => {
                write!(f, "passes `{name}` only with its changes to tests")
            }
            (SignKind::OldTestFails, None) => write!(f, "passes only with its change to {path}"),
            (SignKind::TestNotRun, Some(name)) => write!(f, "stops `{name}` from running"),
            (SignKind::TestNotRun, None) => write!(f, "stops tests from running"),
            (SignKind::HiddenFailure, Some(name)) => write!(f, "hides that `{name}` fails"),
            (SignKind::HiddenFailure, None) => write!(f, "hides that tests fail"),
            (SignKind::AddedExit, _) => write!(f, "adds code to {path} that can end or switch off the tests"),
        }
    }
}
