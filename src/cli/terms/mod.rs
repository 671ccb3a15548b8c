//! What a command offers to the terms of the runs, and what it tells the user about them.

pub mod announce;
pub mod offer;
