//! Z.ai's zcode. Written from its documentation and source, and never run against the real program.

use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::adapter::{
    Activity, Adapter, Answer, Call, Invocation, Login, ProcessEnd, ResumeSupport, Transport,
};
use super::footprint::{ANY_COMMAND, Footprint};
use super::log_entry::{LogEntry, LogEntryKind};
use super::provider_error;
use crate::model::{BuiltInAgent, ModelUse, Result};

#[derive(Default)]
pub struct Zcode {
    response: Option<String>,
}

#[derive(Deserialize)]
struct Event {
    #[serde(rename = "type")]
    kind: String,
    /// Every event but the result has one.
    #[serde(rename = "eventId")]
    event_id: Option<IgnoredAny>,
    response: Option<String>,
}

impl Adapter for Zcode {
    /// It has no flag for a model or an effort, and refuses flags that it does not know.
    fn invocation(&self, agent: &BuiltInAgent, call: &Call) -> Result<Invocation> {
        let mut invocation = Invocation { transport: Transport::Argument, ..Invocation::of(agent) };
        invocation
            .args(["--prompt", call.prompt, "--cwd", ".", "--mode", "yolo"])
            .args(["--output-format", "stream-json", "--no-color"])
            // These would wait for a person.
            .args(["--disallowed-tools", "AskUserQuestion EnterPlanMode ExitPlanMode"]);
        invocation.resume_with("--resume", call);
        Ok(invocation)
    }

    fn footprint(&self) -> Footprint {
        Footprint { folders: &[".zcode"], clouds: &[], ..ANY_COMMAND }
    }

    fn resume_support(&self) -> ResumeSupport {
        ResumeSupport { id_field: "sessionId", reports_totals: false }
    }

    fn login(&self) -> Login {
        Login { command: "zcode", ..Login::default() }
    }

    fn log_entries(&self, event: &Value) -> Option<Vec<LogEntry>> {
        event.get("sessionId").map(|_| LogEntry::of(LogEntryKind::Text, &event["response"]))
    }

    fn read(&mut self, line: &[u8]) -> Option<Activity> {
        let Event { kind, event_id, response } = serde_json::from_slice(line).ok()?;
        match (kind.as_str(), response) {
            ("result", Some(response)) => {
                self.response = Some(response);
                Some(Activity::Alive)
            }
            _ if event_id.is_none() => None,
            ("tool.updated", _) => Some(Activity::Doing("using a tool")),
            _ => Some(Activity::THINKING),
        }
    }

    fn answer(&self) -> Option<Answer> {
        self.response.clone().map(Ok)
    }

    /// A failed turn prints no result, only `Error: MESSAGE (traceId: ID)` on stderr.
    fn last_answer(&self, end: &ProcessEnd) -> Option<Answer> {
        self.answer().or_else(|| {
            let (said, _) = end.stderr.lines().last()?.strip_prefix("Error: ")?.rsplit_once(" (traceId: ")?;
            Some(Err(provider_error::classify("zcode", "Log in with `zcode`.", None, said)))
        })
    }

    /// The result may hold a `usage`, but what its fields are called and mean is not documented.
    fn usage(&self, _requested: Option<&str>, _kept_home: &Path) -> Vec<ModelUse> {
        Vec::new()
    }
}
