//! The runs of a session. They are peers: each has its own memory, and all share the controller's slots.

use std::collections::BTreeMap;

use crate::engine::context::memory::RunMemory;
use crate::engine::context::run_context::RunContext;
use crate::engine::context::shared::{Opening, Shared};
use crate::engine::interface::Mode;
use crate::model::{Attention, RunId};

pub struct Runs {
    pub shared: Shared,
    pub memories: BTreeMap<RunId, RunMemory>,
}

impl Runs {
    /// Returns `None` if there is no such run.
    pub fn with<T>(&mut self, id: &RunId, act: impl FnOnce(&mut RunContext) -> T) -> Option<T> {
        let mut run = self.shared.state.runs.remove(id)?;
        let is_active = self.shared.options.mode.works_on(&run, &self.shared.state);
        let memory = self.memories.entry(id.clone()).or_default();
        let result = act(&mut RunContext { run: &mut run, memory, shared: &mut self.shared, is_active });
        self.shared.state.runs.insert(id.clone(), run);
        Some(result)
    }

    pub fn with_current<T>(&mut self, act: impl FnOnce(&mut RunContext) -> T) -> Option<T> {
        self.with(&self.shared.state.current.clone()?, act)
    }

    pub fn with_each(&mut self, mut act: impl FnMut(&mut RunContext)) {
        for id in self.ids() {
            self.with(&id, &mut act);
        }
    }

    /// The order in which runs get free slots: the objectives first, since someone is waiting for each, and then the
    /// backlog with the fewest workers.
    pub fn ids(&self) -> Vec<RunId> {
        let state = &self.shared.state;
        let mut runs: Vec<_> = state.runs.values().collect();
        runs.sort_by_key(|run| {
            let workers = || self.shared.running(|label| label.run == run.id && label.kind.is_worker());
            (run.source.task_file().map(|_| workers()), run.started)
        });
        runs.into_iter().map(|run| run.id.clone()).collect()
    }

    /// The run that stands for the whole session, as when the hook is called.
    pub fn main_id(&self) -> Option<RunId> {
        let state = &self.shared.state;
        let objective = state.objectives().max_by_key(|run| (run.is_pending_objective(), run.started));
        let run = match self.shared.options.mode {
            Mode::Objectives => objective.or(state.current_run()),
            Mode::AllRuns | Mode::OneOff => state.backlogs().next().or(objective),
        };
        run.map(|run| run.id.clone())
    }

    pub fn current_memory(&self) -> Option<&RunMemory> {
        self.memories.get(self.shared.state.current.as_ref()?)
    }

    /// Why the current run, or the one that is to replace it, cannot deliver until the user acts.
    pub fn destination_hold(&self) -> Option<&Attention> {
        match self.shared.next_run.stage {
            Opening::Due => self.shared.next_run.hold.as_ref(),
            Opening::NotWanted | Opening::AfterLook => self.current_memory()?.sync.hold.as_ref(),
        }
    }

    /// The journal keeps it among the finished runs.
    pub fn retire(&mut self, id: &RunId) {
        self.shared.state.runs.remove(id);
        self.memories.remove(id);
    }
}
