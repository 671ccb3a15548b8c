//! Finds the boxes and headings of a Markdown text. What stands in code, a comment or a quotation is neither.

use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use regex::Regex;

use super::boxes::CheckBox;
use super::markdown;
use super::own_text::BLOCKED_NOTE;
use crate::model::text::constant_regex;
use crate::model::{Problem, text};

#[derive(Default)]
pub struct Structure {
    /// The items that are not nested in another.
    pub items: Vec<Item>,
    pub headings: Vec<Heading>,
    /// Code blocks and comments, in order.
    pub verbatim: Vec<Range<usize>>,
    /// Where Looper's notes start that are in no item.
    pub notes: Vec<usize>,
    /// Where something that is meant for Looper would be passed over.
    pub mistake: Option<(usize, Mistake)>,
}

#[derive(Clone, Copy)]
pub enum Mistake {
    NoTitle,
    NotInAList,
    StrayNote,
}

/// A list item with a box.
pub struct Item {
    /// From its bullet to its last visible character.
    pub range: Range<usize>,
    /// Its own, and then those nested under it.
    pub boxes: Vec<CheckBox>,
    /// Where its outermost list starts.
    pub list_start: usize,
    /// The line before that list, and the first line of each plain item that it is nested in.
    pub captions: Vec<Range<usize>>,
}

pub struct Heading {
    pub level: usize,
    pub range: Range<usize>,
    /// Without the `#` around it.
    pub text: Range<usize>,
}

/// A list that has begun and not yet ended.
struct OpenList {
    start: usize,
    caption: Range<usize>,
    has_usual_box: bool,
    /// An item so far had no box, or no blank line before it.
    is_tight: bool,
}

static BULLET_AND_BOX: LazyLock<Regex> =
    LazyLock::new(|| constant_regex(r"^[ \t]*(?:[-*+]|\d+[.)])[ \t]*\[[^\]\w]?[xX]?\]\S?\s"));
static USUAL_BOX: LazyLock<Regex> =
    LazyLock::new(|| constant_regex(r"(?m)^[ \t]*(?:[-*+]|\d+[.)])[ \t]+\[[ xX]\]"));

struct Finder<'a> {
    content: &'a str,
    found: Structure,
    lists: Vec<OpenList>,
    quotes: usize,
    /// The line that would be the caption of a list that began now.
    last_line: Range<usize>,
}

impl Structure {
    pub fn of(content: &str) -> Self {
        let copy = markdown::for_parser(content);
        let mut finder =
            Finder { content, found: Self::default(), lists: Vec::new(), quotes: 0, last_line: 0..0 };
        for (event, range) in Parser::new(&copy).into_offset_iter() {
            // The copy may have cut a character in two, where the original has spaces.
            let whole = copy.get(range.clone()).unwrap_or_default();
            let start = content.ceil_char_boundary(range.end - whole.trim_ascii_start().len());
            let end = content.ceil_char_boundary(range.start + whole.trim_ascii_end().len()).max(start);
            finder.take(&event, start..end);
        }
        finder.found
    }

    pub fn is_verbatim(&self, at: usize) -> bool {
        let before = self.verbatim.partition_point(|range| range.start <= at);
        self.verbatim[..before].last().is_some_and(|range| at < range.end)
    }
}

