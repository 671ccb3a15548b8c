//! What a run and its tasks have taken. Sums are kept as they grow, so that no report has to read history.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{OperationKind, Run, Running, Tokens, Usage, add_cost};

pub const DAYS_KEPT: usize = 14;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Totals {
    pub counts: Counts,
    pub landings: u64,
    pub shares: Shares,
    /// What counts against `max_runtime`. Unlike `times`, it grows while an operation runs, so that a crash
    /// does not give that time back.
    pub runtime_seconds: f64,
    pub usage: Usage,
    pub times: Times,
    pub controller_seconds: f64,
    /// Sessions that crashed.
    pub unknown_sessions: u32,
    /// The latest days, in UTC, on which anything happened.
    pub days: BTreeMap<Date, Day>,
    /// By `AGENT[:MODEL]`.
    pub workers: BTreeMap<String, WorkerTotals>,
}

/// How one agent with one model has fared as a worker.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WorkerTotals {
    /// The attempts that it has worked on.
    pub tasks: u32,
    /// Those that were done with it as their last worker.
    pub done: u32,
    pub calls: u64,
    /// By estimate, or else as it reported. Null if neither is known.
    pub cost_usd: Option<f64>,
}

impl WorkerTotals {
    pub fn add_call(&mut self, usage: &Usage) {
        self.calls = self.calls.saturating_add(usage.calls);
        add_cost(&mut self.cost_usd, usage.cost_usd());
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Counts {
    /// Deliveries of a task's work. An undo is none.
    pub integrations: u64,
    pub repairs: u64,
    pub checks: u64,
}

/// Parts of a run's usage. The rest went to planning and diagnosis.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Shares {
    pub workers: Usage,
    pub reviews: Usage,
}

/// An operation counts on the day on which it ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Day {
    #[serde(flatten)]
    pub counts: Counts,
    pub active_seconds: f64,
    pub tokens: Option<u64>,
    /// At list prices.
    pub estimated_cost_usd: Option<f64>,
    pub reported_cost_usd: Option<f64>,
    /// For each model the estimate, or else what the agent reported.
    #[serde(default)]
    pub cost_usd: Option<f64>,
}

/// The times of operations that have ended.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Times {
    pub first: Option<Timestamp>,
    pub last: Option<Timestamp>,
    pub worker_seconds: f64,
    pub check_seconds: f64,
    pub other_seconds: f64,
    /// Overlaps counted once.
    pub active_seconds: f64,
    /// Operations whose end nobody saw. They add no time.
    pub unknown_ends: u32,
    /// For the start of each operation that is still running, how much of the time since then is counted already.
    pub overlaps: BTreeMap<Timestamp, f64>,
}

/// What one task has taken, over all its attempts.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TaskTotals {
    pub attempts: u32,
    pub worker_calls: u32,
    pub repairs: u32,
    pub times: Times,
    /// When it first waited for a node, which is no part of its `times`.
    pub first_queued: Option<Timestamp>,
    pub usage: Usage,
}

impl AddAssign for Counts {
    fn add_assign(&mut self, more: Self) {
        self.integrations = self.integrations.saturating_add(more.integrations);
        self.repairs = self.repairs.saturating_add(more.repairs);
        self.checks = self.checks.saturating_add(more.checks);
    }
}

impl AddAssign for Day {
    fn add_assign(&mut self, more: Self) {
        // A day that version 0.1.0 stored has only the two sums.
        let cost = |day: &Self| day.cost_usd.or(day.estimated_cost_usd).or(day.reported_cost_usd);
        self.cost_usd = cost(self);
        add_cost(&mut self.cost_usd, cost(&more));
        self.counts += more.counts;
        self.active_seconds += more.active_seconds;
        self.tokens = self.tokens.into_iter().chain(more.tokens).reduce(u64::saturating_add);
        add_cost(&mut self.estimated_cost_usd, more.estimated_cost_usd);
        add_cost(&mut self.reported_cost_usd, more.reported_cost_usd);
    }
}

