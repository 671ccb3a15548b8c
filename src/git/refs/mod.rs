//! Looper's own refs, and the user's branches.

pub mod branches;
pub mod own;
pub mod updater;
