//! `--keep-context`: going on with a job's conversation, and counting only what each call adds to it.

use std::fs;
use std::path::PathBuf;

use crate::agent::Thread;
use crate::model::{Context, Conversation, ModelUse, Result, Usage};
use crate::operation::context::Site;

impl Site<'_> {
    /// Another agent's, such as the fallback's, means nothing to this one.
    pub fn conversation_to_resume(&self) -> Option<Conversation> {
        self.kept_conversation()?.1.conversation.clone().filter(|conversation| {
            // It becomes an argument, and a fetched journal can hold anything.
            let is_plain = conversation.id.starts_with(char::is_alphanumeric)
                && conversation.id.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
            is_plain && Some(&conversation.agent) == self.label.agent.as_ref()
        })
    }

    /// In a file, so that it holds for a call that is salvaged after a crash too.
    fn counted_file(&self) -> PathBuf {
        self.directory.join("counted.json")
    }

    pub fn note_counted(&self, resumed: Option<&Conversation>) -> Result<()> {
        let counted = serde_json::to_vec(&resumed.map(|conversation| &conversation.counted))
            .cannot("encode the usage")?;
        self.kept_conversation().map_or(Ok(()), |_| {
            fs::write(self.counted_file(), counted).cannot_at("write into", &self.directory)
        })
    }

    /// Returns this call's part of `reported`.
    pub fn follow_conversation(&mut self, thread: Option<Thread>, reported: Usage) -> Usage {
        let Ok(noted) = fs::read(self.counted_file()) else { return reported };
        let earlier: Vec<ModelUse> = serde_json::from_slice(&noted).unwrap_or_default();
        if let Some((Thread { id, reports_totals }, agent)) = thread.zip(self.label.agent.clone()) {
            let latest = if reported.models.is_empty() { &earlier } else { &reported.models };
            self.trail.conversation = Some(Conversation {
                agent,
                id,
                counted: if reports_totals { latest.clone() } else { Vec::new() },
            });
        }
        reported.since(&earlier)
    }
}
