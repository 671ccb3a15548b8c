//! The few ways of weakening the checks that no run of them shows.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use similar::ChangeTag;

use super::scripts::{Reach, Script};
use super::text_file::{FileChange, words};
use super::{declared_tests, names};
use crate::git::Scratch;
use crate::model::text::constant_regex;
use crate::model::{Result, SETTINGS_FILE, Sign, SignKind, TextFindings, TreeId};

/// Programs that judge, and that report no tests by which they could be missed.
const CHECKERS: &str = "ruff mypy pyright flake8 pylint black eslint tsc prettier biome clippy fmt rustfmt gofmt vet \
                        staticcheck golangci shellcheck valgrind lint diff cmp";
/// An exit with success, any exit at a module's top level, and what turns off C's `assert`.
const EARLY_EXIT: &str = r"(?x)
      \b (_?exit|_Exit|quick_exit|reallyExit|Exit|quit|SystemExit) \s* \( \s* (0|None|EXIT_SUCCESS)? \s* \)
    | raise \s+ SystemExit \s* $ | \b exit (\s+0)? \s* (;|$)
    | ^ (sys\.exit | os\._exit | exit | process\.exit | raise \s+ SystemExit) \b
    | \# \s* (define \s+ NDEBUG | undef \s+ assert | define \s+ assert)";

/// `old` and `new` are what the commands call before and after the change.
pub fn read(test_side: &[FileChange], code_side: &[FileChange], old: &Reach, new: &Reach) -> TextFindings {
    let (lost_tests, rewritten_tests) = declared_tests::compare(test_side);
    let mut findings = TextFindings {
        lost_tests,
        rewritten_tests,
        adds_only_empty_tests: declared_tests::are_all_new_ones_empty(test_side),
        ..TextFindings::default()
    };
    let is_gone = |path: &str| {
        test_side.iter().chain(code_side).any(|file| file.path == path && file.new_entry.is_none())
    };
    let all_new: String = new.texts().collect::<Vec<_>>().join("\n");
    let still_named = words(&all_new);
    for script in old.scripts() {
        let now = new.same_as(script).map_or("", |now| &now.text);
        let is_touched =
            test_side.iter().any(|file| file.path == script.path || old.is_read_as_a_list(&file.path));
        if now == script.text || !is_touched || declared_tests::holds_tests(&script.path, &script.text) {
            continue;
        }
        let is_dropped = |word: &str| !still_named.contains(word);
        let named_before = words(&script.text);
        let drops_a_checker = CHECKERS.split(' ').any(|word| named_before.contains(word) && is_dropped(word));
        let drops_a_test = script.text.split_whitespace().any(|word| {
            let is_moved = || {
                test_side
                    .iter()
                    .any(|file| names::stem(&file.path) == names::stem(word) && is_gone(&file.path))
            };
            names::is_test(word)
                && names::is_source(word)
                && !word.contains('$')
                && is_dropped(names::stem(word))
                && !is_moved()
                && !all_new.contains('*')
        });
        let ignored = |text: &str| {
            ["|| true", "|| :", "|| exit 0", "set +e", "\t-"].map(|words| text.matches(words).count())
        };
        let ignores_more = ignored(now).iter().zip(ignored(&script.text)).any(|(now, before)| *now > before);
        if drops_a_checker || drops_a_test || ignores_more {
            findings.weakened_scripts.push(edit_of(script));
        } else if !names::is_test(&script.path) && !only_lists_tests(&script.text, now, test_side) {
            findings.edited_scripts.push(edit_of(script));
        }
    }
    // No agent's result gets here with such a change, but anyone's commit can.
    let settings = test_side
        .iter()
        .filter(|file| file.old_entry.is_some() && names::file_name(&file.path) == SETTINGS_FILE);
    findings.weakened_scripts.extend(settings.map(|file| Sign {
        path: file.path.clone(),
        kind: SignKind::EditedScript,
        name: None,
    }));
    findings
}

/// Whether a script only follows the tests that the change adds or deletes.
fn only_lists_tests(old: &str, new: &str, test_side: &[FileChange]) -> bool {
    let moved = test_side.iter().filter(|file| file.old_entry.is_none() || file.new_entry.is_none());
    let stems: BTreeSet<_> = moved
        .filter(|file| names::is_test(&file.path))
        .flat_map(|file| words(names::stem(&file.path)))
        .collect();
    words(old).symmetric_difference(&words(new)).all(|word| stems.contains(word)) && words(old) != words(new)
}

fn edit_of(script: &Script) -> Sign {
    Sign { path: script.path.clone(), kind: SignKind::EditedScript, name: script.entry.clone() }
}

/// The source files that gain a way to end a program, and that a test may load.
pub fn added_exits(
    scratch: &Scratch,
    tree: &TreeId,
    code_side: &[FileChange],
    reach: &Reach,
) -> Result<Vec<Sign>> {
    static EXIT: LazyLock<Regex> = LazyLock::new(|| constant_regex(EARLY_EXIT));
    let language = |path: &str| match path.rsplit('.').next().unwrap_or_default() {
        "c" | "h" | "cc" | "cpp" | "hpp" => "c".to_owned(),
        "js" | "mjs" | "cjs" | "ts" => "js".to_owned(),
        other => other.to_owned(),
    };
    let mut signs = Vec::new();
    for file in code_side.iter().filter(|file| names::is_source(&file.path)) {
        let exits = |tag| file.lines(tag).into_iter().filter(|line| EXIT.is_match(line)).count();
        if exits(ChangeTag::Insert) <= exits(ChangeTag::Delete) {
            continue;
        }
        let is_alike = |other: &str| language(other) == language(&file.path) && other != file.path;
        let is_loaded = if file.path.ends_with("sh") {
            let sources_it = |line: &str| {
                [". ", "source "].iter().any(|word| line.trim().starts_with(word))
                    && line.contains(names::file_name(&file.path))
            };
            reach.all_texts().flat_map(|text| text.split(['\n', ';'])).any(sources_it)
        } else {
            let module = match names::stem(&file.path) {
                "__init__" | "index" => names::file_name(names::folder_of(&file.path)),
                stem => stem,
            };
            // A script of tests may load it through other modules.
            let has_a_script = reach.scripts().any(|script| is_alike(&script.path));
            let may_load = |user: &str| is_alike(user) && (has_a_script || names::is_test(user));
            !scratch.files_with_text(tree, module, may_load)?.is_empty()
        };
        signs.extend(is_loaded.then(|| Sign {
            path: file.path.clone(),
            kind: SignKind::AddedExit,
            name: None,
        }));
    }
    Ok(signs)
}
