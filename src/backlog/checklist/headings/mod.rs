//! Headings as tasks and as the names of sections.

mod entries;
pub mod roles;
pub mod sections;
mod status;
