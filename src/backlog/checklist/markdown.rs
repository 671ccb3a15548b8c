//! Makes a copy of a checklist in which a Markdown parser finds what the author meant. Every replacement has the length of what
//! it replaces, so that each offset holds for the original too.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::own_text::{BLOCKED_NOTE, NEEDED_NOTE};
use crate::model::text::constant_regex;

pub fn with_line_feeds(content: &str) -> String {
    content.split("\r\n").map(|part| part.replace('\r', "\n")).collect::<Vec<_>>().join("\r\n")
}

/// Front matter, and HTML that only folds or lays out a part of the page.
static NO_MARKDOWN: LazyLock<Regex> = LazyLock::new(|| {
    constant_regex(
        r"(?mR)\A---[ \t]*\r?\n(?:(?:\s*[\w-]+:.*|\s+-\s+[^\[\s].*)\r?\n)+---[ \t]*$|^</?(?:details|summary|div)\b.*>[ \t]*$",
    )
});
/// A box with no bullet, with one that Markdown does not know, or with no space after it.
static LOOSE_BOX: LazyLock<Regex> = LazyLock::new(|| {
    constant_regex(r"(?m)^([ \t]*)((?:[-*+]|[•◦▪–][ \t]*)?\[(?: *|[xX])\]|[☐⬜🔲]\u{fe0f}?)[ \t]")
});
/// As a quotation, it would take the next line in.
static NOTE_UNDER_HEADING: LazyLock<Regex> =
    LazyLock::new(|| constant_regex(&format!("(?mR)^(?:{BLOCKED_NOTE}|{NEEDED_NOTE}).*$")));
/// Two spaces in its place would move the item's text to the right of what is nested under it.
static BULLET_AND_NO_BREAK_SPACE: LazyLock<Regex> =
    LazyLock::new(|| constant_regex(r"(?m)^([ \t]*[-*+])\u{a0}"));
static FENCE: LazyLock<Regex> = LazyLock::new(|| constant_regex(r"(?mR)^```+(.*)$"));

pub fn for_parser(content: &str) -> String {
    let blank = |found: &Captures| " ".repeat(found[0].len());
    let text = NO_MARKDOWN.replace_all(content, blank);
    let text = NOTE_UNDER_HEADING.replace_all(&text, |found: &Captures| "_".repeat(found[0].len()));
    let text = BULLET_AND_NO_BREAK_SPACE.replace_all(&text, "$1 x").replace('\u{a0}', "  ");
    let as_item =
        |found: &Captures| format!("{}- {}", &found[1], "x".repeat(found[0].len() - found[1].len() - 2));
    without_outer_fence(without_needless_indentation(&LOOSE_BOX.replace_all(&text, as_item)))
}

/// Markdown takes a list that is indented under a heading or a paragraph for code, or for more words.
fn without_needless_indentation(text: &str) -> String {
    static ITEM: LazyLock<Regex> =
        LazyLock::new(|| constant_regex(r"^(?:[-*+]|\d+[.)])[ \t]+(\[.?\]|x{2,})?"));
    const CODE: usize = 4;
    let (mut copy, mut is_in_a_list, mut follows_words, mut outermost) =
        (String::new(), false, false, usize::MAX);
    for line in text.split_inclusive('\n') {
        let words = line.trim_start_matches([' ', '\t']);
        let indentation = &line[..line.len() - words.len()];
        let (columns, item) =
            (indentation.len() + indentation.matches('\t').count() * (CODE - 1), ITEM.captures(words));
        if columns < CODE && !words.trim().is_empty() {
            let goes_on = columns > 0 || (follows_words && !words.starts_with(['#', '`', '<', '>', '-']));
            (is_in_a_list, outermost) = (item.is_some() || (is_in_a_list && goes_on), usize::MAX);
        }
        follows_words = !words.trim().is_empty();
        match item.filter(|item| !is_in_a_list && item.get(1).is_some() && columns <= outermost) {
            Some(item) => {
                let length = indentation.len() + item[0].len();
                copy.extend(["- ", &"x".repeat(length - 2), &line[length..]]);
                outermost = columns;
            }
            None => copy += line,
        }
    }
    copy
}

/// A plan that was copied from a chat may stand in a fence as a whole.
fn without_outer_fence(mut text: String) -> String {
    let fences: Vec<_> = FENCE.captures_iter(&text).collect();
    let is_outer = |first: &&Captures| {
        text[..first.get_match().start()].trim().is_empty() && matches!(first[1].trim(), "markdown" | "md")
    };
    let Some(first) = fences.first().filter(is_outer) else { return text };
    let last = fences.last().filter(|_| fences.len() % 2 == 0);
    let ranges: Vec<_> = [first].into_iter().chain(last).map(|fence| fence.get_match().range()).collect();
    for range in ranges {
        text.replace_range(range.clone(), &" ".repeat(range.len()));
    }
    text
}
