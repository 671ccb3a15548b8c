//! Reads the text of boxes as tasks, and keeps account of those that are none.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::boxes::{CheckBox, Legend, Mark};
use super::entry::{Entry, done_hint};
use super::own_text::Label;
use super::structure::{Item, Structure, line_end};
use super::wording::{self, Topic};
use crate::backlog::reading::Reading;
use crate::backlog::status_words::Progress;
use crate::model::Contract;
use crate::model::text::constant_regex;

pub struct Reader<'a> {
    pub content: &'a str,
    pub structure: &'a Structure,
    pub legend: &'a Legend,
    pub reading: Reading,
    /// Each with the place that it is about.
    pub remarks: Vec<(usize, String)>,
    /// Where those of the last heading's task start. Markdown takes one that follows an item for a part of it.
    pub status_lines: Vec<usize>,
}

/// An item, with what the words around it say.
pub struct Placed<'a> {
    pub item: &'a Item,
    pub topic: Topic,
    /// The headings above it.
    pub section: &'a str,
}

/// A part of the text, and what stands for it where the text is shown to an agent.
pub type Replacement = (Range<usize>, String);

static LABEL: LazyLock<Regex> = LazyLock::new(|| constant_regex(r"\s*<!-- looper (\{[^<]*\}) -->$"));
static NUMBER: LazyLock<Regex> = LazyLock::new(|| constant_regex(r"^\d+[.)]\s+"));

