//! The engine's rules, one topic to a file. Each test decides what happens and in which order, so none depends on luck.

mod batches;
mod bounds;
mod budgets;
mod check_writer;
mod diagnosis;
mod feedback;
mod findings;
pub(super) mod harness;
mod machine;
mod models;
mod one_off;
mod planning;
mod proof;
mod providers;
mod pull_requests;
mod review;
mod scheduling;
mod terms;
mod undo;
