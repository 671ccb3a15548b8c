//! Commands that show a run.

pub mod diff;
pub mod doctor;
pub mod events;
pub mod inspect;
pub mod ls;
pub mod report;
pub mod status;
pub mod tail;
