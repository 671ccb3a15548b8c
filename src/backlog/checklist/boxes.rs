//! What the mark in a box means.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::own_text::OWN_HEADING;
use super::wording;
use crate::backlog::status_words::Progress;
use crate::model::text::constant_regex;

#[derive(Clone)]
pub struct CheckBox {
    /// Its brackets, and the star after them if it has one.
    pub range: Range<usize>,
    /// What is between the brackets, trimmed.
    pub mark: String,
    /// Kiro's sign for an optional task.
    pub is_starred: bool,
    /// Where its list item ends.
    pub item_end: usize,
    /// For a nested box, the first line of the plain item that it is under.
    pub caption: Range<usize>,
}

/// A piece of a file that says whether something is done, with the text that would say either.
#[derive(Clone)]
pub struct Mark {
    pub range: Range<usize>,
    pub is_done: bool,
    pub when_done: String,
    pub when_open: &'static str,
}

static BOX: LazyLock<Regex> = LazyLock::new(|| {
    constant_regex(
        r"^[ \t\u{a0}]*(?:[-*+•◦▪–]|\d+[.)])?[ \t\u{a0}]*(\[([^\[\]\r\n]{0,20})\]|[☐⬜🔲]\u{fe0f}?)(?:(\\?\*)(?:\s|$)|(\s|$)|[^(])",
    )
});

impl CheckBox {
    /// The box at the start of a list item or of a heading's text.
    pub fn at(content: &str, item: Range<usize>) -> Option<Self> {
        static DATE: LazyLock<Regex> = LazyLock::new(|| constant_regex(r"\d{4}|\d[-/.]\d+[-/.]\d"));
        let found = BOX.captures(&content[item.clone()])?;
        let (brackets, star) = (found.get(1)?, found.get(3));
        let mark =
            found.get(2).map_or("", |mark| mark.as_str()).trim().trim_end_matches('\u{fe0f}').to_owned();
        let is_set_off = star.is_some() || found.get(4).is_some();
        let range = item.start + brackets.start()..item.start + star.unwrap_or(brackets).end();
        let mut found = Self { range, mark, is_starred: star.is_some(), item_end: item.end, caption: 0..0 };
        if found.is_in_words() {
            (found.range.end, found.is_starred) = (found.range.start, false);
        }
        (found.is_usual() || (is_set_off && !DATE.is_match(&found.mark))).then_some(found)
    }

    /// Such as `[needs review]`. It stays in the title, and a tick is put before it.
    pub fn is_in_words(&self) -> bool {
        self.mark.chars().filter(|c| c.is_alphabetic() && !matches!(c, 'x' | 'X')).count() > 1
            && Progress::named(&self.mark).is_none()
    }

    pub fn is_usual(&self) -> bool {
        matches!(self.mark.as_str(), "" | "x" | "X")
    }

    /// Such as `[1]` before a source, or `[P]` where Spec Kit explains that sign. It counts only in a list with other boxes.
    pub fn may_be_prose(&self) -> bool {
        let is_capital = self.mark.len() == 1 && self.mark.starts_with(|c: char| c.is_ascii_uppercase());
        self.is_in_words()
            || self.mark.parse::<u32>().is_ok()
            || (is_capital && !matches!(self.mark.as_str(), "X" | "V"))
    }

    /// Whoever reopens an optional task has asked for it, so the star goes.
    pub fn as_mark(&self, content: &str, is_done: bool) -> Mark {
        let star = content[self.range.clone()].split_once(']').map_or("", |(_, star)| star);
        let star = if self.is_in_words() { " " } else { star };
        Mark { range: self.range.clone(), is_done, when_done: format!("[x]{star}"), when_open: "[ ]" }
    }
}

/// The meanings that a plan gives to its own marks, as in "`[-]` = cancelled".
pub struct Legend(HashMap<String, Progress>);

impl Legend {
    pub fn of(content: &str) -> Self {
        static ENTRY: LazyLock<Regex> = LazyLock::new(|| {
            let word = Progress::pattern();
            constant_regex(&format!(
                r"(?imR)\[([^\s\[\]])\][`*]*[ \t]*[-=:–—|]?[ \t]*({word})[*. \t]*(?:$|[,;|·/(`])"
            ))
        });
        let is_a_task = |line: &str| {
            CheckBox::at(line, 0..line.len()).is_some_and(|own| {
                !wording::is_only_a_status(line[own.range.end..].trim()) && ENTRY.find_iter(line).count() < 2
            })
        };
        // What agents have written there must not change how the user's marks are read.
        let users = content.split(OWN_HEADING).next().unwrap_or_default().lines();
        let entries = users
            .filter(|line| !line.contains("> Looper,") && !is_a_task(line))
            .flat_map(|line| ENTRY.captures_iter(line))
            .filter_map(|found| Some((found[1].to_owned(), Progress::named(&found[2])?)));
        Self(entries.collect())
    }

    /// Absent for a mark that has no known meaning.
    pub fn meaning(&self, CheckBox { mark, .. }: &CheckBox) -> Option<Progress> {
        match mark.as_str() {
            "" => Some(Progress::Open),
            "x" | "X" => Some(Progress::Done),
            _ if let Some(own) = self.0.get(mark) => Some(*own),
            "v" | "V" | "✓" | "✔" | "✅" | "☑" | "√" => Some(Progress::Done),
            // Kiro's, for a task in progress and one that is queued.
            "-" | "~" | "/" => Some(Progress::Begun),
            word => Progress::named(word),
        }
    }
}
