//! The operations that only use git and files: merging, reading the user's edits, and delivering.

pub mod branch;
pub mod checkout;
pub mod merge;
mod requirements;
mod unconfined_scripts;
