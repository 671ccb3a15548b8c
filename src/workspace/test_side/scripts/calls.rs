//! Finds what one script calls. It has to make sense of recipes too, which are not shell, so it goes by words.

use std::sync::LazyLock;

use regex::Regex;

use crate::model::text::constant_regex;

const SHELLS: &[&str] = &["bash", "sh", "zsh", "dash", "source", "."];
const INTERPRETERS: &[&str] = &["python", "node", "ruby", "perl", "tsx", "awk"];
const TEST_RUNNERS: &[&str] = &["pytest", "unittest", "jest", "vitest", "mocha", "bats", "prove", "--test"];
const FOLDER_OPTIONS: &[&str] = &["-C", "--prefix", "--dir", "--cwd", "--directory", "--workspace", "-w"];
/// Ways in which a script or a recipe names its own folder or program.
const ALIASES: &[(&str, &str)] = &[
    ("$(MAKE)", "make"),
    ("${MAKE}", "make"),
    ("$(SHELL)", "sh"),
    ("$(CURDIR)", "."),
    (r#"$(dirname "$0")"#, "."),
    ("$(dirname $0)", "."),
    (r#"$(dirname "${BASH_SOURCE[0]}")"#, "."),
    ("${0%/*}", "."),
    ("2>&1", ""),
    ("&&", ";"),
    ("||", ";"),
];
const PACKAGE_MANAGERS: &[&str] = &["npm", "pnpm", "yarn", "bun"];
const RECIPE_FILES: &[(&str, &[&str])] =
    &[("make", &["GNUmakefile", "makefile", "Makefile"]), ("just", &["justfile", "Justfile", ".justfile"])];
/// Words that may stand before the program.
const PREFIXES: &[&str] =
    &["env", "exec", "time", "timeout", "if", "then", "else", "do", "!", "uv", "poetry", "run", "npx"];

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Call {
    pub callee: Callee,
    pub usage: Usage,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Callee {
    File(String),
    /// What `diff` or `cmp` is given.
    Compared(Vec<String>),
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

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Usage {
    /// Only its exit code can matter.
    Alone,
    WithArguments,
    OutputIsRead,
    GivenToARunner,
    /// It is not run, but holds the words for a loop or a variable.
    List,
}

pub fn calls_in(folder: &str, script: &str) -> Vec<Call> {
    static LIST: LazyLock<Regex> = LazyLock::new(|| {
        constant_regex(
            r"(?:\bfor .*[(`](?:cat |< *)|\$\(shell cat |\$\(file *< *|\b(?:done|xargs|mapfile)\b[^;]*< *)([\w./-]+)|\bcat ([\w./-]+) *\| *(?:xargs|while)",
        )
    });
    let (mut folder, mut found) = (folder.to_owned(), Vec::new());
    let script =
        ALIASES.iter().fold(script.to_owned(), |script, (alias, plain)| script.replace(alias, plain));
    for line in script.lines().filter(|line| !line.trim_start().starts_with('#')) {
        let lists =
            LIST.captures_iter(line).filter_map(|list| join(&folder, list.get(1).or(list.get(2))?.as_str()));
        found.extend(lists.map(|path| Call { callee: Callee::File(path), usage: Usage::List }));
        let (mut is_captured, first) = (false, found.len());
        for command in line.split_inclusive([';', '&', '|', '(', ')', '`']) {
            let is_read = is_captured
                || command.ends_with('|')
                || (command.contains('>') && !command.contains("/dev/null"));
            is_captured = ["$(", "<(", "`"].iter().any(|opening| command.ends_with(opening));
            let command = command.replace(['"', '\'', ';', '&', '|', '(', ')', '`'], "");
            read_command(&command, is_read, &mut folder, &mut found);
        }
        // Where the line spells out what it expects, the file that it compares is the product.
        if line.contains("echo ") || line.contains("printf ") || line.contains("<<<") {
            found.extract_if(first.., |call| matches!(call.callee, Callee::Compared(_))).for_each(drop);
        }
    }
    found
}

fn read_command(command: &str, is_read: bool, folder: &mut String, found: &mut Vec<Call>) {
    let words = command.split_whitespace().map(|word| word.trim_start_matches('@'));
    let (words, named_folder) = without_folder_option(words);
    let is_for_a_runner =
        words.iter().any(|word| TEST_RUNNERS.contains(word)) && !command.contains("doctest");
    let is_module = words.contains(&"-m");
    let is_prefix = |word: &&str| {
        PREFIXES.contains(word) || word.contains('=') || word.starts_with(|c: char| c.is_ascii_digit())
    };
    let mut words = words.into_iter().filter(|word| !word.starts_with('-')).skip_while(is_prefix);
    let Some(program) = words.next() else { return };
    let arguments: Vec<_> =
        words.filter(|word| !word.contains(['=', '>', '<']) && *word != "pipefail").collect();
    let tool = program.rsplit('/').next().unwrap_or(program);
    let tools_folder = join(folder, named_folder.unwrap_or("."));
    let file = |path: &str, usage| Some(Call { callee: Callee::File(join(folder, path)?), usage });
    let usage = |arguments: usize| match (is_read, arguments) {
        (true, _) => Usage::OutputIsRead,
        (false, 0) => Usage::Alone,
        (false, _) => Usage::WithArguments,
    };
    let alone = |callee| Call { callee, usage: Usage::Alone };
    if program == "cd" {
        let target = arguments.first().filter(|path| !path.contains('$')).and_then(|path| join(folder, path));
        *folder = target.unwrap_or(std::mem::take(folder));
    } else if is_for_a_runner {
        found.extend(
            arguments.iter().filter_map(|path| file(path.split("::").next()?, Usage::GivenToARunner)),
        );
    } else if SHELLS.contains(&tool) && command.contains(" -c ") {
        found.extend(calls_in(folder, &arguments.join(" ")));
    } else if SHELLS.contains(&tool)
        || INTERPRETERS.contains(&tool.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'))
    {
        let path =
            |name: &str| if is_module { format!("{}.py", name.replace('.', "/")) } else { name.to_owned() };
        found.extend(arguments.split_first().and_then(|(name, rest)| file(&path(name), usage(rest.len()))));
    } else if PACKAGE_MANAGERS.contains(&program) {
        let name = arguments.iter().find(|word| !["run", "run-script"].contains(word));
        let name = name.map(|name| if *name == "t" { "test" } else { name });
        let manifest = tools_folder.and_then(|folder| join(&folder, "package.json"));
        found.extend(
            manifest.zip(name).map(|(file, name)| alone(Callee::PackageScript { file, name: name.into() })),
        );
    } else if let Some(((_, files), folder)) =
        RECIPE_FILES.iter().find(|(tool, _)| *tool == program).zip(tools_folder)
    {
        let mut names: Vec<_> = arguments.iter().map(|name| Some((*name).to_owned())).collect();
        names.resize(names.len().max(1), None);
        found.extend(
            names.into_iter().map(|name| alone(Callee::Recipe { folder: folder.clone(), files, name })),
        );
    } else if program.contains('/') {
        found.extend(file(program, usage(arguments.len())));
    } else if ["diff", "cmp"].contains(&program) {
        found.push(alone(Callee::Compared(arguments.iter().filter_map(|path| join(folder, path)).collect())));
    } else if program == "for" {
        // The body of the loop calls them through its variable.
        let scripts = arguments.iter().filter(|word| word.ends_with(".sh"));
        found.extend(scripts.filter_map(|path| file(path, Usage::Alone)));
    }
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
pub fn join(folder: &str, path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')).filter(|part| !matches!(*part, "" | ".")) {
        if part == ".." { parts.pop().map(drop)? } else { parts.push(part) }
    }
    (!path.starts_with('/')).then(|| parts.join("/"))
}
