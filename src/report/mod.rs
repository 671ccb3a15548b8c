//! Read models. They work with or without a controller, and change nothing.

mod audit;
mod preview;
mod status;

pub use audit::{Audit, AuditedCommit};
pub use preview::Preview;
pub use status::{RunState, StatusReport};
