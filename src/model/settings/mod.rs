//! Settings. Each is declared once, in `controller.rs` or `run.rs`. Its typed field, flag, variable, key, help and
//! row in the manual all follow from that declaration.

pub mod agent_spec;
pub mod agents;
pub mod controller;
pub mod declaration;
pub mod formats;
pub mod raw;
pub mod run;
pub mod runner;
pub mod sandbox;
