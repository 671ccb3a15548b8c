//! Keeps the user's checkout out of a command's sight, so that a check cannot pass on the wrong code. The environment's
//! search paths lead to the workspace in its place.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::settings_files::holds_a_secret;
use super::user_home::resolved;
use crate::git::{Repository, names_after_two_dots};
use crate::process::{Access, Launch, LogError, Policy};

/// The variables through which programs find code.
const SEARCH_PATHS: &[&str] = &[
    "PATH",
    "PYTHONPATH",
    "MYPYPATH",
    "NODE_PATH",
    "CLASSPATH",
    "RUBYLIB",
    "BUNDLE_GEMFILE",
    "PERL5LIB",
    "LUA_PATH",
    "JULIA_PROJECT",
    "GOWORK",
    "GOBIN",
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
    "LIBRARY_PATH",
    "LD_LIBRARY_PATH",
    "DYLD_LIBRARY_PATH",
    "PKG_CONFIG_PATH",
    "CMAKE_PREFIX_PATH",
];

#[derive(Clone)]
pub struct Checkouts {
    /// The user's, and the main one if that is a linked worktree. A node may share a file system that has them.
    pub roots: Vec<PathBuf>,
    pub workspace: PathBuf,
}

impl Checkouts {
    pub fn are_hidden_by(&self, policy: &Policy) -> bool {
        self.roots.iter().any(|root| policy.rule_for(root) == (root, &Access::Hidden))
    }

    pub fn contain(&self, path: &Path) -> bool {
        self.in_workspace(path).is_some()
    }

    /// The workspace's twin of a path in a checkout.
    pub fn in_workspace(&self, path: &Path) -> Option<PathBuf> {
        let path = Some(path)
            .filter(|path| path.is_absolute() && !path.starts_with(&self.workspace))
            .map(resolved)?;
        let inside = self.roots.iter().find_map(|root| path.strip_prefix(root).ok())?;
        Some(self.workspace.iter().chain(inside).collect())
    }

    /// Returns the folders of installed tools that a search path has in a checkout. They stay in use, since the workspace has
    /// none. `is_chosen` picks the paths that the user has asked to keep.
    pub fn redirect(&self, launch: &mut Launch, is_chosen: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
        let mut installed = Vec::new();
        for name in SEARCH_PATHS {
            launch.edit_path_list(name, |entry| match (self.in_workspace(&entry), installed_tools(&entry)) {
                (None, _) => {
                    // The way to it may be hidden, as with the links that direnv and fnm make.
                    let is_behind_a_link = entry
                        .ancestors()
                        .skip(1)
                        .any(|outer| self.contain(outer) || outer.starts_with("/run/user"));
                    vec![if is_behind_a_link { resolved(&entry) } else { entry }]
                }
                (Some(twin), Some(folder)) if self.contain(&folder) => {
                    let is_python = !folder.ends_with("node_modules");
                    installed.push(folder);
                    if is_python { vec![entry] } else { vec![twin, entry] }
                }
                (Some(twin), _) if is_chosen(&resolved(&entry)) => vec![twin, entry],
                (Some(twin), _) => vec![twin],
            });
        }
        installed
    }

    /// `text` with each path in a checkout replaced by its twin, if the workspace has one.
    pub fn aim_at_workspace(&self, text: &str) -> String {
        let is_in_a_name = |c: char| c.is_alphanumeric() || "/._-".contains(c);
        let (mut text, workspace) = (text.to_owned(), self.workspace.to_string_lossy());
        for root in self.roots.iter().filter_map(|root| root.to_str()) {
            // The text may be a command, whose quotes were chosen for the other path.
            if !workspace.chars().all(|c| is_in_a_name(c) || root.contains(c)) {
                continue;
            }
            for start in text.rmatch_indices(root).map(|(start, _)| start).collect::<Vec<_>>() {
                let end = start + root.len();
                let rest = text[end..].split(|c| !is_in_a_name(c)).next().unwrap_or_default();
                let path = Path::new(root).join(rest.trim_start_matches('/'));
                let is_whole = !text[..start].ends_with(['/', '.']) || text[..start].ends_with("://");
                let has_twin = self.in_workspace(&path).is_some_and(|twin| twin.exists())
                    && installed_tools(&path).is_none();
                // To write there is denied, and must not become a change to the workspace.
                let is_written = text[..start].trim_end_matches([' ', '"', '\'']).ends_with('>');
                if is_whole && !is_written && (rest.is_empty() || rest.starts_with('/')) && has_twin {
                    text.replace_range(start..end, &workspace);
                }
            }
        }
        text
    }

