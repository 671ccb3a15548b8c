//! Starts one child of an operation and stays with it.

use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::model::{Ending, Label, NoResult, Problem, Result, Signal};
use crate::operation::context::OperationContext;
use crate::operation::evidence;
use crate::operation::machine::Machine;
use crate::process::{
    Confinement, Launch, LaunchFailure, LogError, MARKER_VARIABLE, Report, SANDBOX_ERROR_PREFIX, Supervised,
    child_environment,
};
use crate::workspace::Workspace;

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
            confinement: None,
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

    /// A launch that may run code of an agent's, and so goes into the sandbox if there is one.
    pub fn launch_in(&self, workspace: &Workspace, role: &str, log: &Path) -> Launch {
        let launch = self.launch(&self.project_in(workspace), role, log);
        let Machine { settings, runtime, scratch, is_node, controllers_folders, .. } = self.machine;
        let terms = &self.terms;
        let confinement = terms.sandbox.then(|| {
            let programs = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
            let repository = vec![scratch.repository.root.clone(), scratch.repository.common_dir.clone()];
            let texts = |paths: Vec<PathBuf>| paths.into_iter().map(OsString::from).collect();
            // On a node, the repository is a cache inside the hidden runtime directory, so it has to be
            // made readable.
            let (users, cache) = if *is_node {
                (Vec::new(), Some(scratch.repository.common_dir.clone()))
            } else {
                (repository, None)
            };
            let needed = [programs, users, Vec::from_iter(std::env::home_dir())].concat();
            // Other checkouts' workspaces are in `base_dir` too, but the user may have chosen a folder that holds more.
            let holds_more = |folder: &Path| {
                needed.iter().chain(&terms.sandbox_writable).any(|path| path.starts_with(folder))
            };
            let others = [&settings.runtime_parent]
                .into_iter()
                .chain(controllers_folders)
                .filter(|folder| !holds_more(folder));
            let hidden = others.chain([&runtime.path]).chain(&terms.hidden_checks).cloned().collect();
            let withheld = self.label.attempt.as_ref().map(|attempt| runtime.withheld(attempt));
            let withheld = withheld.filter(|folder| role == "work" && folder.exists());
            Confinement {
                needed: texts(needed),
                shared: texts(terms.sandbox_writable.clone()),
                hidden: texts(hidden),
                readable: texts([self.directory.clone()].into_iter().chain(cache).chain(withheld).collect()),
                writable: texts(vec![workspace.path().into(), self.artifact_dir()]),
                offline: role == "check" && !terms.check_network,
            }
        });
        Launch { confinement, ..launch }
    }

    /// Fails if bubblewrap could not start the child, so that the task is not blamed for it.
    pub fn require_sandbox_started(&self, launch: &Launch, ending: Ending) -> Result<()> {
        if launch.confinement.is_none() || ending != Ending::Exited(1) {
            return Ok(());
        }
        let said = evidence::excerpt(
            launch.stderr.as_ref().unwrap_or(&launch.stdout).as_ref(),
            &self.machine.masker,
        );
        said.strip_prefix(SANDBOX_ERROR_PREFIX).filter(|why| why.lines().count() == 1).map_or(Ok(()), |why| {
        Err(Problem::new(
            format!("cannot launch `{}` in the sandbox: {why}", launch.program.display()),
            "Check that it is installed, and not under /tmp, which starts empty there. Then run `looper` again.",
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
