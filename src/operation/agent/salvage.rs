//! After a crash, picks up what a worker had done by then: its files, and its reply if it had given one.

use std::fs;

use super::recorder::{BOOKMARK_FILE, Bookmark};
use crate::agent::parse_reply;
use crate::model::{Attempt, Outcome, WorkJob, WorkReply};
use crate::operation::context::Site;
use crate::operation::early_exit::Flow;
use crate::operation::evidence::relative_to;
use crate::workspace::Workspace;

impl Site<'_> {
    pub fn salvage(&mut self, attempt: Option<&Attempt>) -> Flow<Outcome> {
        let answer = self.answer_left_behind::<WorkReply>();
        let checkpoint = attempt.ok_or(Outcome::Interrupted)?.code.clone();
        let bookmark = fs::read(self.directory.join(BOOKMARK_FILE))
            .ok()
            .and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let Bookmark { slot, mut recorder } = bookmark.ok_or(Outcome::Interrupted)?;
        let slot = self.machine.runtime.reclaim(&slot, &self.label.id).ok_or(Outcome::Interrupted)?;
        let workspace = Workspace::as_it_is(&self.machine.scratch, slot);
        recorder.job = WorkJob { code: checkpoint, ..recorder.job };
        // The checkpoint still stands, so files that git cannot hold are not worth stopping for.
        recorder.save(self, &workspace).map_err(|problem| {
            if recorder.is_refused { Outcome::Stranded(problem) } else { Outcome::Interrupted }
        })?;
        self.code = recorder.code();
        let reply = answer
            .and_then(|text| parse_reply(&relative_to(workspace.path(), &text), &self.machine.masker).ok());
        Ok(reply.map_or(Outcome::Interrupted, Outcome::Worked))
    }
}
