//! The operations that call an agent, and what they share.

pub mod ask;
pub mod attempt;
mod briefing;
pub mod call;
pub mod conversation;
pub mod diagnose;
pub mod format;
mod lock_files;
mod meter;
pub mod plan;
pub mod plan_documents;
pub mod recorder;
pub mod review;
pub mod salvage;
pub mod task_file;
pub mod time_limits;
