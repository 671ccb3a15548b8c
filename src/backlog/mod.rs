//! Task files and requirement files.

mod checklist;
mod document;
mod edit;
mod fields;
mod file;
mod import;
mod limits;
mod parse;
mod requirements;
#[cfg(test)]
mod tests;

pub use self::edit::{render, task_json};
pub use self::file::TaskFile;
pub use self::import::{Converted, convert};
pub use self::limits::{decode, read};
pub use self::parse::{check_tasks, from_bytes};
pub use self::requirements::{has_code, is_plainly_a_requirement, no_requirements, requirement_files};
