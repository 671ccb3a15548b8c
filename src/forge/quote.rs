//! Where a forge does not show edits, a stranger could change an issue the moment that it gets its label. So Looper quotes
//! the issue in a comment, which its author cannot change, and the next label approves that very text.

use std::collections::BTreeSet;

use super::records::IssueRecord;
use super::writers::{LastLabelling, marked};
use crate::model::{Problem, text, wording};

/// In bytes. It leaves room for the rest of a comment.
const LONGEST_QUOTE: usize = 60_000;

/// An issue's title and body, in Markdown that hides nothing and does nothing.
pub struct Quote(String);

impl Quote {
    pub fn of(issue: &IssueRecord) -> Self {
        let words = format!("{}\n\n{}", issue.title, wording::visible(&issue.body));
        Self(words.lines().map(|line| format!("> {}\n", wording::escaped(line))).collect())
    }

    /// Whether this is what Looper quoted last before `labelling`.
    pub fn is_approved(&self, marks: &BTreeSet<String>, labelling: &LastLabelling) -> bool {
        let quoted = marks.iter().filter_map(|mark| {
            let (id, digest) = mark.strip_prefix("quote ")?.split_once(' ')?;
            Some((id.parse().ok().filter(|id: &u64| *id < labelling.id)?, digest))
        });
        quoted.max().is_some_and(|(_, digest)| digest == self.digest())
    }

    /// Why the issue is not taken yet, and the end of the comment that says so.
    pub fn ask_for_approval(&self, labelling: &LastLabelling) -> (Problem, String) {
        let cause = "its author has no write access, and this forge does not show whether it was edited since it was labelled";
        if self.0.len() > LONGEST_QUOTE {
            return (Problem::new(cause, "Read it, and name it to `looper do --issue`."), String::new());
        }
        let remedy =
            "Read the copy in Looper's comment. To approve that, take the label off and put it on again.";
        let mark = marked(&format!("quote {} {}", labelling.id, self.digest()));
        (Problem::new(cause, remedy), format!("\n\n{}\n{mark}", self.0))
    }

    fn digest(&self) -> String {
        text::digest(self.0.as_bytes())
    }
}
