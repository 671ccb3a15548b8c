//! An agent's log as a person would want to read it.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::model::text;

/// A tool's output is cut to this many lines.
const OUTPUT_LINES: usize = 8;

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[schemars(rename = "Passage")]
pub struct LogEntry {
    pub kind: LogEntryKind,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "PassageKind")]
pub enum LogEntryKind {
    /// The agent's words, or a line that is no event of a known CLI.
    Text,
    Tool,
    Output,
    Error,
}

impl LogEntry {
    /// Empty unless `value` is some text.
    pub(super) fn of(kind: LogEntryKind, value: &Value) -> Vec<Self> {
        Vec::from_iter(
            value
                .as_str()
                .filter(|text| !text.trim().is_empty())
                .map(|text| Self { kind, text: text.into() }),
        )
    }

    /// A call of a tool, by the argument that says most.
    pub(super) fn tool(name: &Value, input: &Value) -> Vec<Self> {
        let main_argument = ["command", "file_path", "filePath", "path", "pattern"]
            .iter()
            .find_map(|key| input[key].as_str());
        let detail = main_argument.map_or_else(|| text::headline(&input.to_string()), str::to_owned);
        vec![Self { kind: LogEntryKind::Tool, text: format!("{} {detail}", name.as_str().unwrap_or("tool")) }]
    }

    /// A line each, with nothing left that could steer a terminal.
    pub(super) fn into_lines(self) -> Vec<Self> {
        let mut lines: Vec<_> = self.text.split('\n').map(text::as_shown).collect();
        lines.pop_if(|last| last.is_empty() && self.text.ends_with('\n'));
        if self.kind == LogEntryKind::Output && lines.len() > OUTPUT_LINES {
            let left_out = lines.drain(OUTPUT_LINES / 2..=lines.len() - OUTPUT_LINES / 2).count();
            lines.insert(OUTPUT_LINES / 2, format!("… {left_out} more lines"));
        }
        lines.into_iter().map(|text| Self { kind: self.kind, text }).collect()
    }
}

/// The marks tell the kinds apart without colour.
impl std::fmt::Display for LogEntry {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let mark = match self.kind {
            LogEntryKind::Text => "",
            LogEntryKind::Tool => "$ ",
            LogEntryKind::Output => "  ",
            LogEntryKind::Error => "! ",
        };
        write!(f, "{mark}{}", self.text)
    }
}
