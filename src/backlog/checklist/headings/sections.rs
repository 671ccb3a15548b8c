//! What each heading is: the name of a task or a phase, how far that is, and what the boxes under it are.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::status::{StatusLine, status_lines, without_status};
use crate::backlog::checklist::boxes::{CheckBox, Legend, Mark};
use crate::backlog::checklist::own_text::OWN_HEADING;
use crate::backlog::checklist::structure::Structure;
use crate::backlog::checklist::wording::Topic;
use crate::backlog::status_words::Progress;
use crate::model::text::constant_regex;

/// A heading and what is under it.
pub struct Section {
    pub level: usize,
    pub heading: Range<usize>,
    /// The heading as it is written.
    pub text: String,
    /// That without its number and marks.
    pub title: String,
    /// At the next heading of its level or above.
    pub end: usize,
    pub parent: Option<usize>,
    /// The headings above it. The document's title says nothing of a part.
    pub above: String,
    /// Those and itself.
    pub path: String,
    /// With what it inherits.
    pub topic: Topic,
    pub unit: Option<Unit>,
    /// As in `## [ ] TITLE`.
    pub own_box: Option<CheckBox>,
    /// Such as `✅` or `(in progress)` in the heading.
    pub marks: Vec<Mark>,
    /// Where such a mark would go.
    pub text_end: usize,
    pub status_line: Option<StatusLine>,
}

/// What a heading calls its section, such as "Phase 2".
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Unit {
    pub kind: UnitKind,
    pub number: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum UnitKind {
    Task,
    Step,
    Iteration,
    /// Boxes under it are tasks of their own, and not its steps.
    Phase,
}

static NUMBERED: LazyLock<Regex> = LazyLock::new(|| {
    constant_regex(
        r"^\W*(?i:(task|step|iteration|phase|stage|milestone|sprint))[\s-]+#?([A-Za-z]?\d[\d.]*[a-z]?\b|(?:[A-Z]|[IVX]+)\s*[:.)])\**\s*[:.)\-–—]?\**\s*",
    )
});
static SPEC_KIT_ID: LazyLock<Regex> = LazyLock::new(|| constant_regex(r"^\W*(T\d{3,}[a-z]?)\b"));

pub fn all_in(content: &str, structure: &Structure, legend: &Legend) -> Vec<Section> {
    let (mut sections, mut open) = (Vec::<Section>::new(), Vec::<usize>::new());
    for (index, heading) in structure.headings.iter().enumerate() {
        let text = &content[heading.text.clone()];
        while let Some(ended) =
            open.pop_if(|above| sections[*above].level >= heading.level || text == OWN_HEADING)
        {
            sections[ended].end = heading.range.start;
        }
        let parent = open.last().map(|above| &sections[*above]);
        let own_box =
            CheckBox::at(content, heading.text.clone()).filter(|own| own.is_usual() || own.mark == "-");
        let words = own_box.as_ref().map_or(heading.text.start, |own| own.range.end)..heading.text.end;
        let (bare, marks, mut is_set_aside) = without_status(content, words);
        let (unit, title) = unit_of(&bare, own_box.is_some());
        let next = structure.headings.get(index + 1).map_or(content.len(), |next| next.range.start);
        let status_line = status_lines(content, heading.range.end..next, structure).into_iter().next();
        is_set_aside |=
            status_line.as_ref().and_then(|line| line.progress).is_some_and(Progress::is_set_aside)
                || own_box.as_ref().and_then(|own| legend.meaning(own)).is_some_and(Progress::is_set_aside);

        let is_title = index == 0 && heading.level == 1;
        let topic = match (parent.map(|parent| parent.topic), &unit) {
            _ if is_title => Topic::Work,
            (Some(inherited @ (Topic::Optional | Topic::NotWork)), _) => inherited,
            _ if text.starts_with("~~") && text.ends_with("~~") => Topic::NotWork,
            _ if is_set_aside => Topic::Optional,
            // "Task 5: Legend" is about a chart.
            (_, Some(unit)) if unit.kind != UnitKind::Phase => Topic::Work,
            (Some(Topic::Criteria), None) => Topic::Criteria,
            (_, Some(_)) if !matches!(Topic::of(&title), Topic::Optional | Topic::NotWork) => Topic::Work,
            _ => Topic::of(&title),
        };
        // Without its marks, since ids may come from it and must outlast a tick.
        let above = parent.map(|parent| parent.path.clone()).unwrap_or_default();
        let path = match above.as_str() {
            "" if is_title => String::new(),
            "" => bare,
            _ => format!("{above} / {bare}"),
        };
        sections.push(Section {
            level: heading.level,
            heading: heading.range.clone(),
            text: text.to_owned(),
            title,
            end: content.len(),
            parent: open.last().copied(),
            above,
            path,
            topic,
            unit,
            own_box,
            marks,
            text_end: heading.text.end,
            status_line,
        });
        open.push(index);
    }
    add_short_units(&mut sections);
    sections
}

/// Headings such as "M2: Responder" are phases too, if one of them under the same parent says how far it is.
fn add_short_units(sections: &mut [Section]) {
    // P1, Q1 and V1 are a priority, a quarter and a version.
    static SHORT: LazyLock<Regex> =
        LazyLock::new(|| constant_regex(r"^\W*((?:[A-Z]{2,4}|[A-OR-U])-?\d[\d.]*)\b"));
    let number = |section: &Section| {
        let is_free = section.unit.is_none() && !section.path.is_empty();
        Some(SHORT.captures(&section.title).filter(|_| is_free)?[1].to_owned())
    };
    let has_status = |section: &&Section| !section.marks.is_empty() || section.status_line.is_some();
    let tracked = sections.iter().filter(has_status).filter(|section| number(section).is_some());
    let parents: HashSet<_> = tracked.map(|section| section.parent).collect();
    for section in sections.iter_mut().filter(|section| parents.contains(&section.parent)) {
        section.unit =
            number(section).map(|number| Unit { kind: UnitKind::Phase, number }).or(section.unit.take());
    }
}

fn unit_of(words: &str, has_box: bool) -> (Option<Unit>, String) {
    let Some(found) = NUMBERED.captures(words) else {
        let number = SPEC_KIT_ID.captures(words).map(|found| found[1].to_owned());
        let number = number.or(has_box.then(|| words.to_owned()));
        return (number.map(|number| Unit { kind: UnitKind::Task, number }), words.to_owned());
    };
    let kind = match found[1].to_lowercase().as_str() {
        "task" => UnitKind::Task,
        "step" => UnitKind::Step,
        "iteration" => UnitKind::Iteration,
        _ if has_box => UnitKind::Task,
        _ => UnitKind::Phase,
    };
    let title = Some(&words[found[0].len()..]).filter(|rest| !rest.is_empty()).unwrap_or(words);
    (Some(Unit { kind, number: found[2].to_owned() }), title.to_owned())
}
