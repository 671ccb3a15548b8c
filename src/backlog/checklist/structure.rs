//! Finds the boxes and headings of a Markdown text. What stands in code, a comment or a quotation is neither.

use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex::Regex;

pub struct Structure {
    /// Those that are not inside another.
    pub items: Vec<Item>,
    pub headings: Vec<Heading>,
    /// Where something that is meant as a box is not one.
    pub slip: Option<usize>,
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

/// Such as `- []`, `-[ ]`, `- [-]` and `- [ ]text`, but no link.
static SLIP: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"^(?:[-*+]|\d+[.)])(?:\[[ xX]?\]\s|[ \t]+\[(?:\s{2,}|\s+[xX]\s*|[xX]\s+|[-~/>✓✔\u{a0}])?\]\s|[ \t]+\[[ xX]\]\w|\u{a0}\[[ xX]\])").ok()
});

impl Structure {
    pub fn of(content: &str) -> Self {
        let mut found = Self { items: Vec::new(), headings: Vec::new(), slip: None };
        let (mut item, mut quotes, mut lists, mut is_code) = (0..0, 0_usize, 0_usize, false);
        for (event, range) in Parser::new_ext(content, Options::ENABLE_TASKLISTS).into_offset_iter() {
            let outer = found.items.last_mut().filter(|last| range.start < last.range.end);
            let may_slip = outer.is_none() && quotes == 0 && !is_code && found.slip.is_none();
            let is_slip = |at: usize| SLIP.iter().any(|slip| slip.is_match(&content[at..]));
            match event {
                Event::Start(Tag::BlockQuote(_)) => quotes += 1,
                Event::End(TagEnd::BlockQuote(_)) => quotes -= 1,
                Event::Start(Tag::List(_)) => lists += 1,
                Event::End(TagEnd::List(_)) => lists -= 1,
                Event::Start(Tag::CodeBlock(_)) | Event::End(TagEnd::CodeBlock) => is_code = !is_code,
                Event::Start(Tag::Item) => {
                    let whole = &content[range.clone()];
                    item = range.end - whole.trim_ascii_start().len()
                        ..range.start + whole.trim_ascii_end().len();
                    found.slip = found.slip.or((may_slip && is_slip(item.start)).then_some(item.start));
                }
                Event::TaskListMarker(_) if quotes == 0 => match outer {
                    Some(outer) => outer.marks.push(range.end - 2),
                    // A box with no words is no task, and must not hide any.
                    None if content[range.end..].lines().next().is_none_or(|line| line.trim().is_empty()) => {
                        found.slip = found.slip.or((item.end > range.end).then_some(item.start));
                    }
                    None => found.items.push(Item { range: item.clone(), marks: vec![range.end - 2] }),
                },
                Event::Start(Tag::Heading { level, .. }) if quotes + lists == 0 => {
                    let line = content[range.clone()].lines().next().unwrap_or_default();
                    let line = line.trim().trim_start_matches('#');
                    let text = line.trim_end_matches('#').strip_suffix(' ').unwrap_or(line).trim().to_owned();
                    found.headings.push(Heading { level: level as usize, range, text });
                }
                Event::Text(_) if may_slip && is_slip(range.start) => found.slip = Some(range.start),
                _ => {}
            }
        }
        found
    }
}
