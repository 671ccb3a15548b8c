//! End-to-end tests: the real binary, real git, and a scripted agent.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod agents;
mod auditing;
mod budgets;
mod checkout;
mod commands;
mod consultation;
mod continuous;
mod crashes;
mod failures;
mod files;
mod findings;
mod hook;
mod inspecting;
mod judge;
mod landing;
mod layout;
mod machine;
mod more_agents;
mod planning;
mod processes;
mod providers;
mod queue;
mod recovery;
mod reports;
mod resources;
mod restoring;
mod review;
mod scheduling;
mod secrets;
mod steering;
mod support;
mod task_file;
mod travel;
mod upkeep;
