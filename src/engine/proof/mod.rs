//! What stands between a worker's finished files and the merge queue: the proof, and the review of what it cannot show.

pub mod formatting;
pub mod progress;
pub mod running;
pub mod steps;
pub mod task_review;
pub mod tests_first;
