//! Finds the documents that may say what the user wants. The planner decides which of them do.

use std::fs;
use std::path::Path;

use super::{checklist, limits};
use crate::model::Problem;

const FOLDERS: &[&str] = &["", "docs", "doc", "spec", "specs", "requirements"];
const DOCUMENT_EXTENSIONS: &[&str] = &["md", "markdown", "rst", "adoc", "org"];
/// Names that state requirements in any format, the likeliest first.
const REQUIREMENT_NAMES: &[&str] = &["project", "requirements", "spec", "prd", "plan", "todo", "readme"];
const NOT_REQUIREMENTS: &[&str] = &[
    "agents",
    "authors",
    "changelog",
    "changes",
    "claude",
    "code_of_conduct",
    "contributing",
    "copying",
    "gemini",
    "license",
    "licence",
    "notice",
    "security",
];

/// Paths from `root`, the likeliest first.
pub fn requirement_files(root: &Path) -> Vec<String> {
    let mut found = Vec::new();
    for folder in FOLDERS {
        for entry in fs::read_dir(root.join(folder)).into_iter().flatten().flatten() {
            let Ok(name) = entry.file_name().into_string() else { continue };
            if let Some(rank) = rank(&name.to_lowercase())
                && entry.path().is_file()
                && fs::read(entry.path()).is_ok_and(|content| !content.trim_ascii().is_empty())
            {
                found.push((rank, if folder.is_empty() { name } else { format!("{folder}/{name}") }));
            }
        }
    }
    found.sort();
    found.into_iter().map(|(_, path)| path).collect()
}

pub fn is_document(name: &str) -> bool {
    let extension = Path::new(name).extension().unwrap_or_default().to_string_lossy().to_lowercase();
    DOCUMENT_EXTENSIONS.contains(&extension.as_str()) || ["txt", ""].contains(&extension.as_str())
}

/// The names of the documents in a plan's folder that may be its requirements. Other plans are none.
/// With `only_companions`, just those that Kiro, Spec Kit and OpenSpec write beside a `tasks.md`.
pub fn documents_beside(plan: &Path, only_companions: bool) -> Vec<String> {
    const COMPANIONS: [&str; 6] =
        ["requirements.md", "bugfix.md", "spec.md", "proposal.md", "design.md", "plan.md"];
    const PRIVATE: [&str; 7] =
        ["password", "secret", "credential", "private", "personal", "diary", "journal"];
    const MOST: usize = 12;
    let (Some(folder), Some(own)) = (plan.parent(), plan.file_name()) else { return Vec::new() };
    let names = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| entry.file_name().into_string().ok());
    let is_plan = |name: &str| {
        let text = limits::read(&folder.join(name)).ok().and_then(|bytes| limits::decode(name, &bytes).ok());
        text.is_none_or(|text| checklist::parse(name, &text).is_ok())
    };
    let place = |name: &str| {
        let lower = name.to_lowercase();
        let companion = COMPANIONS.iter().position(|known| *known == lower).filter(|_| own == "tasks.md");
        // Task Master writes each task into such a file too.
        let may_count = !only_companions
            && !lower.starts_with("task_")
            && !lower.starts_with("readme")
            && !PRIVATE.iter().any(|word| lower.contains(word));
        let other = || {
            rank(&lower).filter(|_| {
                may_count && (is_plainly_a_requirement(name) && !lower.starts_with("plan") || !is_plan(name))
            })
        };
        companion.or_else(|| Some(COMPANIONS.len() + other()?))
    };
    let mut found: Vec<_> =
        names.filter(|name| own != name.as_str()).filter_map(|name| Some((place(&name)?, name))).collect();
    found.sort();
    found.into_iter().take(MOST).map(|(_, name)| name).collect()
}

/// Whether there is anything in `root` but documents, hidden files and Looper's own.
pub fn has_code(root: &Path, task_file: &crate::model::ProjectPath) -> bool {
    let is_code = |name: &str| {
        let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
        !(name.starts_with('.')
            || DOCUMENT_EXTENSIONS.contains(&extension)
            || FOLDERS.contains(&name)
            || ["license", "looper"].contains(&stem)
            || Path::new(&task_file.as_ref().to_lowercase()).ends_with(name))
    };
    let mut entries = fs::read_dir(root).into_iter().flatten().flatten();
    entries.any(|entry| is_code(&entry.file_name().to_string_lossy().to_lowercase()))
}

/// Whether its name alone shows that a file states requirements.
pub fn is_plainly_a_requirement(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    rank(&name)
        .and_then(|rank| REQUIREMENT_NAMES.get(rank))
        .is_some_and(|name| !["todo", "readme"].contains(name))
}

fn rank(name: &str) -> Option<usize> {
    if name.ends_with(&crate::model::COMPLETION_SUMMARY.to_lowercase()) || name == "progress.md" {
        return None;
    }
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    let known_name = REQUIREMENT_NAMES.iter().position(|known| *known == stem);
    if DOCUMENT_EXTENSIONS.contains(&extension) {
        return (!NOT_REQUIREMENTS.contains(&stem)).then_some(known_name.unwrap_or(REQUIREMENT_NAMES.len()));
    }
    // That one lists Python packages.
    known_name.filter(|_| matches!(extension, "" | "txt") && name != "requirements.txt")
}

pub fn no_requirements(place: &str) -> Problem {
    Problem::new(
        format!("there is nothing to work from {place}: no to-do.json and no requirements"),
        "Write a PROJECT.md that says what you want built and how to tell that it works, and that git does not \
         ignore. Then run `looper` again.",
    )
}
