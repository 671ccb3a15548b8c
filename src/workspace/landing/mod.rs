//! Works out the commits that put a run's accepted work, and none of the user's own edits, on a branch.

pub mod line_merge;
pub mod missing;
pub mod plan;
pub mod series;
