//! Starts one child of an operation and stays with it.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use super::{Flow, Site};
use crate::model::{Ending, Outcome, Problem};
use crate::process::{Launch, LaunchFailure, MARKER_VARIABLE, Report, Supervised, child_environment};
use crate::workspace::Workspace;

const TICK: Duration = Duration::from_millis(50);

impl Site<'_> {
    /// A launch with this operation's environment. Stdout and stderr both go to `log`.
    pub(super) fn launch(&self, workspace: &Workspace, role: &str, log: &Path) -> Launch {
        let mut launch = Launch {
            program: OsString::new(),
            arguments: Vec::new(),
            environment: child_environment().into_iter().collect(),
            directory: workspace.path().into(),
            stdin: None,
            stdout: log.into(),
            stderr: None,
        };
        launch.set("PWD", workspace.path());
        launch.set("LOOPER_ROLE", role);
        launch.set(MARKER_VARIABLE, self.machine.resource_prefix(self.label));
        launch.set("LOOPER_ARTIFACT_DIR", self.artifact_dir());
        if let Some((task, attempt)) = self.label.task.as_ref().zip(self.label.attempt.as_ref()) {
            // No variable can hold NUL.
            launch.set("LOOPER_TASK_ID", task.0.replace('\0', "\\0"));
            launch.set("LOOPER_ATTEMPT_ID", attempt.as_ref());
        }
        launch
    }

    /// Calls `should_stop` many times a second. Returns once the child and all it started are gone.
    pub(super) fn supervise(
        &self,
        workspace: &Workspace,
        launch: &Launch,
        mut should_stop: impl FnMut() -> bool,
    ) -> Flow<Result<Ending, LaunchFailure>> {
        if self.is_cancelled() {
            return Err(Outcome::Interrupted.into());
        }
        let mut child = Supervised::start(&self.machine.guardian, launch, workspace.lock())?;
        loop {
            match child.wait(TICK)? {
                Some(Report::Ended(ending)) => return Ok(Ok(ending)),
                Some(Report::NotLaunched(failure)) => return Ok(Err(failure)),
                None if should_stop() || self.is_cancelled() => child.stop(),
                None => {}
            }
        }
    }
}

/// The program never ran, so the task is not to blame.
pub fn not_launched(launch: &Launch, failure: &LaunchFailure, if_missing: &str) -> Problem {
    let program = launch.program.display();
    match failure {
        LaunchFailure::MissingProgram => Problem::new(
            format!("cannot launch `{program}`: the program, or its interpreter, was not found"),
            if_missing,
        ),
        LaunchFailure::TooLarge => Problem::new(
            format!(
                "cannot launch `{program}`: its arguments ({} bytes) or environment ({} bytes) are too large",
                launch.argument_bytes(),
                launch.environment_bytes()
            ),
            "Pass the prompt on stdin or as {prompt_file} in place of {prompt}, or unset large variables.",
        ),
        LaunchFailure::Other(error) => Problem::of_machine(format!("cannot launch `{program}`: {error}")),
    }
}
