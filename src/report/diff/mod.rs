//! A change as a dashboard shows it: all its files first, and the lines of each when they are asked for.

pub mod files;
pub mod patch;
mod syntax;
