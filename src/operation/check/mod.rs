//! Checks one commit: the visible checks, the hidden ones and the advisory judge, and the proof of its change.

pub mod assess;
pub mod file_changes;
mod flaky;
pub mod hidden;
pub mod known_outcomes;
pub mod missing_files;
mod proof;
mod single;
pub mod test_results;
pub mod visible;
