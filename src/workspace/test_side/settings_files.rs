//! The test runner's part of a project's manifest.

use serde_json::Value;
use toml_edit::{DocumentMut, Item, Table};

use super::doc_tests;

const IN_PACKAGE_JSON: [&str; 8] = ["scripts", "jest", "vitest", "mocha", "ava", "tap", "c8", "nyc"];
const IN_PYPROJECT: [&str; 5] = [
    "tool.pytest",
    "tool.tox",
    "tool.coverage",
    "project.entry-points.pytest11",
    "tool.poetry.plugins.pytest11",
];
const IN_CARGO_TOML: [&str; 6] =
    ["test", "package.autotests", "lib.test", "lib.doctest", "lib.harness", "profile.test"];

/// For a file of this name, what makes one text with the test settings of another.
pub fn combiner(name: &str) -> Option<fn(&str, &str) -> String> {
    Some(match name {
        "package.json" => |code, tests| package_json(code, tests).unwrap_or_else(|| code.into()),
        "pyproject.toml" => |code, tests| toml(code, tests, &IN_PYPROJECT).unwrap_or_else(|| code.into()),
        "Cargo.toml" => |code, tests| toml(code, tests, &IN_CARGO_TOML).unwrap_or_else(|| code.into()),
        "setup.cfg" => |code, tests| doc_tests::combine(code, tests, is_in_pytests_section),
        _ => return None,
    })
}

/// Whether a `Cargo.toml` changes only in its tests and their dependencies. Only then can those dependencies be on the
/// test side, since the lock file cannot be split.
pub fn differs_in_cargo_tests_alone([old, new]: [&str; 2]) -> bool {
    let keys = [IN_CARGO_TOML.as_slice(), &["dev-dependencies"]].concat();
    !old.is_empty() && toml(old, new, &keys).is_some_and(|combined| combined == new)
}

/// Absent if `code` has those settings already, or either text is broken.
fn package_json(code: &str, tests: &str) -> Option<String> {
    let (original, theirs): (Value, Value) =
        (serde_json::from_str(code).ok()?, serde_json::from_str(tests).ok()?);
    let mut combined = original.clone();
    let fields = combined.as_object_mut()?;
    for key in IN_PACKAGE_JSON {
        match theirs.get(key) {
            Some(value) => fields.insert(key.into(), value.clone()),
            None => fields.shift_remove(key),
        };
    }
    (combined != original).then(|| if combined == theirs { tests.into() } else { format!("{combined:#}\n") })
}

fn toml(code: &str, tests: &str, keys: &[&str]) -> Option<String> {
    let (mut combined, theirs): (DocumentMut, DocumentMut) = (code.parse().ok()?, tests.parse().ok()?);
    for key in keys {
        let path: Vec<_> = key.split('.').collect();
        let find = |document: &'_ DocumentMut| {
            path.iter().try_fold(document.as_item(), |item, key| item.get(key)).cloned()
        };
        let (wanted, (last, parents)) = (find(&theirs), path.split_last()?);
        if wanted.is_none() && find(&combined).is_none() {
            continue;
        }
        let mut table = combined.as_item_mut().as_table_like_mut()?;
        for parent in parents {
            let mut empty = Table::new();
            empty.set_implicit(true);
            table = table.entry(parent).or_insert(Item::Table(empty)).as_table_like_mut()?;
        }
        match wanted {
            Some(item) => table.insert(last, item),
            None => table.remove(last),
        };
    }
    let meaning = |text: &str| text.parse::<toml::Table>().ok();
    let combined = combined.to_string();
    let its_meaning = meaning(&combined).filter(|own| Some(own) != meaning(code).as_ref())?;
    Some(if Some(its_meaning) == meaning(tests) { tests.into() } else { combined })
}

fn is_in_pytests_section(line: &str, is_inside: &mut bool) -> bool {
    if line.starts_with('[') {
        *is_inside = line.starts_with("[tool:pytest]");
    }
    *is_inside || line.is_empty()
}
