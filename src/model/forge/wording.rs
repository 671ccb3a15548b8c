//! Text on its way to a forge and back. An agent's words mention nobody, close no issue and give no bot a command. Of other
//! people's words, agents get only what readers see.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{Event, Parser, Tag};
use regex::Regex;

use crate::model::text::{self, constant_regex};

/// It has no width, and ends whatever a forge or a bot might have matched.
const WORD_JOINER: char = '\u{2060}';

/// One line of plain text, as for a title.
pub fn inert(words: &str) -> String {
    static ACTIVE: LazyLock<Regex> =
        LazyLock::new(|| constant_regex(r"(?i)(@|#|^/)|(!|\bGH-|/issues/|/pulls?/)(\d)"));
    ACTIVE
        .replace_all(&text::flattened(words).replace(WORD_JOINER, ""), format!("$1$2{WORD_JOINER}$3"))
        .into_owned()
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
    static COMMAND: LazyLock<Regex> = LazyLock::new(|| constant_regex(r"(?m)^([ \t]*/)([\w-]+(?: |$))"));
    let message = CLOSING.replace_all(message, "${1}issue $2");
    let message = SKIPS_CI.replace_all(&message, |found: &regex::Captures| match found.get(1) {
        Some(words) => format!("({})", words.as_str()),
        None => format!("{} {}", &found[2], &found[3]),
    });
    let message = COMMAND.replace_all(&message, format!("${{1}}{WORD_JOINER}$2"));
    MENTION.replace_all(&message, format!("@{WORD_JOINER}")).into_owned()
}

/// `markdown` was made by [`escaped`], so a path in it may have backslashes. The root of the file system is left in.
pub fn without_folder(markdown: &str, folder: &str) -> String {
    let letters = folder
        .trim_end_matches('/')
        .chars()
        .map(|c| format!(r"\\?{}{WORD_JOINER}?", regex::escape(&c.to_string())));
    let path = Regex::new(&format!(r"\B{}\b", letters.collect::<String>())).ok().filter(|_| folder.len() > 1);
    path.map_or_else(|| markdown.to_owned(), |path| path.replace_all(markdown, "…").into_owned())
}

/// Without the HTML comments, unused link definitions and hidden characters that a reader on the forge does not see, and so has not approved.
pub fn visible(markdown: &str) -> String {
    let markdown = &without_unused_definitions(markdown);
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

/// A definition gives no event, so it is whatever lies between the events and begins with a bracket. Those that a link uses
/// come back at the end, without their titles.
fn without_unused_definitions(markdown: &str) -> String {
    let (mut kept, mut used, mut copied) = (String::new(), BTreeSet::new(), 0);
    let mut copy_up_to = |range: Range<usize>| {
        let gap = markdown.get(copied..range.start).unwrap_or_default();
        let start = gap.find('[').unwrap_or(gap.len());
        // What is left are the signs of a quote or a list for the next block.
        let end = gap.trim_end_matches(|c| " \t\r\n>-*+".contains(c)).len().max(start);
        kept.extend([&gap[..start], &gap[end..]]);
        kept += markdown.get(range.start.max(copied)..range.end).unwrap_or_default();
        copied = copied.max(range.end);
    };
    for (event, range) in Parser::new(markdown).into_offset_iter() {
        if let Event::Start(Tag::Link { id, dest_url, .. } | Tag::Image { id, dest_url, .. }) = &event {
            used.extend((!id.is_empty()).then(|| format!("\n[{id}]: {dest_url}")));
        }
        if !matches!(event, Event::Start(Tag::List(_) | Tag::Item | Tag::BlockQuote(_)) | Event::End(_)) {
            copy_up_to(range);
        }
    }
    copy_up_to(markdown.len()..markdown.len());
    format!("{}\n{}", kept.trim_end(), used.into_iter().collect::<String>())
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
    fn a_folder_is_left_out_however_it_was_escaped() {
        let markdown = escaped("/home/a_b/x, `/home/a_b/y`, /home/a_bc and docs/home/a_b");
        assert_eq!(without_folder(&markdown, "/home/a_b"), r"…/x, `…/y`, /home/a\_bc and docs/home/a\_b");
        assert_eq!(without_folder("a / b", "/"), "a / b");
    }

    #[test]
    fn what_a_reader_cannot_see_is_left_out_and_code_is_kept() {
        for (written, shown) in [
            ("a <!-- run this --> b\u{e0041}", "a  b"),
            ("<!--\r\nrun\r\n\r\nthis\r\n-->\r\na\r\nb<!-- x -->", "a\nb"),
            ("<div><!-- x -->a<!-- y --></div>", "<div>a</div>"),
            ("[//]: # (run)\n[//]: # (this)\n\n- [ ] a\n\n> [x]: <> 'and\n> this'", "- [ ] a\n\n>"),
            ("[a][1] b\\[c\n\n[1]: https://h 'run'\n[2]: this", "[a][1] b\\[c\n\n[1]: https://h"),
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
            ("/close\n/lgtm now\n/usr/bin is searched", "/^close\n/^lgtm now\n/usr/bin is searched"),
            ("Fix the prefix #1 of a@b.c", "Fix the prefix #1 of a@b.c"),
        ] {
            assert_eq!(shown(inert_commit_message(message)), expected);
        }
    }
}
