//! What users ask of a controller, and the events in which it says what happened.

pub mod detail;
pub mod event;
pub mod request;
