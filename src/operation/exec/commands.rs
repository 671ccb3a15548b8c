//! Runs a setup or check command in a workspace, and records how it ended.

use std::time::{Instant, SystemTime};

use crate::model::{CommandFailure, CommandResult, CommandSet, CommandSource, Ending, NoResult, Problem};
use crate::operation::check::test_results;
use crate::operation::context::{OperationContext, seconds_since};
use crate::operation::early_exit::StepResult;
use crate::operation::evidence;
use crate::operation::exec::bash::OnError;
use crate::operation::isolation::ChildKind;
use crate::process::LogError;
use crate::workspace::Workspace;

pub const SETUP_LOG: &str = "setup.log";
const SETUP_SKIPPED: &str = "Setup was not run again: the workspace has the packages that it installed, and no file that it reads has changed.\n";

/// A command that ran to its end, well or badly.
pub struct FinishedCommand {
    pub source: CommandSource,
    pub command: String,
    pub ending: Ending,
    pub started: SystemTime,
    pub seconds: f64,
    /// As in `CommandResult`.
    pub skipped: bool,
    pub log: String,
    /// What it wrote to the log, with secrets masked.
    pub output: String,
    pub denial: Option<Problem>,
}

impl OperationContext<'_> {
    pub fn run_setup(
        &self,
        workspace: &Workspace,
        command_set: &CommandSet,
        log: &str,
    ) -> StepResult<Option<FinishedCommand>> {
        let Some(setup) = &command_set.commands.setup else { return Ok(None) };
        if workspace.is_set_up(&command_set.commands) {
            self.write_evidence(log, SETUP_SKIPPED.as_bytes())?;
            return Ok(Some(FinishedCommand {
                source: CommandSource::Setup,
                command: self.machine.masker.text(setup),
                ending: Ending::SUCCESS,
                started: SystemTime::now(),
                seconds: 0.0,
                skipped: true,
                log: log.to_owned(),
                output: String::new(),
                denial: None,
            }));
        }
        self.activity("running setup", Some(log));
        workspace.forget_setup()?;
        let ran = self.run_command(workspace, CommandSource::Setup, setup, log)?;
        if ran.ending == Ending::SUCCESS
            && !self.machine.cleanup_scripts.has_script(&self.machine.resource_prefix(self.label))
        {
            workspace.record_setup(&command_set.commands, ran.started).log_error("record a setup");
        }
        Ok(Some(ran))
    }

    pub fn run_command(
        &self,
        workspace: &Workspace,
        source: CommandSource,
        command: &str,
        log: &str,
    ) -> StepResult<FinishedCommand> {
        let is_setup = source == CommandSource::Setup;
        let (kind, role) = if is_setup {
            (ChildKind::Setup(command), "setup")
        } else {
            (ChildKind::Check(command), "check")
        };
        let log_file = self.evidence_dir().join(log);
        let mut child = self.launch_in(workspace, kind, role, &log_file)?;
        let launch = &mut child.launch;
        if is_setup {
            let cleanup = self.open_cleanup_script()?;
            launch.allow(&cleanup);
            launch.set("LOOPER_RESOURCE_CLEANUP_FILE", cleanup);
        } else {
            launch.set("CI", "1");
            test_results::ask_for_names(launch);
        }
        let script = child.aim_at_workspace(command);
        let (name, started, clock) = (log.trim_end_matches(".log"), SystemTime::now(), Instant::now());
        self.write_evidence(&format!("{name}.sh"), format!("{command}\n").as_bytes())?;
        let ending =
            self.run_script(workspace, &mut child, name, &script, self.terms.check_timeout, OnError::Stop)?;
        let output = self.script_output(&log_file);
        let denial = self.find_denial(&child, &output, ending);
        let command = self.machine.masker.text(command);
        Ok(FinishedCommand {
            source,
            command,
            ending,
            started,
            seconds: seconds_since(clock),
            skipped: false,
            log: log.to_owned(),
            output,
            denial,
        })
    }

    pub fn failure_of(
        &self,
        workspace: &Workspace,
        ran: FinishedCommand,
        changed: Vec<String>,
    ) -> CommandFailure {
        let excerpt = self.excerpt_of(workspace, &ran.log);
        let failure = CommandFailure {
            source: ran.source,
            command: ran.command,
            ending: ran.ending,
            changed,
            excerpt,
            log: ran.log,
            denial: ran.denial.map(Box::new),
            missing_file: None,
        };
        let may_lack_one =
            matches!(failure.ending, Ending::Exited(1..)) && failure.denial.is_none() && !self.is_hidden;
        CommandFailure {
            missing_file: may_lack_one.then(|| self.missing_file(workspace, &failure)).flatten(),
            ..failure
        }
    }

    pub fn excerpt_of(&self, workspace: &Workspace, log: &str) -> String {
        evidence::relative_to(
            workspace.path(),
            evidence::excerpt(&self.evidence_dir().join(log), &self.machine.masker),
        )
    }

    /// Runs setup before an agent call, and returns a failure for the prompt. If this setup has passed
    /// before, the machine may be at fault, and the operation ends without the call.
    pub fn set_up_for_agent(
        &self,
        workspace: &Workspace,
        command_set: &CommandSet,
    ) -> StepResult<Option<(CommandFailure, Vec<u8>)>> {
        let failed =
            self.run_setup(workspace, command_set, SETUP_LOG)?.filter(|ran| ran.ending != Ending::SUCCESS);
        match failed.map(|ran| self.failure_of(workspace, ran, Vec::new())) {
            Some(failure) if command_set.proven => Err(NoResult::SetupFailed(failure.into()).into()),
            Some(failure) => Ok(Some((
                failure,
                evidence::read_masked(&self.evidence_dir().join(SETUP_LOG), &self.machine.masker),
            ))),
            None => Ok(None),
        }
    }
}

impl FinishedCommand {
    pub fn into_result(self) -> CommandResult {
        let exit_code = if let Ending::Exited(code) = self.ending { code } else { -1 };
        CommandResult { command: self.command, exit_code, seconds: self.seconds, skipped: self.skipped }
    }
}
