//! Denials that a message gives away by a path and the system's error.

use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::Reader;
use crate::model::text::constant_regex;
use crate::model::{Backend, Problem};
use crate::operation::isolation::launch::Isolated;
use crate::operation::isolation::user_home::resolved;
use crate::process::{Access, Policy};

/// Some tools name the path first, and the system's error this many lines later.
const LINES_TO_CAUSE: usize = 6;

static REFUSED: LazyLock<Regex> = LazyLock::new(|| {
    constant_regex(
        r"(?i-u)read-only file ?system|permission denied|operation not permitted|\bE(ACCES|ROFS|PERM)\b|AccessDeniedException",
    )
});
static MISSING: LazyLock<Regex> = LazyLock::new(|| {
    constant_regex(
        r"(?i-u)no such file|\bENOENT\b|not found|does not exist|(cannot|can't|could not) (find|open|cd)|not an existing",
    )
});

impl Reader<'_> {
    pub(super) fn explain_error(&self, line: &str, earlier: &[&str]) -> Option<Problem> {
        let error = REFUSED.find(line).or_else(|| MISSING.find(line))?;
        let stands_alone =
            line[..error.start()].chars().all(|c| !c.is_alphabetic()) && paths_in(line).is_empty();
        let earlier = earlier.iter().rev().take(if stands_alone { LINES_TO_CAUSE } else { 0 });
        let paths =
            [&line].into_iter().chain(earlier).map(|line| paths_in(line)).find(|paths| !paths.is_empty())?;
        paths.into_iter().rev().take(2).find_map(|written| self.explain_path(&self.locate(written), line))
    }

    /// For a denied write whose message has no full path. With no task's work in the workspace, little else gives these errors.
    pub(super) fn explain_vaguely(&self, line: &str) -> Option<Problem> {
        static DENIED_WRITE: LazyLock<Regex> = LazyLock::new(|| {
            constant_regex(
                r"(?i)read-only file ?system|write a readonly database|cannot (touch|create|remove).*: permission denied",
            )
        });
        let is_denied = self.is_base
            && self.child.launch.policy.is_some()
            && DENIED_WRITE.is_match(line)
            && paths_in(line).is_empty();
        is_denied.then(|| {
            Problem::new(
                "the sandbox does not let it write outside its workspace, and its output does not say where it tried",
                "Add that folder to sandbox_writable in looper.toml, and start Looper again.",
            )
        })
    }

    /// The path that `written` starts with. It may go on after a space, and be in the private home.
    fn locate(&self, written: &str) -> PathBuf {
        let Isolated { launch, private_home, user, .. } = self.child;
        let ends = written.match_indices(' ').map(|(at, _)| at).chain([written.len()]);
        let readings: Vec<_> = ends
            .map(|end| {
                let path = without_dots(
                    &Path::new(&launch.directory).join(written[..end].trim_end_matches([',', ';', ')'])),
                );
                match private_home
                    .as_ref()
                    .and_then(|home| path.strip_prefix(home).ok())
                    .map(|name| user.locate(name))
                {
                    Some(users)
                        if resolved(&path).starts_with(self.runtime)
                            && !self.is_hidden(&resolved(&users)) =>
                    {
                        path
                    }
                    Some(users) => resolved(&users),
                    None => resolved(&path),
                }
            })
            .collect();
        // The shortest reading among those of which the most exists.
        let existing = |path: &&PathBuf| {
            path.ancestors().find(|outer| outer.exists()).map(|outer| outer.as_os_str().len())
        };
        readings.iter().rev().max_by_key(existing).cloned().unwrap_or_default()
    }

    fn is_hidden(&self, path: &Path) -> bool {
        self.child.launch.policy.as_ref().is_some_and(|policy| !policy.can_read(path))
    }

    fn explain_path(&self, path: &Path, line: &str) -> Option<Problem> {
        let Isolated { launch, checkouts, user, private_home, .. } = self.child;
        if path.starts_with(&checkouts.workspace)
            || private_home.as_ref().is_some_and(|home| path.starts_with(home))
        {
            return None;
        }
        // A search has gone on to the user's version of a file, because the task has deleted its own.
        let is_deleted = self.child.installed_copies.iter().any(|copy| path.starts_with(copy))
            || checkouts.in_workspace(path).is_some_and(|twin| !twin.exists());
        if is_deleted && !self.is_base {
            return None;
        }
        if let Some(difference) = self.explain_surroundings(path) {
            return Some(difference);
        }
        let is_loopers = path.starts_with(self.runtime)
            || self.terms.hidden_checks.iter().any(|folder| path.starts_with(resolved(folder)));
        let policy = launch.policy.as_ref().filter(|_| !is_loopers)?;
        let (shown, is_refused) = (user.shortened(path), REFUSED.is_match(line));
        match policy.rule_for(path) {
            (_, Access::Hidden) if checkouts.contain(path) && (is_refused || path.exists()) => {
                Some(Problem::new(
                    format!(
                        "it reaches for {shown} in your checkout, which checks cannot see: they have to judge the workspace's files"
                    ),
                    if checkouts.in_workspace(path).is_some_and(|twin| twin.exists()) {
                        "Have the command, and any link or setting that it follows, use a path from the project's folder.".into()
                    } else {
                        format!(
                            "Have setup make it in the workspace. Or, if it holds no code under test, {}",
                            self.to_read([path])
                        )
                    },
                ))
            }
            (hidden, Access::Hidden) if path.exists() => Some(Problem::new(
                format!("the sandbox hides {shown}"),
                format!("To show it, {}", self.to_read([hidden])),
            )),
            (_, Access::Replaced(_)) if path.exists() && self.is_base => Some(Problem::new(
                format!("the sandbox has a temporary folder of its own, without {shown}"),
                format!("To show it, {}", self.to_read([path])),
            )),
            (_, Access::Read) if is_refused && is_socket(path) && !policy.can_connect(path) => {
                Some(Problem::new(
                    format!("the sandbox hides the socket {shown}"),
                    format!("To show it, {}", self.to_read([path])),
                ))
            }
            (_, Access::Read)
                if is_refused && !self.has_met_no_program && is_denied_write(policy, path, line) =>
            {
                Some(Problem::new(
                    format!("the sandbox does not let it write to {shown}"),
                    self.to_write(path)?,
                ))
            }
            _ => None,
        }
    }

    /// For a path that leaves the workspace by `..`, and that exists from the checkout.
    fn explain_surroundings(&self, path: &Path) -> Option<Problem> {
        let checkouts = &self.child.checkouts;
        let mut outward =
            checkouts.workspace.ancestors().zip(checkouts.roots.first()?.ancestors()).enumerate().take(4);
        let (steps, rest, theirs) =
            outward.find_map(|(steps, (own, theirs))| Some((steps, path.strip_prefix(own).ok()?, theirs)))?;
        let (relative, real) = (format!("{}{}", "../".repeat(steps), rest.display()), theirs.join(rest));
        (!path.exists() && real.exists()).then(|| {
            Problem::new(
                format!("it needs {relative}, which is beside your checkout but not beside a workspace"),
                format!(
                    "Name it by its full path, {}, or bring it into the repository. In the sandbox, a workspace also has each folder that a tracked file or the command names as ../NAME.",
                    real.display()
                ),
            )
        })
    }
}

