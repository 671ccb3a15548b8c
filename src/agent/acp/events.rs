//! What Looper's client for the protocol prints, a line of JSON each. That is the agent's log, and all that the adapter reads.

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "acp", rename_all = "snake_case")]
pub enum Event {
    Session {
        acp_session: String,
        model: Option<String>,
        is_resumed: bool,
    },
    /// Text or reasoning is arriving.
    Thinking,
    /// The pieces of one message, put together.
    Message {
        text: String,
    },
    /// Any other update of the session, as the agent sent it.
    Update {
        update: Value,
    },
    Permission {
        tool: Value,
        is_allowed: bool,
    },
    /// The agent has ended its turn at a refusal, and is told to go on.
    Stopped {
        response: Value,
    },
    /// The agent's response to the prompt.
    End {
        response: Value,
    },
    Failed {
        step: Step,
        code: i32,
        message: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Start,
    OpenSession,
    ChooseModel,
    Prompt,
}
