//! Variables that a child does not get, although Looper has them.

use regex::bytes::Regex;

use super::api_keys::api_key_pattern;
use super::protocol::Launch;
use crate::model::{Context, Result, RunSettings};

/// Each would have all workspaces build in one folder, so that a check could run what an agent left there.
const BUILD_DIRECTORIES: &str = "CARGO_TARGET_DIR|CARGO_BUILD_TARGET_DIR|CARGO_BUILD_BUILD_DIR|MIX_BUILD_PATH|\
                                 MIX_BUILD_ROOT|MIX_DEPS_PATH|MYPY_CACHE_DIR|NX_CACHE_DIRECTORY|\
                                 PYTHONPYCACHEPREFIX|RUFF_CACHE_DIR|TURBO_CACHE_DIR|UV_PROJECT_ENVIRONMENT|\
                                 ZIG_LOCAL_CACHE_DIR";
/// Whatever `hide_env` says, a command needs these to start.
const NEEDED: &str = "PATH|TMPDIR|LOOPER_.*";

pub struct EnvironmentFilter {
    hidden: Regex,
    kept: Regex,
}

impl EnvironmentFilter {
    /// For an agent or a judge, which may have a model to pay.
    pub fn for_agents(terms: &RunSettings) -> Result<Self> {
        Self::of(BUILD_DIRECTORIES, &[], terms)
    }

    /// For setup and checks, which run code that an agent wrote.
    pub fn for_commands(terms: &RunSettings) -> Result<Self> {
        Self::of(&format!("{BUILD_DIRECTORIES}|{}", api_key_pattern()), &terms.hide_env, terms)
    }

    fn of(by_default: &str, by_setting: &[String], terms: &RunSettings) -> Result<Self> {
        Ok(Self { hidden: any_of(by_default, by_setting)?, kept: any_of(NEEDED, &terms.keep_env)? })
    }

    pub fn apply(&self, launch: &mut Launch) {
        launch.environment.retain(|(name, _)| {
            !self.hidden.is_match(name.as_encoded_bytes()) || self.kept.is_match(name.as_encoded_bytes())
        });
    }

    /// Bash that does the same, for what a profile has exported since.
    pub fn as_bash(&self) -> String {
        let Self { hidden, kept } = self;
        format!(
            r#"for _name in $(compgen -e); do [[ ! $_name =~ {hidden} || $_name =~ {kept} ]] || unset "$_name"; done"#
        )
    }
}

fn any_of(fixed: &str, globs: &[String]) -> Result<Regex> {
    let more: String = globs.iter().map(|glob| format!("|{}", glob.replace('*', ".*"))).collect();
    Regex::new(&format!("^({fixed}{more})$")).cannot("apply a list of variables")
}

/// Matches the names of the variables that a setting lists, with `*` as a wildcard.
pub fn variable_pattern(globs: &[String]) -> Result<Regex> {
    any_of("", globs)
}
