//! A task: what it asks for, its attempt, how that failed, and the receipt of its work.

pub mod attempt;
pub mod conflicts;
pub mod failure;
pub mod graph;
pub mod guard;
pub mod receipt;
pub mod record;
pub mod scope;
pub mod spec;
mod wording;
