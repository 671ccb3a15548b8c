//! Checks one commit: the visible checks, the hidden ones, and the advisory judge.

pub mod assess;
pub mod file_changes;
pub mod hidden;
pub mod test_count;
pub mod visible;
