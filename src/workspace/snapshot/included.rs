//! The user's untracked files that `.worktreeinclude` lists: workspaces get copies, and no snapshot takes them.
//! The lists are read from the user's checkout alone. The user's own settings for agents count as listed.

use std::collections::{BTreeSet, HashMap};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{fs, io};

use bstr::{BString, ByteSlice};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use regex::Regex;
use walkdir::WalkDir;

use super::agent_settings;
use super::listing::Listing;
use super::new_files::is_unreadable;
use crate::git::{Repository, Scratch};
use crate::model::secrets::is_secret_variable;
use crate::model::text::constant_regex;
use crate::model::{Context, Result, TreeId, text};
use crate::process::{LogError, remove_tree};
use crate::workspace::paths::{first_non_folder, on_disk};

pub const INCLUDE_FILE: &str = ".worktreeinclude";
const LARGEST_VARIABLES_FILE: u64 = 64 << 10;

pub struct IncludeRules<'a> {
    root: &'a Path,
    by_folder: HashMap<PathBuf, Gitignore>,
}

impl<'a> IncludeRules<'a> {
    pub fn of(repository: &'a Repository) -> Self {
        Self { root: &repository.root, by_folder: HashMap::new() }
    }

    pub fn lists(&mut self, path: &[u8]) -> bool {
        self.verdict(path).unwrap_or_else(|| agent_settings::is_private(self.root, path))
    }

    /// The nearest list that mentions a path decides.
    fn verdict(&mut self, path: &[u8]) -> Option<bool> {
        let file = on_disk(self.root, path);
        let mut folders = file.ancestors().skip(1).take_while(|folder| folder.starts_with(self.root));
        folders.find_map(|folder| {
            let read = || read_rules(folder);
            let rules = self.by_folder.entry(folder.to_owned()).or_insert_with(read);
            let found =
                rules.matched_path_or_any_parents(file.strip_prefix(folder).ok()?, path.ends_with(b"/"));
            (!found.is_none()).then(|| found.is_ignore())
        })
    }
}

/// Git takes braces literally, and this matcher would not.
fn read_rules(folder: &Path) -> Gitignore {
    let (mut rules, bytes) =
        (GitignoreBuilder::new(folder), fs::read(folder.join(INCLUDE_FILE)).unwrap_or_default());
    // Git reads the list as bytes, so a bad byte in one line must not cost the other lines.
    let lines = text::decode(INCLUDE_FILE, &bytes).unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into());
    for line in lines.lines() {
        // Git too passes over a line that it cannot read.
        rules
            .add_line(None, &line.replace('{', "[{]").replace('}', "[}]"))
            .log_error("use a line of .worktreeinclude");
    }
    rules.build().unwrap_or_else(|_| Gitignore::empty())
}

fn included_files(repository: &Repository) -> Result<Vec<BString>> {
    let (mut paths, mut rules) = (repository.untracked_named_by(INCLUDE_FILE)?, IncludeRules::of(repository));
    paths.retain(|path| !path.ends_with(b"/") && rules.lists(path));
    Ok(paths)
}

fn included_beside(repository: &Repository, listing: &Listing) -> Result<Vec<BString>> {
    let has_list = |folder: &[u8]| on_disk(&repository.root, folder).join(INCLUDE_FILE).exists();
    // `included_variables` makes the same test, so no file is copied whose secrets would not be masked.
    if has_list(b"")
        || (listing.folders().into_iter().any(has_list) && repository.has_file_named(INCLUDE_FILE)?)
    {
        included_files(repository)
    } else {
        Ok(Vec::new())
    }
}

/// What another machine needs for its copies: the files, and the lists that name them.
pub fn included_paths(scratch: &Scratch, tree: &TreeId) -> Result<BTreeSet<PathBuf>> {
    let files = included_beside(&scratch.repository, &Listing::of(scratch, tree)?)?;
    let files: Vec<_> = files.iter().map(|path| on_disk(Path::new(""), path)).collect();
    let lists =
        files.iter().flat_map(|file| file.ancestors().skip(1)).map(|folder| folder.join(INCLUDE_FILE));
    Ok(lists
        .filter(|list| scratch.repository.root.join(list).exists())
        .chain(files.iter().cloned())
        .collect())
}

/// The user's own settings for an agent that works on `listing` in the folder `project`, less those that a list excludes.
fn settings_for_agent(repository: &Repository, listing: &Listing, project: &str) -> Result<Vec<BString>> {
    let (mut paths, mut rules) =
        (agent_settings::missing_from(listing, &repository.root, project), IncludeRules::of(repository));
    paths.retain(|path| rules.verdict(path) != Some(false));
    agent_settings::users_own(repository, paths)
}

/// What another machine needs besides [`included_paths`] to run an agent.
pub fn agent_settings_paths(scratch: &Scratch, tree: &TreeId, project: &str) -> Result<Vec<PathBuf>> {
    let paths = settings_for_agent(&scratch.repository, &Listing::of(scratch, tree)?, project)?;
    Ok(paths.iter().map(|path| on_disk(Path::new(""), path)).collect())
}

/// Returns the paths that it copied. It replaces nothing. A node has only the files that were chosen for it.
pub fn copy_agent_settings(
    repository: &Repository,
    listing: &Listing,
    project: &str,
    top: &Path,
    is_node: bool,
) -> Result<Vec<BString>> {
    let mut paths = if is_node {
        agent_settings::missing_from(listing, &repository.root, project)
    } else {
        settings_for_agent(repository, listing, project)?
    };
    paths.retain(|path| {
        let target = on_disk(top, path);
        target.symlink_metadata().is_err() && first_non_folder(top, &target).is_none()
    });
    for path in &paths {
        let original = on_disk(&repository.root, path);
        copy(top, &original, &on_disk(top, path)).cannot_at("copy", &original)?;
    }
    Ok(paths)
}

