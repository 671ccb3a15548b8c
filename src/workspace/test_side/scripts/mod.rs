//! Follows commands to the scripts, recipes and lists of tests that they use.

mod calls;
mod make;

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use self::calls::{Call, Callee, Usage, calls_in, join};
use super::names;
use super::text_file::Read;
use crate::model::text::constant_regex;

/// What `npm init` writes. Replacing it creates the project's first check.
const NO_TEST_YET: &str = "no test specified";
const MOST_CALLEES: usize = 2000;

/// All that some commands use, directly or through other scripts.
#[derive(Default)]
pub struct Reach {
    scripts: Vec<Script>,
    /// The texts of the scripts that are the product, which the others only try out.
    products: Vec<String>,
    /// The files that are wholly on the test side, whether they exist or not.
    files: BTreeSet<String>,
    lists: BTreeSet<String>,
    /// The scripts that are called through a variable or a wildcard, as what their paths start and end with.
    patterns: Vec<(String, String)>,
    missing: Vec<Callee>,
}

/// A file, a recipe or an entry of `package.json` that judges the product.
pub struct Script {
    pub path: String,
    pub entry: Option<String>,
    /// With its variables filled in.
    pub text: String,
}

impl Reach {
    pub fn of(folder: &str, commands: &[String], read: Read) -> Self {
        let calls = commands.iter().flat_map(|command| calls_in(folder, command));
        let mut pending: Vec<_> = calls.map(|call| (folder.to_owned(), call)).collect();
        let (mut seen, mut reach) = (BTreeSet::new(), Self::default());
        while let Some((folder, call)) = pending.pop().filter(|_| seen.len() < MOST_CALLEES) {
            if !seen.insert(call.clone()) {
                continue;
            }
            let Some(script) = reach.load(&call, read) else { continue };
            // A script may run where it was called, or go to its own folder first.
            let own_folder = names::folder_of(&script.path);
            let called_in = matches!(call.callee, Callee::File(_)).then_some(folder.as_str());
            for folder in called_in.into_iter().chain([own_folder]) {
                let next = calls_in(folder, &script.text)
                    .into_iter()
                    .chain(prerequisites(&call.callee, &script.text));
                pending.extend(next.map(|next| (folder.to_owned(), next)));
            }
            if reach.same_as(&script).is_none() {
                reach.scripts.push(script);
            }
        }
        reach
    }

    /// Absent if there is nothing to follow.
    fn load(&mut self, Call { callee, usage }: &Call, read: Read) -> Option<Script> {
        match callee {
            Callee::Compared(paths) => {
                // Of two files in git, either could be the product.
                let known: Vec<_> = paths.iter().filter(|path| read(path).is_some()).collect();
                self.files.extend(known.first().filter(|_| known.len() == 1).map(|path| (*path).clone()));
            }
            Callee::File(path) if *usage == Usage::Alone => self.patterns.extend(pattern_of(path)),
            _ => {}
        }
        let Some(script) = script_of(callee, read).filter(|script| !script.text.contains(NO_TEST_YET)) else {
            self.missing.push(callee.clone());
            if let Callee::Recipe { folder, files, .. } = callee {
                self.files.extend(files.iter().filter_map(|file| join(folder, file)));
            }
            return None;
        };
        self.patterns.extend(compared_folders(&script));
        match callee {
            Callee::File(path) if !judges(&script, *usage, read) => {
                self.products.push(script.text);
                return None;
            }
            Callee::File(path) if *usage == Usage::List => self.lists.extend([path.clone()]),
            Callee::File(path) => self.files.extend([path.clone()]),
            Callee::Recipe { folder, files, .. } => {
                self.files.extend(files.iter().filter_map(|file| join(folder, file)));
                self.files.extend(make::with_includes(&script.path, read).1);
            }
            Callee::PackageScript { .. } | Callee::Compared(_) => {}
        }
        Some(script)
    }

    /// Whether the file at `path` is one of those that judge.
    pub fn has(&self, path: &str) -> bool {
        let fits = |(start, end): &(String, String)| path.starts_with(start) && path.ends_with(end);
        self.files.contains(path) || self.lists.contains(path) || self.patterns.iter().any(fits)
    }

    pub fn is_read_as_a_list(&self, path: &str) -> bool {
        self.lists.contains(path)
    }

    pub fn scripts(&self) -> impl Iterator<Item = &Script> {
        self.scripts.iter()
    }

    pub fn same_as(&self, script: &Script) -> Option<&Script> {
        self.scripts.iter().find(|own| (&own.path, &own.entry) == (&script.path, &script.entry))
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.scripts.iter().map(|script| script.text.as_str())
    }

    pub fn all_texts(&self) -> impl Iterator<Item = &str> {
        self.texts().chain(self.products.iter().map(String::as_str))
    }

    /// Whether the commands call something that is not there, and that `read` finds.
    pub fn misses_what(&self, read: Read) -> bool {
        self.missing.iter().any(|callee| script_of(callee, read).is_some())
    }
}

