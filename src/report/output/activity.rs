//! Turns successive live snapshots into events for a follower. They have no id, and are never stored.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::model::{AttemptId, OperationId, OperationKind, SessionId, TaskId, text};
use crate::runtime::{Activity, Live};

pub struct ActivityFeed {
    heartbeat: Duration,
    /// What was last said of each operation, and when its last heartbeat was.
    reported: HashMap<OperationId, (Activity, Instant)>,
}

#[derive(Serialize, JsonSchema)]
pub struct LiveEvent {
    id: (),
    #[schemars(with = "String")]
    pub time: Timestamp,
    #[serde(rename = "type")]
    kind: Kind,
    pub task: Option<TaskId>,
    pub message: String,
    data: Data,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Kind {
    Activity,
    Heartbeat,
    ReviewActivity,
    ReviewHeartbeat,
}

#[derive(Serialize, JsonSchema)]
struct Data {
    session: SessionId,
    operation: OperationId,
    attempt: Option<AttemptId>,
    phase: OperationKind,
    elapsed_seconds: f64,
    log: Option<String>,
    output_bytes: Option<u64>,
    #[schemars(with = "Option<String>")]
    last_output_at: Option<Timestamp>,
}

impl ActivityFeed {
    /// A `heartbeat` of zero means none.
    pub fn new(heartbeat: Duration) -> Self {
        Self { heartbeat, reported: HashMap::new() }
    }

    pub fn updates(&mut self, live: Option<Live>) -> Vec<LiveEvent> {
        let (mut earlier, mut events) = (std::mem::take(&mut self.reported), Vec::new());
        let Some(Live { session, operations, .. }) = live else { return events };
        for activity in operations {
            let (reported, mut beat) = earlier
                .remove(&activity.label.id)
                .map_or((None, Instant::now()), |(reported, beat)| (Some(reported), beat));
            if activity.log.is_some() && reported.as_ref() != Some(&activity) {
                events.push(LiveEvent::new(&session, &activity, false));
            }
            if !self.heartbeat.is_zero() && beat.elapsed() >= self.heartbeat {
                beat = Instant::now();
                events.push(LiveEvent::new(&session, &activity, true));
            }
            self.reported.insert(activity.label.id.clone(), (activity, beat));
        }
        events
    }
}

impl LiveEvent {
    fn new(session: &SessionId, activity: &Activity, is_heartbeat: bool) -> Self {
        let Activity { label, started, words, log, .. } = activity;
        let (time, phase) = (Timestamp::now(), label.kind.role());
        let output = activity.output();
        let data = Data {
            session: session.clone(),
            operation: label.id.clone(),
            attempt: label.attempt.clone(),
            phase,
            elapsed_seconds: time.duration_since(*started).as_secs_f64(),
            log: log.as_ref().map(|log| log.display().to_string()),
            output_bytes: output.map(|(bytes, _)| bytes),
            last_output_at: output.filter(|(bytes, _)| *bytes > 0).map(|(_, time)| time),
        };
        let kind = match (phase == OperationKind::Review, is_heartbeat) {
            (false, false) => Kind::Activity,
            (false, true) => Kind::Heartbeat,
            (true, false) => Kind::ReviewActivity,
            (true, true) => Kind::ReviewHeartbeat,
        };
        let whose = label.task.as_ref().map_or_else(|| phase.to_string(), |task| format!("{task}: {phase}"));
        let message = match data.output_bytes.zip(data.last_output_at) {
            _ if !is_heartbeat => format!("{whose}: {words}"),
            Some((bytes, last)) => format!(
                "{whose} has run for {}, with {} of output, the last {} ago",
                text::span(data.elapsed_seconds),
                bytesize::ByteSize(bytes).display().si(),
                text::span(time.duration_since(last).as_secs_f64())
            ),
            None => format!("{whose} has run for {}, with no output yet", text::span(data.elapsed_seconds)),
        };
        Self { id: (), time, kind, task: label.task.clone(), message, data }
    }
}