/// Returns the paths that it copied. A file of `listing` is never replaced, since that tree is what is checked.
pub fn copy_included(repository: &Repository, listing: &Listing, top: &Path) -> Result<Vec<BString>> {
    let (mut paths, folders) = (included_beside(repository, listing)?, listing.folders());
    // A link in the place of a folder would put the copy where it is not listed.
    paths.retain(|path| {
        !is_unreadable(&on_disk(&repository.root, path))
            && !listing.contains(path)
            && !folders.contains(path.as_slice())
            && first_non_folder(top, &on_disk(top, path)).is_none()
    });
    let (links, files): (Vec<_>, Vec<_>) =
        paths.iter().partition(|path| on_disk(&repository.root, path).is_symlink());
    // Links last, when what they point to is there.
    for path in files.into_iter().chain(links) {
        let original = on_disk(&repository.root, path);
        copy(top, &original, &on_disk(top, path)).cannot_at("copy", &original)?;
    }
    Ok(paths)
}

/// A link stays one only if it works inside the workspace. Through any other, an agent would write to the
/// user's own files, or find nothing.
fn copy(top: &Path, original: &Path, target: &Path) -> io::Result<()> {
    remove_tree(target)?;
    target.parent().map_or(Ok(()), fs::create_dir_all)?;
    if let Ok(link) = fs::read_link(original) {
        symlink(link, target)?;
        if target.canonicalize().is_ok_and(|reached| reached.starts_with(top)) {
            return Ok(());
        }
        fs::remove_file(target)?;
    }
    for entry in WalkDir::new(original).follow_links(true).into_iter().flatten() {
        let below = entry.path().strip_prefix(original).map_err(io::Error::other)?;
        let copy: PathBuf = target.iter().chain(below).collect();
        if entry.file_type().is_dir() {
            fs::create_dir_all(copy)?;
        } else if entry.file_type().is_file() {
            fs::copy(entry.path(), copy)?;
        }
    }
    Ok(())
}

/// The variables in the included files and in the agents' settings, so that the secrets among them can be masked.
pub fn included_variables(repository: &Repository) -> Result<Vec<(String, String)>> {
    let included =
        if repository.has_file_named(INCLUDE_FILE)? { included_files(repository)? } else { Vec::new() };
    let mut variables = variables_of_agents(&repository.root);
    for text in included.iter().filter_map(|path| read_if_small(on_disk(&repository.root, path))) {
        variables.extend(text.lines().filter_map(variable));
    }
    Ok(variables)
}

/// The keys in the user's settings for agents. Agents get those settings, and so could copy a key from there.
pub struct AgentKeys(Vec<String>);

impl AgentKeys {
    /// Leaves out any placeholder that stands for a key.
    pub fn of(root: &Path) -> Self {
        static KEY: LazyLock<Regex> = LazyLock::new(|| constant_regex(r"^[\w.~+/=-]{16,}$"));
        let keys = variables_of_agents(root).into_iter().filter(|(name, value)| {
            KEY.is_match(value)
                && value.contains(|c: char| c.is_ascii_digit())
                && is_secret_variable(name, value)
        });
        Self(keys.map(|(_, value)| value).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether `file` has a key that `earlier`, its last stored content, does not.
    pub fn is_added_to(&self, file: &Path, earlier: &[u8]) -> bool {
        let is_file = !self.is_empty() && file.symlink_metadata().is_ok_and(|found| found.is_file());
        let content = is_file.then(|| fs::read(file).ok()).flatten().unwrap_or_default();
        self.0.iter().any(|key| content.contains_str(key) && !earlier.contains_str(key))
    }
}

fn variables_of_agents(root: &Path) -> Vec<(String, String)> {
    static QUOTED: LazyLock<Regex> = LazyLock::new(|| constant_regex(r#"(\w+)"?\s*[:=]\s*"([^"\\]+)""#));
    // MCP servers mostly get their keys in a header or an argument.
    static UNNAMED: LazyLock<Regex> = LazyLock::new(|| {
        constant_regex(
            r#"(?i)(?:"(?:bearer|basic|token) +|--[\w-]*(?:key|token|secret|password)(?:=|"\s*,\s*"))([^"\\\s$]+)""#,
        )
    });
    let mut variables = Vec::new();
    for text in agent_settings::files_with_variables(root).filter_map(read_if_small) {
        variables.extend(text.lines().filter_map(variable));
        variables.extend(QUOTED.captures_iter(&text).map(|found| (found[1].to_owned(), found[2].to_owned())));
        variables.extend(UNNAMED.captures_iter(&text).map(|found| ("TOKEN".to_owned(), found[1].to_owned())));
    }
    variables
}

fn read_if_small(file: PathBuf) -> Option<String> {
    let is_small =
        file.metadata().is_ok_and(|found| found.is_file() && found.len() <= LARGEST_VARIABLES_FILE);
    text::decode("", &is_small.then(|| fs::read(file))?.ok()?).ok()
}

fn variable(line: &str) -> Option<(String, String)> {
    let (name, value) = line.trim_start().trim_start_matches("export ").split_once('=')?;
    let name =
        Some(name.trim()).filter(|name| name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_'))?;
    let unquoted = shell_words::split(value).ok().map(|words| words.join(" "));
    Some((name.to_owned(), unquoted.unwrap_or_else(|| value.to_owned())))
}
