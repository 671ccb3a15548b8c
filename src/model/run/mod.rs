//! A run and its parts, and the state that holds all runs.

pub mod destination;
pub mod finish;
pub mod health;
pub mod notes;
pub mod planning;
pub mod queue;
pub mod record;
pub mod results;
pub mod retries;
pub mod source;
pub mod state;
pub mod totals;
