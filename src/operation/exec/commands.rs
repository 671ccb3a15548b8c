//! Runs setup and checks. Bash sources each from a private file, so its text is in nobody's `ps`, has no
//! size limit, and can end with `return`.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::time::{Duration, Instant};

use crate::model::{
    CommandFailure, CommandResult, CommandSource, Context, Ending, Outcome, Problem, Result, Toolchain,
};
use crate::operation::{Flow, Site, evidence, seconds_since};
use crate::process::{Launch, Withholding, remove_tree};
use crate::workspace::Workspace;

/// A login profile may reorder `PATH`, change folder or set `TMPDIR`, so all three are put back. It may also
/// exit or `exec` another shell, so the wrapper leaves proof that it was reached. The subshell keeps an
/// `exit` from running `.bash_logout`, whose status would replace the command's.
const WRAPPER: &str = r#"export PATH="$LOOPER_CALLER_PATH${LOOPER_LOGIN:+:$PATH}" TMPDIR="$LOOPER_TMPDIR"
cd -- "$LOOPER_WORKSPACE" || exit
unset LOOPER_CALLER_PATH LOOPER_LOGIN LOOPER_TMPDIR LOOPER_WORKSPACE
: > "$LOOPER_STARTED"
(. "$LOOPER_SCRIPT")"#;

/// Each script replaces the last, so none can read a hidden check that ran before it.
const SCRIPT: &str = "script.sh";
const PROOF: &str = "bash/started";

pub const SETUP_LOG: &str = "setup.log";
pub const INSTALL_BASH: &str = "Install Bash, and put it on PATH.";

/// A command that ran to its end, well or badly.
pub struct Ran {
    pub source: CommandSource,
    pub command: String,
    pub ending: Ending,
    pub seconds: f64,
    pub log: String,
}

impl Site<'_> {
    /// Turns `launch` into one that has Bash source `script`.
    pub fn through_bash(
        &self,
        launch: &mut Launch,
        script: &str,
        withholding: &Withholding,
        login: bool,
    ) -> Result<()> {
        let (path, proof) = (self.directory.join(SCRIPT), self.directory.join(PROOF));
        let folder = proof.parent().unwrap_or(&proof);
        remove_tree(folder).and_then(|()| std::fs::create_dir(folder)).cannot_at("create", folder)?;
        launch.allow(folder);
        let file = File::options().write(true).create(true).truncate(true).mode(0o600).open(&path);
        file.and_then(|mut file| writeln!(file, "{script}")).cannot_at("write", &path)?;
        launch.program = "bash".into();
        let wrapper =
            if login { format!("{}\n{WRAPPER}", withholding.as_bash()) } else { WRAPPER.to_owned() };
        launch.arguments = vec![if login { "-lc" } else { "-c" }.into(), wrapper.into()];
        launch.set("LOOPER_STARTED", proof);
        launch.set("LOOPER_SCRIPT", path);
        launch.set("LOOPER_LOGIN", if login { "1" } else { "" });
        launch.set("LOOPER_CALLER_PATH", std::env::var_os("PATH").unwrap_or_default());
        launch.set("LOOPER_WORKSPACE", launch.directory.clone());
        Ok(())
    }

    pub fn run_setup(&self, workspace: &Workspace, toolchain: &Toolchain) -> Flow<Option<Ran>> {
        let Some(setup) = &toolchain.commands.setup else { return Ok(None) };
        self.activity("running setup", Some(SETUP_LOG));
        self.run_command(workspace, CommandSource::Setup, setup, SETUP_LOG).map(Some)
    }

    pub fn run_command(
        &self,
        workspace: &Workspace,
        source: CommandSource,
        command: &str,
        log: &str,
    ) -> Flow<Ran> {
        let is_setup = source == CommandSource::Setup;
        let mut launch = self.launch_in(
            workspace,
            if is_setup { "setup" } else { "check" },
            &self.evidence_dir().join(log),
        );
        if is_setup {
            let cleanup = self.open_cleanup_script()?;
            launch.allow(&cleanup);
            launch.set("LOOPER_RESOURCE_CLEANUP_FILE", cleanup);
        } else {
            launch.set("CI", "1");
        }
        let (name, started) = (log.trim_end_matches(".log"), Instant::now());
        self.write_evidence(&format!("{name}.sh"), format!("{command}\n").as_bytes())?;
        let ending =
            self.run_script(workspace, launch, name, command, self.machine.settings.check_timeout)?;
        let command = self.machine.masker.text(command);
        Ok(Ran { source, command, ending, seconds: seconds_since(started), log: log.to_owned() })
    }

    pub fn run_script(
        &self,
        workspace: &Workspace,
        mut launch: Launch,
        name: &str,
        script: &str,
        limit: Option<Duration>,
    ) -> Flow<Ending> {
        let settings = &self.machine.settings;
        let withholding = if name == "assess" {
            Withholding::from_agents(settings)?
        } else {
            Withholding::from_commands(settings)?
        };
        withholding.apply(&mut launch);
        self.through_bash(&mut launch, script, &withholding, settings.login_shell)?;
        let ending = self.supervise_for(limit, workspace.lock(), &launch, INSTALL_BASH)?;
        if !self.directory.join(PROOF).exists() && ending != Ending::TimedOut {
            self.require_entered(&launch, ending)?;
            let step = name.split('-').next().unwrap_or(name);
            return Err(Problem::new(
                format!(
                    "Bash {ending} before it reached the {step}: a start-up file exits, or runs another shell"
                ),
                "Pass --login-shell off, or make that part of your profile run only in interactive shells.",
            )
            .into());
        }
        Ok(ending)
    }

    pub fn failure_of(&self, workspace: &Workspace, ran: Ran, changed: Vec<String>) -> CommandFailure {
        let excerpt = evidence::excerpt(&self.evidence_dir().join(&ran.log), &self.machine.masker);
        let excerpt = evidence::relative_to(workspace.path(), &excerpt);
        CommandFailure {
            source: ran.source,
            command: ran.command,
            ending: ran.ending,
            changed,
            excerpt,
            log: ran.log,
        }
    }

    pub fn write_evidence(&self, name: &str, content: &[u8]) -> Result<()> {
        let path = self.evidence_dir().join(name);
        std::fs::write(&path, content).cannot_at("write", &path)
    }

    /// Runs setup before an agent, which is shown a failure unless that may be the machine's.
    pub fn set_up_for_agent(
        &self,
        workspace: &Workspace,
        toolchain: &Toolchain,
    ) -> Flow<Option<(CommandFailure, Vec<u8>)>> {
        let failed = self.run_setup(workspace, toolchain)?.filter(|ran| ran.ending != Ending::SUCCESS);
        match failed.map(|ran| self.failure_of(workspace, ran, Vec::new())) {
            Some(failure) if toolchain.proven => Err(Outcome::SetupFailed(failure).into()),
            Some(failure) => Ok(Some((
                failure,
                evidence::read_masked(&self.evidence_dir().join(SETUP_LOG), &self.machine.masker),
            ))),
            None => Ok(None),
        }
    }
}

impl Ran {
    pub fn into_result(self) -> CommandResult {
        let exit_code = if let Ending::Exited(code) = self.ending { code } else { -1 };
        CommandResult { command: self.command, exit_code, seconds: self.seconds }
    }
}
