//! Tells whether a command failed for want of a file that the user's checkout has and git ignores, such as `.env`.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::model::text::constant_regex;
use crate::model::{CommandFailure, ProjectPath};
use crate::operation::context::OperationContext;
use crate::workspace::Workspace;

const ENV_FILES: [&str; 4] = [".env", ".env.local", ".env.test", ".env.development"];
const MOST_CANDIDATES: usize = 200;

static COMPLAINT: LazyLock<Regex> = LazyLock::new(|| {
    constant_regex(
        r"(?i)no such file|not ?found|enoent|can.?not|can't|could.?n.t|unable to|failed to|missing|not exist|not (set|defined)|unset|undefined|unbound|keyerror|required|must be set",
    )
});

impl OperationContext<'_> {
    /// From the project's folder. A variable that one of the `.env` files sets counts as that file.
    pub fn missing_file(&self, workspace: &Workspace, failed: &CommandFailure) -> Option<String> {
        let checkout = self.machine.surroundings().checkouts.first().filter(|_| !self.machine.is_node)?;
        let (theirs, own) = (checkout.join(self.folder()), self.project_in(workspace));
        // A command such as `test -f .env` fails without a word.
        let complaints = failed.excerpt.lines().filter(|line| COMPLAINT.is_match(line));
        let said: Vec<_> = complaints.flat_map(words).take(MOST_CANDIDATES).collect();
        let is_input = |word: &&str| is_local_setting(word) || failed.excerpt.trim().is_empty();
        let named = said.iter().copied().chain(words(&failed.command).filter(is_input));
        let setting = ENV_FILES.into_iter().filter(|name| sets_one_of(&theirs.join(name), &said));
        let is_lacking = |path: &ProjectPath| {
            theirs.join(path.as_ref()).is_file() && own.join(path.as_ref()).symlink_metadata().is_err()
        };
        let lacking: Vec<_> =
            named.chain(setting).filter_map(ProjectPath::parse).filter(is_lacking).collect();
        // One that git sees was deleted by the work, or is not committed yet.
        let visible = lacking.first().and_then(|_| self.machine.scratch.repository.visible_files().ok())?;
        let is_ignored = |path: &&ProjectPath| {
            !visible.iter().any(|file| file == path.inside(self.folder.as_ref()).as_ref())
        };
        lacking.iter().find(is_ignored).map(ToString::to_string)
    }
}

/// Whether its name shows that no setup could make it.
pub fn is_local_setting(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.starts_with(".env") || name.ends_with(".env") || name.contains(".local")
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    let words = line.split(|c: char| c.is_whitespace() || ":;,=$'\"`()[]{}<>|&".contains(c));
    words.map(|word| word.trim_end_matches('.')).filter(|word| !word.is_empty())
}

fn sets_one_of(file: &Path, names: &[&str]) -> bool {
    let content = file.is_file().then(|| fs::read(file).ok()).flatten().unwrap_or_default();
    String::from_utf8_lossy(&content).lines().any(|line| {
        let name = line.split_once('=').map_or("", |(name, _)| name.trim_start_matches("export ").trim());
        name.len() > 2 && !name.contains(char::is_lowercase) && names.contains(&name)
    })
}
