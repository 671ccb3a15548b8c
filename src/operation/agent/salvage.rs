//! After a crash, picks up what a worker had done by then: its files, and its reply if it had given one.

use std::fs;

use super::call::PROMPT_FILE;
use super::recorder::{SALVAGE_FILE, SalvageRecord};
use crate::agent::parse_reply;
use crate::model::{AGENT_STDERR, AGENT_STDOUT, Attempt, NoResult, Result, WorkReply, WorkRequest};
use crate::operation::context::OperationContext;
use crate::operation::evidence::relative_to;
use crate::workspace::Workspace;

impl OperationContext<'_> {
    /// How long a call is known to have run, going by the times of its files.
    pub fn seconds_until_last_output(&self) -> Option<f64> {
        let written = |name| self.evidence_dir().join(name).metadata().and_then(|file| file.modified()).ok();
        let last_output = written(AGENT_STDOUT).max(written(AGENT_STDERR))?;
        Some(last_output.duration_since(written(PROMPT_FILE)?).ok()?.as_millis() as f64 / 1000.0)
    }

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
