//! What running the checks on four versions of the files shows about a change.
//!
//! A change has a test side (tests, fixtures, runner settings and check scripts) and a code side. Besides the base and the
//! result, that gives two mixed versions: the new code with the old tests, and the old code with the new tests.

pub mod progress;
pub mod questions;
pub mod record;
pub mod test_results;
#[cfg(test)]
mod tests;
