//! The user's settings that decide how a file on disk differs from its blob: filters and line endings.

use crate::git::repository::Repository;
use crate::model::Result;

const WORKSPACE_VARIABLES: &str = "GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_OBJECT_DIRECTORY";

/// The settings as they are to apply in a workspace.
#[derive(Default)]
pub struct Conversions {
    pub settings: Vec<(String, String)>,
    /// Those of `settings` that differ from the user's, as `name=value`.
    pub overrides: Vec<String>,
}

impl Conversions {
    /// Filters run in the user's checkout. In a workspace, a script or module that one loads could be an agent's.
    pub fn of(repository: &Repository) -> Result<Self> {
        let (mut settings, mut overrides) = (repository.settings(is_conversion)?, Vec::new());

        for (name, command) in settings.iter_mut().filter(|(name, _)| name.starts_with("filter.")) {
            if !["git-lfs ", "git lfs "].iter().any(|lfs| command.starts_with(lfs)) {
                let root = shell_words::quote(&repository.root.to_string_lossy()).into_owned();
                // Git expands `%f` in the other two.
                let root = if name.ends_with(".process") { root } else { root.replace('%', "%%") };
                *command = format!("cd {root} || exit; unset {WORKSPACE_VARIABLES}; {command}");
                overrides.push(format!("{name}={command}"));
            }
        }
        Ok(Self { settings, overrides })
    }
}

impl Repository {
    /// The commands of the user's filters and merge drivers, which git runs by itself.
    pub fn filter_commands(&self) -> Result<Vec<String>> {
        let is_driver = |name: &str| name.starts_with("merge.") && name.ends_with(".driver");
        let filters =
            self.settings(|name| (name.starts_with("filter.") && is_conversion(name)) || is_driver(name))?;
        Ok(filters.into_iter().map(|(_, command)| command).collect())
    }
}

fn is_conversion(name: &str) -> bool {
    ["core.autocrlf", "core.eol", "core.attributesfile"].contains(&name)
        || (name.starts_with("filter.")
            && [".clean", ".smudge", ".process"].iter().any(|key| name.ends_with(key)))
}
