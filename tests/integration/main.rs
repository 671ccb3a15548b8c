//! End-to-end tests: the real binary, real git, and a scripted agent.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod agents;
mod checkout;
mod commands;
mod failures;
mod files;
mod layout;
mod planning;
mod processes;
mod queue;
mod recovery;
mod reports;
mod review;
mod scheduling;
mod secrets;
mod support;
mod task_file;
