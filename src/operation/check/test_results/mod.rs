//! Finds out which tests a check ran, from what it printed or from a report that it wrote.

mod reports;
mod runners;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::time::SystemTime;

use crate::model::TestResults;
use crate::model::secrets::Masker;
use crate::model::text::strip_escapes;
use crate::process::Launch;

/// Absent if nothing tells. A report counts if it is below one of `folders`, and was written after `started`.
pub fn read(output: &str, folders: &[&Path], started: SystemTime, masker: &Masker) -> Option<TestResults> {
    let printed = runners::read(&strip_escapes(output).replace("\r\n", "\n"));
    if printed.as_ref().is_some_and(|tests| tests.all_names().is_some()) {
        return printed;
    }
    let is_whole =
        |reported: &TestResults| printed.as_ref().is_none_or(|tests| reported.ran() >= tests.ran());
    reports::read(folders, started, masker).filter(is_whole).or(printed)
}

/// Left alone, pytest names only the tests that fail, and `go test` does not even count them.
pub fn ask_for_names(launch: &mut Launch) {
    // Go reads its own settings file only for what no variable sets.
    let go_settings = std::env::home_dir().into_iter().flat_map(|home| {
        [".config/go/env", "Library/Application Support/go/env"].map(|file| home.join(file))
    });
    let go_flags = go_settings
        .filter_map(|file| std::fs::read_to_string(file).ok())
        .find_map(|text| text.lines().find_map(|line| Some(line.strip_prefix("GOFLAGS=")?.into())));
    for (variable, option, stored) in
        [("PYTEST_ADDOPTS", "-rpsxXfE", None), ("GOFLAGS", "-test.v=true", go_flags)]
    {
        let own = launch.variable(variable).cloned().or(stored).unwrap_or_default();
        launch.set(variable, format!("{option} {}", own.to_string_lossy()).trim_end());
    }
}

/// Whether a line only names a test that passed, as those options have it printed.
pub fn is_only_a_name(line: &str) -> bool {
    ["PASSED ", "=== RUN ", "=== PAUSE ", "=== CONT ", "--- PASS: "]
        .iter()
        .any(|start| line.trim_start().starts_with(start))
}
