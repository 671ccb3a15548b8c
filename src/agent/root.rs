//! Claude Code refuses to work without permission prompts as root.

use crate::model::{BuiltInAgent, Problem, Result};
use crate::process::ask;

/// With no prompt it calls no model, and with these it starts no hook or MCP server.
const TRIAL: &[&str] = &[
    "--strict-mcp-config",
    "--settings",
    r#"{"disableAllHooks":true}"#,
    "-p",
    "--dangerously-skip-permissions",
];

/// The program itself is asked, since a wrapper may start it as another user.
pub fn require_accepted_user(agent: &BuiltInAgent) -> Result<()> {
    if agent.name.as_ref() != "claude" || !rustix::process::getuid().is_root() {
        return Ok(());
    }
    ask(&agent.program, TRIAL, &[]).and_then(|answer| refusal_in(&answer.said)).map_or(Ok(()), Err)
}

pub fn refusal_in(stderr: &str) -> Option<Problem> {
    stderr.contains("cannot be used with root/sudo").then(|| {
        Problem::new(
            "claude refuses to work unattended as root",
            "Run Looper as an ordinary user, or choose another agent with --agent.",
        )
    })
}
