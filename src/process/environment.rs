//! What children inherit.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};

use crate::model::FORGE_TOKEN;

/// Unique to one operation. Processes that escaped their guardian are found by it.
pub const MARKER_VARIABLE: &str = "LOOPER_RESOURCE_PREFIX";

/// Set by git for its hooks, aliases and subcommands. They would aim a child's git at the wrong place.
const REPOSITORY_VARIABLES: &[&str] = &[
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_CONFIG_PARAMETERS",
    "GIT_DIR",
    "GIT_GLOB_PATHSPECS",
    "GIT_GRAFT_FILE",
    "GIT_ICASE_PATHSPECS",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_LITERAL_PATHSPECS",
    "GIT_NAMESPACE",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// Present when Looper itself runs inside an agent or a check. Some versions of Claude Code refuse to
/// start with the first two.
const NESTING_VARIABLES: &[&str] = &[
    "CLAUDECODE",
    "CLAUDE_CODE_ENTRYPOINT",
    "LOOPER_ABORT_ON_PANIC",
    "LOOPER_TASK_ID",
    "LOOPER_ATTEMPT_ID",
    "LOOPER_PROMPT_FILE",
    "LOOPER_SCHEMA_FILE",
    "LOOPER_RESOURCE_CLEANUP_FILE",
    "LOOPER_EVIDENCE_FILE",
    "LOOPER_ASSESS_REPORT",
    "OLDPWD",
];

pub fn is_repository_variable(name: &OsStr) -> bool {
    REPOSITORY_VARIABLES.iter().any(|known| name == *known)
}

pub fn child_environment() -> BTreeMap<OsString, OsString> {
    std::env::vars_os()
        .filter(|(name, _)| {
            !is_repository_variable(name)
                && name != "LOOPER_WEB_UI"
                && name != FORGE_TOKEN
                && !NESTING_VARIABLES.iter().any(|known| name == known)
        })
        .collect()
}
