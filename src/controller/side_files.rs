//! Reads and writes the task files of the side runs.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::task_file_place::{settled_state, unless_stashed};
use crate::backlog::TaskFile;
use crate::engine::Input;
use crate::git::Repository;
use crate::model::{RunId, State, TaskFileEdit};

pub struct SideFiles {
    repository: Repository,
    allow_unknown_fields: bool,
    files: BTreeMap<RunId, TaskFile>,
}

impl SideFiles {
    pub fn new(repository: Repository, allow_unknown_fields: bool) -> Self {
        Self { repository, allow_unknown_fields, files: BTreeMap::new() }
    }

    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.files.values().map(|file| file.path().to_owned())
    }

    /// What each file holds that has changed, or whose run is new.
    pub fn changes(&mut self, state: &State) -> Vec<Input> {
        self.files.retain(|id, _| state.side_runs().any(|run| run.id == *id));
        let mut inputs = Vec::new();
        for run in state.side_runs() {
            let is_new = !self.files.contains_key(&run.id);
            let open = || TaskFile::open(&self.repository.root, &run.task_file, self.allow_unknown_fields);
            let file = self.files.entry(run.id.clone()).or_insert_with(open);
            if is_new || file.refresh() {
                settled_state(file);
                inputs
                    .push(Input::SideFile(run.id.clone(), unless_stashed(&self.repository, Some(run), file)));
            }
        }
        inputs
    }

    pub fn edit(&mut self, run: RunId, edit: &TaskFileEdit) -> Option<Input> {
        let file = self.files.get_mut(&run)?;
        Some(match file.apply(edit) {
            Ok(()) => Input::SideFile(run, settled_state(file)),
            Err(problem) => Input::Fault(Some(run), problem),
        })
    }
}
