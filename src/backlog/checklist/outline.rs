//! Which parts of a checklist are tasks, and which are the requirements around them.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::boxes::Legend;
use super::entry::Entry;
use super::headings::roles::{self, BoxPlaces, HeadingRole};
use super::headings::sections::{self, Section, UnitKind};
use super::markdown;
use super::own_text::OWN_HEADING;
use super::reader::{Placed, Reader, Replacement};
use super::structure::{Item, Mistake, Structure, line_end};
use super::wording::{self, Topic};
use crate::backlog::reading::Reading;
use crate::model::text::constant_regex;
use crate::model::{Purpose, Result};

pub struct Outline {
    pub entries: Vec<Entry>,
    pub purpose: Purpose,
    pub reading: Reading,
    pub ends_in_own_section: bool,
}

/// A box at the start of a line, or alone in a table's cell.
static ANY_BOX: LazyLock<Regex> = LazyLock::new(|| {
    constant_regex(
        r"(?m)^(?:\x1b\[[\d;]*m)?[ \t\u{a0}>]*(?:(?:[-*+•◦▪–]|\d+[.)])[ \t\u{a0}]+)*[-*+]?(\[[ xX]?\])|^[ \t>]*[-*+][ \t]+(\[[^\sP\d]\])\s|\|[ \t]*(\[[ xX]\])",
    )
});

impl Outline {
    pub fn of(name: &str, content: &str) -> Result<Self> {
        let content = &markdown::with_line_feeds(content);
        let (structure, legend) = (&Structure::of(content), &Legend::of(content));
        let explain = |(at, mistake): (usize, Mistake)| mistake.explain(name, content, at);
        structure.mistake.map_or(Ok(()), Err).map_err(explain)?;
        let sections = sections::all_in(content, structure, legend);
        let mut reader = Reader {
            content,
            structure,
            legend,
            reading: Reading::of("a checklist"),
            remarks: Vec::new(),
            status_lines: Vec::new(),
        };
        let validation = validation_section(&sections);
        let items = place_items(&reader, &sections, &validation);
        let (entries, mut cuts) = read_tasks(&mut reader, &sections, &items);

        let notes: HashSet<_> = entries.iter().flat_map(|entry| &entry.notes).map(|note| note.end).collect();
        let is_stray = |at: &&usize| !notes.contains(&line_end(content, **at));
        structure.notes.iter().find(is_stray).map_or(Ok(()), |at| Err(explain((*at, Mistake::StrayNote))))?;
        count_other_boxes(&mut reader, &sections);

        let own = sections.iter().filter(|section| section.text == OWN_HEADING);
        cuts.extend(own.map(|section| (section.heading.clone(), String::new())));
        let title = sections.iter().find(|section| section.level == 1 && !has_steps(section));
        let purpose = Purpose {
            goal: title.map(|section| section.text.clone()).unwrap_or_default(),
            document: reader.prose(0..content.len(), cuts),
            validation: reader.prose(validation, Vec::new()),
            ..Purpose::default()
        };
        let ends_in_own_section = sections.last().is_some_and(|section| section.text == OWN_HEADING);
        Ok(Self { entries, purpose, reading: with_lines(reader), ends_in_own_section })
    }
}

fn has_steps(section: &Section) -> bool {
    section.unit.as_ref().is_some_and(|unit| unit.kind != UnitKind::Phase)
}

fn validation_section(sections: &[Section]) -> Range<usize> {
    let Some(index) = sections.iter().position(|section| wording::is_validation_heading(&section.text))
    else {
        return 0..0;
    };
    let next_task = sections[index..].iter().find(|next| has_steps(next)).map(|next| next.heading.start);
    sections[index].heading.start..sections[index].end.min(next_task.unwrap_or(usize::MAX))
}

/// Nothing here depends on whether a box is ticked, but for Kiro's optional ones, which are tasks once they are done.
fn place_items<'a>(
    reader: &Reader<'a>,
    sections: &'a [Section],
    validation: &Range<usize>,
) -> Vec<Placed<'a>> {
    const LONGEST_IN_A_LEGEND: usize = 8;
    let items = &reader.structure.items;
    let place = |item: &'a Item| {
        let (own, start) = (&item.boxes[0], item.range.start);
        let above = sections[..sections.partition_point(|section| section.heading.start < start)].last();
        let (section, words) = (above.map_or("", |above| above.path.as_str()), reader.words_after(own));
        let is_in_first_list = |above: &&Section| {
            items[items.partition_point(|first| first.range.start < above.heading.start)].list_start
                == item.list_start
        };
        let of_heading = above.filter(|above| above.topic != Topic::Legend || is_in_first_list(above));
        let of_captions = item.captions.iter().map(|caption| Topic::of(&reader.content[caption.clone()]));
        let mut topics =
            [reader.topic_of(own)].into_iter().chain(of_heading.map(|above| above.topic)).chain(of_captions);
        let fits = |topic: &Topic| match topic {
            Topic::Work => false,
            Topic::Legend => words.split_whitespace().count() <= LONGEST_IN_A_LEGEND,
            Topic::Criteria => !wording::is_manual_section(section),
            Topic::Command | Topic::Optional | Topic::NotWork => true,
        };
        let topic = match topics.find(fits) {
            _ if reader.label_of(own).is_some() => Topic::Work,
            _ if wording::is_only_a_status(words) && !above.is_some_and(has_steps) => Topic::Legend,
            None if validation.contains(&start)
                && words.starts_with('`')
                && !is_within_steps(sections, above) =>
            {
                Topic::Command
            }
            topic => topic.unwrap_or(Topic::Work),
        };
        Placed { item, topic, section }
    };
    items.iter().map(place).collect()
}

