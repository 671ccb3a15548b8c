//! What the commands print and ask.

pub mod consent;
pub mod log_file;
pub mod output;
pub mod plan;
pub mod progress;
pub mod report;
pub mod summary;