/// Bubblewrap's mounts give an error of their own. Landlock's is also what a file gives that is not executable.
fn is_denied_write(policy: &Policy, path: &Path, line: &str) -> bool {
    let is_read_only = line.to_lowercase().contains("read-only") || line.contains("EROFS");
    let is_system = ["/proc", "/sys"].iter().any(|folder| path.starts_with(folder))
        || path.parent().is_none_or(|folder| folder == "/dev");
    !is_system && (is_read_only || policy.backend != Backend::Bubblewrap)
}

fn is_socket(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| std::os::unix::fs::FileTypeExt::is_socket(&found.file_type()))
}

/// The paths in a message that start with `/` or `../`, each up to the next quote or colon. Those that say which program or
/// line of source is speaking are left out.
fn paths_in(line: &str) -> Vec<&str> {
    static PATH: LazyLock<Regex> = LazyLock::new(|| {
        constant_regex(
            r#"(?:^|[\s"'`‘(\[=]|unix://|file:(?://)?)((?:\.\.)?/[^"'`’:\[\]]+)(: line [0-9]|: ?[0-9]|", line [0-9]|: .*: )?"#,
        )
    });
    let mut paths = Vec::new();
    let mut from = 0;
    while let Some(found) = PATH.captures_at(line, from) {
        let Some(path) = found.get(1) else { break };
        let is_speaker =
            found.get(2).is_some_and(|after| path.start() == 0 || !after.as_str().ends_with(": "));
        paths.extend((!is_speaker).then_some(path.as_str()));
        // Another path may follow after a space.
        from = path.as_str().find(" /").map_or(path.end(), |space| path.start() + space);
    }
    paths
}

fn without_dots(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut plain, part| {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
        plain
    })
}

#[test]
fn the_path_at_fault_is_told_from_the_program_that_reports_it() {
    for (line, expected) in [
        ("/run/op/script.sh: line 1: /home/me/my file: Permission denied", &["/home/me/my file"][..]),
        ("/bin/sh: 1: cannot create /srv/x: Read-only file system", &["/srv/x"]),
        ("/usr/bin/touch: cannot touch 'x': Permission denied", &[]),
        ("mkdir: cannot create directory ‘/srv/x’: Read-only file system", &["/srv/x"]),
        ("PermissionError: [Errno 13] Permission denied: '/srv/x'", &["/srv/x"]),
        ("Error: EROFS: read-only file system, rename '/srv/a' -> '/srv/b'", &["/srv/a", "/srv/b"]),
        ("go: open /srv/x: permission denied: twice", &["/srv/x"]),
        ("cat: ../lib/x: No such file or directory", &["../lib/x"]),
        ("  File \"/usr/lib/os.py\", line 2, in open", &[]),
        ("GET https://example.org/a: permission denied", &[]),
    ] {
        assert_eq!(paths_in(line), expected, "{line}");
    }
}
