//! An operation is one thing that the controller does, such as an agent call, a check or a merge.

pub mod cleanup;
pub mod delivery;
pub mod hook;
pub mod label;
pub mod reply;
pub mod request;
pub mod result;
pub mod surroundings;
pub mod usage;
