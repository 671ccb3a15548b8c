//! Before a task pays for a failed command, Looper finds out whether that command works without the task.

pub mod base;
pub mod probe;
