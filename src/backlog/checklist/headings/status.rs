//! How a heading says how far it is: with a sign or a word in it, or with a status line under it. Whatever is in doubt is open.

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::backlog::checklist::boxes::Mark;
use crate::backlog::checklist::structure::Structure;
use crate::backlog::status_words::Progress;
use crate::model::text::constant_regex;

pub struct StatusLine {
    pub line: Range<usize>,
    pub mark: Mark,
    /// Absent if its words have no known meaning, or say more than that it is done.
    pub progress: Option<Progress>,
}

const DONE_SIGNS: &str = "✅✔☑✓";
const OPEN_SIGNS: &str = "🚧⏳🔄⬜🔲☐❌⏸🟡";
/// Looper keeps what a status line said after this, if it was more than a status.
const WAS: &str = "Complete (was: ";
const DATE: &str = r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\w*\.?(?:\s\d\d?,?)?\s\d{4})";

static IN_HEADING: LazyLock<Regex> = LazyLock::new(|| {
    let word = format!("(?i:{})", Progress::plain_pattern());
    let sign = format!("[{DONE_SIGNS}{OPEN_SIGNS}⚠]\\u{{fe0f}}?");
    constant_regex(&format!(
        r"(?x) \s* (?:
              (?:{sign}\s*)? [(\[] (?:{sign}\s*)? ({word}) (?:\s*{sign})? (?:[\s,:-]*(?:on\s)?{DATE})? [)\]]
            | (?: (?:\s[-–—]\s+)? {sign} \s* (?:[-–—]\s+)? | \s[-–—]\s+ ) \** ({word}) \** (?:\s*{sign})? (?:\s*\({DATE}\))? $
            | \s \** (COMPLETED?|DONE|IN\sPROGRESS) \** $
            | [{DONE_SIGNS}{OPEN_SIGNS}] \u{{fe0f}}? )"
    ))
});
/// Without bold, a bullet such as `- Status: 404` is about the product.
static LINE: LazyLock<Regex> = LazyLock::new(|| {
    constant_regex(
        r"(?mR)^[ \t]*(?:(?:[-*+][ \t]+)?(\*\*|__))?(?:Status|STATUS|[^\s*:]+ ?[(（]Status[)）])[*_]*[:：][*_]*[ \t]*(\S.*?)[ \t]*$",
    )
});

/// A heading's words without those that say how far it is, those as marks, and whether they set it aside.
pub fn without_status(content: &str, words: Range<usize>) -> (String, Vec<Mark>, bool) {
    let (text, mut marks, mut is_set_aside) = (&content[words.clone()], Vec::new(), false);
    let (mut bare, mut at) = (String::new(), 0);
    for found in IN_HEADING.captures_iter(text).filter(|found| is_a_status(text, found)) {
        let (whole, word) = (found.get_match(), found.iter().skip(1).flatten().next());
        let progress = word.and_then(|word| Progress::named(word.as_str()));
        is_set_aside |= progress.is_some_and(Progress::is_set_aside);
        let is_done = progress.map_or(has_done_sign(whole.as_str()), |progress| progress == Progress::Done);
        let (when_done, when_open) = if whole.start() == 0 { ("✅", "⬜") } else { (" ✅", " ⬜") };
        let range = words.start + whole.start()..words.start + whole.end();
        marks.push(Mark { range, is_done, when_done: when_done.into(), when_open });
        bare += &text[at..whole.start()];
        at = whole.end();
    }
    ((bare + &text[at..]).trim().to_owned(), marks, is_set_aside)
}

/// Not in "Show ✓ next to a tool", nor in "Mark a loan as DONE".
fn is_a_status(text: &str, found: &Captures) -> bool {
    static ONLY_A_NUMBER: LazyLock<Regex> = LazyLock::new(|| constant_regex(r"^\W*(\w+[\s-]*\d[\d.]*\W*)?$"));
    static REMARK: LazyLock<Regex> = LazyLock::new(|| constant_regex(r"^\W*$|^\s*\([^)]*\)\W*$"));
    static LEADS_INTO_IT: LazyLock<Regex> = LazyLock::new(|| {
        constant_regex(r"\b((?i:as|not|is|are|be|to|when|until|mark|almost|nearly)|[A-Z]{2,}LY|MUST)$")
    });
    let (before, after) = (&text[..found.get_match().start()], &text[found.get_match().end()..]);
    match (found.get(3), found.get(1).or(found.get(2))) {
        (Some(_), _) => !LEADS_INTO_IT.is_match(before),
        (None, Some(_)) => true,
        (None, None) => ONLY_A_NUMBER.is_match(before) || REMARK.is_match(after),
    }
}

fn has_done_sign(text: &str) -> bool {
    text.contains(|sign| DONE_SIGNS.contains(sign))
}

/// Lines such as `**Status**: Complete`.
pub fn status_lines(content: &str, range: Range<usize>, structure: &Structure) -> Vec<StatusLine> {
    let lines = LINE.captures_iter(content.get(range.clone()).unwrap_or_default());
    let lines = lines.filter(|found| !structure.is_verbatim(range.start + found.get_match().start()));
    lines.filter_map(|found| status_line(&found, range.start)).collect()
}

fn status_line(found: &Captures, offset: usize) -> Option<StatusLine> {
    static START: LazyLock<Regex> =
        LazyLock::new(|| constant_regex(&format!(r"(?i)^\W*(?:100%\s)?({})\b(.*)", Progress::pattern())));
    let (words, start) = (&found[2], START.captures(&found[2]));
    let has_words = |text: &str| text.contains(char::is_alphanumeric);
    let progress = match &start {
        _ if words.starts_with(WAS) => Some(Progress::Done),
        Some(start) => Progress::named(&start[1])
            .filter(|progress| *progress != Progress::Done || leaves_no_doubt(&start[2])),
        None if words.starts_with(|c: char| c.is_ascii_digit()) && !words.contains('%') => return None,
        None if has_words(words) => None,
        None => Some(if has_done_sign(words) { Progress::Done } else { Progress::Open }),
    };
    let says_more = start.map_or(progress.is_none(), |start| has_words(&start[2]));
    let when_done = if says_more { format!("{WAS}{words})") } else { "Complete".to_owned() };
    let absolute = |part: regex::Match| offset + part.start()..offset + part.end();
    let is_done = progress == Some(Progress::Done);
    let mark = Mark { range: absolute(found.get(2)?), is_done, when_done, when_open: "Not started" };
    Some(StatusLine { line: absolute(found.get_match()), mark, progress })
}

/// For what follows "Complete": only a date, a commit, a version, or a remark in parentheses that takes nothing back.
fn leaves_no_doubt(rest: &str) -> bool {
    static RECORD: LazyLock<Regex> = LazyLock::new(|| {
        constant_regex(&format!(
            r"{DATE}|\b[0-9a-f]{{7,40}}\b|#\d+|\bv\d[\d.]*|100%|(?i:\b(on|in|at|commit|pr)\b)"
        ))
    });
    static REMARK: LazyLock<Regex> = LazyLock::new(|| constant_regex(r"\([^)]*\)"));
    static DOUBT: LazyLock<Regex> = LazyLock::new(|| {
        constant_regex(
            r"(?i)\b(not|but|only|except|partial\w*|mostly|pending|todo|remain\w*|missing|left|needs?|awaiting|un\w+ed)\b|\d ?(%|/|of\b)",
        )
    });
    let rest = RECORD.replace_all(rest, "");
    !DOUBT.is_match(&rest) && !REMARK.replace_all(&rest, "").contains(char::is_alphanumeric)
}
