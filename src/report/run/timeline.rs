//! Where time and money went: each call and check as a span, in a lane for each slot.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::model::{
    AgentName, Detail, Event, OperationId, Result, RunId, TaskId, Tokens, Trace, WorkStatus, add_cost,
    seconds_after, text,
};
use crate::report::observer::{Observer, RunView};

const MOST_EVENTS: usize = 10_000;
const COSTLIEST: usize = 10;

#[derive(Serialize, JsonSchema)]
pub struct Timeline {
    pub lanes: Vec<Lane>,
    pub by_activity: Vec<Share>,
    /// The costliest, or else the longest.
    pub by_task: Vec<Share>,
    /// The period has more events than are read for it, so its start is missing.
    pub is_cut: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Lane {
    pub name: String,
    pub spans: Vec<Span>,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Span {
    pub operation: OperationId,
    pub activity: Activity,
    pub run: Option<RunId>,
    /// Several for the check of a batch, and none for what concerns the whole run.
    pub tasks: Vec<TaskId>,
    pub agent: Option<AgentName>,
    #[schemars(with = "String")]
    pub start: Timestamp,
    pub seconds: f64,
    pub ending: SpanEnding,
    pub message: String,
    pub tokens: Option<u64>,
    pub cost_usd: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    Work,
    Repair,
    Diagnosis,
    Check,
    Plan,
    Review,
}

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SpanEnding {
    Running,
    Passed,
    Failed,
    Interrupted,
    /// A crash cut it off, so its length reaches only to its last output.
    CutOff,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Share {
    /// Set for a task.
    pub run: Option<RunId>,
    pub name: String,
    pub seconds: f64,
    pub tokens: Option<u64>,
    pub cost_usd: Option<f64>,
}

impl Observer {
    /// The timeline from `hours` before the end of the last call or check until now.
    pub fn timeline(&self, hours: f64) -> Result<Timeline> {
        let (mut since, mut count) = (None, 0);
        let mut events = self.latest_events(|event| {
            // Only calls and checks count, so that a much later `looper note` does not push the work out of the period.
            let trace = event.detail.trace().filter(|_| self.shows(event));
            since = since.or(trace.map(|_| seconds_after(event.time, -3600.0 * hours)));
            count += usize::from(self.shows(event));
            count <= MOST_EVENTS && since.is_none_or(|since| event.time >= since)
        })?;
        events.retain(|event| self.shows(event));
        let spans = spans(&events, &self.view);
        let mut by_task = shares(spans.iter().flat_map(|span| {
            // The tasks of a batch share its check.
            span.tasks.iter().map(move |task| ((span.run.clone(), task.0.clone()), span, span.tasks.len()))
        }));
        by_task.sort_by(|a, b| {
            b.cost_usd
                .unwrap_or(0.0)
                .total_cmp(&a.cost_usd.unwrap_or(0.0))
                .then(b.seconds.total_cmp(&a.seconds))
        });
        by_task.truncate(COSTLIEST);
        let name = |span: &Span| serde_json::json!(span.activity).as_str().unwrap_or_default().to_owned();
        Ok(Timeline {
            by_activity: shares(spans.iter().map(|span| ((None, name(span)), span, 1))),
            by_task,
            is_cut: count > MOST_EVENTS,
            lanes: lanes(spans),
        })
    }

    /// What an operation was, and the ref with its logs once it has ended. It has no span unless it is a call or a check.
    pub(in crate::report) fn span_of(
        &self,
        operation: &OperationId,
    ) -> Result<(Option<Span>, Option<String>)> {
        let mut has_passed_it = false;
        let mut events = self.latest_events(|event| {
            let is_its_start = start_of(&event.detail).is_some_and(|(own, _)| own == operation);
            !std::mem::replace(&mut has_passed_it, is_its_start)
        })?;
        let trace = |event: &Event| {
            event.detail.trace().filter(|trace| trace.operation.as_ref() == Some(operation)).cloned()
        };
        let evidence = events.iter().find_map(|event| trace(event)?.evidence);
        events.retain(|event| match &event.detail {
            Detail::Placed { operation: own, .. } => own == operation,
            detail => start_of(detail).is_some_and(|(own, _)| own == operation) || trace(event).is_some(),
        });
        Ok((spans(&events, &self.view).pop(), evidence))
    }
}

/// A span for each call and check, in the order of their starts.
fn spans(events: &[Arc<Event>], view: &RunView) -> Vec<Span> {
    let (mut spans, mut places) = (Vec::<Span>::new(), HashMap::new());
    for event in events {
        let message = || text::headline(&event.message);
        if let Some((operation, activity)) = start_of(&event.detail) {
            let (ending, seconds) = match view.state.operations.get(operation).filter(|_| view.is_live()) {
                Some(running) if running.queued => (SpanEnding::Running, 0.0),
                Some(running) => (
                    SpanEnding::Running,
                    view.now.duration_since(running.started.unwrap_or(event.time)).as_secs_f64(),
                ),
                None => {
                    let activity = view.activities().find(|activity| activity.label.id == *operation);
                    let last_output =
                        activity.and_then(|activity| activity.output()).map_or(event.time, |(_, time)| time);
                    (SpanEnding::CutOff, last_output.duration_since(event.time).as_secs_f64().max(0.0))
                }
            };
            places.insert(operation, spans.len());
            spans.push(Span {
                operation: operation.clone(),
                activity,
                run: event.run.clone(),
                tasks: event.detail.batched().iter().chain(&event.task).cloned().collect(),
                agent: view.state.operations.get(operation).and_then(|running| running.label.agent.clone()),
                start: event.time,
                seconds,
                ending,
                message: message(),
                tokens: None,
                cost_usd: None,
            });
        } else if let Detail::Placed { operation, .. } = &event.detail
            && let Some(span) = places.get(operation).and_then(|place| spans.get_mut(*place))
        {
            // Time in a scheduler's queue is nobody's work.
            span.start = event.time;
        } else if let Some(Trace { operation: Some(operation), seconds, is_cut_off, agent, usage, .. }) =
            event.detail.trace()
            && let Some(span) = places.get(operation).and_then(|place| spans.get_mut(*place))
        {
            (span.seconds, span.ending, span.message) = (
                seconds.min(event.time.duration_since(span.start).as_secs_f64()).max(0.0),
                if *is_cut_off { SpanEnding::CutOff } else { ending_of(&event.detail) },
                message(),
            );
            (span.agent, span.tokens, span.cost_usd) =
                (agent.clone(), usage.tokens.map(Tokens::total), usage.cost_usd());
        }
    }
    spans.sort_by_key(|span| span.start);
    spans
}

fn start_of(detail: &Detail) -> Option<(&OperationId, Activity)> {
    use Detail::*;
    Some(match detail {
        WorkStarted { operation, repairs: 0, .. } | ReportStarted { operation } => {
            (operation, Activity::Work)
        }
        WorkStarted { operation, .. } => (operation, Activity::Repair),
        DiagnoseStarted { operation } => (operation, Activity::Diagnosis),
        CheckStarted { operation, .. } | ProbeStarted { operation, .. } | ProofStarted { operation, .. } => {
            (operation, Activity::Check)
        }
        PlanStarted { operation, .. } => (operation, Activity::Plan),
        ReviewStarted { operation, .. }
        | FormatStarted { operation }
        | RegenerationStarted { operation }
        | TaskReviewStarted { operation, .. }
        | ConsultationStarted { operation, .. } => (operation, Activity::Review),
        _ => return None,
    })
}

fn ending_of(detail: &Detail) -> SpanEnding {
    use Detail::*;
    match detail {
        Interrupted { .. } | NodeLost { .. } | Backoff { .. } | Paused { .. } => SpanEnding::Interrupted,
        CheckFailed { .. }
        | BatchFailed { .. }
        | Rejected { .. }
        | Fault { .. }
        | SetupFailed { .. }
        | Probed { failure: Some(_), .. } => SpanEnding::Failed,
        WorkFinished { status, .. } if *status != WorkStatus::Done => SpanEnding::Failed,
        _ => SpanEnding::Passed,
    }
}

/// The journal does not number slots, so each span gets the first one that was free.
fn lanes(spans: Vec<Span>) -> Vec<Lane> {
    let mut groups = ["Worker", "Check", "Lead"].map(|name| (name, Vec::<Vec<Span>>::new()));
    for span in spans {
        let (_, lanes) = &mut groups[match span.activity {
            Activity::Work | Activity::Repair | Activity::Diagnosis => 0,
            Activity::Check => 1,
            Activity::Plan | Activity::Review => 2,
        }];
        match lanes.iter_mut().find(|lane| {
            lane.last().is_some_and(|last| seconds_after(last.start, last.seconds - 0.001) <= span.start)
        }) {
            Some(lane) => lane.push(span),
            None => lanes.push(vec![span]),
        }
    }
    let name = |group: &str, number: usize| {
        if group == "Lead" { "Plan, review".to_owned() } else { format!("{group} {number}") }
    };
    groups
        .into_iter()
        .flat_map(|(group, lanes)| {
            lanes.into_iter().zip(1..).map(move |(spans, number)| Lane { name: name(group, number), spans })
        })
        .collect()
}

/// Sums spans by run and name. Each comes with the number of names that its time is divided among.
fn shares<'s>(named: impl Iterator<Item = ((Option<RunId>, String), &'s Span, usize)>) -> Vec<Share> {
    let mut shares = BTreeMap::new();
    for ((run, name), span, among) in named {
        let share =
            shares.entry((run.clone(), name.clone())).or_insert(Share { run, name, ..Share::default() });
        share.seconds += span.seconds / among as f64;
        share.tokens = share.tokens.into_iter().chain(span.tokens).reduce(u64::saturating_add);
        add_cost(&mut share.cost_usd, span.cost_usd);
    }
    let mut shares = Vec::from_iter(shares.into_values());
    shares.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    shares
}
