//! From "nothing left to do" to "complete": every check once more without caches, and then the final review.

pub mod completion;
pub mod final_check;
pub mod finishing;
pub mod later_edits;
pub mod reviewer;
