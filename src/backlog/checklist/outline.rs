//! Which parts of a checklist are tasks, what each says, and where it stands.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::structure::{Heading, Item, Structure};
use super::{BLOCKED_NOTE, Label, NEEDED_NOTE, OWN_HEADING};
use crate::model::{Contract, Obstacle, Problem, Purpose, Result, text};

pub struct Outline {
    pub entries: Vec<Entry>,
    pub purpose: Purpose,
    pub ends_in_own_section: bool,
}

pub struct Entry {
    pub contract: Contract,
    pub label: Option<Label>,
    /// The heading above it.
    pub section: String,
    pub is_ticked: bool,
    pub is_manual: bool,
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
}

static PATTERNS: LazyLock<Result<Patterns, regex::Error>> = LazyLock::new(|| {
    Ok(Patterns {
        task_heading: Regex::new(
            r"(?i)^\**(?:task|step|iteration)\s+#?[a-z]?\d[\d.]*[a-z]?\b\**\s*[:.)\-–—]?\**\s*",
        )?,
        manual_heading: Regex::new(
            r"(?i)^manual[\s-](?:steps?|tasks?|tests?|testing|checks?|verification|qa)\b",
        )?,
        validation_heading: Regex::new(
            r"(?i)^(?:(?:validation|verification|test|check)\s+commands?|validation):?$",
        )?,
        manual_mark: Regex::new(
            r"(?i)^[*_]*manual(?: (?:step|test|check))?[*_]*:[*_]*\s*|[*_]*[\[(]manual(?:ly|[ -](?:step|test|check|only))?[\])][*_]*(?:\s+|$)",
        )?,
        label: Regex::new(r"\s*<!-- looper (\{[^<]*\}) -->$")?,
    })
});

struct Reader<'a> {
    content: &'a str,
    patterns: &'a Patterns,
}

impl Outline {
    pub fn of(name: &str, content: &str) -> Result<Self> {
        let patterns = PATTERNS.as_ref().map_err(|error| Problem::of_machine(error.to_string()))?;
        let content = &with_line_feeds(content);
        let Structure { items, headings, slip } = Structure::of(content);
        if let Some(at) = slip {
            let line = content[..at].matches('\n').count() + 1;
            let found = text::headline(content[at..].lines().next().unwrap_or_default());
            return Err(Problem::new(
                format!("{name}:{line}: this is almost a box: {found}"),
                "Write `- [ ] TITLE` or `- [x] TITLE`, with those spaces.",
            ));
        }
        Ok(Reader { content, patterns }.outline(&items, &headings))
    }
}

/// Of the same length, so that every offset holds for the original too.
fn with_line_feeds(content: &str) -> String {
    content.split("\r\n").map(|part| part.replace('\r', "\n")).collect::<Vec<_>>().join("\r\n")
}

