//! Finds the folders beside a checkout that the project refers to, as a path dependency does.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::Regex;

use super::repository::Repository;
use crate::model::Surroundings;
use crate::model::text::constant_regex;

const PATTERN: &str = r"\.\./[A-Za-z0-9_][A-Za-z0-9_.-]*";

impl Repository {
    /// This reads every tracked file.
    pub fn surroundings(&self) -> Surroundings {
        let main = self.common_dir.parent().filter(|_| self.common_dir.ends_with(".git"));
        let mut checkouts: Vec<_> = [self.root.as_path()]
            .into_iter()
            .chain(main)
            .filter_map(|root| root.canonicalize().ok())
            .collect();
        checkouts.dedup();
        Surroundings { checkouts, siblings: self.named_siblings() }
    }

    fn named_siblings(&self) -> BTreeSet<String> {
        // Git exits with 1 if it finds nothing.
        let found = self
            .git()
            .args(["grep", "-I", "-h", "-o", "-E", "--no-color", "--no-line-number", "--no-column", PATTERN])
            .run();
        let names: BTreeSet<_> = names_after_two_dots(&found.unwrap_or_default().to_str_lossy()).collect();
        names.into_iter().filter(|name| self.root.with_file_name(name).is_dir()).collect()
    }
}

pub fn names_after_two_dots(text: &str) -> impl Iterator<Item = String> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| constant_regex(PATTERN));
    NAME.find_iter(text).map(|found| found.as_str()["../".len()..].to_owned())
}
