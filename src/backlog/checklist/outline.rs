//! Which parts of a checklist are tasks, what each says, and where it stands.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::marks::{BLOCKED_NOTE, Label, NEEDED_NOTE, OWN_HEADING};
use super::structure::{Heading, Item, Mistake, Structure};
use crate::model::text::constant_regex;
use crate::model::{Contract, Obstacle, Purpose, Result};

pub struct Outline {
    pub entries: Vec<Entry>,
    pub purpose: Purpose,
    pub ends_in_own_section: bool,
}

pub struct Entry {
    pub contract: Contract,
    pub label: Option<Label>,
    /// The headings above it.
    pub section: String,
    pub is_ticked: bool,
    pub is_manual: bool,
    /// Its steps that are ticked, while it is not.
    pub steps_done: Vec<String>,
    /// The boxes that are ticked with it.
    pub marks: Vec<usize>,
    /// Those of them that are ticked already.
    pub ticks: Vec<usize>,
    /// Looper's lines, each with the line break before it.
    pub notes: Vec<Range<usize>>,
    pub obstacle: Obstacle,
    /// Where a note goes, and the indentation that keeps it inside the item.
    pub note_place: (usize, String),
}

struct Patterns {
    task_heading: Regex,
    manual_heading: Regex,
    validation_heading: Regex,
    manual_mark: Regex,
    label: Regex,
    number: Regex,
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| Patterns {
    task_heading: constant_regex(
        r"^\W*(?i:task|step|iteration)[\s-]+#?(?:[A-Za-z]?\d[\d.]*[a-z]?\b|[A-Z]\s*[:.)])\**\s*[:.)\-–—]?\**\s*",
    ),
    manual_heading: constant_regex(
        r"(?i)(?:^|/ )\W*manual[\s-](?:steps?|tasks?|tests?|testing|checks?|verification|qa)\b",
    ),
    validation_heading: constant_regex(
        r"(?i)^(?:(?:validation|verification|test|check)\s+commands?|validation):?$",
    ),
    manual_mark: constant_regex(
        r"(?ix) ^ [*_]* (?: manual (?: \s (?:step|test|check) )? [*_]* : | \(manual\) ) [*_]* \s*
            | [*_]* \[manual\] [*_]* (?: \s+ | $ )
            | [*_]* \( manual (?: ly | [\s-] (?:step|test|check|only) )? (?: [,:;] [^)]* )? \) [*_.]* $",
    ),
    label: constant_regex(r"\s*<!-- looper (\{[^<]*\}) -->$"),
    number: constant_regex(r"^\d+[.)]\s+"),
});

struct Reader<'a> {
    content: &'a str,
}

impl Outline {
    pub fn of(name: &str, content: &str) -> Result<Self> {
        let content = &with_line_feeds(content);
        let Structure { items, headings, mistake } = Structure::of(content);
        let outline = || Reader { content }.outline(&items, &headings);
        mistake.map_or_else(outline, Err).map_err(|(at, mistake)| mistake.explain(name, content, at))
    }
}

/// For each heading, those above it and itself. The document's title says nothing of a part.
fn section_paths(headings: &[Heading]) -> Vec<String> {
    let mut open = Vec::<&Heading>::new();
    let mut section_paths = Vec::new();
    for (index, heading) in headings.iter().enumerate() {
        open.retain(|above| above.level < heading.level);
        open.extend((index > 0 || heading.level > 1).then_some(heading));
        section_paths.push(open.iter().map(|one| one.text.as_str()).collect::<Vec<_>>().join(" / "));
    }
    section_paths
}

/// Of the same length, so that every offset holds for the original too.
fn with_line_feeds(content: &str) -> String {
    content.split("\r\n").map(|part| part.replace('\r', "\n")).collect::<Vec<_>>().join("\r\n")
}

