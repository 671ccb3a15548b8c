//! Reads from git's own trace which revisions an agent has had git write files from.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use bstr::ByteSlice;
use bstr::io::BufReadExt;

use crate::process::LogError;

/// With these set, every git process adds the lines `start git ARGUMENTS` and `worktree FOLDER` to the file.
/// See `git help api-trace2`.
pub fn logging_variables(log: &Path) -> [(&'static str, &std::ffi::OsStr); 2] {
    [("GIT_TRACE2", log.as_os_str()), ("GIT_TRACE2_BRIEF", "1".as_ref())]
}

/// A project's own tests may run git thousands of times.
const MOST_COMMANDS: usize = 50;

/// A git command that may have replaced files with their versions in another commit.
#[derive(Debug, PartialEq)]
pub enum FileCommand {
    /// `checkout`, `switch`, `restore`, `reset`, `read-tree` or `rebase`. Only git can tell whether one of the `words`
    /// is a revision or a path. `is_overlay` says that it deletes nothing if it is given paths.
    Checkout {
        words: Vec<String>,
        paths: Vec<String>,
        is_overlay: bool,
    },
    Revert {
        revisions: Vec<String>,
    },
    /// `switch --orphan`, or a `sparse-checkout` that narrows.
    RemoveFiles,
    /// One that gives out old content for the shell to write, or applies a patch.
    Other,
}

/// The latest different ones that ran in the repository at `top`, oldest first.
pub fn file_commands(log: &Path, top: &Path) -> Vec<FileCommand> {
    let Ok(file) = File::open(log) else { return Vec::new() };
    let (mut commands, mut started) = (Vec::new(), None);
    let mut keep = |command: FileCommand| {
        commands.retain(|earlier| *earlier != command);
        commands.drain(..commands.len().saturating_sub(MOST_COMMANDS - 1));
        commands.push(command);
    };
    let read = BufReader::new(file).for_byte_line(|line| {
        if let Some(arguments) = line.strip_prefix(b"start ") {
            // If another process has got in between, it is not known where the last one ran.
            std::mem::replace(&mut started, parse(&arguments.to_str_lossy())).into_iter().for_each(&mut keep);
        } else if let Some(folder) = line.strip_prefix(b"worktree ") {
            let is_here = || {
                shell_words::split(&folder.to_str_lossy())
                    .is_ok_and(|words| Path::new(&words.join(" ")) == top)
            };
            started.take().filter(|_| is_here()).into_iter().for_each(&mut keep);
        }
        Ok(true)
    });
    read.log_error("read the log of an agent's git commands");
    commands
}

fn parse(line: &str) -> Option<FileCommand> {
    let mut arguments = shell_words::split(line).ok()?.into_iter().skip(1);
    let subcommand = loop {
        match arguments.next()? {
            option if option == "-c" || option == "-C" => drop(arguments.next()),
            option if option.starts_with('-') => {}
            word => break word,
        }
    };
    let mut words = Vec::new();
    while let Some(argument) = arguments.next().filter(|argument| argument != "--") {
        match argument.as_str() {
            "--orphan" if subcommand == "switch" => return Some(FileCommand::RemoveFiles),
            // The name of a new branch follows.
            "-b" | "-B" | "-c" | "-C" | "--orphan" => drop(arguments.next()),
            option if option.starts_with('-') => {
                let source = option.strip_prefix("--source=").or(option.strip_prefix("-s"));
                words.extend(source.filter(|source| !source.is_empty()).map(str::to_owned));
            }
            _ => words.push(argument),
        }
    }
    match subcommand.as_str() {
        "sparse-checkout" if words.first().is_some_and(|word| word == "set" || word == "init") => {
            Some(FileCommand::RemoveFiles)
        }
        "apply" | "archive" | "cat-file" | "checkout-index" => Some(FileCommand::Other),
        "show" if words.iter().any(|word| word.contains(':')) => Some(FileCommand::Other),
        _ if words.is_empty() => None,
        "revert" => Some(FileCommand::Revert { revisions: words }),
        "checkout" | "switch" | "restore" | "reset" | "read-tree" | "rebase" => Some(FileCommand::Checkout {
            words,
            paths: arguments.collect(),
            is_overlay: subcommand == "checkout",
        }),
        _ => None,
    }
}

#[test]
fn only_commands_that_may_name_another_commit_are_kept() {
    let checkout = |words: &[&str], paths: &[&str], is_overlay| {
        let owned = |list: &[&str]| list.iter().map(|word| (*word).to_owned()).collect();
        Some(FileCommand::Checkout { words: owned(words), paths: owned(paths), is_overlay })
    };
    for (line, expected) in [
        ("git checkout -q -b feature main", checkout(&["main"], &[], true)),
        (
            "/usr/bin/git -C sub -c a=b checkout 'HEAD~1' -- 'a b' c",
            checkout(&["HEAD~1"], &["a b", "c"], true),
        ),
        ("git restore --source=main .", checkout(&["main", "."], &[], false)),
        ("git restore -s main --staged a", checkout(&["main", "a"], &[], false)),
        ("git switch --orphan new", Some(FileCommand::RemoveFiles)),
        ("git revert --no-edit HEAD", Some(FileCommand::Revert { revisions: vec!["HEAD".into()] })),
        ("git show main:a", Some(FileCommand::Other)),
        ("git sparse-checkout list", None),
        ("git checkout -- a", None),
        ("git checkout -b feature", None),
        ("git reset --hard", None),
        ("git log main", None),
        ("git commit -m 'unclosed", None),
    ] {
        assert_eq!(parse(line), expected, "{line}");
    }
}
