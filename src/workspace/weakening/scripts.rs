//! Follows commands to the scripts and script entries that they call.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::inventory::holds_tests;
use crate::model::{Sign, SignKind};

type Read<'a> = &'a dyn Fn(&str) -> Option<String>;

const INTERPRETERS: &[&str] =
    &["bash", "sh", "zsh", "dash", "source", ".", "python", "python3", "node", "ruby", "perl", "tsx"];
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
        file: String,
        name: Option<String>,
    },
}

pub fn edits(folder: &str, commands: &[String], old: Read, new: Read) -> Vec<Sign> {
    let mut pending: Vec<_> = commands
        .iter()
        .flat_map(|command| callees(folder, command))
        .map(|callee| (folder.to_owned(), callee))
        .collect();
    let (mut seen, mut signs) = (BTreeSet::new(), Vec::new());
    while let Some((folder, callee)) = pending.pop() {
        let (path, name) = callee.place();
        let is_established =
            |text: &String| !text.contains(NO_TEST_YET) && (name.is_some() || !holds_tests(path, text));
        let Some(text) =
            seen.insert(callee.clone()).then(|| callee.text(old)).flatten().filter(is_established)
        else {
            continue;
        };
        if callee.text(new).as_ref() != Some(&text) {
            signs.push(Sign { path: path.into(), kind: SignKind::EditedScript, name: name.map(Into::into) });
        }
        let folder = if matches!(callee, Callee::File(_)) {
            &folder
        } else {
            path.rsplit_once('/').map_or("", |(own, _)| own)
        };
        pending.extend(
            callees(folder, &text)
                .into_iter()
                .chain(callee.prerequisites(&text))
                .map(|next| (folder.to_owned(), next)),
        );
    }
    signs
}

fn callees(folder: &str, script: &str) -> Vec<Callee> {
    let (mut folder, mut found) = (folder.to_owned(), Vec::new());
    for command in script
        .lines()
        .filter(|line| !line.trim_start().starts_with('#'))
        .flat_map(|line| line.split([';', '&', '|', '(', ')']))
    {
        let words = command.split_whitespace().map(|word| word.trim_matches(['"', '\'', '@']));
        let is_prefix = |word: &&str| {
            PREFIXES.contains(word) || word.contains('=') || word.starts_with(|c: char| c.is_ascii_digit())
        };
        let mut words = words.filter(|word| !word.starts_with('-')).skip_while(is_prefix);
        let Some(program) = words.next() else { continue };
        let mut arguments = words.filter(|word| !word.contains(['=', '>', '<']));
        let in_folder = |path: &str| join(&folder, path);
        if program == "cd" {
            folder =
                arguments.next().filter(|path| !path.contains('$')).and_then(in_folder).unwrap_or(folder);
        } else if INTERPRETERS.contains(&program.rsplit('/').next().unwrap_or(program)) {
            found.extend(arguments.next().and_then(in_folder).map(Callee::File));
        } else if PACKAGE_MANAGERS.contains(&program) {
            let name = arguments
                .find(|word| !["run", "run-script"].contains(word))
                .map(|name| if name == "t" { "test" } else { name });
            found.extend(
                in_folder("package.json")
                    .zip(name)
                    .map(|(file, name)| Callee::PackageScript { file, name: name.into() }),
            );
        } else if let Some((_, files)) = RECIPE_FILES.iter().find(|(tool, _)| *tool == program) {
            let mut names: Vec<_> = arguments.map(|name| Some(name.to_owned())).collect();
            names.resize(names.len().max(1), None);
            let files = files.iter().filter_map(|file| in_folder(file));
            found.extend(files.flat_map(|file| {
                names.clone().into_iter().map(move |name| Callee::Recipe { file: file.clone(), name })
            }));
        } else if program.contains('/') {
            found.extend(in_folder(program).map(Callee::File));
        }
    }
    found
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
    fn place(&self) -> (&str, Option<&str>) {
        match self {
            Self::File(file) => (file, None),
            Self::PackageScript { file, name } => (file, Some(name)),
            Self::Recipe { file, name } => (file, name.as_deref()),
        }
    }

    fn text(&self, read: Read) -> Option<String> {
        #[derive(Deserialize)]
        struct Package {
            scripts: std::collections::HashMap<String, String>,
        }
        let content = read(self.place().0)?;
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
        let Self::Recipe { file, .. } = self else { return Vec::new() };
        let names = text.lines().filter_map(rule).flat_map(|(_, needs)| needs.split_whitespace());
        names.map(|name| Self::Recipe { file: file.clone(), name: Some(name.into()) }).collect()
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
