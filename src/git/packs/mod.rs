//! The packs that Looper adds to the user's repository.

pub mod merge;
pub mod own;
pub mod writer;
