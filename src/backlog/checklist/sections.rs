//! What each heading is: the name of a task or a phase, how far that is, and what the boxes under it are.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::boxes::{CheckBox, Legend, Mark};
use super::own_text::OWN_HEADING;
use super::structure::Structure;
use super::wording::Topic;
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

pub struct StatusLine {
    pub line: Range<usize>,
    pub mark: Mark,
    /// Absent if its words have no known meaning, or take back what they begin with.
    pub progress: Option<Progress>,
}

const DONE_SIGNS: &str = "✅✔☑✓";
const OPEN_SIGNS: &str = "🚧⏳🔄⬜🔲☐❌⏸🟡";
/// Looper keeps what a status line said after this, if it was more than a status.
const WAS: &str = "Complete (was: ";

static NUMBERED: LazyLock<Regex> = LazyLock::new(|| {
    constant_regex(
        r"^\W*(?i:(task|step|iteration|phase|stage|milestone|sprint))[\s-]+#?([A-Za-z]?\d[\d.]*[a-z]?\b|(?:[A-Z]|[IVX]+)\s*[:.)])\**\s*[:.)\-–—]?\**\s*",
    )
});
static SPEC_KIT_ID: LazyLock<Regex> = LazyLock::new(|| constant_regex(r"^\W*(T\d{3,}[a-z]?)\b"));
static STATUS_IN_HEADING: LazyLock<Regex> = LazyLock::new(|| {
    let (word, sign) =
        (format!("(?i:{})", Progress::pattern()), format!("[{DONE_SIGNS}{OPEN_SIGNS}⚠]\\u{{fe0f}}?"));
    let date = r"(?:[\s,:-]*(?:on\s)?\d[\d/.\s:-]+)?";
    constant_regex(&format!(
        r"(?x) \s* (?:
              (?:{sign}\s*)? [(\[] (?:{sign}\s*)? ({word}) (?:\s*{sign})? {date} [)\]]
            | (?: (?:\s[-–—]\s+)? {sign} \s* (?:[-–—]\s+)? | \s[-–—]\s+ ) \** ({word}) \** (?:\s*{sign})? (?:\s*\({date}\))? $
            | \s \** (COMPLETED?|DONE|IN\sPROGRESS) \** (?:\s*{sign})? $
            | [{DONE_SIGNS}{OPEN_SIGNS}] \u{{fe0f}}? )"
    ))
});
static STATUS_LINE: LazyLock<Regex> = LazyLock::new(|| {
    constant_regex(
        r"(?mR)^[ \t]*(?:[-*+][ \t]+)?[*_]*(?:Status|STATUS|[^\s*:]+ ?[(（]Status[)）])[*_]*[:：][*_]*[ \t]*(\S.*?)[ \t]*$",
    )
});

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
            (_, Some(_)) if Topic::of(&title) != Topic::Optional => Topic::Work,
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

/// A heading's words without those that say how far it is, those as marks, and whether they set it aside.
fn without_status(content: &str, words: Range<usize>) -> (String, Vec<Mark>, bool) {
    let (text, mut marks, mut is_set_aside) = (&content[words.clone()], Vec::new(), false);
    for found in STATUS_IN_HEADING.captures_iter(text) {
        let (whole, word) = (found.get_match(), found.iter().skip(1).flatten().next());
        let progress = word.and_then(|word| Progress::named(word.as_str()));
        is_set_aside |= progress.is_some_and(Progress::is_set_aside);
        let is_done = match progress {
            Some(progress) => progress == Progress::Done,
            None => whole.as_str().contains(|sign| DONE_SIGNS.contains(sign)),
        };
        let (when_done, when_open) = if whole.start() == 0 { ("✅", "⬜") } else { (" ✅", " ⬜") };
        let range = words.start + whole.start()..words.start + whole.end();
        marks.push(Mark { range, is_done, when_done: when_done.into(), when_open });
    }
    (STATUS_IN_HEADING.replace_all(text, "").trim().to_owned(), marks, is_set_aside)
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

/// Lines such as `**Status**: Complete`.
pub fn status_lines(content: &str, range: Range<usize>, structure: &Structure) -> Vec<StatusLine> {
    let lines = STATUS_LINE.captures_iter(content.get(range.clone()).unwrap_or_default());
    let lines = lines.filter(|found| !structure.is_verbatim(range.start + found.get_match().start()));
    lines.filter_map(|found| status_line(&found, range.start)).collect()
}

fn status_line(found: &Captures, offset: usize) -> Option<StatusLine> {
    static START: LazyLock<Regex> =
        LazyLock::new(|| constant_regex(&format!(r"(?i)^\W*(?:100%\s)?({})\b(.*)", Progress::pattern())));
    static TAKES_IT_BACK: LazyLock<Regex> = LazyLock::new(|| {
        constant_regex(
            r"(?i)\||\b(partial\w*|mostly|except|not|pending|remain\w*|but|todo|needs?|awaiting|progress)\b|\b\d\d?%",
        )
    });
    let absolute = |part: regex::Match| offset + part.start()..offset + part.end();
    let (words, start) = (&found[1], START.captures(&found[1]));
    let progress = match &start {
        _ if words.starts_with(WAS) => Some(Progress::Done),
        Some(start) => Progress::named(&start[1])
            .filter(|progress| *progress != Progress::Done || !TAKES_IT_BACK.is_match(&start[2])),
        None if words.contains(char::is_alphanumeric) => None,
        None => Some(if words.contains(|sign| DONE_SIGNS.contains(sign)) {
            Progress::Done
        } else {
            Progress::Open
        }),
    };
    let says_more = start.map_or(progress.is_none(), |start| start[2].contains(char::is_alphanumeric));
    let when_done = if says_more { format!("{WAS}{words})") } else { "Complete".to_owned() };
    let is_done = progress == Some(Progress::Done);
    let mark = Mark { range: absolute(found.get(1)?), is_done, when_done, when_open: "Not started" };
    Some(StatusLine { line: absolute(found.get_match()), mark, progress })
}