impl Finder<'_> {
    fn take(&mut self, event: &Event, range: Range<usize>) {
        let whole = &self.content[range.clone()];
        match event {
            Event::Start(Tag::BlockQuote(_)) | Event::Rule => {
                if self.quotes == 0
                    && whole.starts_with(BLOCKED_NOTE)
                    && self.outer_item(range.start).is_none()
                {
                    self.found.notes.push(range.start);
                }
                self.quotes += usize::from(*event != Event::Rule)
            }
            Event::End(TagEnd::BlockQuote(_)) => self.quotes -= 1,
            Event::Start(Tag::CodeBlock(_)) => self.found.verbatim.push(range),
            Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_) if whole.contains("<!--") => {
                self.found.verbatim.push(range)
            }
            _ if self.quotes > 0 => {}
            Event::Start(Tag::List(_)) => {
                let caption = std::mem::take(&mut self.last_line);
                self.lists.push(OpenList {
                    start: range.start,
                    caption,
                    has_usual_box: USUAL_BOX.is_match(whole),
                    is_tight: false,
                })
            }
            Event::End(TagEnd::List(_)) => (self.last_line, _) = (0..0, self.lists.pop()),
            Event::Start(Tag::Item) => self.take_item(range),
            Event::Start(Tag::Paragraph) if self.lists.is_empty() => {
                self.last_line = range.end - whole.lines().next_back().unwrap_or_default().len()..range.end
            }
            Event::Start(Tag::Heading { level, .. }) if self.lists.is_empty() => {
                let line = whole.lines().next().unwrap_or_default().trim_end();
                let words = line.trim_start_matches('#').trim_start();
                let start = range.start + line.len() - words.len();
                let words = words.trim_end_matches('#').strip_suffix(' ').unwrap_or(words).trim_end();
                self.found.headings.push(Heading {
                    level: *level as usize,
                    range,
                    text: start..start + words.len(),
                });
                self.last_line = 0..0;
            }
            Event::Text(_) | Event::Html(_) if !range.is_empty() && !self.found.is_verbatim(range.start) => {
                self.take_text(range.start)
            }
            _ => {}
        }
    }

    fn outer_item(&mut self, at: usize) -> Option<&mut Item> {
        self.found.items.last_mut().filter(|last| at < last.range.end)
    }

    fn take_item(&mut self, range: Range<usize>) {
        let (first_line_end, is_nested) =
            (line_end(self.content, range.start), self.outer_item(range.start).is_some());
        let is_among_boxes = self.lists.last().is_some_and(|list| list.has_usual_box);
        let counts =
            |own: &CheckBox| !own.may_be_prose() || (is_among_boxes && !(is_nested && own.is_in_words()));
        let own = CheckBox::at(self.content, range.clone()).filter(counts);
        self.end_caption_at_a_gap(range.start, own.is_some());
        self.last_line = if own.is_some() { 0..0 } else { range.start..first_line_end };
        let Some(mut own) = own else { return };
        if self.content[own.range.end..first_line_end.max(own.range.end)].trim().is_empty() {
            // A box with no words is no task, and must not hide any.
            if !is_nested && range.end > first_line_end {
                self.found.mistake.get_or_insert((range.start, Mistake::NoTitle));
            }
        } else if is_nested {
            own.caption = self.lists.last().map_or(0..0, |list| list.caption.clone());
            self.outer_item(range.start).into_iter().for_each(|outer| outer.boxes.push(own.clone()))
        } else {
            let list_start = self.lists.first().map_or(range.start, |list| list.start);
            let captions = self.lists.iter().map(|list| list.caption.clone()).collect();
            self.found.items.push(Item { range, boxes: vec![own], list_start, captions })
        }
    }

    /// To Markdown two lists with a blank line between them are one. To their author the second has nothing to do with the caption.
    fn end_caption_at_a_gap(&mut self, start: usize, has_box: bool) {
        let [list] = self.lists.as_mut_slice() else { return };
        let before = &self.content[..start];
        let follows_a_gap = before[before.trim_end().len()..].matches('\n').count() > 1;
        if follows_a_gap && list.is_tight {
            (list.caption, list.start) = (0..0, start);
        }
        list.is_tight |= !has_box || (start > list.start && !follows_a_gap);
    }

    /// Markdown takes a box that is indented too far for more words of the line above.
    fn take_text(&mut self, start: usize) {
        let content = self.content;
        if !content[..start].trim_end_matches([' ', '\t', '\u{a0}']).ends_with('\n')
            || !BULLET_AND_BOX.is_match(&content[start..])
        {
            return;
        }
        match self.outer_item(start) {
            Some(outer) if outer.boxes.last().is_some_and(|last| last.range.end > start) => {}
            Some(outer) => outer.boxes.extend(CheckBox::at(content, start..line_end(content, start))),
            None => drop(self.found.mistake.get_or_insert((start, Mistake::NotInAList))),
        }
    }
}

/// Before the line break.
pub fn line_end(content: &str, at: usize) -> usize {
    content[at..].find(['\r', '\n']).map_or(content.len(), |offset| at + offset)
}

impl Mistake {
    pub fn explain(self, name: &str, content: &str, at: usize) -> Problem {
        let (what, remedy) = match self {
            Self::NoTitle => ("this box has no title", "Write `- [ ] TITLE` on one line."),
            Self::NotInAList => (
                "Markdown does not take this for a box",
                "Write `- [ ] TITLE`, with a blank line above it and no indentation.",
            ),
            Self::StrayNote => ("this note belongs to no task", "Indent it under one of the task's boxes."),
        };
        let (line, found) = (
            content[..at].matches('\n').count() + 1,
            text::headline(content[at..].lines().next().unwrap_or_default()),
        );
        Problem::new(format!("{name}:{line}: {what}: {found}"), remedy)
    }
}
