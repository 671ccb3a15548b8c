//! Finds the boxes and headings of a Markdown text. What stands in code, a comment or a quotation is neither.

use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex::Regex;

use super::marks::BLOCKED_NOTE;
use crate::model::text::constant_regex;
use crate::model::{Problem, text};

pub struct Structure {
    /// The items that are not nested in another.
    pub items: Vec<Item>,
    pub headings: Vec<Heading>,
    /// Where something that is meant for Looper would be passed over.
    pub mistake: Option<(usize, Mistake)>,
}

#[derive(Clone, Copy)]
pub enum Mistake {
    Misspelt,
    NotInAList,
    StrayNote,
    HeadingWithoutBox,
}

/// A list item with a box.
pub struct Item {
    /// From its bullet to its last visible character.
    pub range: Range<usize>,
    /// The character between the brackets of its own box, and then of those nested under it.
    pub marks: Vec<usize>,
}

pub struct Heading {
    pub level: usize,
    pub range: Range<usize>,
    pub text: String,
}

/// Such as `- []`, `-[ ]`, `- [-]`, `- [ ]text` and `## [ ]`, but no link or footnote.
static MISSPELT: LazyLock<Regex> = LazyLock::new(|| {
    constant_regex(
        r"^#+ +\[[ xX]\]\s|^(?:[-*+]|\d+[.)])(?:\[[ xX]?\]\s|[ \t]+\[(?:\s{2,}|\s+[xX]\s*|[xX]\s+|[^\w \t\]])?\]\s|[ \t]+\[[ xX]\][\w*]|\u{a0}\[[ xX]\])",
    )
});
static BOX: LazyLock<Regex> = LazyLock::new(|| constant_regex(r"^[ \t]*[-*+][ \t]+\[[ xX]\]\s"));

impl Structure {
    pub fn of(content: &str) -> Self {
        let mut found = Self { items: Vec::new(), headings: Vec::new(), mistake: None };
        let (mut item, mut quotes, mut lists, mut verbatim_until) = (0..0, 0_usize, 0_usize, 0);
        for (event, range) in Parser::new_ext(content, Options::ENABLE_TASKLISTS).into_offset_iter() {
            let outer = found.items.last_mut().filter(|last| range.start < last.range.end);
            let may_be_mistake =
                outer.is_none() && quotes == 0 && range.start >= verbatim_until && found.mistake.is_none();
            let whole = &content[range.clone()];
            let start = range.end - whole.trim_ascii_start().len();
            let is = |pattern: &Regex| may_be_mistake && pattern.is_match(&content[start..]);
            let starts_a_line = || content[..start].trim_end_matches([' ', '\t']).ends_with('\n');
            let mistake = match event {
                Event::Start(Tag::Item | Tag::Heading { .. }) | Event::Text(_) if is(&MISSPELT) => {
                    Some(Mistake::Misspelt)
                }
                Event::Text(_) | Event::Html(_) if is(&BOX) && starts_a_line() => Some(Mistake::NotInAList),
                Event::Start(Tag::BlockQuote(_))
                    if may_be_mistake && content[start..].starts_with(BLOCKED_NOTE) =>
                {
                    Some(Mistake::StrayNote)
                }
                _ => None,
            };
            found.mistake = found.mistake.or(mistake.map(|mistake| (start, mistake)));
            match event {
                Event::Start(Tag::BlockQuote(_)) => quotes += 1,
                Event::End(TagEnd::BlockQuote(_)) => quotes -= 1,
                Event::Start(Tag::List(_)) => lists += 1,
                Event::End(TagEnd::List(_)) => lists -= 1,
                Event::Start(Tag::CodeBlock(_)) => verbatim_until = range.end,
                Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_) if whole.contains("<!--") => {
                    verbatim_until = range.end
                }
                Event::Start(Tag::Item) => item = start..range.start + whole.trim_ascii_end().len(),
                Event::TaskListMarker(_) if quotes == 0 => match outer {
                    Some(outer) => outer.marks.push(range.end - 2),
                    // A box with no words is no task, and must not hide any.
                    None if content[range.end..].lines().next().is_none_or(|line| line.trim().is_empty()) => {
                        found.mistake = found
                            .mistake
                            .or((item.end > range.end).then_some((item.start, Mistake::Misspelt)));
                    }
                    None => found.items.push(Item { range: item.clone(), marks: vec![range.end - 2] }),
                },
                Event::Start(Tag::Heading { level, .. }) if quotes + lists == 0 => {
                    let line = whole.lines().next().unwrap_or_default().trim().trim_start_matches('#');
                    let text = line.trim_end_matches('#').strip_suffix(' ').unwrap_or(line).trim().to_owned();
                    found.headings.push(Heading { level: level as usize, range, text });
                }
                _ => {}
            }
        }
        found
    }
}

impl Mistake {
    pub fn explain(self, name: &str, content: &str, at: usize) -> Problem {
        let (what, remedy) = match self {
            Self::Misspelt => {
                ("this is almost a box", "Write `- [ ] TITLE` or `- [x] TITLE`, with those spaces.")
            }
            Self::NotInAList => {
                ("Markdown does not take this for a box", "Put a blank line above it, and do not indent it.")
            }
            Self::StrayNote => ("this note belongs to no task", "Indent it under one of the task's boxes."),
            Self::HeadingWithoutBox => (
                "this task has no box to tick",
                "Put a line `- [ ] Do it` under it, or call it something else.",
            ),
        };
        let (line, found) = (
            content[..at].matches('\n').count() + 1,
            text::headline(content[at..].lines().next().unwrap_or_default()),
        );
        Problem::new(format!("{name}:{line}: {what}: {found}"), remedy)
    }
}