fn is_within_steps(sections: &[Section], section: Option<&Section>) -> bool {
    std::iter::successors(section, |section| sections.get(section.parent?)).any(has_steps)
}

/// The tasks in their order, and what has to change for the rest of the text to be the requirements.
fn read_tasks(reader: &mut Reader, sections: &[Section], items: &[Placed]) -> (Vec<Entry>, Vec<Replacement>) {
    let places = |is_wanted: &dyn Fn(&Placed) -> bool| {
        let users = items.iter().filter(|placed| reader.label_of(&placed.item.boxes[0]).is_none());
        users.filter(|placed| is_wanted(placed)).map(|placed| placed.item.range.start).collect()
    };
    let boxes = BoxPlaces {
        steps: places(&|placed| matches!(placed.topic, Topic::Work | Topic::Criteria)),
        work: places(&|placed| placed.topic == Topic::Work && !wording::is_manual_section(placed.section)),
    };
    let (mut entries, mut cuts, mut rest) = (Vec::new(), Vec::new(), items);
    let mut take_until = |end: usize| {
        let taken;
        (taken, rest) = rest.split_at(rest.partition_point(|placed| placed.item.range.start < end));
        taken
    };
    let roles =
        roles::choose(sections, &boxes).into_iter().map(|(index, role)| Some((&sections[index], role)));
    for heading in roles.chain([None]) {
        for placed in take_until(heading.map_or(usize::MAX, |(section, _)| section.heading.start)) {
            if placed.topic == Topic::Work {
                cuts.push((placed.item.range.clone(), String::new()));
                entries.extend(reader.entries(placed.item, placed.section));
            } else {
                cuts.extend(reader.set_aside(placed.item, placed.topic));
            }
        }
        match heading {
            Some((section, HeadingRole::TaskWithSteps { end })) => {
                entries.extend(reader.task_with_steps(section, end, take_until(end)));
                cuts.push((section.heading.start..end, String::new()));
            }
            Some((section, HeadingRole::WholeTask)) => {
                let mut above = std::iter::successors(section.parent, |above| sections[*above].parent);
                let is_parent_done = above.any(|above| {
                    is_marked_done(&sections[above]) || wording::lists_what_is_done(&sections[above].title)
                });
                let [first, last] = [section.heading.end, section.end]
                    .map(|at| sections.partition_point(|one| one.heading.start < at));
                entries.extend(reader.whole_task(
                    section,
                    &sections[first..last],
                    take_until(section.end),
                    is_parent_done,
                ));
                cuts.push((section.heading.start..section.end, String::new()));
            }
            Some((section, HeadingRole::Prose)) => reader
                .remark(section.heading.start, "These headings have no boxes, and are read as requirements"),
            None => {}
        }
    }
    remark_on_headings(reader, sections, &entries);
    (entries, cuts)
}

fn is_marked_done(section: &Section) -> bool {
    let mut marks =
        section.marks.iter().chain(section.status_line.as_ref().map(|line| &line.mark)).peekable();
    section.unit.is_some() && marks.peek().is_some() && marks.all(|mark| mark.is_done)
}

fn remark_on_headings(reader: &mut Reader, sections: &[Section], entries: &[Entry]) {
    let open_marks = entries.iter().filter(|entry| !entry.is_done).flat_map(|entry| &entry.marks);
    let mut open: Vec<_> = open_marks.filter(|mark| !mark.is_done).map(|mark| mark.range.start).collect();
    open.sort_unstable();
    for section in sections.iter().filter(|section| section.unit.is_some()) {
        let (start, end) = (section.heading.start, section.end);
        let has_boxes = || {
            let items = &reader.structure.items;
            items
                .get(items.partition_point(|item| item.range.start < start))
                .is_some_and(|item| item.range.start < end)
        };
        if section.topic != Topic::Work && !has_boxes() {
            reader.count(start, section.topic);
        } else if is_marked_done(section) && roles::any_within(&open, start, end) {
            reader.remark(start, "Marked as done, but the open boxes under it count");
        }
    }
}

/// Every box that is in no list that Markdown shows.
fn count_other_boxes(reader: &mut Reader, sections: &[Section]) {
    let in_items = reader.structure.items.iter().flat_map(|item| &item.boxes);
    let in_headings = sections.iter().filter_map(|section| section.own_box.as_ref());
    let known: HashSet<_> = in_items.chain(in_headings).map(|own| own.range.start).collect();
    let all = ANY_BOX.captures_iter(reader.content).filter_map(|found| found.iter().skip(1).flatten().next());
    for at in all.map(|found| found.start()).filter(|at| !known.contains(at)) {
        reader.reading.not_work += 1;
        reader.remark(
            at,
            "Not tasks, since they are in code, a comment, a quotation or a table, or have no title",
        );
    }
}

fn with_lines(Reader { content, mut reading, mut remarks, .. }: Reader) -> Reading {
    remarks.sort_by_key(|(at, _)| *at);
    let (mut line, mut counted) = (1, 0);
    for (at, remark) in remarks {
        line += content[counted..at].matches('\n').count();
        counted = at;
        reading.remark_on_line(remark, line);
    }
    reading
}
