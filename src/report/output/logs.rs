//! The readable output of agents and checks: from a file while it grows, and from the evidence afterwards.

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use schemars::JsonSchema;
use serde::Serialize;

use crate::agent::{self, LogEntry};
use crate::model::{AGENT_STDERR, AGENT_STDOUT, Detail, Event, OperationId, Result, TaskId, text};
use crate::report::follow::EventCursor;
use crate::report::observer::Observer;
use crate::report::observer::first_activity;
use crate::runtime::Activity;
use crate::store::StoredEvidence;

/// Of a longer log, only the end is read.
const LARGEST_READ: u64 = 512 << 10;
const LONGEST_LINE: usize = 2000;

/// Whose log to show.
#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    Task(TaskId),
    Operation(OperationId),
    /// Whatever is running, or ran last.
    Run,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Log {
    pub task: Option<TaskId>,
    pub operation: OperationId,
    /// Its name in the operation's evidence.
    pub log: String,
    /// Whether it may still grow.
    pub live: bool,
    /// A command that prints all of it.
    pub open_with: String,
    pub lines: Vec<LogEntry>,
}

impl Subject {
    fn covers(&self, task: Option<&TaskId>, operation: &OperationId) -> bool {
        match self {
            Self::Task(id) => task == Some(id),
            Self::Operation(id) => operation == id,
            Self::Run => true,
        }
    }

    fn evidence_in<'e>(&self, event: &'e Event) -> Option<(&'e OperationId, &'e str)> {
        let trace = event.detail.trace()?;
        let operation = trace.operation.as_ref().filter(|operation| {
            self.covers(None, operation) || event.tasks().any(|task| self.covers(Some(task), operation))
        })?;
        Some((operation, trace.evidence.as_deref()?))
    }
}

pub(in crate::report) fn show_command(reference: &str, name: &str) -> String {
    format!("git show {}", shell_words::quote(&format!("{reference}:{name}")))
}

impl Observer {
    /// The subject's logs that are growing, or else its latest stored ones: for a task, all since its last worker began.
    /// Empty if there are none, or they were pruned.
    pub fn logs(&self, subject: &Subject) -> Result<Vec<Log>> {
        let read = |(activity, path): (&Activity, PathBuf)| {
            let mut bytes = Vec::new();
            open_near_end(&path).ok()?.take(LARGEST_READ).read_to_end(&mut bytes).ok()?;
            Some(self.live_log(activity, &path, &bytes))
        };
        let mut logs: Vec<_> = self.growing(subject).into_iter().filter_map(read).collect();
        let start = self.start_of(subject)?.filter(|_| logs.is_empty());
        if let Some(start) = start {
            let (mut has_logs, mut is_enough) = (false, false);
            let events = self.latest_events(|event| {
                has_logs |= subject.evidence_in(event).is_some();
                let is_first = match subject {
                    Subject::Task(id) => {
                        event.task.as_ref() == Some(id) && matches!(event.detail, Detail::WorkStarted { .. })
                    }
                    _ => true,
                };
                event.time >= start && !std::mem::replace(&mut is_enough, has_logs && is_first)
            })?;
            logs = events
                .iter()
                .map(|event| self.stored_logs(subject, event))
                .collect::<Result<Vec<_>>>()?
                .concat();
        }
        if logs.iter().any(|log| !log.lines.is_empty()) {
            logs.retain(|log| !log.lines.is_empty());
        } else {
            logs.truncate(1);
        }
        Ok(logs)
    }

    /// When the subject's first operation began, if it has had one.
    fn start_of(&self, subject: &Subject) -> Result<Option<jiff::Timestamp>> {
        Ok(match subject {
            Subject::Task(id) => self.view.task(id).map(|(run, task)| first_activity(run?, &task))?,
            _ => self.view.state.live_runs().map(|run| run.started).min(),
        })
    }

    fn growing(&self, subject: &Subject) -> Vec<(&Activity, PathBuf)> {
        let mut own =
            self.view.activities().filter(|own| subject.covers(own.label.task.as_ref(), &own.label.id));
        let activity = own.find(|activity| activity.log.is_some());
        activity
            .into_iter()
            .flat_map(|activity| activity.logs().into_iter().map(move |log| (activity, log)))
            .collect()
    }

    /// Turns raw output into lines for a person. Secrets are masked again afterwards, since a colour code can stand in the middle of a secret.
    pub(in crate::report) fn readable(&self, bytes: &[u8]) -> Vec<LogEntry> {
        let lines = agent::readable(&self.masker.bytes(bytes).to_str_lossy()).into_iter();
        lines
            .map(|line| LogEntry {
                text: text::shortened(self.masker.text(&line.text), LONGEST_LINE),
                ..line
            })
            .collect()
    }

    fn live_log(&self, Activity { label, .. }: &Activity, path: &Path, bytes: &[u8]) -> Log {
        Log {
            task: label.task.clone(),
            operation: label.id.clone(),
            log: path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            live: self.view.is_live(),
            open_with: format!("cat {}", shell_words::quote(&path.to_string_lossy())),
            lines: self.readable(bytes),
        }
    }

