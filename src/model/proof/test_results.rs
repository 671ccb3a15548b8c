//! The tests that one run of a check reported.

use std::collections::BTreeSet;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TestResults {
    pub passed: Tests,
    pub failed: Tests,
    pub skipped: usize,
    /// Some tests could not even be loaded, so they are in no count.
    pub has_load_error: bool,
    /// The files or packages that could not be loaded and those that could, where the runner says.
    pub unloaded: Vec<String>,
    pub loaded: Vec<String>,
    /// A file has passed as a whole. It may be a plain script of assertions, or have ended before its tests.
    pub has_silent_file: bool,
}

/// Many runners name only some of the tests that they count.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tests {
    pub count: usize,
    pub names: Vec<String>,
}

impl TestResults {
    pub fn ran(&self) -> usize {
        self.passed.count.saturating_add(self.failed.count)
    }

    /// The names of all that ran, if the runner gave them.
    pub fn all_names(&self) -> Option<BTreeSet<&str>> {
        Some(&self.passed.all_names()? | &self.failed.all_names()?)
    }

    /// The files that pytest names as those of its tests. A doc test is named after its module, which is no test.
    pub fn files(&self) -> BTreeSet<String> {
        let parts =
            self.passed.names.iter().chain(&self.failed.names).filter_map(|name| name.split_once(".py::"));
        let tests = parts.filter(|(_, test)| {
            test.to_lowercase().contains("test") && !test.split('[').next().unwrap_or(test).contains('.')
        });
        tests.map(|(file, _)| format!("{file}.py")).collect()
    }

    /// For a check that starts several runners.
    pub fn and(mut self, other: Self) -> Self {
        for (own, more) in [(&mut self.passed, other.passed), (&mut self.failed, other.failed)] {
            own.count = own.count.saturating_add(more.count);
            own.names.extend(more.names);
        }
        self.skipped = self.skipped.saturating_add(other.skipped);
        self.has_load_error |= other.has_load_error;
        self.has_silent_file |= other.has_silent_file;
        self.unloaded.extend(other.unloaded);
        self.loaded.extend(other.loaded);
        self
    }
}

impl Tests {
    pub fn named(names: Vec<String>) -> Self {
        Self { count: names.len(), names }
    }

    pub fn all_names(&self) -> Option<BTreeSet<&str>> {
        (self.names.len() >= self.count).then(|| self.names.iter().map(String::as_str).collect())
    }
}
