//! Read models. They work with or without a controller, and change nothing.

mod audit;
mod live;
mod preview;
mod status;

pub use audit::{Audit, AuditedCommit};
pub use live::LiveFeed;
pub use preview::Preview;
pub use status::{RunState, Statistics, StatusReport};