/// Whether a script tests the product, and is not itself the product that its caller tries out.
fn judges(script: &Script, usage: Usage, read: Read) -> bool {
    static RUNS_TESTS: LazyLock<Regex> = LazyLock::new(|| {
        constant_regex(
            r"(?m)^[^#\n]*(\b(pytest|unittest|jest|vitest|mocha|bats|ctest|(cargo|go|npm|bun|make) test|node --test)\b|\btests?/|\btest_\w+\.)",
        )
    });
    static NAMED_AS_A_CHECK: LazyLock<Regex> = LazyLock::new(|| {
        constant_regex(r"(?i)^(run[-_]?)?(checks?|verify|ci|lint|smoke|suite|gate|qa|all|setup|build)$")
    });
    static NAMED_AS_A_TOOL: LazyLock<Regex> =
        LazyLock::new(|| constant_regex(r"(?i)test|spec|check|verif|valid|lint|smoke|\bci\b|setup|build"));
    let is_shell = script.path.ends_with("sh")
        || script.text.lines().next().is_some_and(|line| line.starts_with("#!") && line.ends_with("sh"));
    let uses_another_file = || {
        let words = script.text.split(|c: char| c.is_whitespace() || "\"'()<>;&|=".contains(c));
        let mut paths = words.filter(|word| word.contains(['.', '/'])).filter_map(|word| join("", word));
        paths.any(|path| path != script.path && read(&path).is_some())
    };
    if names::is_test(&script.path) || (is_shell && RUNS_TESTS.is_match(&script.text)) {
        return true;
    }
    match usage {
        Usage::List | Usage::GivenToARunner => true,
        Usage::OutputIsRead | Usage::WithArguments => NAMED_AS_A_CHECK.is_match(names::stem(&script.path)),
        Usage::Alone => {
            let asserts =
                !is_shell && script.text.contains("assert") && names::stem(&script.path).starts_with("run");
            NAMED_AS_A_TOOL.is_match(&script.path)
                || NAMED_AS_A_CHECK.is_match(names::stem(&script.path))
                || asserts
                || (is_shell && uses_another_file())
        }
    }
}

/// For a script that loops over the inputs in a folder and compares each output with a file beside it.
fn compared_folders(script: &Script) -> Vec<(String, String)> {
    static LOOP: LazyLock<Regex> =
        LazyLock::new(|| constant_regex(r"\bfor \w+ in +(?:\./)?([\w./-]+)/\*(\.\w+)"));
    static COMPARED: LazyLock<Regex> =
        LazyLock::new(|| constant_regex(r"\b(?:diff|cmp)\b[^;\n]*%\.?[\w*]*\}(\.\w+)"));
    let Some((inputs, expected)) = LOOP.captures(&script.text).zip(COMPARED.captures(&script.text)) else {
        return Vec::new();
    };
    let ends = [&inputs[2], &expected[1]].into_iter().filter(|end| !names::is_source(end));
    ends.map(|end| (format!("{}/", &inputs[1]), end.to_owned())).collect()
}

/// A loop over a wildcard may only lint the product's scripts, so that needs a telling name.
fn pattern_of(path: &str) -> Option<(String, String)> {
    let (start, rest) = path.split_once(['$', '*'])?;
    let end = rest.rfind('.').map_or("", |dot| &rest[dot..]);
    let is_run = path.contains('$')
        || ["test", "check", "suite", "spec", "case"].iter().any(|word| start.contains(word));
    (is_run && !start.is_empty()).then(|| (start.to_owned(), end.to_owned()))
}

fn script_of(callee: &Callee, read: Read) -> Option<Script> {
    #[derive(Deserialize)]
    struct Package {
        scripts: HashMap<String, String>,
    }
    let (path, entry, text) = match callee {
        Callee::Compared(_) => return None,
        Callee::File(path) => (path.clone(), None, make::fill_in_variables(&read(path)?)),
        Callee::PackageScript { file, name } => {
            let Package { scripts } = serde_json::from_str(&read(file)?).ok()?;
            scripts.get(name)?;
            let lines = ["pre", "", "post"].iter().filter_map(|when| scripts.get(&format!("{when}{name}")));
            (file.clone(), Some(name.clone()), lines.map(|line| format!("{line}\n")).collect())
        }
        Callee::Recipe { folder, files, name } => {
            // Of several recipe files, a tool reads the first that there is.
            let path =
                files.iter().filter_map(|file| join(folder, file)).find(|file| read(file).is_some())?;
            let text = make::fill_in_variables(&make::with_includes(&path, read).0);
            (path, name.clone(), make::recipe(&text, name.as_deref())?)
        }
    };
    Some(Script { path, entry, text })
}

fn prerequisites(callee: &Callee, text: &str) -> Vec<Call> {
    let Callee::Recipe { folder, files, .. } = callee else { return Vec::new() };
    let names = text.lines().filter_map(make::rule).flat_map(|(_, needs)| needs.split_whitespace());
    let recipe = |name: &str| Callee::Recipe { folder: folder.clone(), files, name: Some(name.into()) };
    names.map(|name| Call { callee: recipe(name), usage: Usage::Alone }).collect()
}

pub fn may_hide_output(text: &str) -> bool {
    let text = text.replace("2>&1", "").replace(">&2", "");
    [">", "$(", "`", "| tail", "| grep", "ctest", "chronic", "subprocess", "child_process"]
        .iter()
        .any(|sign| text.contains(sign))
}
