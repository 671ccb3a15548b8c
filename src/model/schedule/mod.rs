//! A schedule is a recurring definition that opens a task each time that it is due.

pub mod definition;
pub mod record;
