//! What the planner expects a task to touch, and whether two tasks should therefore take turns.

use crate::model::TaskId;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scope {
    pub writes: Vec<String>,
    pub resources: Vec<String>,
    /// The task's own check.
    pub verify: Option<String>,
    /// The task mends a check that failed without caches, so only a cold check proves it.
    pub cold: bool,
    /// Set if the planner found a checklist's task independent of all earlier ones but these.
    pub only_after: Option<Vec<TaskId>>,
}

impl Scope {
    /// Errs towards `true`: a needless turn costs time, a missed overlap costs a repair.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.resources.iter().any(|name| other.resources.contains(name))
            || self.writes.iter().any(|ours| other.writes.iter().any(|theirs| globs_meet(ours, theirs)))
    }
}

const WILDCARDS: [char; 6] = ['*', '?', '[', ']', '{', '}'];

fn globs_meet(ours: &str, theirs: &str) -> bool {
    let [ours, theirs] = [ours, theirs]
        .map(|glob| glob.split('/').filter(|part| !matches!(*part, "" | ".")).collect::<Vec<_>>());
    let spans_folders = |part: &str| part.contains("**") || part.contains('{') != part.contains('}');
    for (a, b) in ours.iter().zip(&theirs) {
        if spans_folders(a) || spans_folders(b) {
            let file_name = |parts: &[&'_ str]| {
                parts
                    .last()
                    .filter(|name| name.rfind('.').is_some_and(|at| at > 0))
                    .map(|name| name.to_string())
            };
            return file_name(&ours).zip(file_name(&theirs)).is_none_or(|(a, b)| names_meet(&a, &b));
        }
        if !names_meet(a, b) {
            return false;
        }
    }
    // One is the other, or a folder that holds it.
    true
}

fn names_meet(a: &str, b: &str) -> bool {
    let fits = |name: &str, (start, end): (&str, &str)| name.starts_with(start) && name.ends_with(end);
    match (fixed_ends(a), fixed_ends(b)) {
        (None, None) => a == b,
        (Some(ends), None) => fits(b, ends),
        (None, Some(ends)) => fits(a, ends),
        (Some(a), Some(b)) => {
            (a.0.starts_with(b.0) || b.0.starts_with(a.0)) && (a.1.ends_with(b.1) || b.1.ends_with(a.1))
        }
    }
}

/// The text before a pattern's first wildcard and after its last.
fn fixed_ends(pattern: &str) -> Option<(&str, &str)> {
    Some((pattern.split_once(WILDCARDS)?.0, pattern.rsplit_once(WILDCARDS)?.1))
}

#[cfg(test)]
mod tests {
    use super::globs_meet;

    #[test]
    fn globs_meet_when_one_path_could_match_both() {
        for (a, b, expected) in [
            ("src/a.rs", "./src/a.rs", true),
            ("src/a.rs", "src/b.rs", false),
            ("src", "src/deep/a.rs", true),
            ("src/", "src2/a.rs", false),
            ("src/**", "src/deep/a.rs", true),
            ("src/**", "docs/**", false),
            ("src/*.rs", "src/a*", true),
            ("src/*.rs", "src/*.md", false),
            ("**/*.md", "src/a.rs", false),
            ("**/*.md", "docs", true),
            ("**/*.yml", ".github", true),
            ("{src/a,lib}/x.rs", "lib/x.rs", true),
            (".", "anything", true),
        ] {
            assert_eq!(globs_meet(a, b), expected, "{a} and {b}");
            assert_eq!(globs_meet(b, a), expected, "{b} and {a}");
        }
    }
}
