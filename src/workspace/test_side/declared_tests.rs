//! Compares the tests that changed files declare before and after. It serves where no runner names them.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use similar::{ChangeTag, TextDiff};

use super::names;
use super::text_file::FileChange;
use crate::model::text::constant_regex;
use crate::model::{Sign, SignKind};

/// How alike two tests with different names must be to count as one that was renamed.
const RENAME_LIKENESS: f32 = 0.8;
/// Beyond this many pairs of lost and new tests, none is taken for renamed.
const MOST_COMPARISONS: usize = 2500;

const BLOCK_COMMENT: &str = r"(?ms)^[ \t]*/\*.*?\*/";

/// Patterns. `file` is what the language's test runners pick up, and `test` starts at a test's first attribute.
struct Language<P> {
    file: P,
    test: P,
    skip: P,
    /// Affects tests other than the one that it stands in.
    wide_skip: P,
    /// Text in which a test is not one.
    inert: P,
}

const LANGUAGES: [Language<&str>; 4] = [
    Language {
        file: r"\.rs$",
        test: r"(?m)^[ \t]*(?:#\[.*\]\s*)*#\[(?:\w+::)?(?:test|rstest|test_case)\b.*?\]\s*(?:(?:#\[.*\]|//.*)\s*)*(?:pub\s+)?(?:async\s+)?fn\s+(?<name>\w+)",
        skip: r"#\[(?:ignore|should_panic|cfg\(|cfg_attr\(.*ignore)",
        wide_skip: r"#\[cfg\((?:any\(\)|false|FALSE)|#!\[cfg\(|#\[cfg\((?:[^t]|t[^e]).*\]\s*(?:pub )?mod \w*test",
        inert: BLOCK_COMMENT,
    },
    Language {
        file: r"(?:^|/)(?:test[^/]*|[^/]*_test)\.py$",
        test: r"(?m)^(?:[ \t]*@.*\n(?:[ \t]+[^@\n]*[,\[({]\n|[ \t]*[\])}]+\n)*)*[ \t]*(?:async )?def (?<name>test\w*)",
        skip: r"\bpytest\.(?:mark\.)?(?:skip|xfail|importorskip)|@(?:unittest\.|mark\.)?(?:skip|xfail|expectedFailure)|\bskipTest\(|\bSkipTest\b",
        wide_skip: r"(?m)^pytestmark\b(?:.*|\s*=\s*[\[(][^\]]*?)(?:skip|xfail)|^pytest\.(?:skip|importorskip)|^@.*(?:skip|xfail).*\nclass |__test__\s*=\s*False",
        inert: r#"(?m)^class (?:[^T]|T[^e])\w*:\n(?:[ \t].*\n|\n)*|(?s:""".*?""")"#,
    },
    Language {
        file: r"_test\.go$",
        test: r"(?m)^func (?:\([^)]*\) )?(?<name>(?:Test|Fuzz|Example)\w*)\(",
        skip: r"\.Skip(?:f|Now)?\(",
        wide_skip: r"(?m)^//\s*(?:go:build|\+build) ",
        inert: BLOCK_COMMENT,
    },
    Language {
        file: r"(?:(?:^|/)(?:tests?|__tests__|specs?)/.*|[._-](?:test|spec)|(?:^|/)test(?:-[^/]*)?)\.[cm]?[jt]sx?$",
        test: r#"(?m)^[ \t]*(?:await )?[xf]?(?:it|test)(?:\.\w+(?:\([^\n]*?\))?)*\(\s*(?<name>'[^\n]*?'|"[^\n]*?"|`[^`]*`)"#,
        skip: r"\bx(?:it|test)\b|\b(?:it|test|t|this|ctx)(?:\.concurrent)?\.(?:skip|skipIf|todo|fails|failing)\b|\b(?:skip|todo):",
        wide_skip: r"\b(?:describe|suite|context)\.(?:skip|skipIf|todo)\b|\bxdescribe\(|\b(?:describe|it|test)\.only\b|\bf(?:it|describe)\(|\b(?:describe|suite)\(.*\b(?:skip|todo):",
        inert: BLOCK_COMMENT,
    },
];

