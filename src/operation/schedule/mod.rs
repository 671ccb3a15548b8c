//! What operations do for a schedule.

pub mod poll;
pub mod scheduled_task;
