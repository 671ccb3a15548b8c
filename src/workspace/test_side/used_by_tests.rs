//! Finds the fixtures and helpers that have ordinary names, by searching for the files that use them.

use super::names;
use crate::git::Scratch;
use crate::model::{Result, TreeId};

/// Tests read these too, as to compare a version, and yet they are the project's own.
const NEVER_FIXTURES: [&str; 8] =
    ["readme", "changelog", "license", "version", "package", "pyproject", "cargo", "makefile"];
const HELPERS: [&str; 7] = ["helper", "helpers", "testing", "harness", "matchers", "asserts", "assertions"];

/// Whether looking for its users could show that the file belongs to the tests.
pub fn is_worth_a_search(path: &str) -> bool {
    if names::is_source(path) {
        // Only tests use a library too, so for code that alone says nothing.
        return [names::stem(path), names::file_name(names::folder_of(path))]
            .iter()
            .any(|name| HELPERS.contains(name));
    }
    names::file_name(path).contains('.')
        && !path.starts_with('.')
        && !NEVER_FIXTURES.contains(&names::stem(path).to_lowercase().as_str())
}

/// Whether tests of `tree` name the file at `path`, or else its folder, and no other code does.
pub fn only_tests_use(
    scratch: &Scratch,
    tree: &TreeId,
    path: &str,
    is_test: &dyn Fn(&str) -> bool,
) -> Result<bool> {
    let users =
        |name: &str| scratch.files_with_text(tree, name, |file| names::is_source(file) && file != path);
    let (stem, folder) = (names::stem(path), names::file_name(names::folder_of(path)));
    let mut found = users(if names::is_source(path) { stem } else { names::file_name(path) })?;
    if found.is_empty() && names::is_data(path) && !folder.is_empty() {
        found = users(folder)?;
    }
    let is_its_own_test = |user: &String| names::is_source(path) && names::stem(user).contains(stem);
    Ok(!found.is_empty() && found.iter().all(|user| is_test(user) && !is_its_own_test(user)))
}
