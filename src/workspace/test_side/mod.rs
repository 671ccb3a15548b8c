//! Splits a change into its test side and its code side, and builds the two trees that mix one's old with the other's new.

mod build_files;
mod declared_tests;
mod doc_tests;
mod findings;
mod names;
mod new_tests;
mod rust_tests;
mod scripts;
mod settings_files;
mod sides;
#[cfg(test)]
mod tests;
mod text_file;
mod used_by_tests;

use std::collections::BTreeSet;

use self::new_tests::NewTests;
use self::scripts::Reach;
pub use self::sides::SplitRules;
use self::sides::{Classifier, Mixed};
use self::text_file::{FileChange, read_text, words};
use crate::git::{Objects, Scratch, TreeEdit};
use crate::model::{Result, TextFindings, TreeId, text};

pub struct Split {
    pub old: TreeId,
    pub new: TreeId,
    /// The new code with the old test side.
    pub old_tests: TreeId,
    /// The old code with the new test side.
    pub old_code: TreeId,
    pub findings: TextFindings,
    /// A hash of the lines that change in `findings.paths`, so it outlasts a merge with other work.
    pub digest: String,
    folder: String,
    /// What lies between `old_tests` and `new`.
    test_side: Vec<FileChange>,
}

impl Split {
    pub fn of(scratch: &Scratch, old: &TreeId, new: &TreeId, rules: &SplitRules) -> Result<Self> {
        let objects = scratch.objects();
        let changes = FileChange::all(&objects, old, new)?;
        let read = |tree: &TreeId, path: &str| read_text(&objects, tree, path);
        let reach = Reach::of(rules.folder, rules.commands, &|path| read(old, path));
        let classifier = Classifier::new(scratch, [old, new], rules, &reach, &changes)?;
        let (mut to_old_tests, mut to_old_code) = (Vec::<TreeEdit>::new(), Vec::<TreeEdit>::new());
        for change in &changes {
            let Mixed { old_tests, old_code } = classifier.mix(&objects, change)?;
            to_old_tests
                .extend((old_tests != change.new_entry).then(|| (change.raw_path.clone(), old_tests)));
            to_old_code.extend((old_code != change.old_entry).then(|| (change.raw_path.clone(), old_code)));
        }
        // What is removed goes first, since a file may take the place of a folder.
        for edits in [&mut to_old_tests, &mut to_old_code] {
            edits.sort_by_key(|(_, entry)| entry.is_some());
        }
        let old_tests = objects.write_tree(Some(new), to_old_tests)?;
        let old_code = objects.write_tree(Some(old), to_old_code)?;
        let old_code = rust_tests::declare_new_modules(&objects, old_code, &changes)?;

        let test_side = FileChange::all(&objects, &old_tests, new)?;
        let code_side = FileChange::all(&objects, old, &old_tests)?;
        let new_reach = Reach::of(rules.folder, rules.commands, &|path| read(new, path));
        let mut findings = findings::read(&test_side, &code_side, &reach, &new_reach);
        findings.added_exits = findings::added_exits(scratch, new, &code_side, &new_reach)?;
        let shown = if test_side.is_empty() { &code_side } else { &test_side };
        // The first is the one that a message names, and an old source file is the likeliest to matter.
        let mut files: Vec<_> = shown.iter().collect();
        files.sort_by_key(|file| (file.old_entry.is_none(), !names::is_source(&file.path)));
        findings.paths = files.into_iter().map(|file| file.path.clone()).collect();
        let digest = text::digest(shown.iter().map(FileChange::changed_lines).collect::<String>().as_bytes());
        let (old, new, folder) = (old.clone(), new.clone(), rules.folder.to_owned());
        Ok(Self { old, new, old_tests, old_code, findings, digest, folder, test_side })
    }

    pub fn has_test_side(&self) -> bool {
        self.old_tests != self.new
    }

    pub fn has_code_side(&self) -> bool {
        self.old_tests != self.old
    }

    pub fn new_tests<'a>(&'a self, scratch: &Scratch) -> NewTests<'a> {
        let Self { folder, old_tests, new, test_side, .. } = self;
        NewTests { objects: scratch.objects(), folder, old_tests, new, test_side }
    }

    /// Whether `command` or a script of its sends output elsewhere.
    pub fn may_hide_output(&self, scratch: &Scratch, command: &str) -> bool {
        let reach = self.new_tests(scratch).reach(command);
        [command].into_iter().chain(reach.texts()).any(scripts::may_hide_output)
    }
}

/// Whether a script of `tree` that `commands` call asks which task it is checking.
pub fn reads_task_id(objects: &Objects, tree: &TreeId, folder: &str, commands: &[String]) -> bool {
    let reach = Reach::of(folder, commands, &|path| read_text(objects, tree, path));
    let variables = BTreeSet::from(["LOOPER_TASK_ID", "LOOPER_ATTEMPT_ID"]);
    reach.all_texts().any(|text| !words(text).is_disjoint(&variables))
}