impl Reader<'_> {
    fn outline(&self, items: &[Item], headings: &[Heading]) -> Result<Outline, (usize, Mistake)> {
        let is_task = |heading: &Heading| PATTERNS.task_heading.is_match(&heading.text);
        let section = |index: usize| {
            let ends = |next: &&Heading| {
                next.level <= headings[index].level || is_task(next) || next.text == OWN_HEADING
            };
            headings[index].range.start
                ..headings[index + 1..].iter().find(ends).map_or(self.content.len(), |next| next.range.start)
        };
        let validation = headings
            .iter()
            .position(|heading| PATTERNS.validation_heading.is_match(&heading.text))
            .map(section)
            .unwrap_or_default();
        let section_paths = section_paths(headings);
        let section_at = |at: usize| {
            section_paths[..headings.partition_point(|heading| heading.range.start < at)]
                .last()
                .map_or("", String::as_str)
        };
        let is_a_command = |item: &Item| {
            validation.contains(&item.range.start) && self.first_line(item.marks[0]).starts_with('`')
        };

        let (mut entries, mut taken, mut rest) = (Vec::new(), Vec::new(), items);
        let groups = (0..headings.len())
            .filter(|index| is_task(&headings[*index]))
            .map(|index| (Some(index), section(index)));
        for (index, range) in groups.chain([(None, usize::MAX..usize::MAX)]) {
            let (before, inside);
            (before, rest) = rest.split_at(rest.partition_point(|item| item.range.start < range.start));
            (inside, rest) = rest.split_at(rest.partition_point(|item| item.range.start < range.end));
            for item in before.iter().filter(|item| !is_a_command(item) && !self.is_struck_out(item)) {
                taken.push(item.range.clone());
                entries.extend(self.entries(item, section_at(item.range.start)));
            }
            let Some((heading, next)) = index.map(|index| (&headings[index], headings.get(index + 1))) else {
                break;
            };
            if !inside.is_empty() {
                let section = section_at(range.start + 1).rsplit_once(" / ").map_or("", |(above, _)| above);
                entries.extend(self.grouped(heading, range.end, inside, section));
                taken.push(range);
            } else if heading.text.to_lowercase().starts_with("task")
                && !next.is_some_and(|next| next.level > heading.level && is_task(next))
                && !items.is_empty()
            {
                return Err((range.start, Mistake::HeadingWithoutBox));
            }
        }
        taken.extend(
            headings
                .iter()
                .filter(|heading| heading.text == OWN_HEADING)
                .map(|heading| heading.range.clone()),
        );
        taken.sort_by_key(|range| range.start);
        let title = headings.iter().find(|heading| heading.level == 1 && !is_task(heading));
        Ok(Outline {
            entries,
            purpose: Purpose {
                goal: title.map(|heading| heading.text.clone()).unwrap_or_default(),
                document: self
                    .prose(0..self.content.len(), taken.into_iter().map(|range| (range, String::new()))),
                validation: self.prose(validation, []),
                ..Purpose::default()
            },
            ends_in_own_section: headings.last().is_some_and(|heading| heading.text == OWN_HEADING),
        })
    }

    /// The heading's task, and after it a task for each step that is left to the operator.
    fn grouped(&self, heading: &Heading, end: usize, items: &[Item], section: &str) -> Vec<Entry> {
        let title = PATTERNS.task_heading.replace(&heading.text, "");
        let (title, is_marked) = self.unmarked(if title.is_empty() { &heading.text } else { &title });
        let is_manual = is_marked || PATTERNS.manual_heading.is_match(section);
        let (mut steps, mut apart, mut in_place) = (Vec::new(), Vec::new(), Vec::new());
        let in_words = |step: &Entry| {
            format!("{}\n{}", step.contract.title, step.contract.details).trim_end().to_owned()
        };
        for item in items {
            let (others, own): (Vec<_>, Vec<_>) = self
                .entries(item, section)
                .into_iter()
                .partition(|step| step.label.is_some() || (step.is_manual && !is_manual));
            in_place.push((
                item.range.clone(),
                own.first()
                    .map(|step| format!("- {}", in_words(step).replace('\n', "\n  ")))
                    .unwrap_or_default(),
            ));
            steps.extend(own);
            apart.extend(others);
        }
        let prose_from =
            |start| self.prose(start..end, items.iter().map(|item| (item.range.clone(), String::new())));
        // Code or words that follow a step belong to it, so then the steps stay where they stand.
        let contract =
            match items.first().map(|first| prose_from(first.range.start)).unwrap_or_default().is_empty() {
                true => Contract {
                    title,
                    details: prose_from(heading.range.end),
                    steps: steps.iter().map(in_words).collect(),
                    ..Contract::default()
                },
                false => Contract {
                    title,
                    details: self.prose(heading.range.end..end, in_place),
                    ..Contract::default()
                },
            };
        let whole = steps.last().map(|last| Entry {
            contract,
            label: None,
            section: section.into(),
            is_ticked: steps.iter().all(|step| step.is_ticked),
            is_manual,
            steps_done: steps
                .iter()
                .filter(|step| step.is_ticked)
                .map(|step| step.contract.title.clone())
                .collect(),
            marks: steps.iter().flat_map(|step| step.marks.clone()).collect(),
            ticks: steps.iter().flat_map(|step| step.ticks.clone()).collect(),
            notes: steps.iter().flat_map(|step| step.notes.clone()).collect(),
            obstacle: steps
                .iter()
                .rfind(|step| !step.obstacle.blockers.is_empty())
                .unwrap_or(last)
                .obstacle
                .clone(),
            note_place: last.note_place.clone(),
        });
        whole.into_iter().chain(apart).collect()
    }

    /// The box's task, and after it one for each box under it that is left to the operator.
    fn entries(&self, item: &Item, section: &str) -> Vec<Entry> {
        let (own, end) = (item.marks[0], self.line_end(item.range.end));
        let (mut entry, mut details, mut apart) = (self.bare(own, section, end), Vec::new(), Vec::new());
        let (mut at, mut is_wrapped) = (self.line_end(own), true);
        while let Some(start) =
            self.content.get(at..end).and_then(|rest| rest.find('\n')).map(|offset| at + offset + 1)
        {
            let (previous, mut line) = (at, self.content[start..self.line_end(start)].to_owned());
            at = start + line.len();
            if let Some(blocker) = line.trim_start().strip_prefix(BLOCKED_NOTE) {
                entry.obstacle.blockers.push(blocker.trim().into());
            } else if let Some(needed) = line.trim_start().strip_prefix(NEEDED_NOTE) {
                entry.obstacle.unblock_when = needed.trim().into();
            } else {
                is_wrapped &= line.trim_start().starts_with(|c: char| c.is_alphabetic() || c == '(')
                    && entry.label.is_none();
                entry.is_manual |= is_wrapped && self.unmarked(line.trim()).1;
                for mark in item.marks[item.marks.partition_point(|mark| *mark < start)..]
                    .iter()
                    .take_while(|mark| **mark < at)
                {
                    // A tick is no change to what is asked for.
                    line.replace_range(mark - start..=mark - start, " ");
                    match self.bare(*mark, section, end) {
                        nested if nested.is_manual && !entry.is_manual && entry.label.is_none() => {
                            apart.push(Entry { label: None, ..nested })
                        }
                        nested => {
                            entry.steps_done.extend(nested.is_ticked.then_some(nested.contract.title));
                            entry.marks.push(*mark);
                            entry.ticks.extend(nested.ticks);
                        }
                    }
                }
                let words = line.trim_start_matches([' ', '\t']);
                details.push(line[..line.len() - words.len()].replace('\t', "    ") + words.trim_end());
                continue;
            }
            entry.notes.push(previous..at);
        }
        entry.contract.details = textwrap::dedent(&details.join("\n")).trim_matches('\n').into();
        [entry].into_iter().chain(apart).collect()
    }

    /// What a box's own line says. Its item ends at `end`.
    fn bare(&self, mark: usize, section: &str, end: usize) -> Entry {
        let first = self.first_line(mark);
        let label = PATTERNS
            .label
            .captures(first)
            .and_then(|found| Some((found[0].len(), serde_json::from_str::<Label>(&found[1]).ok()?)));
        let words = &first[..first.len() - label.as_ref().map_or(0, |(length, _)| *length)];
        let (title, is_manual) = self.unmarked(&PATTERNS.number.replace(words, ""));
        let lead = &self.content[self.content[..mark].rfind('\n').map_or(0, |end| end + 1)..mark - 1];
        let is_ticked = self.content.as_bytes()[mark].eq_ignore_ascii_case(&b'x');
        Entry {
            contract: Contract { title, ..Contract::default() },
            is_manual: is_manual || (label.is_none() && PATTERNS.manual_heading.is_match(section)),
            label: label.map(|(_, label)| label),
            section: section.into(),
            is_ticked,
            steps_done: Vec::new(),
            marks: vec![mark],
            ticks: Vec::from_iter(is_ticked.then_some(mark)),
            notes: Vec::new(),
            obstacle: Obstacle::default(),
            note_place: (end, lead.replace(|c| c != '\t', " ")),
        }
    }

    fn first_line(&self, mark: usize) -> &str {
        self.content.get(mark + 2..self.line_end(mark)).unwrap_or_default().trim()
    }

    fn is_struck_out(&self, item: &Item) -> bool {
        self.first_line(item.marks[0])
            .strip_prefix("~~")
            .and_then(|rest| rest.strip_suffix("~~"))
            .is_some_and(|words| !words.contains("~~"))
    }

    /// A title without what marks it as manual, and whether it had that.
    fn unmarked(&self, title: &str) -> (String, bool) {
        let bare = PATTERNS.manual_mark.replace(title, "");
        (if bare.trim().is_empty() { title } else { bare.trim() }.to_owned(), bare != title)
    }

    /// Before the line break.
    fn line_end(&self, at: usize) -> usize {
        self.content[at..].find(['\r', '\n']).map_or(self.content.len(), |offset| at + offset)
    }

    /// With `replacements`, which are in order, and with no two blank lines in a row.
    fn prose(
        &self,
        range: Range<usize>,
        replacements: impl IntoIterator<Item = (Range<usize>, String)>,
    ) -> String {
        let (mut kept, mut at) = (String::new(), range.start);
        for (cut, words) in replacements.into_iter().chain([(range.end..range.end, String::new())]) {
            kept.extend([self.content.get(at..cut.start).unwrap_or_default(), &words]);
            at = at.max(cut.end);
        }
        let mut lines: Vec<_> = kept.lines().map(str::trim_end).collect();
        lines.dedup_by(|a, b| a.is_empty() && b.is_empty());
        lines.join("\n").trim_matches('\n').to_owned()
    }
}
