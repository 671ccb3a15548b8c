//! Reports on a whole run.

pub mod gc_advice;
pub mod notes;
pub mod notices;
pub mod observation;
pub mod outcome;
pub mod plan;
pub mod preview;
pub mod runs;
pub mod schedules;
pub mod statistics;
pub mod status;
pub mod suggestions;
mod task_waits;
pub mod timeline;
pub mod timing;
pub(super) mod unchecked_edits;
