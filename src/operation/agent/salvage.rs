//! After a crash, picks up what a worker had done by then: its files, and its reply if it had given one.

use std::fs;

use super::recorder::{SALVAGE_FILE, SalvageRecord};
use crate::agent::parse_reply;
use crate::model::{Attempt, NoResult, Result, WorkReply, WorkRequest};
use crate::operation::context::OperationContext;
use crate::operation::evidence::relative_to;
use crate::workspace::Workspace;

impl OperationContext<'_> {
    pub fn salvage(&mut self, attempt: Option<&Attempt>) -> Result<WorkReply, NoResult> {
        let answer = self.read_interrupted_call::<WorkReply>();
        let checkpoint = attempt.ok_or(NoResult::Interrupted)?.code.clone();
        let record = fs::read(self.directory.join(SALVAGE_FILE))
            .ok()
            .and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let SalvageRecord { slot, mut recorder } = record.ok_or(NoResult::Interrupted)?;
        let slot = self.machine.runtime.reclaim(&slot, &self.label.id).ok_or(NoResult::Interrupted)?;
        let workspace = Workspace::open_left_behind(&self.machine.scratch, slot);
        recorder.request = WorkRequest { code: checkpoint, ..recorder.request };
        // The checkpoint still stands, so files that git cannot hold are not worth stopping for.
        recorder.save_finally(self, &workspace).map_err(|problem| {
            if recorder.is_refused { NoResult::Unsaved(problem) } else { NoResult::Interrupted }
        })?;
        self.code = recorder.code();
        let reply = answer
            .and_then(|text| parse_reply(&relative_to(workspace.path(), &text), &self.machine.masker).ok());
        reply.ok_or(NoResult::Interrupted)
    }
}
