//! A session is one start of a controller: how it begins, which run it works on, and when it ends.

pub mod join;
pub mod opening;
pub mod shutdown;
pub mod startup;
