//! Reports on one task.

pub mod changes;
pub mod handoff;
pub mod inspection;
pub mod sections;
