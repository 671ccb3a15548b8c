//! End-to-end tests: the real binary, real git, and a scripted agent.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod agents;
mod auditing;
mod checkout;
mod commands;
mod crashes;
mod failures;
mod files;
mod inspecting;
mod landing;
mod layout;
mod more_agents;
mod planning;
mod processes;
mod queue;
mod recovery;
mod reports;
mod restoring;
mod review;
mod scheduling;
mod secrets;
mod support;
mod task_file;
mod travel;
mod upkeep;
