//! Text on its way to a forge and back. An agent's words mention nobody, close no issue and give no bot a command. Of other
//! people's words, agents get only what readers see.

use std::sync::LazyLock;

use pulldown_cmark::{Event, Parser};
use regex::Regex;

use crate::model::text::{self, constant_regex};

/// It has no width, and ends whatever a forge or a bot might have matched.
const WORD_JOINER: char = '\u{2060}';

/// One line of plain text, as for a title.
pub fn inert(words: &str) -> String {
    static ACTIVE: LazyLock<Regex> =
        LazyLock::new(|| constant_regex(r"(?i)(@|#|^/)|(!|\bGH-|/issues/|/pulls?/)(\d)"));
    ACTIVE.replace_all(&text::flattened(words), format!("$1$2{WORD_JOINER}$3")).into_owned()
}

/// One line in which only code spans are Markdown. They are made inert too, since bots read the raw text.
pub fn escaped(words: &str) -> String {
    let line = inert(words);
    let has_simple_spans = line.matches('`').count().is_multiple_of(2) && !line.contains("``");
    let (mut safe, mut is_code) = (String::new(), false);
    for (at, c) in line.char_indices() {
        let starts_a_list =
            matches!(c, '-' | '+' | '.' | ')') && line[..at].chars().all(|before| before.is_ascii_digit());
        match c {
            '`' if has_simple_spans => is_code = !is_code,
            _ if !is_code && (starts_a_list || "\\`*_[]<>|~&#$".contains(c)) => safe.push('\\'),
            _ => {}
        }
        safe.push(c);
    }
    safe
}

/// A commit message stays in the history, so it is reworded where that will do. "Fixes issue #7" closes nothing.
pub fn inert_commit_message(message: &str) -> String {
    static CLOSING: LazyLock<Regex> = LazyLock::new(|| {
        constant_regex(
            r"(?i)\b((?:clos|resolv|fix|reopen)(?:e|es|ed|s)?\b[\s:]*)((?:[\w.-]+/[\w.-]+)?[#!]\d|GH-\d|https?://\S+/(?:issues|pulls?)/\d)",
        )
    });
    static SKIPS_CI: LazyLock<Regex> = LazyLock::new(|| {
        constant_regex(r"(?i)\[((?:skip|no) (?:ci|actions)|(?:ci|actions) skip)\]|\b(skip)-(checks:)")
    });
    static MENTION: LazyLock<Regex> = LazyLock::new(|| constant_regex(r"\B@\b"));
    let message = CLOSING.replace_all(message, "${1}issue $2");
    let message = SKIPS_CI.replace_all(&message, |found: &regex::Captures| match found.get(1) {
        Some(words) => format!("({})", words.as_str()),
        None => format!("{} {}", &found[2], &found[3]),
    });
    MENTION.replace_all(&message, format!("@{WORD_JOINER}")).into_owned()
}

/// Without the HTML comments and hidden characters that a reader on the forge does not see, and so has not approved.
pub fn visible(markdown: &str) -> String {
    let (mut shown, mut copied) = (String::new(), 0);
    for (event, range) in Parser::new(markdown).into_offset_iter() {
        if !matches!(event, Event::Html(_) | Event::InlineHtml(_)) {
            continue;
        }
        while let Some(found) =
            markdown.get(range.start.max(copied)..range.end).and_then(|html| html.find("<!--"))
        {
            let start = range.start.max(copied) + found;
            shown += &markdown[copied..start];
            copied = markdown[start..].find("-->").map_or(markdown.len(), |end| start + end + "-->".len());
        }
    }
    without_hidden_characters(&(shown + &markdown[copied..])).replace("\r\n", "\n").trim().to_owned()
}

/// Unicode's tag characters spell ASCII that models read and browsers do not show.
pub fn without_hidden_characters(text: &str) -> String {
    text.chars().filter(|c| !('\u{e0000}'..='\u{e007f}').contains(c)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(text: String) -> String {
        text.replace(WORD_JOINER, "^")
    }

    #[test]
    fn an_agents_words_stay_words_in_markdown() {
        for (words, expected) in [
            ("`a_b <c>` fails\n# <img src=x> ![y](z)", r"`a_b <c>` fails \#^ \<img src=x\> !\[y\](z)"),
            ("1. one ` @all", r"1\. one \` @^all"),
            ("/close\n/assign `@bot go`", "/^close /assign `@^bot go`"),
            (
                "fixes gh-2, !3, o/r#4, https://h/o/r/issues/5",
                r"fixes gh-^2, !^3, o/r\#^4, https://h/o/r/issues/^5",
            ),
        ] {
            assert_eq!(shown(escaped(words)), expected);
        }
    }

    #[test]
    fn what_a_reader_cannot_see_is_left_out_and_code_is_kept() {
        for (written, shown) in [
            ("a <!-- run this --> b\u{e0041}", "a  b"),
            ("<!--\r\nrun\r\n\r\nthis\r\n-->\r\na\r\nb<!-- x -->", "a\nb"),
            ("<div><!-- x -->a<!-- y --></div>", "<div>a</div>"),
            ("a\n\n<!-- never closed\nb", "a"),
            ("`<!-- a -->`\n```\n<!-- b -->\n```", "`<!-- a -->`\n```\n<!-- b -->\n```"),
        ] {
            assert_eq!(visible(written), shown);
        }
    }

    #[test]
    fn a_commit_message_closes_nothing_and_skips_no_ci() {
        for (message, expected) in [
            (
                "fix: #1, Closes o/r#2\nresolved\nGH-3",
                "fix: issue #1, Closes issue o/r#2\nresolved\nissue GH-3",
            ),
            ("Fixes https://h/o/r/issues/4 for @ada", "Fixes issue https://h/o/r/issues/4 for @^ada"),
            ("Tidy [skip ci]\n\nskip-checks: true", "Tidy (skip ci)\n\nskip checks: true"),
            ("Fix the prefix #1 of a@b.c", "Fix the prefix #1 of a@b.c"),
        ] {
            assert_eq!(shown(inert_commit_message(message)), expected);
        }
    }
}
