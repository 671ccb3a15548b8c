//! The user's requests. Each is answered with a sentence, or refused with a cause and a way out.
//!
//! A new steering command is a variant in `model/events/request.rs`, an arm in the file here that is named for its level,
//! and a command in `cli`.

mod controller_actions;
pub mod notes;
pub mod objectives;
pub mod routing;
mod run_actions;
mod side_runs;
pub mod slow_requests;
mod task_actions;
pub mod task_changes;
pub mod tuning;
