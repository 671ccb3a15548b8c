//! Reports: what the commands and dashboards show of a run. They work with or without a controller, and change nothing.
//!
//! Their JSON forms are a public contract: fields are added, never changed. `docs/schemas` describes them.

mod audit;
mod diff;
mod doctor;
mod follow;
mod observer;
mod output;
mod proof;
mod run;
mod schema_version;
#[cfg(test)]
pub mod schemas;
mod task;

pub use audit::{Audit, AuditedCommit};
pub use diff::files::{DiffRange, FileVersion};
pub use doctor::{Checkup, Finding, Severity, Trial};
pub use follow::{EventCursor, JournalFollower, poll};
pub use observer::{ControllerState, Observer, RunView};
pub use output::activity::{ActivityFeed, LiveEvent};
pub use output::logs::{Log, LogFollower, Subject};
pub use output::pages::PagePosition;
pub use proof::ProofReport;
pub use run::notices::notices;
pub use run::observation::{Observation, OperationLine, ProcessState, Snapshot};
pub use run::outcome::RunReport;
pub use run::plan::PlanView;
pub use run::preview::Preview;
pub use run::runs::RunLine;
pub use run::schedules::ScheduleLine;
pub use run::statistics::{DayLine, Statistics};
pub use run::status::{QueueStage, RunState, StatusReport, TaskLine};
pub use run::suggestions::{Suggestion, may_land, schedule_of};
pub use run::timing::Timing;
pub use run::unchecked_edits::{Difference, since_the_last_check};
pub use task::calls::WorkerCall;
pub use task::changes::Change;
pub use task::dispute::Dispute;
pub use task::inspection::Inspection;
pub use task::sections::Tone;
#[cfg(test)]
pub use {
    diff::files::FileDiff, diff::patch::Patch, output::pages::LogFiles, output::pages::Page,
    run::timeline::Timeline,
};
