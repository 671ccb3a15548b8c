//! What the commands print and ask.

pub mod consent;
pub mod log_file;
pub mod output;
pub mod progress;
pub mod summary;
