//! What operations do for a schedule.

pub mod occurrence;
pub mod poll;
