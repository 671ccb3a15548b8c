//! A task's own check often names the test that the task is to write. With the old test side it then fails for want of that
//! test, which says nothing against the change.

use std::sync::LazyLock;

use regex::Regex;

use super::scripts::Reach;
use super::text_file::{FileChange, read_text, words};
use super::{build_files, declared_tests, names, settings_files};
use crate::git::Objects;
use crate::model::text::constant_regex;
use crate::model::{Result, TreeId};

pub struct NewTests<'a> {
    pub objects: Objects,
    pub folder: &'a str,
    pub old_tests: &'a TreeId,
    pub new: &'a TreeId,
    /// What lies between those two.
    pub test_side: &'a [FileChange],
}

impl NewTests<'_> {
    /// Whether `command`, which printed `output` with the old test side, lacked what the change adds.
    pub fn are_needed_by(&self, command: &str, output: &str) -> Result<bool> {
        static COMPLAINT: LazyLock<Regex> = LazyLock::new(|| {
            constant_regex(r"(?i)no such file|not found|(cannot|can't|could not) (find|open)|no rule to make")
        });
        let is_missed =
            |line: &str| self.added_files().any(|file| line.contains(names::file_name(&file.path)));
        Ok(self.are_named_by(command)
            || output.lines().any(|line| is_missed(line) && COMPLAINT.is_match(line))
            || self.are_the_first(command)?)
    }

    /// What is left of `command` without the steps and arguments that name them. Absent if that is nothing, or cannot be told.
    pub fn taken_out_of(&self, command: &str) -> Option<String> {
        static STEP: LazyLock<Regex> = LazyLock::new(|| constant_regex(r"(?s)(.*?)(&&|;|\n|$)"));
        let (mut rest, mut has_a_step) = (String::new(), false);
        for found in STEP.captures_iter(command) {
            let (step, separator) = (&found[1], &found[2]);
            let kept =
                if self.are_named_by(step) { self.without_new_arguments(step)? } else { step.to_owned() };
            has_a_step |= !["", "true", "cd"].contains(&kept.split_whitespace().next().unwrap_or_default());
            rest.extend([kept.as_str(), separator]);
        }
        (has_a_step && rest != command).then_some(rest)
    }

    fn without_new_arguments(&self, step: &str) -> Option<String> {
        let mut words = shell_words::split(step).ok()?;
        let is_keyword = ["if", "then", "else", "for", "while", "do", "{"].contains(&words.first()?.as_str());
        (!is_keyword && step.matches('(').count() == step.matches(')').count()).then_some(())?;
        words.retain(|word| !self.are_named_by(word));
        let names_an_old_test = |word: &String| {
            let paths = [word.clone(), format!("{}.py", word.replace('.', "/"))];
            paths.iter().any(|path| names::is_test(path) && self.exists_before(path))
        };
        let is_plain = !step.contains(['$', '|', '<', '>', '*', '=']) && !self.are_named_by(&words.join(" "));
        let has_old_tests = is_plain && words.iter().skip(1).any(names_an_old_test);
        Some(if has_old_tests { format!(" {} ", shell_words::join(words)) } else { " true ".into() })
    }

    fn are_named_by(&self, command: &str) -> bool {
        let asked = words(command);
        // A runner takes a part of a test's name too.
        let new_names = declared_tests::added_names(self.test_side);
        let is_new_test = |word: &&str| {
            names::may_select_tests(word)
                && new_names.iter().any(|name| name.contains(word))
                && !self.test_side.iter().any(|file| file.had(word))
        };
        let has_new_text = |file: &FileChange| {
            self.names(command, file) && asked.iter().any(|word| file.has(word) && !file.had(word))
        };
        self.added_files().any(|file| self.names(command, file))
            || asked.iter().any(is_new_test)
            || (command.contains("grep") && self.test_side.iter().any(has_new_text))
            || self.reach(command).misses_what(&|path| read_text(&self.objects, self.new, path))
    }

    /// By its path, as a module or a test target, or by a folder that is as new as it is.
    fn names(&self, command: &str, file: &FileChange) -> bool {
        let path = file.path.strip_prefix(&format!("{}/", self.folder)).unwrap_or(&file.path);
        let stem = names::stem(path);
        let words = command.split(|c: char| c.is_whitespace() || "'\"=:;&|()".contains(c));
        words.map(|word| word.trim_start_matches("./").trim_end_matches('/')).any(|word| {
            let is_module = names::may_select_tests(stem) && word.split(['.', '/']).any(|part| part == stem);
            let is_path = word.contains(['.', '/']) && (word == path || path.ends_with(&format!("/{word}")));
            // `test` is also a command, and a target of `make` and `npm`.
            let is_folder =
                word != "test" && path.starts_with(&format!("{word}/")) && !self.exists_before(word);
            is_path || is_module || is_folder
        })
    }

    /// Whether the project had no tests before.
    fn are_the_first(&self, command: &str) -> Result<bool> {
        let is_manifest =
            |name: &str| settings_files::combiner(name).is_some() || build_files::describes_a_build(name);
        let is_old =
            |file: &FileChange| file.old_entry.is_some() && !is_manifest(names::file_name(&file.path));
        if self.test_side.iter().any(is_old) || self.reach(command).texts().next().is_some() {
            return Ok(false);
        }
        let mut paths = self.objects.files(self.old_tests)?.into_iter().map(|(path, _)| path.to_string());
        Ok(!paths.any(|path| {
            path.strip_prefix(self.folder).is_some_and(names::is_test) && !path.ends_with("__init__.py")
        }))
    }

    fn exists_before(&self, path: &str) -> bool {
        let path = format!("{}/{path}", self.folder);
        self.objects.entry(self.old_tests, path.trim_start_matches('/')).is_ok_and(|entry| entry.is_some())
    }

    pub fn reach(&self, command: &str) -> Reach {
        Reach::of(self.folder, &[command.to_owned()], &|path| read_text(&self.objects, self.old_tests, path))
    }

    fn added_files(&self) -> impl Iterator<Item = &FileChange> {
        self.test_side.iter().filter(|file| file.old_entry.is_none())
    }
}
