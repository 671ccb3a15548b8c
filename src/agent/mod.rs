//! Coding agents: how each is started, what it is told, and how its output is read.

mod acp;
mod adapter;
mod claude;
mod codex;
mod command;
mod footprint;
mod gemini;
mod log_entry;
mod opencode;
mod prices;
mod prompt;
#[cfg(test)]
mod prompt_tests;
mod provider_error;
mod registry;
mod reply;
mod root;
#[cfg(test)]
mod tests;
mod transcript;
mod zcode;

pub use self::acp::client::run as run_acp_client;
pub use self::adapter::{AgentError, Answer, Call, Invocation, Login, ProcessEnd, Transport};
pub use self::footprint::{ANY_COMMAND, Cloud, Footprint};
pub use self::log_entry::{LogEntry, LogEntryKind};
pub use self::prices::estimate;
pub use self::prompt::{DependencyFiles, PromptBuilder, PromptInputs, Requirement, ScheduleInputs};
pub use self::registry::{all_footprints, footprints_named_in, interactive, invocation, login, names};
pub use self::reply::{Reply, ends_in_reply, parse_reply, schema};
pub use self::root::require_accepted_user;
pub use self::transcript::{ConversationId, OutputSummary, Transcript, readable};