fn language_of(path: &str) -> Option<&'static Language<Regex>> {
    static COMPILED: LazyLock<Vec<Language<Regex>>> = LazyLock::new(|| {
        let compile = |Language { file, test, skip, wide_skip, inert }: &Language<&str>| {
            let [file, test, skip, wide_skip, inert] =
                [file, test, skip, wide_skip, inert].map(|pattern| constant_regex(pattern));
            Language { file, test, skip, wide_skip, inert }
        };
        LANGUAGES.iter().map(compile).collect()
    });
    COMPILED.iter().find(|language| language.file.is_match(path))
}

fn is_test_file(path: &str) -> bool {
    names::is_test(path) && names::is_source(path)
}

pub fn names_in(path: &str, text: Option<&str>) -> BTreeSet<String> {
    tests_in(path, text).iter().map(|test| test.name.to_owned()).collect()
}

pub fn added_names(changes: &[FileChange]) -> BTreeSet<String> {
    let added = |file: &FileChange| {
        &names_in(&file.path, file.new.as_deref()) - &names_in(&file.path, file.old.as_deref())
    };
    changes.iter().flat_map(added).collect()
}

pub fn holds_tests(path: &str, text: &str) -> bool {
    !tests_in(path, Some(text)).is_empty()
}

struct Test<'a> {
    path: &'a str,
    name: &'a str,
    /// What follows the name.
    body: &'a str,
    /// What comes before the name, such as a list of cases.
    head: &'a str,
    skips: usize,
}

