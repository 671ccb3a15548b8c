//! The controller's end of the pipe to a node. The runner is a supervised child like any other, so a Slurm
//! job that is still queued is cancelled when the controller dies. Its stdin and stdout are named pipes,
//! since a guardian uses its own.

use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use bstr::ByteSlice;
use nix::sys::stat::Mode;
use nix::unistd::mkfifo;
use serde::de::DeserializeOwned;

use super::command::command_line;
use super::protocol::{GREETING_START, Opening, Variables, greeting};
use super::slurm;
use super::wire::{Inbox, Outbox, Received, read_line};
use crate::model::{Context, Ending, FORGE_TOKEN, Problem, Result, Runner, RunnerKind, Settings, text};
use crate::process::{Launch, LaunchFailure, Report, Supervised, is_api_key, variable_pattern};

const TICK: Duration = Duration::from_millis(50);
/// For a runner to end by itself, so that its scheduler records a job that succeeded.
const EXIT_GRACE: Duration = Duration::from_secs(5);
const LAST_LINES_QUOTED: usize = 3;

pub struct Connection<M> {
    pub outbox: Outbox,
    pub inbox: Inbox<M>,
    child: Child,
}

pub enum ConnectionError {
    /// Another try may go better.
    Lost(String),
    Refused(Problem),
    GaveUp,
}

struct Child {
    supervised: Supervised,
    /// Both pipes, open at both ends, so that opening one never blocks. Closed once the runner has ended.
    held_pipes: Vec<File>,
    report: Option<Result<Report>>,
    log: PathBuf,
}

impl From<Problem> for ConnectionError {
    fn from(problem: Problem) -> Self {
        Self::Refused(problem)
    }
}

impl<M: DeserializeOwned + Send + 'static> Connection<M> {
    /// Waits for as long as the runner takes to find a node, and `gives_up` allows. `launch` says where the runner starts,
    /// with which variables, and where its complaints go. `folder` is a private one.
    pub fn open(
        (runner, settings, login_shell): (&Runner, &Settings, bool),
        (guardian, mut launch, folder): (&Path, Launch, &Path),
        opening: &Opening,
        gives_up: impl Fn() -> bool,
    ) -> Result<Self, ConnectionError> {
        if runner.kind == RunnerKind::Slurm {
            slurm::remove_unwanted_options(&mut launch);
        }
        let (mut child, input, output) = Child::start(
            command_line(runner, settings.runner_program.as_ref(), login_shell),
            guardian,
            launch,
            folder,
        )?;
        let (greeted, greeting_heard) = mpsc::channel();
        std::thread::spawn(move || {
            let mut output = BufReader::new(output);
            // A profile may print something first.
            let found = std::iter::from_fn(|| read_line(&mut output))
                .find_map(|line| Some(line[line.find(GREETING_START)?..].trim().to_str_lossy().into_owned()));
            found.map(|found| greeted.send((found, output)))
        });
        let (theirs, output) = loop {
            match greeting_heard.recv_timeout(TICK) {
                Ok(heard) => break heard,
                Err(RecvTimeoutError::Disconnected) => return Err(child.startup_error(runner)),
                Err(RecvTimeoutError::Timeout) if gives_up() => return Err(ConnectionError::GaveUp),
                Err(RecvTimeoutError::Timeout) => _ = child.has_ended(Duration::ZERO),
            }
        };
        if theirs != greeting() {
            return Err(other_build(&theirs));
        }
        let (outbox, variables, timeout) = (Outbox::new(input), forwarded(settings)?, opening.timeout);
        let (sender, opening) = (outbox.clone(), serde_json::to_value(opening).cannot("encode the opening")?);
        // No write may block the caller, who has to notice a node that hangs.
        std::thread::spawn(move || {
            sender
                .send_line(&variables)
                .and_then(|()| sender.send_line(&opening))
                .map(|()| sender.keep_alive(timeout))
        });
        Ok(Self { outbox, inbox: Inbox::new(output, folder.to_owned(), timeout), child })
    }

    /// The node's next message. Absent if none comes within a moment.
    pub fn receive(&mut self) -> Result<Option<(M, super::Attachment)>, ConnectionError> {
        match self.inbox.receive(TICK) {
            Received::Message(message, attachment) => Ok(Some((message, attachment))),
            Received::NothingYet => {
                self.child.has_ended(Duration::ZERO);
                Ok(None)
            }
            Received::End(why) => Err(ConnectionError::Lost(self.child.exit_message().unwrap_or(why))),
        }
    }

    /// After a node's last message.
    pub fn close(self) {
        let Self { outbox, inbox, mut child } = self;
        drop((outbox, inbox));
        child.has_ended(EXIT_GRACE);
    }
}

