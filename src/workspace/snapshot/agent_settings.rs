//! The settings that the user keeps for coding agents in the checkout, and outside git. Agents get copies, so that the
//! same rules hold in a workspace.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use bstr::BString;
use walkdir::WalkDir;

use super::listing::Listing;
use super::new_files::is_unreadable;
use crate::git::Repository;
use crate::model::Result;
use crate::workspace::paths::{first_non_folder, on_disk};

/// These are one person's by their names.
const LOCAL: &[&str] = &["CLAUDE.local.md", ".claude/settings.local.json"];
/// These may hold keys, and are the user's own if the user has them and does not track them. A task may add them otherwise.
const PRIVATE: &[&str] = &[".codex/config.toml", ".gemini/settings.json", ".gemini/.env"];
/// These are ordinary files of the project, unless git ignores them.
const SHARED: &[&str] = &[
    "AGENTS.md",
    "AGENTS.override.md",
    "CLAUDE.md",
    "GEMINI.md",
    "opencode.json",
    "opencode.jsonc",
    ".agents/skills",
    ".claude/CLAUDE.md",
    ".claude/agents",
    ".claude/commands",
    ".claude/hooks",
    ".claude/rules",
    ".claude/settings.json",
    ".claude/skills",
    ".codex/agents",
    ".codex/hooks",
    ".codex/hooks.json",
    ".codex/rules",
    ".codex/skills",
    ".gemini/agents",
    ".gemini/commands",
    ".gemini/hooks",
    ".gemini/policies",
    ".gemini/skills",
    ".geminiignore",
    ".mcp.json",
    ".opencode/agent",
    ".opencode/agents",
    ".opencode/command",
    ".opencode/commands",
    ".opencode/opencode.json",
    ".opencode/opencode.jsonc",
    ".opencode/plugin",
    ".opencode/plugins",
    ".opencode/skills",
];
/// Agents read these in any folder that they work in.
const IN_ANY_FOLDER: &[&str] = &["CLAUDE.local.md", "CLAUDE.md", "AGENTS.md", "GEMINI.md"];

/// Whether `path` stays out of git unless the user tracks it, even if git does not ignore it.
pub fn is_private(root: &Path, path: &[u8]) -> bool {
    let is_one_of = |names: &[&str]| {
        let mut folders = names.iter().filter_map(|name| path.strip_suffix(name.as_bytes()));
        folders.any(|folder| folder.is_empty() || folder.ends_with(b"/"))
    };
    is_one_of(LOCAL) || (is_one_of(PRIVATE) && on_disk(root, path).is_file())
}

/// The settings in `root` that `listing` lacks, for an agent that starts in the folder `project`.
pub fn missing_from(listing: &Listing, root: &Path, project: &str) -> Vec<BString> {
    let above = Path::new(project).ancestors().map(|folder| root.join(folder));
    let named = above.flat_map(|folder| names().map(move |name| folder.join(name)));
    let folders = listing.folders().into_iter().map(|folder| on_disk(root, folder));
    let nested = folders.flat_map(|folder| IN_ANY_FOLDER.iter().map(move |name| folder.join(name)));
    let files: BTreeSet<PathBuf> =
        named.chain(nested).filter(|path| path.exists()).flat_map(files_at).collect();
    let paths = files.iter().filter_map(|file| file.strip_prefix(root).ok());
    let paths = paths.map(|path| BString::from(path.as_os_str().as_encoded_bytes()));
    paths.filter(|path| !listing.contains(path)).collect()
}

/// Those of `paths` that are not the project's. A tree may lack one of the project's because a task has deleted it, or
/// because it is newer.
pub fn users_own(repository: &Repository, mut paths: Vec<BString>) -> Result<Vec<BString>> {
    if paths.is_empty() {
        return Ok(paths);
    }
    let root = &repository.root;
    // Git knows nothing of what lies behind a link.
    let as_git_sees = |path: &BString| match first_non_folder(root, &on_disk(root, path)) {
        Some(link) => link.strip_prefix(root).unwrap_or(link).as_os_str().as_encoded_bytes().into(),
        None => path.clone(),
    };
    let tracked: HashSet<_> = repository.tracked_files()?.into_iter().collect();
    paths.retain(|path| !tracked.contains(&as_git_sees(path)));
    let ignored = repository.ignored_under(root, &Vec::from_iter(paths.iter().map(as_git_sees)))?;
    paths.retain(|path| is_private(root, path) || ignored.contains(&as_git_sees(path)));
    Ok(paths)
}

/// Those at the top of the checkout that may give a variable its value.
pub fn files_with_variables(root: &Path) -> impl Iterator<Item = PathBuf> {
    let names =
        names().filter(|name| [".json", ".jsonc", ".toml", ".env"].iter().any(|end| name.ends_with(end)));
    names.map(|name| root.join(name))
}

fn names() -> impl Iterator<Item = &'static str> {
    LOCAL.iter().chain(PRIVATE).chain(SHARED).copied()
}

/// A link counts as what it leads to.
fn files_at(path: PathBuf) -> impl Iterator<Item = PathBuf> {
    let is_wanted = |entry: &walkdir::DirEntry| {
        !matches!(entry.file_name().as_encoded_bytes(), b".git" | b"node_modules")
    };
    let entries = WalkDir::new(path).follow_links(true).into_iter().filter_entry(is_wanted).flatten();
    let files = entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path);
    files.filter(|file| !is_unreadable(file))
}
