//! Follows commands to the scripts and script entries that they call.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::inventory::holds_tests;
use crate::model::{Sign, SignKind};

type Read<'a> = &'a dyn Fn(&str) -> Option<String>;

const SHELLS: &[&str] = &["bash", "sh", "zsh", "dash", "source", "."];
/// These also run the product itself, so only a file with one of `TOOLING` in its path counts.
const INTERPRETERS: &[&str] = &["python", "node", "ruby", "perl", "tsx"];
const TOOLING: &[&str] = &[
    "test", "spec", "check", "verif", "valid", "lint", "smoke", "ci/", "script", "tool", "setup", "build",
    "run",
];
const FOLDER_OPTIONS: &[&str] = &["-C", "--prefix", "--dir", "--cwd", "--directory", "--workspace", "-w"];
/// Ways in which a script or a recipe names its own folder or program.
const ALIASES: &[(&str, &str)] = &[
    ("$(MAKE)", "make"),
    ("${MAKE}", "make"),
    (r#"$(dirname "$0")"#, "."),
    ("$(dirname $0)", "."),
    (r#"$(dirname "${BASH_SOURCE[0]}")"#, "."),
    ("${0%/*}", "."),
];
const PACKAGE_MANAGERS: &[&str] = &["npm", "pnpm", "yarn", "bun"];
const RECIPE_FILES: &[(&str, &[&str])] =
    &[("make", &["GNUmakefile", "makefile", "Makefile"]), ("just", &["justfile", "Justfile", ".justfile"])];
/// Words that may stand before the program.
const PREFIXES: &[&str] =
    &["env", "exec", "time", "timeout", "if", "then", "else", "do", "!", "uv", "poetry", "run", "npx"];
/// What `npm init` writes. Replacing it creates the project's first check.
const NO_TEST_YET: &str = "no test specified";

/// Something that a command calls.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Callee {
    File(String),
    PackageScript {
        file: String,
        name: String,
    },
    /// With no name, the first one.
    Recipe {
        folder: String,
        files: &'static [&'static str],
        name: Option<String>,
    },
}

pub fn edits(folder: &str, commands: &[String], old: Read, new: Read) -> Vec<Sign> {
    let edited = reached(folder, commands, old)
        .into_iter()
        .filter(|(callee, text)| callee.text(new).as_ref() != Some(text));
    let sign = |(callee, _): (Callee, _)| {
        let (path, name) = callee.place(old);
        Sign { path, kind: SignKind::EditedScript, name: name.map(Into::into) }
    };
    edited.map(sign).collect()
}

pub fn any_mentions(folder: &str, commands: &[String], read: Read, words: &[&str]) -> bool {
    reached(folder, commands, read).iter().any(|(_, text)| words.iter().any(|word| text.contains(word)))
}

/// What `commands` call, directly or through other scripts, each with its text.
fn reached(folder: &str, commands: &[String], read: Read) -> Vec<(Callee, String)> {
    let mut pending: Vec<_> = commands
        .iter()
        .flat_map(|command| callees(folder, command))
        .map(|callee| (folder.to_owned(), callee))
        .collect();
    let (mut seen, mut found) = (BTreeSet::new(), Vec::new());
    while let Some((folder, callee)) = pending.pop() {
        let (path, name) = callee.place(read);
        let path = path.as_str();
        let is_established =
            |text: &String| !text.contains(NO_TEST_YET) && (name.is_some() || !holds_tests(path, text));
        let Some(text) =
            seen.insert(callee.clone()).then(|| callee.text(read)).flatten().filter(is_established)
        else {
            continue;
        };
        found.push((callee.clone(), text.clone()));
        // A script may run where it was called, or go to its own folder first.
        let own_folder = path.rsplit_once('/').map_or("", |(own, _)| own);
        for folder in
            matches!(callee, Callee::File(_)).then_some(folder.as_str()).into_iter().chain([own_folder])
        {
            pending.extend(
                callees(folder, &text)
                    .into_iter()
                    .chain(callee.prerequisites(&text))
                    .map(|next| (folder.to_owned(), next)),
            );
        }
    }
    found
}

