//! Variables that a child does not get, although Looper has them.

use regex::bytes::Regex;

use super::api_keys::api_key_pattern;
use super::protocol::Launch;
use crate::model::{Context, FORGE_TOKEN, Result, RunSettings};

/// Each would have all workspaces build in one folder, so that a check could run what an agent left there.
const BUILD_DIRECTORIES: &str = "CARGO_TARGET_DIR|CARGO_BUILD_TARGET_DIR|CARGO_BUILD_BUILD_DIR|MIX_BUILD_PATH|\
                                 MIX_BUILD_ROOT|MIX_DEPS_PATH|MYPY_CACHE_DIR|NX_CACHE_DIRECTORY|\
                                 PYTHONPYCACHEPREFIX|RUFF_CACHE_DIR|TURBO_CACHE_DIR|UV_PROJECT_ENVIRONMENT|\
                                 ZIG_LOCAL_CACHE_DIR";
/// Whatever `hide_env` says, a command needs these to start.
const NEEDED: &str = "PATH|TMPDIR|LOOPER_.*";

/// Each pattern is a regular expression for a whole name, which Bash can read too.
#[derive(Clone)]
pub struct EnvironmentFilter {
    hidden: Vec<String>,
    kept: Vec<String>,
    /// Hidden even if they are among the kept ones.
    withheld: Vec<String>,
}

impl EnvironmentFilter {
    /// For an agent or a judge, which may have a model to pay.
    pub fn for_agents(terms: &RunSettings) -> Self {
        let kept = terms.keep_env.iter().map(|glob| from_glob(glob)).chain([NEEDED.into()]).collect();
        Self { hidden: vec![BUILD_DIRECTORIES.into()], kept, withheld: vec![FORGE_TOKEN.into()] }
    }

    /// For setup and checks, which run code that an agent wrote.
    pub fn for_commands(terms: &RunSettings) -> Self {
        let listed = terms.hide_env.iter().map(|glob| from_glob(glob));
        Self::for_agents(terms).hiding(listed).hiding([api_key_pattern()])
    }

    pub fn hiding(mut self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.hidden.extend(patterns.into_iter().map(Into::into));
        self
    }

    pub fn keeping(mut self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.kept.extend(patterns.into_iter().map(Into::into));
        self
    }

    pub fn withholding(mut self, patterns: Vec<String>) -> Self {
        self.withheld.extend(patterns);
        self
    }

    pub fn apply(&self, launch: &mut Launch) -> Result<()> {
        let (hidden, kept, withheld) =
            (compile(&self.hidden)?, compile(&self.kept)?, compile(&self.withheld)?);
        launch.environment.retain(|(name, _)| {
            let name = name.as_encoded_bytes();
            (!hidden.is_match(name) || kept.is_match(name)) && !withheld.is_match(name)
        });
        Ok(())
    }

    /// Bash that does the same, for what a profile has exported since. `${!A@}` lists the variables that start with `A`,
    /// and works in a Bash that was built without `compgen`. A read-only variable cannot be unset.
    pub fn as_bash(&self) -> String {
        let initials = ('A'..='Z').chain('a'..='z').chain(['_']);
        let names: String = initials.map(|initial| format!(" \"${{!{initial}@}}\"")).collect();
        let (hidden, kept, withheld) = (any_of(&self.hidden), any_of(&self.kept), any_of(&self.withheld));
        format!(
            r#"for _name in{names}; do if [[ $_name =~ {hidden} && ! $_name =~ {kept} || $_name =~ {withheld} ]]; then export -n "$_name"; unset "$_name" 2>/dev/null || :; fi; done"#
        )
    }
}

fn from_glob(glob: &str) -> String {
    glob.replace('*', ".*")
}

fn any_of(patterns: &[String]) -> String {
    format!("^({})$", patterns.join("|"))
}

fn compile(patterns: &[String]) -> Result<Regex> {
    let mut builder = regex::bytes::RegexBuilder::new(&any_of(patterns));
    builder.unicode(false).build().cannot("apply a list of variables")
}

/// Matches the names of the variables that a setting lists, with `*` as a wildcard.
pub fn variable_pattern(globs: &[String]) -> Result<Regex> {
    compile(&globs.iter().map(|glob| from_glob(glob)).collect::<Vec<_>>())
}
