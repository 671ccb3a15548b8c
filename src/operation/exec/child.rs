//! Starts one child of an operation and stays with it.

use std::ffi::OsString;
use std::fs::File;
use std::path::Path;
use std::time::{Duration, Instant};

use crate::model::{Ending, Label, NoResult, Problem, Result, Signal};
use crate::operation::context::OperationContext;
use crate::operation::evidence;
use crate::process::{
    Launch, LaunchFailure, LogError, MARKER_VARIABLE, Report, Supervised, child_environment,
};

const TICK: Duration = Duration::from_millis(50);

impl OperationContext<'_> {
    /// A launch with this operation's environment. Stdout and stderr both go to `log`.
    pub fn launch(&self, directory: &Path, role: &str, log: &Path) -> Launch {
        let mut launch = Launch {
            program: OsString::new(),
            arguments: Vec::new(),
            environment: child_environment().into_iter().collect(),
            directory: directory.into(),
            stdin: None,
            stdout: log.into(),
            stderr: None,
            policy: None,
        };
        launch.set("PWD", directory);
        launch.set("LOOPER_ROLE", role);
        launch.set(MARKER_VARIABLE, self.machine.resource_prefix(self.label).as_ref());
        launch.set("LOOPER_ARTIFACT_DIR", self.artifact_dir());
        if self.batch_base.is_none() {
            name_owner(&mut launch, self.label);
        }
        if let Some((scheduled, _)) = &self.scheduled {
            launch.set("LOOPER_SCHEDULE", without_nul(&scheduled.name));
            launch.set("LOOPER_ITEMS_FILE", self.items_file());
        }
        launch
    }

    /// Fails if the sandbox could not start the child, so that the task is not blamed for it.
    pub fn require_sandbox_started(&self, launch: &Launch, ending: Ending) -> Result<()> {
        let Some(policy) = launch.policy.as_ref().filter(|_| ending != Ending::SUCCESS) else {
            return Ok(());
        };
        let said = evidence::excerpt(
            launch.stderr.as_ref().unwrap_or(&launch.stdout).as_ref(),
            &self.machine.masker,
        );
        policy.launch_failure(&said).map_or(Ok(()), |why| {
            Err(Problem::new(
                format!("cannot launch `{}` in the sandbox: {why}", launch.program.display()),
                "Check that it is installed. If it is in a folder that the sandbox hides, add that to sandbox_readable.",
            ))
        })
    }

    /// Ends the child after `limit`.
    pub fn supervise_for(
        &self,
        limit: Option<Duration>,
        lock: &File,
        launch: &Launch,
        if_missing: &str,
    ) -> Result<Ending, NoResult> {
        let (started, mut timed_out) = (Instant::now(), false);
        let ending = self.supervise(lock, launch, || {
            timed_out = limit.is_some_and(|limit| started.elapsed() > limit);
            timed_out
        })?;
        let ending = ending.map_err(|failure| not_launched(launch, &failure, if_missing))?;
        // A command that was told to stop may well exit with 0.
        if self.is_cancelled() {
            return Err(NoResult::Interrupted);
        }
        Ok(if timed_out { Ending::TimedOut } else { ending })
    }

    /// Says how a hook, judge or cleanup script failed, if it did. `limit` names the setting of its time
    /// limit.
    pub fn describe_failure(&self, ending: Ending, limit: &str, log: &str) -> Option<String> {
        let how = match ending {
            Ending::SUCCESS => return None,
            Ending::TimedOut => format!("ran past {limit}"),
            other => other.to_string(),
        };
        let output = evidence::excerpt(&self.evidence_dir().join(log), &self.machine.masker);
        Some(if output.is_empty() { how } else { format!("{how}: {output}") })
    }

    /// Calls `should_stop` many times a second. Returns once the child and all it started are gone.
    pub fn supervise(
        &self,
        lock: &File,
        launch: &Launch,
        mut should_stop: impl FnMut() -> bool,
    ) -> Result<Result<Ending, LaunchFailure>, NoResult> {
        if self.is_cancelled() {
            return Err(NoResult::Interrupted);
        }
        let mut child = Supervised::start(&self.machine.guardian, launch, lock)?;
        (self.signal)(Signal::Process(Some(child.guardian))).log_error("report a child");
        loop {
            match child.wait(TICK)? {
                Some(Report::Ended { ending, peak_memory_bytes }) => {
                    tracing::debug!(role = ?launch.variable("LOOPER_ROLE"), ?ending, peak_memory_bytes, "child ended");
                    (self.signal)(Signal::Process(None)).log_error("report a child");
                    self.peak_memory.set(self.peak_memory.get().max(peak_memory_bytes));
                    return Ok(Ok(ending));
                }
                Some(Report::NotLaunched(failure)) => return Ok(Err(failure)),
                None if should_stop() || self.is_cancelled() => child.stop(),
                None => {}
            }
        }
    }
}

pub fn name_owner(launch: &mut Launch, owner: &Label) {
    if let Some((task, attempt)) = owner.task.as_ref().zip(owner.attempt.as_ref()) {
        launch.set("LOOPER_TASK_ID", without_nul(&task.0));
        launch.set("LOOPER_ATTEMPT_ID", attempt.as_ref());
    }
}

/// No variable or argument can hold NUL.
pub fn without_nul(text: &str) -> String {
    text.replace('\0', "\\0")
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
