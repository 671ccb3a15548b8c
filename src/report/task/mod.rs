//! Reports on one task.

pub mod calls;
pub mod changes;
pub mod dispute;
pub mod handoff;
pub mod inspection;
pub mod sections;
