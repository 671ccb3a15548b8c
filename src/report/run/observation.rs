//! What is known of the controller and its processes. Each fact stands apart, and none is guessed from another.

use jiff::Timestamp;
use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};
use schemars::JsonSchema;
use serde::Serialize;

use crate::model::{
    AgentName, AttemptId, Build, ExitReason, LiveSettings, Node, OperationId, OperationKind, RunId, Running,
    SessionId, TaskId, text,
};
use crate::process::marked_for;
use crate::report::observer::RunView;
use crate::report::schema_version::SCHEMA_VERSION;
use crate::runtime::{Activity, Holder, host_name};

/// Output this recent is progress.
const RECENT_SECONDS: f64 = 60.0;

#[derive(Clone, Serialize, JsonSchema)]
pub struct Observation {
    schema_version: u32,
    /// Who holds the lock.
    pub controller: Option<Holder>,
    /// The build that made this report.
    pub executable: Build,
    /// The journal's last session.
    pub session: Option<SessionId>,
    /// Whether the live snapshot is of the session that holds the lock.
    pub snapshot: Snapshot,
    #[schemars(with = "Option<String>")]
    pub snapshot_written_at: Option<Timestamp>,
    /// The settings that can be changed while the controller runs.
    pub settings: Option<LiveSettings>,
    /// What the journal has seen start and not end.
    pub operations: Vec<OperationLine>,
    pub last_event_id: u64,
    /// Why the last controller ended. Null while it runs, and after a crash.
    pub last_exit: Option<ExitReason>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Snapshot {
    Current,
    OtherSession,
    Missing,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct OperationLine {
    pub id: OperationId,
    pub kind: OperationKind,
    pub run: RunId,
    pub task: Option<TaskId>,
    /// The other tasks of its batch.
    pub with: Vec<TaskId>,
    pub attempt: Option<AttemptId>,
    pub agent: Option<AgentName>,
    #[schemars(with = "Option<String>")]
    pub started: Option<Timestamp>,
    /// It waits for its runner to find a node, and has not started.
    pub queued: bool,
    /// Null on the controller's own machine.
    pub node: Option<Node>,
    /// A few words on what it is doing.
    pub activity: Option<String>,
    /// The process that supervises the operation's child, or after a crash one that is left.
    pub pid: Option<u32>,
    pub process: ProcessState,
    /// The file that is growing.
    pub log: Option<String>,
    #[schemars(with = "Option<String>")]
    pub last_output_at: Option<Timestamp>,
    progress: Progress,
    /// Seconds since its agent was started or last wrote. Null unless an agent is running.
    pub silent_seconds: Option<f64>,
}

/// Whether an operation's process exists. That is unknown between two of its commands, and for a process on another machine.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ProcessState {
    Exists,
    Missing,
    Unknown,
}

/// Silence proves nothing: a model can think for a long time, and a program can buffer.
#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Progress {
    RecentOutput,
    Unknown,
}

impl Observation {
    pub fn new(view: &RunView) -> Self {
        let (state, live) = (&view.state, view.live.as_ref());
        let snapshot = match live.zip(view.controller.as_ref()) {
            Some((live, holder)) if live.session == holder.session => Snapshot::Current,
            Some(_) => Snapshot::OtherSession,
            None => Snapshot::Missing,
        };
        Self {
            schema_version: SCHEMA_VERSION,
            controller: view.controller.clone(),
            executable: Build::current(),
            session: state.session.as_ref().map(|session| session.id.clone()),
            snapshot,
            snapshot_written_at: live.map(|live| live.written),
            settings: live.filter(|_| snapshot == Snapshot::Current).map(|live| live.settings.clone()),
            operations: view.operations().map(|running| OperationLine::new(running, view)).collect(),
            last_event_id: state.last_event,
            last_exit: state.session.as_ref().and_then(|session| Some(session.exit.as_ref()?.reason)),
        }
    }

    /// The controller's build, if it is not this one.
    pub fn other_build(&self) -> Option<&Build> {
        self.controller.as_ref()?.build.as_ref().filter(|build| **build != self.executable)
    }
}

impl OperationLine {
    fn new(Running { label, started, queued, node, .. }: &Running, view: &RunView) -> Self {
        let activity =
            view.live.iter().flat_map(|live| &live.operations).find(|own| own.label.id == label.id);
        // Something may have ended the controller and all that watches over its children.
        let survivor =
            view.has_crashed().then(|| marked_for(&format!("-{}", label.id)).into_iter().min()).flatten();
        let pid = if view.has_crashed() { survivor } else { activity.and_then(|own| own.pid) };
        let log = activity.and_then(|own| own.log.as_deref());
        let output = activity.and_then(Activity::output);
        let last_output_at = output.filter(|(bytes, _)| *bytes > 0).map(|(_, time)| time);
        let age = |time: Timestamp| view.now.duration_since(time).as_secs_f64().max(0.0);
        let is_local = view.controller.as_ref().is_some_and(|holder| holder.host == host_name());
        let run = view.state.runs.get(&label.run).filter(|_| label.kind == OperationKind::Check);
        let entry =
            run.into_iter().flat_map(|run| &run.queue).find(|entry| Some(&entry.task) == label.task.as_ref());
        Self {
            id: label.id.clone(),
            kind: label.kind,
            run: label.run.clone(),
            task: label.task.clone(),
            with: entry.map(|entry| entry.state.batched().to_vec()).unwrap_or_default(),
            attempt: label.attempt.clone(),
            agent: label.agent.clone(),
            started: *started,
            queued: *queued,
            node: node.clone(),
            activity: activity.map(|own| own.words.clone()),
            pid,
            process: match pid.filter(|_| is_local) {
                _ if survivor.is_some() => ProcessState::Exists,
                _ if view.has_crashed() => ProcessState::Missing,
                Some(pid) if exists(pid) => ProcessState::Exists,
                // Until then it may have ended a moment ago, and the controller is about to say so.
                Some(_) if view.is_snapshot_overdue() => ProcessState::Missing,
                _ => ProcessState::Unknown,
            },
            log: log.map(|log| log.display().to_string()),
            last_output_at,
            progress: if last_output_at.is_some_and(|time| age(time) < RECENT_SECONDS) {
                Progress::RecentOutput
            } else {
                Progress::Unknown
            },
            silent_seconds: output
                .filter(|_| activity.is_some_and(Activity::is_agents) && !view.has_crashed())
                .map(|(_, time)| age(time)),
        }
    }

    /// In the order of the queue, if it checks a batch.
    pub fn tasks(&self) -> impl Iterator<Item = &TaskId> {
        self.with.iter().chain(&self.task)
    }

    /// `T001 work`, `T001, T002 check`, or `plan`.
    pub fn name(&self) -> String {
        format!("{} {}", text::list(self.tasks()), self.kind.shown()).trim_start().to_owned()
    }
}

fn exists(pid: u32) -> bool {
    i32::try_from(pid)
        .ok()
        .and_then(Pid::from_raw)
        .is_some_and(|pid| test_kill_process(pid) != Err(Errno::SRCH))
}
