//! Plain data that every other folder shares. Nothing here reads a file, a clock or the environment.

mod attempt;
mod backlog;
mod event;
pub mod graph;
mod ids;
mod job;
mod outcome;
mod problem;
mod receipt;
mod reply;
mod request;
mod run;
mod scope;
pub mod secrets;
mod settings;
mod state;
mod task;
pub mod text;
mod usage;

pub use attempt::*;
pub use backlog::*;
pub use event::*;
pub use ids::*;
pub use job::*;
pub use outcome::*;
pub use problem::*;
pub use receipt::*;
pub use reply::*;
pub use request::*;
pub use run::*;
pub use scope::*;
pub use settings::*;
pub use state::*;
pub use task::*;
pub use usage::*;
