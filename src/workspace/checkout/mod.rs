//! The user's working directory: reading their edits, and publishing checked work into it.

pub mod missed_commits;
mod missing_work;
pub mod observe;
pub mod publish;
pub mod reconcile;
pub mod targets;
pub mod user_checkout;
pub mod user_files;