impl Reader<'_> {
    pub fn remark(&mut self, at: usize, remark: impl Into<String>) {
        self.remarks.push((at, remark.into()));
    }

    pub fn words_after(&self, own: &CheckBox) -> &str {
        self.content[own.range.end..line_end(self.content, own.range.end)].trim()
    }

    pub fn label_of(&self, own: &CheckBox) -> Option<(usize, Label)> {
        let found = LABEL.captures(self.words_after(own))?;
        Some((found[0].len(), serde_json::from_str(&found[1]).ok()?))
    }

    /// What a box says of itself.
    pub fn topic_of(&self, own: &CheckBox) -> Topic {
        match self.legend.meaning(own) {
            Some(Progress::Cancelled) => Topic::NotWork,
            Some(Progress::Deferred) => Topic::Optional,
            meaning if own.is_starred && meaning != Some(Progress::Done) => Topic::Optional,
            _ => match Topic::of(&self.content[own.caption.clone()]) {
                aside @ (Topic::Optional | Topic::NotWork) => aside,
                _ => Topic::of_title(self.words_after(own)),
            },
        }
    }

    /// For a box or a heading that is no task, and no part of one.
    pub fn count(&mut self, at: usize, topic: Topic) {
        let (count, remark) = match topic {
            Topic::Optional => (&mut self.reading.optional, "Optional or for later, so no worker gets these"),
            Topic::Criteria => (&mut self.reading.not_work, "Criteria, which the review judges by"),
            Topic::Legend => (&mut self.reading.not_work, "A legend"),
            Topic::Command => (&mut self.reading.not_work, "Commands, which the planner is offered"),
            Topic::NotWork | Topic::Work => (&mut self.reading.not_work, "Not work"),
        };
        *count += 1;
        self.remark(at, remark);
    }

    pub fn mark_of(&mut self, own: &CheckBox) -> Mark {
        let (meaning, mark) = (self.legend.meaning(own), &own.mark);
        let how = match meaning {
            _ if own.is_usual() => None,
            None => Some("is not one that Looper knows, so it counts as open"),
            Some(Progress::Done) => Some("counts as done"),
            Some(Progress::Begun) => Some("counts as in progress, and so as open"),
            Some(_) => Some("counts as open"),
        };
        how.into_iter().for_each(|how| self.remark(own.range.start, format!("The mark [{mark}] {how}")));
        own.as_mark(self.content, meaning == Some(Progress::Done))
    }

    /// What a box's own line says. Its item ends at `end`.
    fn bare(&mut self, own: &CheckBox, section: &str, end: usize) -> Entry {
        let (mark, label, first) = (self.mark_of(own), self.label_of(own), self.words_after(own));
        let words = &first[..first.len() - label.as_ref().map_or(0, |(length, _)| *length)];
        let (title, is_manual) = wording::without_manual_mark(&NUMBER.replace(words, ""));
        let line_start = self.content[..own.range.start].rfind('\n').map_or(0, |end| end + 1);
        let lead = &self.content[line_start..own.range.start];
        let mut indent: String = lead.bytes().map(|byte| if byte == b'\t' { '\t' } else { ' ' }).collect();
        // A box with no bullet, or with no space after that, still needs its notes indented.
        if !lead.ends_with([' ', '\t']) || lead.trim().is_empty() {
            indent += "  ";
        }
        Entry {
            contract: Contract { title, ..Contract::default() },
            is_manual: is_manual || (label.is_none() && wording::is_manual_section(section)),
            label: label.map(|(_, label)| label),
            section: section.into(),
            is_done: mark.is_done,
            marks: vec![mark],
            note_place: (end, indent),
            ..Entry::default()
        }
    }

    /// The box's task, and after it one for each box under it that is left to the operator.
    pub fn entries(&mut self, item: &Item, section: &str) -> Vec<Entry> {
        let end = line_end(self.content, item.range.end);
        let mut entry = self.bare(&item.boxes[0], section, end);
        self.take_details(&mut entry, item, end);
        // What an agent has written under a task of Looper's is only text.
        let apart =
            if entry.label.is_none() { self.take_children(&mut entry, item, end) } else { Vec::new() };
        [entry].into_iter().chain(apart).collect()
    }

    fn take_details(&self, entry: &mut Entry, item: &Item, end: usize) {
        let (mut details, mut is_wrapped) = (Vec::new(), entry.label.is_none());
        for (place, line) in self.lines_after(item.boxes[0].range.end, end) {
            let start = place.end - line.len();
            if entry.take_note(line, place.clone()) || self.status_lines.binary_search(&start).is_ok() {
                continue;
            }
            is_wrapped &= line.trim_start().starts_with(|c: char| c.is_alphabetic() || c == '(');
            entry.is_manual |= is_wrapped && wording::without_manual_mark(line.trim()).1;
            // A tick is no change to what is asked for.
            let boxes = &item.boxes[item.boxes.partition_point(|own| own.range.start < start)..];
            let unticked = boxes
                .iter()
                .take_while(|own| own.range.start < place.end)
                .map(|own| (own.range.clone(), if own.is_starred { "[ ]*" } else { "[ ]" }.to_owned()));
            let line = self.replaced(start..place.end, unticked);
            let words = line.trim_start_matches([' ', '\t']);
            details.push(line[..line.len() - words.len()].replace('\t', "    ") + words.trim_end());
        }
        entry.contract.details = textwrap::dedent(&details.join("\n")).trim_matches('\n').into();
    }

    /// Returns the tasks of the children that are left to the operator.
    fn take_children(&mut self, entry: &mut Entry, item: &Item, end: usize) -> Vec<Entry> {
        let (mut apart, mut set_aside, is_ticked) = (Vec::new(), (Topic::Work, 0), entry.is_done);
        for own in &item.boxes[1..] {
            if own.range.start >= set_aside.1 && self.topic_of(own) != Topic::Work {
                set_aside = (self.topic_of(own), own.item_end);
                entry.hints.push(format!("not asked for, so leave it out: {}", self.words_after(own)));
            }
            if own.range.start < set_aside.1 {
                self.count(own.range.start, set_aside.0);
                continue;
            }
            let child = self.bare(own, &entry.section, end);
            if child.is_manual && !entry.is_manual {
                apart.push(Entry { label: None, ..child });
                continue;
            }
            if child.is_done {
                entry.hints.push(done_hint(&child.contract.title));
            } else if is_ticked {
                entry.is_done = false;
                entry.hints.push(format!("the rest is done, and this is left: {}", child.contract.title));
                self.remark(own.range.start, "Open under a ticked box, so that task is open");
            }
            entry.marks.extend(child.marks.into_iter().filter(|_| !own.is_starred));
        }
        apart
    }

    /// Counts an item that is no task. Its words stay without their boxes, so that ticking one changes no requirement.
    pub fn set_aside(&mut self, item: &Item, topic: Topic) -> Vec<Replacement> {
        item.boxes.iter().for_each(|own| self.count(own.range.start, topic));
        let words = match topic {
            Topic::Optional | Topic::NotWork => "(not asked for)",
            Topic::Criteria => "(criterion)",
            Topic::Legend | Topic::Command | Topic::Work => return Vec::new(),
        };
        item.boxes.iter().map(|own| (own.range.clone(), words.to_owned())).collect()
    }

    /// The lines that begin after `at` and before `end`, each with its place from the line break before it.
    pub fn lines_after(&self, at: usize, end: usize) -> Vec<(Range<usize>, &str)> {
        let (mut lines, mut at) = (Vec::new(), line_end(self.content, at));
        while let Some(start) = self.content.get(at..end).and_then(|rest| Some(at + rest.find('\n')? + 1)) {
            let place = at..line_end(self.content, start);
            at = place.end;
            lines.push((place, &self.content[start..at]));
        }
        lines
    }

    /// With no two blank lines in a row.
    pub fn prose(&self, range: Range<usize>, mut replacements: Vec<Replacement>) -> String {
        replacements.retain(|(cut, _)| cut.end > range.start);
        replacements.sort_by_key(|(cut, _)| cut.start);
        let kept = self.replaced(range, replacements);
        let mut lines: Vec<_> = kept.lines().map(str::trim_end).collect();
        lines.dedup_by(|a, b| a.is_empty() && b.is_empty());
        lines.join("\n").trim_matches('\n').to_owned()
    }

    fn replaced(&self, range: Range<usize>, replacements: impl IntoIterator<Item = Replacement>) -> String {
        let (mut kept, mut at) = (String::new(), range.start);
        for (cut, words) in replacements.into_iter().chain([(range.end..range.end, String::new())]) {
            kept.extend([self.content.get(at..cut.start).unwrap_or_default(), &words]);
            at = at.max(cut.end);
        }
        kept
    }
}
