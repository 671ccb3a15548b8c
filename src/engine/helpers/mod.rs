//! Operations beside the pipeline, whose failure changes no result.

pub mod cleanup;
pub mod hook;