    /// Some programs on `PATH` are links into a checkout, as after `npm link`. Each gets a link to its twin in `folder`, which
    /// then comes first. Returns the Python environments that other links lead to, as those of pipx do.
    pub fn redirect_links(&self, launch: &mut Launch, folder: &Path) -> BTreeSet<PathBuf> {
        const OF_THE_SYSTEM: [&str; 4] = ["/bin", "/sbin", "/usr/bin", "/usr/sbin"];
        let (search_path, mut environments) =
            (launch.variable("PATH").cloned().unwrap_or_default(), BTreeSet::new());
        let folders = std::env::split_paths(&search_path).filter(|folder| {
            folder.is_absolute() && !OF_THE_SYSTEM.iter().any(|own| folder == Path::new(own))
        });
        let entries = folders
            .filter(|folder| !folder.starts_with(&self.workspace))
            .flat_map(|folder| folder.read_dir().into_iter().flatten().flatten());
        for link in entries
            .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()))
            .map(|entry| entry.path())
        {
            let (Ok(program), Some(name)) = (link.canonicalize(), link.file_name()) else { continue };
            let is_first = || which::which_in(name, Some(&search_path), "/").is_ok_and(|first| first == link);
            match (installed_tools(&program), self.in_workspace(&program)) {
                (Some(tools), _) => environments.extend(tools.join("pyvenv.cfg").exists().then_some(tools)),
                (None, Some(twin)) if is_first() && !folder.join(name).is_symlink() => {
                    std::fs::create_dir_all(folder)
                        .and_then(|()| symlink(twin, folder.join(name)))
                        .log_error("redirect a link");
                }
                _ => {}
            }
        }
        launch.prepend_to_path_list("PATH", folder.exists().then(|| folder.to_owned()));
        environments
    }

    /// Links the folders beside the checkout that the project or `command` names as `../NAME`. Only the sandbox makes that
    /// safe, by keeping them read-only.
    pub fn link_siblings(&self, policy: &mut Policy, named: &BTreeSet<String>, command: &str) {
        let (Some(theirs), Some(own)) =
            (self.roots.first().and_then(|root| root.parent()), self.workspace.parent())
        else {
            return;
        };
        // Tools would take packages from that one without being asked.
        for name in
            named.iter().cloned().chain(names_after_two_dots(command)).filter(|name| name != "node_modules")
        {
            let (sibling, link) = (theirs.join(&name), own.join(&name));
            if sibling.is_dir() && self.workspace.file_name() != Some(OsStr::new(&name)) {
                policy.keep_in_place(&sibling);
                if !link.is_symlink() {
                    symlink(sibling, link).log_error("link a folder beside the checkout");
                }
            }
        }
    }
}

/// The workspace's git borrows the repository's objects. Its configuration may have a token in a remote's URL.
pub fn show_git_objects(policy: &mut Policy, repository: &Repository) {
    let of_submodules = WalkDir::new(repository.common_dir.join("modules"))
        .into_iter()
        .filter_entry(|entry| entry.file_name() != "objects");
    let of_submodules = of_submodules
        .flatten()
        .filter(|entry| entry.file_name() == "config")
        .map(walkdir::DirEntry::into_path);
    for config in
        of_submodules.chain([repository.common_dir.join("config")]).filter(|file| holds_a_secret(file))
    {
        policy.set(config, Access::Hidden);
    }
    let alternates =
        std::fs::read_to_string(repository.objects_dir().join("info/alternates")).unwrap_or_default();
    let borrowed = alternates.lines().map(|line| repository.objects_dir().join(line));
    for folder in ["lfs", "modules"]
        .map(|name| repository.common_dir.join(name))
        .into_iter()
        .chain([repository.objects_dir()])
        .chain(borrowed)
    {
        policy.show(folder);
    }
}

/// The Python environment or `node_modules` that holds `path`.
fn installed_tools(path: &Path) -> Option<PathBuf> {
    let is_environment = |folder: &&Path| {
        folder.ends_with("node_modules")
            || folder.join("pyvenv.cfg").is_file()
            || folder.join("conda-meta").is_dir()
    };
    let folder = path.is_absolute().then(|| path.ancestors().take(4).find(is_environment))??;
    Some(folder.to_owned()).filter(|folder| !folder.join(".git").exists())
}
