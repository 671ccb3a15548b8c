//! Every decision, as a pure function: from the state, some inputs and the time come the next state, events and effects.
//!
//! A step first applies its inputs, and then starts whatever the new state allows. Nothing is started in answer to a
//! particular input, so recovery after a crash is an ordinary step on the stored state.
//!
//! Start reading at `step.rs`, and then `pipeline.rs`. Each stage of the pipeline is a folder of plain functions that take
//! a `RunContext`: one run, together with what all runs share.

mod attempt;
mod backlog;
mod context;
mod destination;
mod health;
mod helpers;
mod interface;
mod limits;
mod pipeline;
mod proof;
mod queue;
mod results;
mod review;
mod schedules;
mod session;
#[cfg(test)]
mod simulation;
mod source;
mod steering;
mod step;
mod terms;
#[cfg(test)]
mod tests;

pub use backlog::readiness::{in_dispatch_order, needs_plan};
pub use interface::{Effect, Finished, Input, Mode, StartFacts, StartOptions};
pub use session::join::{Diverged, join};
pub use step::Engine;
pub use terms::commands::{checks_under, command_set_under};
pub use terms::start_terms::StartTerms;
