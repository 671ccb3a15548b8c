//! Task files and requirement files.

mod checklist;
mod edit;
mod fields;
mod file;
mod import;
mod limits;
mod parse;
mod requirements;
#[cfg(test)]
mod tests;

pub use edit::{render, task_json};
pub use file::TaskFile;
pub use import::{Converted, convert};
pub use limits::{decode, read};
pub use parse::{check_tasks, from_bytes};
pub use requirements::{is_plainly_a_requirement, no_requirements, requirement_files};
