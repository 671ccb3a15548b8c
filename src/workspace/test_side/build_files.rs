//! Splits a change to a file that both builds the product and runs its tests, such as a `Makefile`.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use similar::{DiffTag, TextDiff};

use super::names;
use super::text_file::line_diff;
use crate::model::text::constant_regex;

pub fn is_compiled(path: &str) -> bool {
    let extension = path.rsplit_once('.').map_or("", |(_, extension)| extension);
    ["c", "h", "cc", "cpp", "cxx", "hpp", "m", "s", "S", "f90", "java", "ml", "zig"].contains(&extension)
}

/// Whether it is a file in which most changes are to the product.
pub fn describes_a_build(name: &str) -> bool {
    let names =
        ["CMakeLists.txt", "meson.build", "Makefile.am", "BUILD", "BUILD.bazel", "pom.xml", "build.zig"];
    names.contains(&name) || name.starts_with("build.gradle") || name.starts_with("vite.config.")
}

/// Returns the new code with the old tests, and the old code with the new tests. Only lines that speak of tests are theirs.
pub fn split_description(old: &str, new: &str) -> [String; 2] {
    let mut mixed = [String::new(), String::new()];
    for (old, new) in differences(&line_diff(old, new)) {
        push(&mut mixed, &old, &new, !speaks_of_tests(&old) && !speaks_of_tests(&new));
    }
    mixed
}

/// The same for a script that a check calls. All of that is on the test side, but for a compiler's usual options, and where it
/// names one of `sources`: the product's files that the change adds or deletes, without their extensions.
pub fn split_script(old: &str, new: &str, sources: &BTreeSet<&str>) -> [String; 2] {
    static OPTION: LazyLock<Regex> =
        LazyLock::new(|| constant_regex(r"^-([lLIOf][\w./+=-]+|W[a-z-]+|std=.*|g|pthread)$"));
    let is_option = |word: &str| OPTION.is_match(word) && !word.starts_with("-Wno");
    let is_source =
        |word: &str| word.contains('.') && sources.contains(names::stem(word.trim_end_matches(':')));
    let is_code = |word: &str| (is_option(word) || is_source(word)) && !speaks_of_tests(word);
    let mut mixed = [String::new(), String::new()];
    for (old, new) in differences(&line_diff(old, new)) {
        if old == new || old.is_empty() || new.is_empty() {
            let lines = format!("{old}{new}");
            push(&mut mixed, &old, &new, lines.split_whitespace().any(is_code) && !speaks_of_tests(&lines));
            continue;
        }
        for (old, new) in differences(&TextDiff::from_words(old.as_str(), new.as_str())) {
            let changed: Vec<_> =
                old.split_whitespace().chain(new.split_whitespace()).filter(|word| *word != "\\").collect();
            push(&mut mixed, &old, &new, !changed.is_empty() && changed.into_iter().all(is_code));
        }
    }
    mixed
}

fn speaks_of_tests(text: &str) -> bool {
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| constant_regex(r"(?i)(\b|_)(test|spec\b|check\b)|test(s|ing)?\b|NDEBUG|WILL_FAIL"));
    WORD.is_match(text)
}

/// The two texts piece by piece. The pieces of a pair are equal where nothing changes.
fn differences(diff: &TextDiff<'_, '_, str>) -> Vec<(String, String)> {
    let pieces = diff.ops().iter().map(|op| {
        let (tag, old, new) = op.as_tag_tuple();
        let old: String = old.filter_map(|index| diff.old_slice(index)).collect();
        let new = if tag == DiffTag::Equal {
            old.clone()
        } else {
            new.filter_map(|index| diff.new_slice(index)).collect()
        };
        (old, new)
    });
    pieces.collect()
}

/// Adds one difference to the two mixed texts.
pub fn push([old_tests, old_code]: &mut [String; 2], old: &str, new: &str, is_code: bool) {
    old_tests.push_str(if is_code { new } else { old });
    old_code.push_str(if is_code { old } else { new });
}
