//! A file for each command: it parses its arguments, calls the library and prints.

pub mod git;
pub mod reports;
pub mod running;
pub mod setup;
pub mod steering;
