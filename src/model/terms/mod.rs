//! A run's terms: the rules that it is pursued under, which it keeps through restarts and moves.

pub mod check_flaw;
pub mod checks;
pub mod offer;
pub mod record;
#[cfg(test)]
mod tests;
pub mod values;
