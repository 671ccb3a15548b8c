//! The readable output of agents and checks: from a file while it grows, and from the evidence afterwards.

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use schemars::JsonSchema;
use serde::Serialize;

use super::Observer;
use crate::agent::{self, Passage};
use crate::model::{AGENT_STDERR, AGENT_STDOUT, Event, OperationId, Result, TaskId};
use crate::runtime::Activity;
use crate::store::{self, StoredEvidence};

/// Of a longer log, only the end is read.
const LARGEST_READ: u64 = 512 << 10;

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
    pub lines: Vec<Passage>,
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
        let operation =
            trace.operation.as_ref().filter(|operation| self.covers(event.task.as_ref(), operation))?;
        Some((operation, trace.evidence.as_deref()?))
    }
}

pub(super) fn show_command(reference: &str, name: &str) -> String {
    format!("git show {}", shell_words::quote(&format!("{reference}:{name}")))
}

impl Observer {
    /// The one that is growing, or else those of the last operation. Empty if there are none, or they were pruned.
    pub fn logs(&self, subject: &Subject) -> Result<Vec<Log>> {
        if let Some((activity, path)) = self.growing(subject)
            && let Ok(mut file) = open_near_end(path)
        {
            let mut bytes = Vec::new();
            let _ = file.by_ref().take(LARGEST_READ).read_to_end(&mut bytes);
            return Ok(vec![self.live_log(activity, path, &bytes)]);
        }
        let (start, mut found) = (self.start_of(subject)?, false);
        let (Some(repository), Some(start)) = (&self.repository, start) else { return Ok(Vec::new()) };
        let events = store::read_latest_events(repository, |event| {
            event.time >= start && !std::mem::replace(&mut found, subject.evidence_in(event).is_some())
        })?;
        events.first().map_or(Ok(Vec::new()), |event| self.stored_logs(subject, event))
    }

    /// When the subject's first operation began, if it has had one.
    fn start_of(&self, subject: &Subject) -> Result<Option<jiff::Timestamp>> {
        Ok(match subject {
            Subject::Task(id) => {
                self.scene.task(id).map(|(run, task)| super::inspection::first_sign(run?, &task))?
            }
            _ => self.scene.state.runs().map(|run| run.started).min(),
        })
    }

    fn growing(&self, subject: &Subject) -> Option<(&Activity, &Path)> {
        let operations =
            self.scene.live.iter().filter(|_| self.scene.is_live()).flat_map(|live| &live.operations);
        let mut own = operations.filter(|own| subject.covers(own.label.task.as_ref(), &own.label.id));
        own.find_map(|activity| Some((activity, activity.log.as_deref()?)))
    }

    /// A growing file is not masked yet.
    fn live_log(&self, Activity { label, .. }: &Activity, path: &Path, bytes: &[u8]) -> Log {
        Log {
            task: label.task.clone(),
            operation: label.id.clone(),
            log: path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            live: true,
            open_with: format!("cat {}", shell_words::quote(&path.to_string_lossy())),
            lines: agent::readable(&self.masker.bytes(bytes).to_str_lossy()),
        }
    }

    fn stored_logs(&self, subject: &Subject, event: &Event) -> Result<Vec<Log>> {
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
            let whole_lines =
                if start == 0 { &bytes } else { bytes[start..].split_once_str("\n").unwrap_or_default().1 };
            logs.push(Log {
                task: event.task.clone(),
                operation: operation.clone(),
                live: false,
                open_with: show_command(reference, &name),
                lines: agent::readable(&whole_lines.to_str_lossy()),
                log: name,
            });
        }
        if logs.iter().any(|log| !log.lines.is_empty()) {
            logs.retain(|log| !log.lines.is_empty());
        }
        Ok(logs)
    }
}

/// At the start of a line.
fn open_near_end(path: &Path) -> std::io::Result<BufReader<File>> {
    let mut file = File::open(path)?;
    let start = file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(LARGEST_READ)))?;
    let mut reader = BufReader::new(file);
    if start > 0 {
        reader.skip_until(b'\n')?;
    }
    Ok(reader)
}

/// Gives each line once, from one operation to the next.
pub struct LogFollower {
    subject: Subject,
    last_event: u64,
    /// It stays readable after the operation's folder has gone.
    open: Option<Growing>,
    shown: HashSet<(OperationId, String)>,
}

struct Growing {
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
        Ok((Self { subject, last_event: observer.scene.state.last_event, open: None, shown }, logs))
    }

    pub fn news(&mut self, observer: &Observer) -> Result<Vec<Log>> {
        let growing = observer.growing(&self.subject);
        let is_over =
            self.open.as_ref().is_some_and(|open| growing.is_none_or(|(_, path)| path != open.path));
        let mut logs = Vec::from_iter(self.open.as_mut().map(|open| open.read(observer, is_over)));
        self.open.take_if(|_| is_over);
        // An operation may be over before any look has caught it running.
        for event in observer.events(self.last_event)? {
            self.last_event = event.id;
            let stored = observer.stored_logs(&self.subject, &event)?;
            logs.extend(
                stored.into_iter().filter(|log| self.shown.insert((log.operation.clone(), log.log.clone()))),
            );
        }
        if let Some((activity, path)) = growing.filter(|_| self.open.is_none())
            && let Ok(file) = open_near_end(path)
            && self.shown.insert((activity.label.id.clone(), observer.live_log(activity, path, b"").log))
        {
            self.open = Some(Growing {
                activity: activity.clone(),
                path: path.into(),
                file,
                unfinished_line: Vec::new(),
            });
        }
        logs.retain(|log| !log.lines.is_empty());
        Ok(logs)
    }
}

impl Growing {
    fn read(&mut self, observer: &Observer, to_the_end: bool) -> Log {
        let bytes = &mut self.unfinished_line;
        let _ = self
            .file
            .by_ref()
            .take(if to_the_end { 16 * LARGEST_READ } else { LARGEST_READ })
            .read_to_end(bytes);
        let is_endless = bytes.len() as u64 > 8 * LARGEST_READ;
        let end = if to_the_end || is_endless {
            bytes.len()
        } else {
            bytes.rfind_byte(b'\n').map_or(0, |end| end + 1)
        };
        observer.live_log(&self.activity, &self.path, bytes.drain(..end).as_slice())
    }
}
