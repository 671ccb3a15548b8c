//! Commands that change a run by sending it a request.

pub mod add;
pub mod redo;
pub mod schedule;
pub mod steer;
