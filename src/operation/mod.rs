//! Carries out one operation, from its setup to its cleanup, and says how it went. An operation decides
//! nothing and never touches the journal.
//!
//! `perform` is the entry point. Each kind of operation is a method of `OperationContext`, in its own file.

mod agent;
mod check;
mod context;
mod early_exit;
mod evidence;
mod exec;
mod forge;
mod git;
mod isolation;
mod machine;
mod perform;
mod relay;
mod schedule;

pub use self::agent::plan_documents::{add_plan_documents, plan_documents};
pub use self::check::hidden::FAILURES as HIDDEN_FAILURES;
pub use self::machine::Machine;
pub use self::perform::{Performed, perform, salvage};
