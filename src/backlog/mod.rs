//! Task files and requirement files.

mod checklist;
mod document;
mod edit;
mod fields;
mod file;
mod ids;
mod import;
mod json_text;
mod limits;
mod parse;
mod reading;
mod requirements;
mod status_words;
#[cfg(test)]
mod tests;

pub use self::document::Document;
pub use self::edit::{render, task_json};
pub use self::file::TaskFile;
pub use self::import::{Imported, Origin, Plan, ReadOptions, Update, import_checklist, plan_in, read_plan};
pub use self::limits::{decode, read};
pub use self::parse::{check_tasks, from_bytes, from_text};
pub use self::reading::Reading;
pub use self::requirements::{
    documents_beside, has_code, is_document, is_plainly_a_requirement, no_requirements, requirement_files,
};
