//! A run's terms: which commands follow from them, and who may change them.

pub mod check_writer;
pub mod commands;
pub mod start_terms;