fn callees(folder: &str, script: &str) -> Vec<Callee> {
    let (mut folder, mut found) = (folder.to_owned(), Vec::new());
    let script =
        ALIASES.iter().fold(script.to_owned(), |script, (alias, plain)| script.replace(alias, plain));
    for command in script
        .lines()
        .filter(|line| !line.trim_start().starts_with('#'))
        .flat_map(|line| line.split([';', '&', '|', '(', ')']))
    {
        let unquoted = command.replace(['"', '\''], "");
        let (words, named_folder) =
            without_folder_option(unquoted.split_whitespace().map(|word| word.trim_start_matches('@')));
        let is_prefix = |word: &&str| {
            PREFIXES.contains(word) || word.contains('=') || word.starts_with(|c: char| c.is_ascii_digit())
        };
        let mut words = words.into_iter().filter(|word| !word.starts_with('-')).skip_while(is_prefix);
        let Some(program) = words.next() else { continue };
        let mut arguments = words.filter(|word| !word.contains(['=', '>', '<']));
        let in_folder = |path: &str| join(&folder, path);
        let tools_folder = in_folder(named_folder.unwrap_or("."));
        let tool = program.rsplit('/').next().unwrap_or(program);
        if program == "cd" {
            folder =
                arguments.next().filter(|path| !path.contains('$')).and_then(in_folder).unwrap_or(folder);
        } else if SHELLS.contains(&tool) {
            // The first word may be an option's value, as in `-o pipefail`, or another program, as after `-c`.
            let rest = arguments.skip_while(|word| *word == "pipefail").collect::<Vec<_>>();
            found.extend(rest.first().copied().and_then(in_folder).map(Callee::File));
            found.extend(
                unquoted.contains("c ").then(|| callees(&folder, &rest.join(" "))).into_iter().flatten(),
            );
        } else if INTERPRETERS.contains(&tool.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')) {
            let file = arguments.find(|word| word.contains(['.', '/'])).and_then(in_folder);
            found.extend(
                file.filter(|file| TOOLING.iter().any(|word| file.to_lowercase().contains(word)))
                    .map(Callee::File),
            );
        } else if PACKAGE_MANAGERS.contains(&program) {
            let name = arguments
                .find(|word| !["run", "run-script"].contains(word))
                .map(|name| if name == "t" { "test" } else { name });
            found.extend(
                tools_folder
                    .and_then(|folder| join(&folder, "package.json"))
                    .zip(name)
                    .map(|(file, name)| Callee::PackageScript { file, name: name.into() }),
            );
        } else if let Some((_, files)) = RECIPE_FILES.iter().find(|(tool, _)| *tool == program) {
            let mut names: Vec<_> = arguments.map(|name| Some(name.to_owned())).collect();
            names.resize(names.len().max(1), None);
            found.extend(
                names
                    .into_iter()
                    .filter_map(|name| Some(Callee::Recipe { folder: tools_folder.clone()?, files, name })),
            );
        } else if program.contains('/') {
            found.extend(in_folder(program).map(Callee::File));
        }
    }
    found
}

/// Takes out an option such as `-C web`, and returns its value.
fn without_folder_option<'a>(mut words: impl Iterator<Item = &'a str>) -> (Vec<&'a str>, Option<&'a str>) {
    let (mut rest, mut folder) = (Vec::new(), None);
    while let Some(word) = words.next() {
        let (option, value) =
            word.split_once('=').map_or((word, None), |(option, value)| (option, Some(value)));
        let takes_one = rest.iter().any(|word| *word == "make" || PACKAGE_MANAGERS.contains(word));
        if takes_one && FOLDER_OPTIONS.contains(&option) {
            folder = value.or_else(|| words.next())
        } else {
            rest.push(word)
        }
    }
    (rest, folder)
}

/// Absent if it leads out of the repository.
fn join(folder: &str, path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')).filter(|part| !matches!(*part, "" | ".")) {
        if part == ".." { parts.pop().map(drop)? } else { parts.push(part) }
    }
    (!path.starts_with('/')).then(|| parts.join("/"))
}

impl Callee {
    /// Of several recipe files, a tool reads the first that there is.
    fn place(&self, read: Read) -> (String, Option<&str>) {
        match self {
            Self::File(file) => (file.clone(), None),
            Self::PackageScript { file, name } => (file.clone(), Some(name)),
            Self::Recipe { folder, files, name } => {
                let file =
                    files.iter().filter_map(|file| join(folder, file)).find(|file| read(file).is_some());
                (file.unwrap_or_default(), name.as_deref())
            }
        }
    }

    fn text(&self, read: Read) -> Option<String> {
        #[derive(Deserialize)]
        struct Package {
            scripts: std::collections::HashMap<String, String>,
        }
        let content = read(&self.place(read).0)?;
        match self {
            Self::File(_) => Some(content),
            Self::PackageScript { name, .. } => {
                let Package { scripts } = serde_json::from_str(&content).ok()?;
                scripts.get(name)?;
                Some(
                    ["pre", "", "post"]
                        .iter()
                        .filter_map(|when| scripts.get(&format!("{when}{name}")))
                        .map(|line| format!("{line}\n"))
                        .collect(),
                )
            }
            Self::Recipe { name, .. } => recipe(&content, name.as_deref()),
        }
    }

    fn prerequisites(&self, text: &str) -> Vec<Self> {
        let Self::Recipe { folder, files, .. } = self else { return Vec::new() };
        let names = text.lines().filter_map(rule).flat_map(|(_, needs)| needs.split_whitespace());
        names.map(|name| Self::Recipe { folder: folder.clone(), files, name: Some(name.into()) }).collect()
    }
}

/// The targets and prerequisites of a line that starts a rule.
fn rule(line: &str) -> Option<(&str, &str)> {
    line.split_once(':').filter(|(targets, needs)| {
        !line.starts_with([' ', '\t', '#', '.']) && !targets.contains('=') && !needs.starts_with('=')
    })
}

/// Every rule for it, since a later one would take the first one's place.
fn recipe(content: &str, name: Option<&str>) -> Option<String> {
    let name = name.or_else(|| content.lines().find_map(rule)?.0.split_whitespace().next())?;
    let mut is_inside = false;
    let own =
        content.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#')).filter(|line| {
            if !line.starts_with([' ', '\t']) {
                is_inside = rule(line)
                    .is_some_and(|(targets, _)| targets.split_whitespace().any(|target| target == name));
            }
            is_inside
        });
    Some(own.collect::<Vec<_>>().join("\n")).filter(|text| !text.is_empty())
}
