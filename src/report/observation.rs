//! What is known of the controller and its processes. Each fact stands apart, and none is guessed from another.

use jiff::Timestamp;
use nix::errno::Errno;
use nix::unistd::Pid;
use schemars::JsonSchema;
use serde::Serialize;

use super::{SCHEMA_VERSION, Scene};
use crate::model::{
    AgentName, AttemptId, Build, Dials, ExitReason, Node, OperationId, OperationKind, Running, SessionId,
    TaskId,
};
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
    /// Those that the controller can change while it runs.
    pub settings: Option<Dials>,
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
    pub task: Option<TaskId>,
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
    /// Of the guardian of its child.
    pub pid: Option<u32>,
    pub process: Presence,
    /// The file that is growing.
    pub log: Option<String>,
    #[schemars(with = "Option<String>")]
    pub last_output_at: Option<Timestamp>,
    progress: Progress,
    /// Since its agent was started or last wrote. Null unless an agent is running.
    pub silent_seconds: Option<f64>,
}

/// Unknown between two children, and for a process on another machine.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Presence {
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
    pub fn new(scene: &Scene) -> Self {
        let (state, live) = (&scene.state, scene.live.as_ref());
        let snapshot = match live.zip(scene.controller.as_ref()) {
            Some((live, holder)) if live.session == holder.session => Snapshot::Current,
            Some(_) => Snapshot::OtherSession,
            None => Snapshot::Missing,
        };
        Self {
            schema_version: SCHEMA_VERSION,
            controller: scene.controller.clone(),
            executable: Build::current(),
            session: state.session.as_ref().map(|session| session.id.clone()),
            snapshot,
            snapshot_written_at: live.map(|live| live.written),
            settings: live.filter(|_| snapshot == Snapshot::Current).map(|live| live.dials.clone()),
            operations: scene.operations().map(|running| OperationLine::new(running, scene)).collect(),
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
    fn new(Running { label, started, queued, node, .. }: &Running, scene: &Scene) -> Self {
        let activity =
            scene.live.iter().flat_map(|live| &live.operations).find(|own| own.label.id == label.id);
        let (pid, log) = (activity.and_then(|own| own.pid), activity.and_then(|own| own.log.as_deref()));
        let output = activity.and_then(Activity::output);
        let last_output_at = output.filter(|(bytes, _)| *bytes > 0).map(|(_, time)| time);
        let age = |time: Timestamp| scene.now.duration_since(time).as_secs_f64().max(0.0);
        let is_local = scene.controller.as_ref().is_some_and(|holder| holder.host == host_name());
        Self {
            id: label.id.clone(),
            kind: label.kind,
            task: label.task.clone(),
            attempt: label.attempt.clone(),
            agent: label.agent.clone(),
            started: *started,
            queued: *queued,
            node: node.clone(),
            activity: activity.map(|own| own.words.clone()),
            pid,
            process: match pid.filter(|_| is_local) {
                _ if scene.has_crashed() => Presence::Missing,
                Some(pid) if exists(pid) => Presence::Exists,
                // Until then it may have ended a moment ago, and the controller is about to say so.
                Some(_) if scene.is_snapshot_overdue() => Presence::Missing,
                _ => Presence::Unknown,
            },
            log: log.map(|log| log.display().to_string()),
            last_output_at,
            progress: if last_output_at.is_some_and(|time| age(time) < RECENT_SECONDS) {
                Progress::RecentOutput
            } else {
                Progress::Unknown
            },
            silent_seconds: output
                .filter(|_| activity.is_some_and(Activity::is_agents))
                .map(|(_, time)| age(time)),
        }
    }

    /// `T001 work`, or `plan`.
    pub fn name(&self) -> String {
        let role = self.kind.role();
        self.task.as_ref().map_or_else(|| role.to_string(), |task| format!("{task} {role}"))
    }
}

fn exists(pid: u32) -> bool {
    nix::sys::signal::kill(Pid::from_raw(pid.cast_signed()), None) != Err(Errno::ESRCH)
}
