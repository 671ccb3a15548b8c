//! Runs an operation's child processes: setup, checks, cleanup scripts and hooks.

pub mod bash;
pub mod child;
pub mod cleanup;
pub mod commands;
pub mod hook;
mod old_bash;