    /// The logs of the operation that this event ends.
    pub fn stored_logs(&self, subject: &Subject, event: &Event) -> Result<Vec<Log>> {
        let Some((operation, reference)) = subject.evidence_in(event) else { return Ok(Vec::new()) };
        let Some(evidence) = StoredEvidence::open(self.git()?, reference)? else { return Ok(Vec::new()) };
        let mut names = evidence.names()?;
        names.retain(|name| name.ends_with(".log") && !name.contains('/'));
        // In the order in which they were written.
        names.sort_by_key(|name| {
            (
                !name.starts_with("first-"),
                !name.ends_with("setup.log"),
                name != AGENT_STDOUT,
                name != AGENT_STDERR,
                !name.contains("check-"),
            )
        });
        let mut logs = Vec::new();
        for name in names {
            let bytes = evidence.read(&name)?;
            let start = bytes.len().saturating_sub(LARGEST_READ as usize);
            let whole_lines = &bytes[start + rest_of_line(&bytes[start..], start as u64)..];
            logs.push(Log {
                task: event.task.clone(),
                operation: operation.clone(),
                live: false,
                open_with: show_command(reference, &name),
                lines: self.readable(whole_lines),
                log: name,
            });
        }
        Ok(logs)
    }
}

/// Opens a log at the start of a line within its last `LARGEST_READ` bytes.
fn open_near_end(path: &Path) -> std::io::Result<BufReader<File>> {
    let mut file = File::open(path)?;
    let start = file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(LARGEST_READ)))?;
    let mut reader = BufReader::with_capacity(LARGEST_READ as usize, file);
    let skipped = rest_of_line(reader.fill_buf()?, start);
    reader.consume(skipped);
    Ok(reader)
}

/// The length of the cut-off first line of `bytes`, which begin at `start` in their file. Zero if it is the only line.
fn rest_of_line(bytes: &[u8], start: u64) -> usize {
    bytes.trim_ascii_end().find_byte(b'\n').filter(|_| start > 0).map_or(0, |end| end + 1)
}

/// Follows a subject's logs from one operation to the next, and returns each line once.
pub struct LogFollower {
    subject: Subject,
    cursor: EventCursor,
    /// Open files stay readable after the operation's folder has gone.
    open: Vec<OpenLog>,
    shown: HashSet<(OperationId, String)>,
}

struct OpenLog {
    activity: Activity,
    path: PathBuf,
    file: BufReader<File>,
    unfinished_line: Vec<u8>,
}

impl LogFollower {
    /// Also returns what there is to show already, unless that is still growing.
    pub fn start(subject: Subject, observer: &Observer) -> Result<(Self, Vec<Log>)> {
        let mut logs = observer.logs(&subject)?;
        logs.retain(|log| !log.live);
        let shown = logs.iter().map(|log| (log.operation.clone(), log.log.clone())).collect();
        Ok((
            Self {
                subject,
                cursor: EventCursor::after(observer.view.state.last_event),
                open: Vec::new(),
                shown,
            },
            logs,
        ))
    }

    pub fn updates(&mut self, observer: &Observer) -> Result<Vec<Log>> {
        let growing = observer.growing(&self.subject);
        let mut logs = Vec::new();
        self.open.retain_mut(|open| {
            let goes_on = growing.iter().any(|(_, path)| *path == open.path);
            logs.push(open.read(observer, !goes_on));
            goes_on
        });
        // An operation may be over before any poll has seen it running.
        for event in observer.new_events(&mut self.cursor)? {
            let stored = observer.stored_logs(&self.subject, &event)?;
            logs.extend(
                stored.into_iter().filter(|log| self.shown.insert((log.operation.clone(), log.log.clone()))),
            );
        }
        for (activity, path) in growing {
            let name = (activity.label.id.clone(), observer.live_log(activity, &path, b"").log);
            if !self.shown.contains(&name)
                && let Ok(file) = open_near_end(&path)
            {
                self.shown.insert(name);
                let mut open =
                    OpenLog { activity: activity.clone(), path, file, unfinished_line: Vec::new() };
                logs.push(open.read(observer, false));
                self.open.push(open);
            }
        }
        logs.retain(|log| !log.lines.is_empty());
        Ok(logs)
    }
}

impl OpenLog {
    fn read(&mut self, observer: &Observer, to_the_end: bool) -> Log {
        let bytes = &mut self.unfinished_line;
        let most = if to_the_end { 16 * LARGEST_READ } else { LARGEST_READ };
        if let Err(error) = self.file.by_ref().take(most).read_to_end(bytes) {
            tracing::warn!(%error, path = %self.path.display(), "cannot read a log");
        }
        let is_endless = bytes.len() as u64 > 8 * LARGEST_READ;
        let end = if to_the_end || is_endless {
            bytes.len()
        } else {
            // A progress bar ends no line. A last carriage return may be half of a line break.
            let redrawn = || bytes[..bytes.len().saturating_sub(1)].rfind_byte(b'\r');
            bytes.rfind_byte(b'\n').or_else(redrawn).map_or(0, |end| end + 1)
        };
        observer.live_log(&self.activity, &self.path, bytes.drain(..end).as_slice())
    }
}