fn forwarded(settings: &Settings) -> Result<Variables> {
    let listed = variable_pattern(&settings.forward_env)?;
    let texts = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    Ok(texts.filter(|(name, _)| listed.is_match(name.as_bytes()) && name != FORGE_TOKEN).collect())
}

fn other_build(theirs: &str) -> ConnectionError {
    let [theirs, own] = [theirs, &greeting()]
        .map(|line| text::headline(line.get(GREETING_START.len()..).unwrap_or_default()));
    ConnectionError::Refused(Problem::new(
        format!("the runner's node has Looper {theirs}, and this is Looper {own}"),
        "Install the same build on both, or name its path on the node in runner_program.",
    ))
}

impl Child {
    /// Returns it with its stdin and stdout.
    fn start(
        line: Vec<String>,
        guardian: &Path,
        mut launch: Launch,
        folder: &Path,
    ) -> Result<(Self, File, File)> {
        let [input, output] = ["to-node", "from-node"].map(|name| folder.join(name));
        let make = |path: &PathBuf| {
            mkfifo(path, Mode::S_IRUSR | Mode::S_IWUSR)?;
            File::options().read(true).write(true).open(path)
        };
        let open = || -> io::Result<_> {
            let held_pipes = vec![make(&input)?, make(&output)?];
            Ok((
                held_pipes,
                File::options().write(true).open(&input)?,
                File::open(&output)?,
                File::create(folder.join("lock"))?,
            ))
        };
        let (held_pipes, to_node, from_node, lock) = open().cannot_at("write into", folder)?;
        let (log, mut words) = (PathBuf::from(&launch.stdout), line.into_iter().map(Into::into));
        // A key reaches a node through the pipe, or not at all.
        launch.environment.retain(|(name, _)| !is_api_key(name));
        let launch = Launch {
            program: words.next().unwrap_or_default(),
            arguments: words.collect(),
            stdin: Some(input.into()),
            stdout: output.into(),
            stderr: Some(log.clone().into()),
            ..launch
        };
        Ok((
            Self { supervised: Supervised::start(guardian, &launch, &lock)?, held_pipes, report: None, log },
            to_node,
            from_node,
        ))
    }

    fn has_ended(&mut self, wait: Duration) -> bool {
        if self.report.is_none() {
            self.report = self.supervised.wait(wait).transpose();
        }
        self.held_pipes.retain(|_| self.report.is_none());
        self.report.is_some()
    }

    /// How the runner ended, with the last lines that it printed. Absent while it is running.
    fn exit_message(&mut self) -> Option<String> {
        let how = match self.report.as_ref()? {
            Ok(Report::Ended { ending, .. }) if *ending != Ending::SUCCESS => ending.to_string(),
            _ => "ended".into(),
        };
        let said = fs::read(&self.log).unwrap_or_default();
        let mut lines: Vec<_> = said
            .lines()
            .rev()
            .filter(|line| !line.trim().is_empty())
            .take(LAST_LINES_QUOTED)
            .map(|line| text::headline(&line.to_str_lossy()))
            .collect();
        lines.reverse();
        Some(format!("the runner {how}: {}", lines.join(" ")).trim_end_matches(": ").to_owned())
    }

    fn startup_error(&mut self, runner: &Runner) -> ConnectionError {
        let why = self.exit_message().unwrap_or("the runner printed no greeting of Looper's".into());
        match &self.report {
            Some(Ok(Report::NotLaunched(failure))) => {
                let why = if let LaunchFailure::Other(error) = failure {
                    error
                } else {
                    "its program was not found"
                };
                Problem::new(
                    format!("cannot launch the runner {runner}: {why}"),
                    "Install it, or correct the runner.",
                )
                .into()
            }

            Some(Ok(Report::Ended { ending: Ending::Exited(126 | 127), .. })) => Problem::new(
                format!("Looper could not be started on the runner's node; {why}"),
                "Install it there, or name its path on the node in runner_program.",
            )
            .into(),
            _ => ConnectionError::Lost(why),
        }
    }
}

impl Drop for Child {
    /// The slot is free only once the runner is gone.
    fn drop(&mut self) {
        self.supervised.stop();
        while !self.has_ended(TICK) {}
    }
}