pub fn utc_date(time: Timestamp) -> Date {
    TimeZone::UTC.to_datetime(time).date()
}

impl Totals {
    pub fn count(&mut self, now: Timestamp, which: fn(&mut Counts) -> &mut u64) {
        let raise = |counts: &mut Counts| *which(counts) = which(counts).saturating_add(1);
        raise(&mut self.counts);
        self.on_day(now, |day| raise(&mut day.counts));
    }

    pub fn spend(&mut self, now: Timestamp, kind: OperationKind, usage: &Usage) {
        match kind.role() {
            OperationKind::Work | OperationKind::Report => self.shares.workers += usage,
            OperationKind::Review => self.shares.reviews += usage,
            _ => {}
        }
        self.usage += usage;
        if let Some(tokens) = usage.tokens.map(Tokens::total) {
            let Usage { estimated_cost_usd, reported_cost_usd, .. } = *usage;
            let (tokens, cost_usd) = (Some(tokens), usage.cost_usd());
            self.on_day(now, |day| {
                *day += Day { tokens, estimated_cost_usd, reported_cost_usd, cost_usd, ..Day::default() }
            });
        }
    }

    fn on_day(&mut self, now: Timestamp, change: impl FnOnce(&mut Day)) {
        change(self.days.entry(utc_date(now)).or_default());
        while self.days.len() > DAYS_KEPT {
            self.days.pop_first();
        }
    }
}

impl Times {
    /// Returns by how much the active time grew.
    fn add<'a>(
        &mut self,
        ended: &Running,
        seconds: Option<f64>,
        still_running: impl Iterator<Item = &'a Running>,
    ) -> f64 {
        let (Some(started), seconds) = (ended.started, seconds.filter(|seconds| *seconds >= 0.0)) else {
            return 0.0;
        };
        let length = seconds.and_then(|seconds| SignedDuration::try_from_secs_f64(seconds).ok());
        self.first = Some(self.first.map_or(started, |first| first.min(started)));
        self.last = self.last.max(started.checked_add(length.unwrap_or_default()).ok());
        let Some(seconds) = seconds else {
            self.unknown_ends = self.unknown_ends.saturating_add(1);
            return 0.0;
        };
        *match ended.label.kind {
            OperationKind::Work | OperationKind::Report | OperationKind::Ask | OperationKind::Shell => {
                &mut self.worker_seconds
            }
            OperationKind::Check | OperationKind::Probe | OperationKind::Prove => &mut self.check_seconds,
            _ => &mut self.other_seconds,
        } += seconds;
        let counted_since = |start| self.overlaps.get(&start).copied().unwrap_or(0.0);
        let growth = (seconds - counted_since(started)).max(0.0);
        let overlap = |start: Timestamp| match start.duration_since(started).as_secs_f64() {
            later if later > 0.0 => (start, counted_since(start).max(seconds - later)),
            _ => (start, counted_since(start) + growth),
        };
        self.overlaps = still_running.filter_map(|other| other.started).map(overlap).collect();
        self.active_seconds += growth;
        growth
    }
}

impl Run {
    /// `seconds` is absent if its end is unknown. `others` are the operations that are still running.
    pub fn record_time<'a>(
        &mut self,
        ended: &Running,
        seconds: Option<f64>,
        others: impl Iterator<Item = &'a Running> + Clone,
        now: Timestamp,
    ) {
        if ended.label.kind.is_bookkeeping() {
            return;
        }
        let others =
            others.filter(|other| other.label.run == ended.label.run && !other.label.kind.is_bookkeeping());
        let active = self.totals.times.add(ended, seconds, others.clone());
        self.totals.on_day(now, |day| day.active_seconds += active);
        if let Some(task) = ended.task().and_then(|id| self.task_mut(id)) {
            task.totals.times.add(ended, seconds, others.filter(|other| other.task() == ended.task()));
        }
    }
}
