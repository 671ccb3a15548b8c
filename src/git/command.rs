//! Builds every git subprocess, so that none runs a hook, asks a question or follows inherited variables.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{ErrorKind, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::LazyLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use bstr::{BString, ByteSlice};
use rustix::process::{Pid, Signal, kill_process_group};

use crate::model::{Context, Problem, Result};
use crate::process::{is_api_key, is_repository_variable};

/// Overrides of the user's configuration. Each would write into their git directory, run their programs
/// or hide an edit.
const OVERRIDES: &[&str] = &[
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.untrackedCache=false",
    "core.splitIndex=false",
    "core.sparseCheckout=false",
    "core.ignoreStat=false",
    "core.trustctime=true",
    "core.checkStat=default",
    "core.safecrlf=false",
    "core.logAllRefUpdates=false",
    "submodule.recurse=false",
];

pub struct Git {
    command: Command,
    subcommand: Option<String>,
    input: Vec<u8>,
    timeout: Option<Duration>,
    interactive: bool,
}

impl Git {
    pub fn at(directory: &Path, timeout: Option<Duration>) -> Self {
        static PROGRAM: LazyLock<PathBuf> =
            LazyLock::new(|| which::which("git").unwrap_or_else(|_| "git".into()));
        let mut command = Command::new(&*PROGRAM);
        for (name, _) in
            std::env::vars_os().filter(|(name, _)| is_repository_variable(name) || is_api_key(name))
        {
            command.env_remove(name);
        }
        command
            .current_dir(directory)
            .envs([("LC_ALL", "C"), ("GIT_TERMINAL_PROMPT", "0"), ("GIT_OPTIONAL_LOCKS", "0")])
            .env("GIT_NO_REPLACE_OBJECTS", "1")
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let git = Self { command, subcommand: None, input: Vec::new(), timeout, interactive: false };
        OVERRIDES.iter().fold(git, |git, setting| git.config(setting))
    }

    /// Comes before [`Git::args`].
    pub fn config(mut self, setting: &str) -> Self {
        self.command.args(["-c", setting]);
        self
    }

    /// For a command that may ask for a password: it keeps the terminal, and has no limit.
    pub fn interactive(mut self) -> Self {
        self.command.env_remove("GIT_TERMINAL_PROMPT");
        Self { interactive: true, timeout: None, ..self }
    }

    /// For a command that reaches a remote while nobody is there. Otherwise ssh would wait on the terminal.
    pub fn without_passphrase(self) -> Self {
        let program = std::env::var_os("SSH_ASKPASS").unwrap_or_else(|| "false".into());
        self.env("SSH_ASKPASS", program).env("SSH_ASKPASS_REQUIRE", "force")
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        for argument in arguments {
            self.subcommand.get_or_insert_with(|| argument.as_ref().to_string_lossy().into_owned());
            self.command.arg(argument);
        }
        self
    }

    pub fn input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.command.stdin(Stdio::piped());
        self.input = bytes.into();
        self
    }

    /// Paths for a command's `-z --stdin`.
    pub fn input_paths(self, paths: &[BString]) -> Self {
        self.input(paths.iter().flat_map(|path| path.iter().copied().chain([0])).collect::<Vec<_>>())
    }

    pub fn input_file(mut self, file: File) -> Self {
        self.command.stdin(file);
        self
    }

    pub fn output_file(mut self, file: File) -> Self {
        self.command.stdout(file);
        self
    }

    /// For a conversation over stdin and stdout.
    pub fn start(mut self) -> std::io::Result<Child> {
        self.command.stdin(Stdio::piped()).stderr(Stdio::null()).process_group(0).spawn()
    }

    /// Stdout, where the command must succeed.
    pub fn run(self) -> Result<Vec<u8>> {
        self.run_accepting(&[0]).map(|output| output.stdout)
    }

    pub fn line(self) -> Result<String> {
        Ok(self.run()?.trim_end().to_str_lossy().into_owned())
    }

    /// For a query that exits with 1 when there is no answer.
    pub fn optional_line(self) -> Result<Option<String>> {
        let output = self.run_accepting(&[0, 1])?;
        Ok(output.status.success().then(|| output.stdout.trim_end().to_str_lossy().into_owned()))
    }

    /// The fields of a command's `-z` output.
    pub fn fields(self) -> Result<Vec<BString>> {
        Ok(split_fields(&self.run()?))
    }

    pub fn run_accepting(self, exit_codes: &[i32]) -> Result<Output> {
        let subcommand = self.subcommand.clone().unwrap_or_default();
        // Only the subcommand is traced: arguments and messages can hold a remote's URL, with its password.
        let _span = tracing::debug_span!("git", %subcommand).entered();
        let started = Instant::now();
        let output = self
            .output()
            .inspect_err(|_| tracing::debug!(elapsed = ?started.elapsed(), "git did not finish"))?;
        tracing::debug!(exit_code = output.status.code(), elapsed = ?started.elapsed(), "git ended");
        if output.status.code().is_some_and(|code| exit_codes.contains(&code)) {
            return Ok(output);
        }
        let said = output.stderr.trim().to_str_lossy();
        let why = if said.is_empty() { output.status.to_string() } else { said.into_owned() };
        Err(Problem::of_machine(format!("git {subcommand} failed: {why}")))
    }

    fn output(self) -> Result<Output> {
        let Self { mut command, subcommand, input, timeout, interactive } = self;
        // Ctrl-C must not cut a write short; the controller decides what stops.
        if !interactive {
            command.process_group(0);
        }
        let mut child = command.spawn().map_err(|error| match error.kind() {
            ErrorKind::NotFound if command.get_current_dir().is_some_and(Path::is_dir) => {
                Problem::new("git is not on PATH", "Install git 2.39 or later.")
            }
            _ => Problem::of_machine(format!(
                "cannot run git in {}: {error}",
                command.get_current_dir().unwrap_or(Path::new(".")).display()
            )),
        })?;
        let group = Pid::from_child(&child);
        let (running, ended) = mpsc::channel::<()>();
        let (output, timed_out) = thread::scope(|scope| {
            if let Some(mut stdin) = child.stdin.take() {
                // A failed write means that git has exited, and its status says why.
                scope.spawn(move || stdin.write_all(&input));
            }
            let watchdog = timeout.map(|limit| {
                scope.spawn(move || {
                    ended.recv_timeout(limit) == Err(RecvTimeoutError::Timeout)
                        && kill_process_group(group, Signal::KILL).is_ok()
                })
            });
            let output = child.wait_with_output();
            drop(running);
            (output, watchdog.is_some_and(|watchdog| watchdog.join().unwrap_or(false)))
        });
        if timed_out {
            return Err(Problem::new(
                format!("git {} ran past git_timeout", subcommand.unwrap_or_default()),
                "Raise --git-timeout (0 for no limit) and run `looper` again.",
            ));
        }
        output.cannot("wait for git")
    }
}

pub fn split_fields(output: &[u8]) -> Vec<BString> {
    output.split(|&byte| byte == 0).filter(|field| !field.is_empty()).map(BString::from).collect()
}
