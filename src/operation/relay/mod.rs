//! Has a node carry out the operation. To the controller it looks like a local one: the same signals, logs
//! that grow in its folder, and a conclusion that has been verified here.

mod upload;
mod verification;

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::sync::PoisonError;
use std::time::{Duration, Instant};

use self::upload::Upload;
use self::verification::RemoteOperation;
use super::agent::recorder::WorkRecorder;
use super::context::OperationContext;
use crate::model::{
    CommandSource, Context, NoResult, Node, Operation, Outcome, Problem, ProjectPath, Result, Runner, Signal,
    WorkReply, text,
};
use crate::process::LogError;
use crate::runner::{Attachment, Connection, ConnectionError, FromNode, Opening, ToNode};

const RUNNER_LOG: &str = "runner.log";
/// For a node to stop its agent, clean up and send its files.
const CANCEL_TIMEOUT: Duration = Duration::from_secs(60);
const LONGEST_NAME: usize = 100;

impl OperationContext<'_> {
    pub fn relay(&mut self, runner: &Runner, operation: &Operation) -> Outcome {
        let upload = Upload::gather(self, operation)?;
        self.wait_before_retry(operation.delay)?;
        self.activity("queued", None);
        let repository = &self.machine.scratch.repository;
        let launch = self.launch(&repository.root, "runner", &self.evidence_dir().join(RUNNER_LOG));
        let opening = Opening {
            operation: self.label.id.clone(),
            checkout: self.machine.checkout.clone(),
            shallow_boundary: repository.shallow_boundary(),
            project: repository.root.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            object_format: repository.object_format(),
            directory: self.machine.settings.runner_dir.clone(),
            timeout: self.machine.settings.runner_timeout,
        };
        let launcher = (self.machine.guardian.as_path(), launch, self.directory.as_path());
        let connection = Connection::open(
            (runner, &self.machine.settings, self.terms.login_shell),
            launcher,
            &opening,
            || self.is_cancelled(),
        );
        // Time in the queue is not the operation's.
        self.started = Instant::now();
        let ended = connection.and_then(|mut connection| {
            let outcome = self.follow(&mut connection, runner, operation, upload)?;
            connection.close();
            Ok(outcome)
        });
        ended.unwrap_or_else(|error| Err(self.reason_for(error, runner)))
    }

    fn wait_before_retry(&self, delay: Duration) -> Result<(), NoResult> {
        let started = Instant::now();
        while started.elapsed() < delay && !self.is_cancelled() {
            self.activity(
                format!("waiting {} to try the runner again", text::span(delay.as_secs_f64())),
                None,
            );
            std::thread::sleep(Duration::from_millis(250));
        }
        if self.is_cancelled() { Err(NoResult::Interrupted) } else { Ok(()) }
    }

    fn reason_for(&mut self, error: ConnectionError, runner: &Runner) -> NoResult {
        // What the agent had reported by then is paid for.
        if self.usage.calls == 0 {
            self.read_interrupted_call::<WorkReply>();
        }
        let is_proven =
            self.machine.proven_runners.lock().unwrap_or_else(PoisonError::into_inner).contains(runner);
        match error {
            ConnectionError::Refused(problem) => problem.into(),
            ConnectionError::Lost(why) if !self.is_cancelled() => NoResult::NodeLost { why, is_proven },
            ConnectionError::Lost(_) | ConnectionError::GaveUp => NoResult::Interrupted,
        }
    }

    fn follow(
        &mut self,
        connection: &mut Connection<FromNode>,
        runner: &Runner,
        operation: &Operation,
        upload: Upload,
    ) -> Result<Outcome, ConnectionError> {
        let (name, job, has) = loop {
            match connection.receive()? {
                Some((FromNode::Ready { name, job, has }, _)) => break (name, job, has),
                _ if self.is_cancelled() => return Err(ConnectionError::GaveUp),
                _ => {}
            }
        };
        let plain = |name: String| text::shortened(self.machine.masker.text(&name), LONGEST_NAME);
        let node = Node { runner: runner.kind, name: plain(name), job: job.map(plain) };
        self.note_as_proven(runner);
        (self.signal)(Signal::Placed(node.clone()))?;
        self.activity("sending the project", None);
        let outbox = connection.outbox.clone();
        let mut sending = Some(std::thread::spawn(move || upload.send(&outbox, has)));
        let recorder = operation
            .request
            .changed_work()
            .map(|work| WorkRecorder::new(self, work, None, false))
            .transpose()?;
        let (mut remote, mut cancelled_at) = (RemoteOperation { operation, node, recorder }, None::<Instant>);
        loop {
            if let Some((message, attachment)) = connection.receive()?
                && let Some(outcome) = self.take(&mut remote, message, attachment)?
            {
                return Ok(outcome);
            }
            if let Some(Ok(Err(problem))) =
                sending.take_if(|thread| thread.is_finished()).map(|thread| thread.join())
            {
                return Err(problem.into());
            }
            if self.is_cancelled() && cancelled_at.is_none() {
                let outbox = connection.outbox.clone();
                std::thread::spawn(move || outbox.send(&ToNode::Cancel));
                cancelled_at = Some(Instant::now());
            }
            if cancelled_at.is_some_and(|time| sending.is_some() || time.elapsed() > CANCEL_TIMEOUT) {
                return Err(ConnectionError::GaveUp);
            }
        }
    }

    fn note_as_proven(&self, runner: &Runner) {
        let mut proven = self.machine.proven_runners.lock().unwrap_or_else(PoisonError::into_inner);
        if !proven.contains(runner) {
            proven.push(runner.clone());
        }
    }

    /// Returns the outcome, once the node has concluded.
    fn take(
        &mut self,
        remote: &mut RemoteOperation,
        message: FromNode,
        attachment: Attachment,
    ) -> Result<Option<Outcome>, ConnectionError> {
        let unusable_result = |problem: Problem| verification::unusable_result(&remote.node, &problem.cause);
        match message {
            FromNode::Activity { words, log } => {
                self.activity(
                    text::headline(&self.machine.masker.text(&words)),
                    log.as_ref().map(AsRef::as_ref),
                );
            }
            FromNode::Output(log) => store(&self.evidence_dir(), &log, attachment, true)?,
            FromNode::Evidence(path) => store(&self.evidence_dir(), &path, attachment, false)?,
            FromNode::HiddenCheckFailed(name) => {
                if let Some((folder, path)) = self.hidden_failure_log(remote.operation, &name) {
                    // The log is only for the user, who may have made the folder read-only.
                    store(folder, &path, attachment, false).log_error("store a hidden check's log");
                }
            }
            FromNode::Objects => {
                let pack = attachment.into_file().cannot("store a node's objects")?;
                self.machine.scratch.receive(pack).map_err(unusable_result)?;
            }
            FromNode::Checkpoint(code) => {
                if let Some(recorder) = &mut remote.recorder
                    && recorder.adopt(self, code)?
                    && let Some(code) = recorder.code()
                {
                    (self.signal)(Signal::Checkpoint(code))?;
                }
            }
            FromNode::Usage(usage) => {
                // It counts even if the node is lost.
                self.usage = usage.clone();
                (self.signal)(Signal::Usage(usage))?;
            }
            FromNode::Concluded(conclusion) => return self.accept(remote, *conclusion).map(Some),
            FromNode::Ready { .. } | FromNode::Examined => {}
        }
        Ok(None)
    }

    /// Where the log of a failed hidden check goes. A node may write no other file in that folder.
    fn hidden_failure_log(&self, operation: &Operation, name: &str) -> Option<(&Path, ProjectPath)> {
        let checks = &operation.request.checks()?.checks;
        let is_known =
            checks.iter().any(|check| check.source == CommandSource::Hidden && check.command == name);
        let log = ProjectPath::parse(&format!("{}/{name}.log", super::check::hidden::FAILURES));
        self.terms.hidden_checks.as_deref().zip(log).filter(|_| is_known)
    }
}

fn store(folder: &Path, name: &ProjectPath, mut content: Attachment, append: bool) -> Result<()> {
    let path = folder.join(name.as_ref());
    let mut write = || {
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        let mut file =
            File::options().create(true).write(true).append(append).truncate(!append).open(&path)?;
        io::copy(&mut content, &mut file).map(drop)
    };
    write().cannot_at("write", &path)
}
