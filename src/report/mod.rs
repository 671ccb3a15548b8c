//! Read models. They work with or without a controller, and change nothing.

mod preview;
mod status;

pub use preview::Preview;
pub use status::{RunState, StatusReport};
