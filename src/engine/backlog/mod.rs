//! From requirements and findings to tasks, and from tasks to workers.

pub mod correction;
pub mod dispatch;
pub mod findings;
pub mod planning;
pub mod readiness;
