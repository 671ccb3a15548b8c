//! Reads the JUnit XML and TAP files that a check has written.

use std::path::Path;
use std::time::{Duration, SystemTime};

use walkdir::WalkDir;

use super::runners::tap;
use crate::model::secrets::Masker;
use crate::model::{TestResults, Tests};

/// These bound the search in a large project.
const DEEPEST: usize = 6;
const MOST_ENTRIES: usize = 20_000;
const LARGEST_REPORT: u64 = 32 << 20;
const HOLD_NO_REPORT: [&str; 8] =
    [".git", "node_modules", ".venv", "__pycache__", "deps", "incremental", ".fingerprint", "classes"];
/// A file's time comes from a clock that lags a little.
const CLOCK_TICK: Duration = Duration::from_millis(10);

pub fn read(folders: &[&Path], started: SystemTime, masker: &Masker) -> Option<TestResults> {
    let entries = folders.iter().flat_map(|folder| {
        let walk = WalkDir::new(folder).max_depth(DEEPEST).into_iter();
        walk.filter_entry(|entry| !HOLD_NO_REPORT.iter().any(|name| entry.file_name() == *name))
            .take(MOST_ENTRIES)
    });
    let reports = entries.flatten().filter_map(|entry| {
        let parse = match entry.path().extension()?.to_str()? {
            "xml" => junit,
            "tap" => tap,
            _ => return None,
        };
        let file = entry.metadata().ok().filter(|file| file.is_file() && file.len() <= LARGEST_REPORT)?;
        (file.modified().ok()? + CLOCK_TICK >= started).then_some(())?;
        parse(&masker.text(&std::fs::read_to_string(entry.path()).ok()?))
    });
    reports.reduce(TestResults::and)
}

pub fn junit(text: &str) -> Option<TestResults> {
    let document = roxmltree::Document::parse(text).ok()?;
    document.root_element().tag_name().name().starts_with("testsuite").then_some(())?;
    let (mut passed, mut failed, mut tests) = (Vec::new(), Vec::new(), TestResults::default());
    for case in document.descendants().filter(|node| node.has_tag_name("testcase")) {
        let has = |tag| case.children().any(|child| child.has_tag_name(tag));
        let (class, name) =
            (case.attribute("classname").unwrap_or_default(), case.attribute("name").unwrap_or_default());
        let name = if class.is_empty() { name.to_owned() } else { format!("{class}::{name}") };
        if has("error") && class.is_empty() {
            tests.has_load_error = true;
        } else if has("failure") || has("error") {
            failed.push(name);
        } else if has("skipped")
            || case.attribute("status").is_some_and(|status| ["notrun", "disabled"].contains(&status))
        {
            tests.skipped += 1;
        } else {
            passed.push(name);
        }
    }
    Some(TestResults { passed: Tests::named(passed), failed: Tests::named(failed), ..tests })
}
