//! Looper runs coding agents unattended and delivers only the exact tree that passed the checks.
//!
//! The library exists for the `looper` binary. `docs/internals/architecture.md` is the map of the folders.

mod agent;
mod backlog;
mod cli;
mod config;
mod controller;
mod engine;
mod forge;
mod git;
mod model;
mod node;
mod operation;
mod process;
mod report;
mod runner;
mod runtime;
mod store;
mod tui;
mod web;
mod workspace;

pub use cli::main;
