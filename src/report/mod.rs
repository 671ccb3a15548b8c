//! Read models. They work with or without a controller, and change nothing.
//!
//! Their JSON forms are a public contract: fields are added, never changed. `docs/schemas` describes them.

mod audit;
mod changes;
mod doctor;
mod handoff;
mod inspection;
mod live;
mod logs;
mod observation;
mod offers;
mod pages;
mod preview;
mod scene;
mod schedules;
#[cfg(test)]
pub mod schemas;
mod sections;
pub mod spending;
mod statistics;
mod status;
mod timeline;
mod timing;

pub use audit::{Audit, AuditedCommit};
pub use changes::Change;
pub use doctor::{Checkup, Severity, Trial};

pub use inspection::Inspection;
pub use live::{LiveEvent, LiveFeed};
pub use logs::{Log, LogFollower, Subject};
pub use observation::{OperationLine, Presence, Snapshot};
pub use offers::Offer;
pub use pages::Place;
pub use preview::Preview;
pub use scene::{Observer, Scene};
pub use schedules::{ScheduleLine, ScheduleState};
pub use sections::Tone;
pub use statistics::{DayLine, Statistics};
pub use status::{QueueStage, RunState, StatusReport, TaskLine};
pub use timing::Timing;
#[cfg(test)]
pub use {pages::LogFiles, pages::Page, timeline::Timeline};

const SCHEMA_VERSION: u32 = 1;