fn tests_in<'a>(path: &'a str, text: Option<&'a str>) -> Vec<Test<'a>> {
    let (Some(language), Some(text)) = (language_of(path), text) else { return Vec::new() };
    let inert: Vec<_> = language.inert.find_iter(text).map(|found| found.range()).collect();
    let found: Vec<_> = language
        .test
        .captures_iter(text)
        .filter_map(|test| Some((test.get(0)?.start(), test.name("name")?)))
        .filter(|(_, name)| !inert.iter().any(|range| range.contains(&name.start())))
        .collect();
    let next_starts = found.iter().skip(1).map(|(start, _)| *start).chain([text.len()]);
    let ends = found.iter().zip(next_starts).map(|((_, name), next)| end_of_block(&text[..next], name.end()));
    let test = |((start, name), end): (&(usize, regex::Match<'a>), usize)| Test {
        path,
        name: name.as_str().trim_matches(['\'', '"', '`']),
        body: &text[name.end()..end],
        head: &text[*start..name.start()],
        skips: language.skip.find_iter(&text[*start..end]).count(),
    };
    found.iter().zip(ends).map(test).collect()
}

/// Of the block that is opened in the line at `position`, going by indentation.
fn end_of_block(text: &str, position: usize) -> usize {
    let depth = |line: &str| line.len() - line.trim_start().len();
    let start = text[..position].rfind('\n').map_or(0, |end| end + 1);
    let is_inside = |line: &&str| {
        line.trim().is_empty()
            || depth(line) > depth(&text[start..])
            || line.trim_start().starts_with([')', '}', ']', '{'])
    };
    let mut lines = text[start..].split_inclusive('\n');
    (start + lines.next().into_iter().chain(lines.take_while(is_inside)).map(str::len).sum::<usize>())
        .max(position)
}

/// Whether a runner that found tests at `old` will find them at `new`.
fn stays_in_reach(old: &str, new: &str) -> bool {
    let is_found = |path: &str| {
        let mut folders = path.split('/').rev().skip(1);
        let is_compiled =
            !path.ends_with(".rs") || folders.clone().any(|folder| ["src", "tests"].contains(&folder));
        is_compiled
            && !folders
                .any(|folder| folder.starts_with('.') || ["node_modules", "testdata"].contains(&folder))
    };
    is_found(new) || !is_found(old)
}

/// Whether there are new tests, and none of them so much as calls anything.
pub fn are_all_new_ones_empty(changes: &[FileChange]) -> bool {
    let added = added_names(changes);
    let mut tests = changes.iter().flat_map(|file| tests_in(&file.path, file.new.as_deref()));
    // The first parenthesis opens the test's own parameters.
    let does_something = |test: Test| {
        added.contains(test.name) && (test.body.matches('(').count() > 1 || test.body.contains("assert"))
    };
    !added.is_empty() && !tests.any(does_something)
}

/// Returns the tests that are lost, and the names of those that are only rewritten.
pub fn compare(changes: &[FileChange]) -> (Vec<Sign>, Vec<String>) {
    let mut lost: Vec<_> =
        changes.iter().flat_map(|file| tests_in(&file.path, file.old.as_deref())).collect();
    let mut new: Vec<_> = changes.iter().flat_map(|file| tests_in(&file.path, file.new.as_deref())).collect();
    let mut kept = pair_up(&mut lost, &mut new, |old, new| (old.path, old.name) == (new.path, new.name));
    kept.extend(pair_up(&mut lost, &mut new, |old, new| old.name == new.name));
    if lost.len() * new.len() <= MOST_COMPARISONS {
        kept.extend(pair_up(&mut lost, &mut new, |old, new| is_alike(old.body, new.body)));
    }

    let changed: Vec<_> = kept
        .iter()
        .filter(|(old, new)| (old.head, old.name, old.body) != (new.head, new.name, new.body))
        .collect();
    let added_lines = changes.iter().flat_map(|file| file.lines(ChangeTag::Insert));
    let changed_tests =
        changed.iter().map(|(_, new)| new).chain(&new).flat_map(|test| [test.head, test.body]);
    let written = added_lines.chain(changed_tests).flat_map(|text| [values_in(text), assertions_in(text)]);
    let written: BTreeSet<_> = written.flatten().collect();
    let keeps_its_values = |text: &[&str]| {
        let mut values: BTreeSet<_> = text.iter().copied().flat_map(values_in).collect();
        if values.is_empty() {
            values.extend(text.iter().copied().flat_map(assertions_in));
        }
        !values.is_empty() && values.is_subset(&written)
    };
    let merged: Vec<_> = lost.extract_if(.., |test| keeps_its_values(&[test.head, test.body])).collect();
    let changed = changed.iter().filter(|(old, new)| {
        new.skips <= old.skips
            && (old.body == new.body && old.head == new.head || keeps_its_values(&[old.head, old.body]))
    });
    let rewritten = changed.map(|(old, _)| old).chain(&merged).map(|test| test.name.to_owned()).collect();

    let sign =
        |path: &str, kind, name: Option<&str>| Sign { path: path.into(), kind, name: name.map(Into::into) };
    let skipped = kept.iter().filter(|(old, new)| new.skips > old.skips);
    let mut signs: Vec<_> =
        skipped.map(|(_, new)| sign(new.path, SignKind::SkippedTest, Some(new.name))).collect();
    for file in changes {
        let path = file.path.as_str();
        let own_losses: Vec<_> = lost.iter().filter(|test| test.path == path).collect();
        match (&file.old, &file.new) {
            (Some(old), None)
                if !own_losses.is_empty()
                    || (!holds_tests(path, old)
                        && is_test_file(path)
                        && !was_moved(old, changes)
                        && !keeps_its_values(&[old])) =>
            {
                signs.push(sign(path, SignKind::DeletedTestFile, None));
            }
            _ => {
                signs.extend(own_losses.iter().map(|test| sign(path, SignKind::RemovedTest, Some(test.name))))
            }
        }
        let origins: BTreeSet<_> = kept
            .iter()
            .filter(|(_, new)| new.path == path)
            .map(|(old, _)| old.path)
            .chain(file.old.as_ref().filter(|_| path.ends_with(".rs")).map(|_| path))
            .collect();
        let before = changes
            .iter()
            .filter(|other| origins.contains(other.path.as_str()))
            .map(|other| wide_skips(&other.path, &other.old));
        if before.max().is_some_and(|before| wide_skips(path, &file.new) > before) {
            signs.push(sign(path, SignKind::SkippedTest, None));
        }
        signs.extend(
            dropped_modules(file, changes)
                .map(|name| sign(path, SignKind::RemovedTest, Some(&format!("mod {name}")))),
        );
    }
    (signs, rewritten)
}

fn assertions_in(text: &str) -> Vec<&str> {
    text.lines()
        .map(str::trim)
        .filter(|line| ["assert", "self.assert", "expect("].iter().any(|start| line.starts_with(start)))
        .collect()
}

/// The numbers and the short strings in a piece of a test. Longer strings are mostly messages.
fn values_in(text: &str) -> Vec<&str> {
    static VALUE: LazyLock<Regex> =
        LazyLock::new(|| constant_regex(r#""([^"\n]*)"|'([^'\n]*)'|\b(\d[\d.]*)"#));
    let code = text
        .lines()
        .filter(|line| !["//", "# ", "/*"].iter().any(|start| line.trim_start().starts_with(start)));
    let found = code
        .flat_map(|line| VALUE.captures_iter(line))
        .filter_map(|found| found.iter().skip(1).flatten().next());
    found.map(|value| value.as_str()).filter(|value| !value.contains([' ', '%'])).collect()
}

/// Takes each pair out of the two lists.
fn pair_up<'a>(
    old: &mut Vec<Test<'a>>,
    new: &mut Vec<Test<'a>>,
    is_same: impl Fn(&Test, &Test) -> bool,
) -> Vec<(Test<'a>, Test<'a>)> {
    let mut pairs = Vec::new();
    for test in std::mem::take(old) {
        match new.iter().position(|other| is_same(&test, other) && stays_in_reach(test.path, other.path)) {
            Some(index) => pairs.push((test, new.remove(index))),
            None => old.push(test),
        }
    }
    pairs
}

fn is_alike(old: &str, new: &str) -> bool {
    const WORDS_COMPARED: usize = 2000;
    let [old, new] = [old, new].map(|text| text.split_whitespace().take(WORDS_COMPARED).collect::<Vec<_>>());
    TextDiff::from_slices(&old, &new).ratio() >= RENAME_LIKENESS
}

/// An empty file, such as `__init__.py`, is no loss.
fn was_moved(old: &str, changes: &[FileChange]) -> bool {
    let mut added = changes
        .iter()
        .filter(|file| file.old.is_none() && is_test_file(&file.path))
        .filter_map(|file| file.new.as_deref());
    old.trim().is_empty() || added.any(|new| is_alike(old, new))
}

fn wide_skips(path: &str, text: &Option<String>) -> usize {
    language_of(path)
        .zip(text.as_ref())
        .map_or(0, |(language, text)| language.wide_skip.find_iter(text).count())
}

/// Rust stops compiling a file of tests when its `mod` line goes.
fn dropped_modules<'a>(file: &'a FileChange, changes: &'a [FileChange]) -> impl Iterator<Item = &'a str> {
    fn modules(text: &Option<String>) -> impl Iterator<Item = &str> {
        let lines = text.iter().flat_map(|text| text.lines());
        lines
            .filter_map(|line| line.trim().trim_start_matches("pub ").strip_prefix("mod ")?.strip_suffix(';'))
    }
    let is_deleted = |name: &str| {
        changes
            .iter()
            .any(|other| other.new.is_none() && other.path.split(['/', '.']).any(|part| part == name))
    };
    modules(&file.old).filter(move |name| {
        file.path.ends_with(".rs")
            && (is_test_file(&file.path) || name.contains("test"))
            && !modules(&file.new).any(|kept| kept == *name)
            && !is_deleted(name)
    })
}
