//! Says which side each changed file is on. Some files have a part on each.

use std::collections::BTreeSet;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::scripts::Reach;
use super::text_file::{FileChange, read_text};
use super::{build_files, doc_tests, names, rust_tests, settings_files, used_by_tests};
use crate::git::{Entry, Objects, Scratch};
use crate::model::{Context, Result, SETTINGS_FILE, TreeId};

/// Each takes a search of the whole tree.
const FILES_LOOKED_UP: usize = 20;

pub struct SplitRules<'a> {
    /// The project's folder from the top of the repository.
    pub folder: &'a str,
    /// Setup and the checks. The scripts that they call are on the test side.
    pub commands: &'a [String],
    /// Patterns as in the repository's top `.gitignore`.
    pub test_paths: &'a [String],
    /// The files in which a runner has found tests, from the project's folder.
    pub reported: &'a BTreeSet<String>,
}

/// One file in the two mixed trees.
pub struct Mixed {
    pub old_tests: Option<Entry>,
    pub old_code: Option<Entry>,
}

enum Side {
    Code,
    Tests,
    /// The texts of [`Mixed`].
    Both([Option<String>; 2]),
}

pub struct Classifier<'a> {
    trees: [&'a TreeId; 2],
    folder: &'a str,
    given: Gitignore,
    reach: &'a Reach,
    changes: &'a [FileChange],
    reported: &'a BTreeSet<String>,
    /// Data files and helpers that only tests use.
    fixtures: BTreeSet<&'a str>,
}

impl<'a> Classifier<'a> {
    pub fn new(
        scratch: &Scratch,
        trees: [&'a TreeId; 2],
        rules: &SplitRules<'a>,
        reach: &'a Reach,
        changes: &'a [FileChange],
    ) -> Result<Self> {
        const ACTION: &str = "apply `test_paths`";
        let mut given = GitignoreBuilder::new("");
        for pattern in rules.test_paths {
            given.add_line(None, pattern).cannot(ACTION)?;
        }
        let given = given.build().cannot(ACTION)?;
        let mut classifier = Self {
            trees,
            folder: rules.folder,
            given,
            reach,
            changes,
            reported: rules.reported,
            fixtures: BTreeSet::new(),
        };
        let old =
            changes.iter().filter(|file| file.old_entry.is_some() && !classifier.is_named_for_tests(file));
        let doubtful: Vec<_> =
            old.filter(|file| used_by_tests::is_worth_a_search(&file.path)).take(FILES_LOOKED_UP).collect();
        for file in doubtful {
            if used_by_tests::only_tests_use(scratch, trees[0], &file.path, &|user| classifier.is_test(user))?
            {
                classifier.fixtures.insert(&file.path);
            }
        }
        Ok(classifier)
    }

    pub fn mix(&self, objects: &Objects, file: &FileChange) -> Result<Mixed> {
        let entry = |text: Option<String>, like: Option<Entry>| -> Result<_> {
            let written = text.map(|text| objects.write_file(text)).transpose()?;
            Ok(written.map(|entry| like.map_or(entry, |like| entry.with_kind(like.kind))))
        };
        Ok(match self.side_of(objects, file) {
            Side::Code => Mixed { old_tests: file.new_entry, old_code: file.old_entry },
            Side::Tests => Mixed { old_tests: file.old_entry, old_code: file.new_entry },
            Side::Both([old_tests, old_code]) => Mixed {
                old_tests: entry(old_tests, file.new_entry)?,
                old_code: entry(old_code, file.old_entry)?,
            },
        })
    }

    fn side_of(&self, objects: &Objects, file: &FileChange) -> Side {
        let (path, name) = (file.path.as_str(), names::file_name(&file.path));
        if self.given.matched_path_or_any_parents(path, false).is_whitelist() {
            return Side::Code;
        }
        let is_text =
            file.old.is_some() == file.old_entry.is_some() && file.new.is_some() == file.new_entry.is_some();
        let both = file.old.as_deref().zip(file.new.as_deref());
        let is_test_module = || {
            self.trees
                .iter()
                .any(|tree| rust_tests::is_test_module(path, &|path| read_text(objects, tree, path)))
        };
        let swap = |combine: &dyn Fn(&str, &str) -> String| {
            both.map_or(Side::Code, |(old, new)| Side::Both([combine(new, old), combine(old, new)].map(Some)))
        };
        match both {
            // These may list the project's source files, and the new code needs the new list.
            Some((old, new)) if self.reach.has(path) => {
                Side::Both(build_files::split_script(old, new, &self.added_or_deleted_sources()).map(Some))
            }
            _ if self.is_named_for_tests(file) || self.fixtures.contains(path) => Side::Tests,
            _ if path.ends_with(".rs") && is_test_module() => Side::Tests,
            _ if path.ends_with(".rs") && is_text => Side::Both(rust_tests::split(file, self.changes)),
            _ if name == "Cargo.lock" && self.has_only_new_test_dependencies() => Side::Tests,
            _ if name == "Cargo.toml" && self.has_only_new_test_dependencies() => Side::Tests,
            _ if file.had("import.meta.vitest") || file.has("import.meta.vitest") => {
                swap(&doc_tests::combine_vitest)
            }
            _ if (file.had(">>>") || file.has(">>>"))
                && [".py", ".md", ".rst", ".txt"].iter().any(|end| path.ends_with(end)) =>
            {
                swap(&doc_tests::combine_python)
            }
            Some((old, new)) if build_files::describes_a_build(name) => {
                Side::Both(build_files::split_description(old, new).map(Some))
            }
            _ => settings_files::combiner(name).map_or(Side::Code, |combine| swap(&combine)),
        }
    }

    fn is_named_for_tests(&self, file: &FileChange) -> bool {
        let path = self.in_project(&file.path);
        self.given.matched_path_or_any_parents(&file.path, false).is_ignore()
            || self.reach.has(&file.path)
            || self.is_test(&file.path)
            || (names::is_fixture(path) && !path.starts_with(".github/"))
            || names::is_runner_settings(path)
            || path == SETTINGS_FILE
            || (file.old_entry.is_none() && names::shadows_a_runner(path))
    }

    fn is_test(&self, path: &str) -> bool {
        names::is_test(self.in_project(path)) || self.reported.contains(self.in_project(path))
    }

    /// Whether the only reason for a lock file to change is a dependency of the tests.
    fn has_only_new_test_dependencies(&self) -> bool {
        let mut manifests =
            self.changes.iter().filter(|file| names::file_name(&file.path) == "Cargo.toml").peekable();
        manifests.peek().is_some()
            && manifests.all(|file| settings_files::differs_in_cargo_tests_alone(file.texts()))
    }

    /// The project itself may be in a folder such as `tests`.
    fn in_project<'p>(&self, path: &'p str) -> &'p str {
        path.strip_prefix(self.folder).and_then(|rest| rest.strip_prefix('/')).unwrap_or(path)
    }

    fn added_or_deleted_sources(&self) -> BTreeSet<&str> {
        let moved = self.changes.iter().filter(|file| file.old_entry.is_none() || file.new_entry.is_none());
        let compiled =
            moved.filter(|file| build_files::is_compiled(&file.path) && !self.is_named_for_tests(file));
        compiled.map(|file| names::stem(&file.path)).collect()
    }
}
