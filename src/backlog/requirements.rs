//! Finds the documents that may say what the user wants. The planner decides which of them do.

use std::fs;
use std::path::Path;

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