impl Reader<'_> {
    fn outline(&self, items: &[Item], headings: &[Heading]) -> Outline {
        let is_task = |heading: &Heading| self.patterns.task_heading.is_match(&heading.text);
        let section = |index: usize| {
            let ends = |next: &&Heading| {
                next.level <= headings[index].level || is_task(next) || next.text == OWN_HEADING
            };
            headings[index].range.start
                ..headings[index + 1..].iter().find(ends).map_or(self.content.len(), |next| next.range.start)
        };
        let validation =
            headings.iter().position(|heading| self.patterns.validation_heading.is_match(&heading.text));
        let commands = validation
            .filter(|index| headings[*index].text.to_lowercase().contains("command"))
            .map(section)
            .unwrap_or_default();

        let (mut entries, mut taken) = (Vec::new(), Vec::new());
        let single = |item: &Item| {
            let above =
                headings[..headings.partition_point(|heading| heading.range.start < item.range.start)].last();
            self.entry(item, above.map_or("", |heading| &heading.text))
                .filter(|_| !commands.contains(&item.range.start))
        };
        let mut rest = items;
        let groups = (0..headings.len())
            .filter(|index| is_task(&headings[*index]))
            .map(|index| (Some(&headings[index]), section(index)));
        for (heading, range) in groups.chain([(None, usize::MAX..usize::MAX)]) {
            let (before, inside);
            (before, rest) = rest.split_at(rest.partition_point(|item| item.range.start < range.start));
            (inside, rest) = rest.split_at(rest.partition_point(|item| item.range.start < range.end));
            for (item, entry) in before.iter().filter_map(|item| Some((item, single(item)?))) {
                taken.push(item.range.clone());
                entries.push(entry);
            }
            if let Some(heading) = heading.filter(|_| !inside.is_empty()) {
                let cuts: Vec<_> = inside.iter().map(|item| item.range.clone()).collect();
                let details = self.prose(heading.range.end..range.end, &cuts);
                entries.extend(self.grouped(heading, details, inside.iter().filter_map(single).collect()));
                taken.push(range);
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
        Outline {
            entries,
            purpose: Purpose {
                goal: title.map(|heading| heading.text.clone()).unwrap_or_default(),
                document: self.prose(0..self.content.len(), &taken),
                validation: validation.map(|index| self.prose(section(index), &[])).unwrap_or_default(),
                ..Purpose::default()
            },
            ends_in_own_section: headings.last().is_some_and(|heading| heading.text == OWN_HEADING),
        }
    }

    /// The heading's task, and after it a task for each step that is left to the operator.
    fn grouped(&self, heading: &Heading, details: String, boxes: Vec<Entry>) -> Vec<Entry> {
        let title = self.patterns.task_heading.replace(&heading.text, "");
        let (title, is_manual) = self.unmarked(if title.is_empty() { &heading.text } else { &title });
        let (apart, steps): (Vec<_>, Vec<_>) =
            boxes.into_iter().partition(|step| step.label.is_some() || (step.is_manual && !is_manual));
        let in_words = |step: &Entry| {
            format!("{}\n{}", step.contract.title, step.contract.details).trim_end().to_owned()
        };
        let whole = steps.last().map(|last| Entry {
            contract: Contract {
                title,
                details,
                steps: steps.iter().map(in_words).collect(),
                ..Contract::default()
            },
            label: None,
            section: String::new(),
            is_ticked: steps.iter().all(|step| step.is_ticked),
            is_manual,
            marks: steps.iter().flat_map(|step| step.marks.clone()).collect(),
            ticks: steps.iter().flat_map(|step| step.ticks.clone()).collect(),
            notes: steps.iter().flat_map(|step| step.notes.clone()).collect(),
            obstacle: steps.iter().rfind(|step| !step.notes.is_empty()).unwrap_or(last).obstacle.clone(),
            note_place: last.note_place.clone(),
        });
        whole.into_iter().chain(apart).collect()
    }

    /// Absent for a box with no words.
    fn entry(&self, item: &Item, section: &str) -> Option<Entry> {
        let (own, end) = (item.marks[0], self.line_end(item.range.end));
        let first = self.content.get(own + 2..self.line_end(own))?.trim();
        let label = self
            .patterns
            .label
            .captures(first)
            .and_then(|found| Some((found[0].len(), serde_json::from_str::<Label>(&found[1]).ok()?)));
        let (title, is_manual) =
            self.unmarked(&first[..first.len() - label.as_ref().map_or(0, |(length, _)| *length)]);

        let (mut details, mut notes, mut obstacle) = (Vec::new(), Vec::new(), Obstacle::default());
        let (mut marks, mut at) = (vec![own], self.line_end(own));
        while let Some(start) =
            self.content.get(at..end).and_then(|rest| rest.find('\n')).map(|offset| at + offset + 1)
        {
            let (previous, mut line) = (at, self.content[start..self.line_end(start)].to_owned());
            at = start + line.len();
            if let Some(blocker) = line.trim_start().strip_prefix(BLOCKED_NOTE) {
                obstacle.blockers.push(blocker.trim().into());
            } else if let Some(needed) = line.trim_start().strip_prefix(NEEDED_NOTE) {
                obstacle.unblock_when = needed.trim().into();
            } else {
                // A tick is no change to what is asked for.
                for mark in item.marks[item.marks.partition_point(|mark| *mark < start)..]
                    .iter()
                    .take_while(|mark| **mark < at)
                {
                    line.replace_range(mark - start..=mark - start, " ");
                    marks.extend((!self.unmarked(line[mark - start + 2..].trim()).1).then_some(*mark));
                }
                let words = line.trim_start_matches([' ', '\t']);
                details.push(line[..line.len() - words.len()].replace('\t', "    ") + words.trim_end());
                continue;
            }
            notes.push(previous..at);
        }
        let is_ticked = |mark: &usize| self.content.as_bytes()[*mark].eq_ignore_ascii_case(&b'x');
        let lead = &self.content[self.content[..own].rfind('\n').map_or(0, |end| end + 1)..own - 1];
        (!title.is_empty()).then(|| Entry {
            contract: Contract {
                title,
                details: textwrap::dedent(&details.join("\n")).trim_matches('\n').into(),
                ..Contract::default()
            },
            is_manual: is_manual || self.patterns.manual_heading.is_match(section),
            label: label.map(|(_, label)| label),
            section: section.into(),
            is_ticked: is_ticked(&own),
            ticks: marks.iter().copied().filter(is_ticked).collect(),
            marks,
            notes,
            obstacle,
            note_place: (end, lead.replace(|c| c != '\t', " ")),
        })
    }

    /// A title without what marks it as manual, and whether it had that.
    fn unmarked(&self, title: &str) -> (String, bool) {
        let bare = self.patterns.manual_mark.replace(title, "");
        (if bare.trim().is_empty() { title } else { bare.trim() }.to_owned(), bare != title)
    }

    /// Before the line break.
    fn line_end(&self, at: usize) -> usize {
        self.content[at..].find(['\r', '\n']).map_or(self.content.len(), |offset| at + offset)
    }

    /// Without `cuts`, which are in order, and with no two blank lines in a row.
    fn prose(&self, range: Range<usize>, cuts: &[Range<usize>]) -> String {
        let (mut kept, mut at) = (String::new(), range.start);
        for cut in cuts.iter().chain([&(range.end..range.end)]) {
            kept += self.content.get(at..cut.start).unwrap_or_default();
            at = at.max(cut.end);
        }
        let mut lines: Vec<_> = kept.lines().map(str::trim_end).collect();
        lines.dedup_by(|a, b| a.is_empty() && b.is_empty());
        lines.join("\n").trim_matches('\n').to_owned()
    }
}
