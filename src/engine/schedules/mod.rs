//! Schedules belong to the repository. Each time that one is due, it opens a task in the current run.

pub mod definitions;
pub mod lifecycle;
pub mod scheduled_task;
pub mod triggers;
