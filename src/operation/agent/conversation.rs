//! `--keep-context`: resumes a schedule's conversation with its agent, and counts only the usage that each
//! call adds.

use std::fs;
use std::path::PathBuf;

use crate::agent::ConversationId;
use crate::model::{Context, Conversation, ModelUse, Result, Usage};
use crate::operation::context::OperationContext;

impl OperationContext<'_> {
    /// A conversation can be resumed only by the agent that began it, and not by a fallback agent.
    pub fn conversation_to_resume(&self) -> Option<Conversation> {
        self.kept_conversation()?.1.conversation.clone().filter(|conversation| {
            // It becomes an argument, and a fetched journal can hold anything.
            let is_plain = conversation.id.starts_with(char::is_alphanumeric)
                && conversation.id.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
            is_plain && Some(&conversation.agent) == self.label.agent.as_ref()
        })
    }

    /// Holds the usage of the conversation's earlier calls. It is a file so that it can be read after a
    /// crash.
    fn earlier_usage_file(&self) -> PathBuf {
        self.directory.join("counted.json")
    }

    pub fn save_earlier_usage(&self, resumed: Option<&Conversation>) -> Result<()> {
        let counted = serde_json::to_vec(&resumed.map(|conversation| &conversation.counted))
            .cannot("encode the usage")?;
        self.kept_conversation().map_or(Ok(()), |_| {
            fs::write(self.earlier_usage_file(), counted).cannot_at("write into", &self.directory)
        })
    }

    /// Remembers the conversation, and returns the part of `reported` that this call has used.
    pub fn follow_conversation(&mut self, thread: Option<ConversationId>, reported: Usage) -> Usage {
        let Ok(noted) = fs::read(self.earlier_usage_file()) else { return reported };
        let earlier: Vec<ModelUse> = serde_json::from_slice(&noted).unwrap_or_default();
        if let Some((ConversationId { id, reports_totals }, agent)) = thread.zip(self.label.agent.clone()) {
            let latest = if reported.models.is_empty() { &earlier } else { &reported.models };
            self.schedule_update.conversation = Some(Conversation {
                agent,
                id,
                counted: if reports_totals { latest.clone() } else { Vec::new() },
            });
        }
        reported.since(&earlier)
    }
}
