//! Commands that start a controller, or wait for one.

pub mod demo;
pub mod dry_run;
pub mod objective;
pub mod run;
pub mod service;
mod side_run;
pub mod start;
pub mod tui;
pub mod wait;
pub mod web;
