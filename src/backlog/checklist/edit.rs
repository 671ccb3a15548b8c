//! Ticks boxes and headings, notes why a task is blocked, and appends tasks. No other byte changes.

use std::collections::HashMap;
use std::ops::Range;

use super::entry::Entry;
use super::outline::Outline;
use super::own_text::{BLOCKED_NOTE, Label, NEEDED_NOTE, OWN_HEADING};
use super::tasks::specs;
use crate::model::{OPERATOR_TAG, Status, TaskSpec, text};

/// Absent if the result would not say what was asked for, as at the end of a code fence that is never closed.
pub fn update(content: &str, changed: &[TaskSpec], added: &[TaskSpec]) -> Option<String> {
    let outline = Outline::of("", content).ok()?;
    let line_break = ["\r\n", "\n", "\r"].into_iter().find(|ending| content.contains(ending)).unwrap_or("\n");
    let wanted: HashMap<_, _> = changed.iter().chain(added).map(|spec| (&spec.id, spec)).collect();
    let mut edits = Vec::new();
    for (entry, found) in outline.entries.iter().zip(specs(&outline.entries)) {
        edits.extend(
            wanted.get(&found.id).into_iter().flat_map(|spec| edits_of(entry, &found, spec, line_break)),
        );
    }
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let (mut result, mut at) = (String::new(), 0);
    for (range, replacement) in edits {
        result.extend([content.get(at..range.start)?, &replacement]);
        at = range.end;
    }
    result += &content[at..];

    if !added.is_empty() {
        let opening = if result.ends_with(['\r', '\n']) { "" } else { "\n" };
        let heading =
            if outline.ends_in_own_section { String::new() } else { format!("\n## {OWN_HEADING}\n\n") };
        let items: String = added.iter().map(item).collect();
        result += &format!("{opening}{heading}{items}").replace('\n', line_break);
    }
    let written = specs(&Outline::of("", &result).ok()?.entries);
    let is_shown = |found: &&TaskSpec| {
        wanted.get(&found.id).is_some_and(|spec| shown(spec) == found.status || spec.status == found.status)
    };
    (written.iter().filter(is_shown).count() == wanted.len()).then_some(result)
}

fn shown(spec: &TaskSpec) -> Status {
    spec.status.in_a_checklist(spec.has_tag(OPERATOR_TAG))
}

fn edits_of(
    entry: &Entry,
    found: &TaskSpec,
    wanted: &TaskSpec,
    line_break: &str,
) -> Vec<(Range<usize>, String)> {
    let mut edits = Vec::new();
    let is_done = wanted.status == Status::Done;
    for mark in entry.marks.iter().filter(|mark| entry.is_done != is_done && mark.is_done != is_done) {
        edits.push((mark.range.clone(), if is_done { &mark.when_done } else { mark.when_open }.to_owned()));
    }
    if (found.status, &found.obstacle) != (shown(wanted), &wanted.obstacle) {
        edits.extend(entry.notes.iter().map(|note| (note.clone(), String::new())));
        let (end, indent) = &entry.note_place;
        edits.push((*end..*end, notes(wanted).map(|note| format!("{line_break}{indent}{note}")).collect()));
    }
    edits
}

fn notes(spec: &TaskSpec) -> impl Iterator<Item = String> {
    let obstacle = &spec.obstacle;
    let blockers = obstacle
        .blockers
        .iter()
        .map(String::as_str)
        .chain(obstacle.blockers.is_empty().then_some("no reason was given"));
    let needed = Some(&obstacle.unblock_when).filter(|needed| !needed.is_empty());
    let lines = blockers.map(|blocker| format!("{BLOCKED_NOTE} {}", text::flattened(blocker)));
    lines
        .chain(needed.map(|needed| format!("{NEEDED_NOTE} {}", text::flattened(needed))))
        .filter(|_| shown(spec) == Status::Blocked)
}

/// Whatever an agent wrote is indented, and so stays inside this one item.
fn item(spec: &TaskSpec) -> String {
    let (manual, tags): (Vec<_>, Vec<_>) = spec.tags.iter().cloned().partition(|tag| tag == OPERATOR_TAG);
    let label =
        Label { id: spec.id.clone(), priority: spec.priority, depends_on: spec.depends_on.clone(), tags };
    let label = serde_json::json!(label).to_string().replace('<', r"\u003c").replace('>', r"\u003e");
    let mark = if spec.status == Status::Done { 'x' } else { ' ' };
    let manual = if manual.is_empty() { "" } else { " (manual)" };
    let contract = &spec.contract;
    let steps = contract.steps.iter().map(|step| format!("- {}", text::flattened(step)));
    let others = contract.other.iter().map(|(name, value)| text::flattened(&format!("{name}: {value}")));
    let details = contract
        .details
        .lines()
        .map(|line| text::one_line(&line.replace('\t', "    ")).replace("> Looper,", "> Looper"));
    let body: String = details
        .chain(steps)
        .chain(others)
        .chain(notes(spec))
        .map(|line| format!("  {line}").trim_end().to_owned() + "\n")
        .collect();
    // Without the blank line, a first line of dashes would make a heading of the title.
    let gap = if body.trim_start().starts_with(['-', '=']) { "\n" } else { "" };
    format!("- [{mark}] {}{manual} <!-- looper {label} -->\n{gap}{body}", text::flattened(&contract.title))
}
