//! Reads a heading and what is under it as one task.

use super::sections::Section;
use super::status::status_lines;
use crate::backlog::checklist::boxes::Mark;
use crate::backlog::checklist::entry::{Entry, done_hint};
use crate::backlog::checklist::reader::{Placed, Reader, Replacement};
use crate::backlog::checklist::structure::line_end;
use crate::backlog::checklist::wording::{self, Topic};
use crate::model::{Contract, text};

impl Reader<'_> {
    /// The task of a heading, and after it one for each step that is left to the operator. It has no marks but its steps'.
    fn heading_entries(
        &mut self,
        section: &Section,
        end: usize,
        items: &[Placed],
        mut cuts: Vec<Replacement>,
    ) -> Vec<Entry> {
        let above = section.above.as_str();
        let (title, is_marked) = wording::without_manual_mark(&section.title);
        let is_manual = is_marked || wording::is_manual_section(above);
        let in_words = |step: &Entry| {
            format!("{}\n{}", step.contract.title, step.contract.details).trim_end().to_owned()
        };
        let (mut steps, mut apart, mut in_place, mut first_step) = (Vec::new(), Vec::new(), Vec::new(), end);
        for Placed { item, topic, section } in items {
            if !matches!(topic, Topic::Work | Topic::Criteria) {
                cuts.extend(self.set_aside(item, *topic));
                continue;
            }
            let (others, own): (Vec<_>, Vec<_>) = self
                .entries(item, section)
                .into_iter()
                .partition(|step| step.label.is_some() || (step.is_manual && !is_manual));
            let words = own.first().map(|step| format!("- {}", in_words(step).replace('\n', "\n  ")));
            in_place.push((item.range.clone(), words.unwrap_or_default()));
            first_step = first_step.min(item.range.start);
            steps.extend(own);
            apart.extend(others);
        }
        let without_steps =
            || cuts.iter().cloned().chain(in_place.iter().map(|(range, _)| (range.clone(), String::new())));
        let (start, mut contract) = (section.heading.end, Contract { title, ..Contract::default() });
        // Code or words that follow a step belong to it, so then the steps stay where they stand.
        if self.prose(first_step..end, without_steps().collect()).is_empty() {
            contract.details = self.prose(start..end, without_steps().collect());
            contract.steps = steps.iter().map(in_words).collect();
        } else {
            contract.details = self.prose(start..end, [cuts, in_place].concat());
        }
        let mut whole =
            Entry { contract, section: above.into(), is_done: true, is_manual, ..Entry::default() };
        whole.note_place = (line_end(self.content, section.heading.end), String::new());
        for step in steps {
            whole.is_done &= step.is_done;
            whole.hints.extend(if step.is_done { vec![done_hint(&step.contract.title)] } else { step.hints });
            whole.marks.extend(step.marks);
            whole.notes.extend(step.notes);
            if !step.obstacle.blockers.is_empty() {
                whole.obstacle = step.obstacle;
            }
            whole.note_place = step.note_place;
        }
        [whole].into_iter().chain(apart).collect()
    }

    /// For a heading such as "Task 1" with boxes under it.
    pub fn task_with_steps(&mut self, section: &Section, end: usize, items: &[Placed]) -> Vec<Entry> {
        let mut entries = self.heading_entries(section, end, items, Vec::new());
        let whole = &mut entries[0];
        whole.marks.extend(section.own_box.as_ref().map(|own| self.mark_of(own)));
        whole.is_done = whole.marks.iter().all(|mark| mark.is_done);
        let mut says = section.marks.iter().chain(section.status_line.as_ref().map(|line| &line.mark));
        if whole.is_done && !whole.marks.is_empty() && says.any(|mark| !mark.is_done) {
            self.remark(
                section.heading.start,
                "Done, since all its boxes are ticked, although its status says otherwise",
            );
        }
        // All its boxes are the operator's.
        if whole.marks.is_empty() {
            entries.remove(0);
        }
        entries
    }

    /// For a heading that says itself how far it is. If it does not, `is_parent_done` does. An open one of `inner` keeps it open.
    pub fn whole_task(
        &mut self,
        section: &Section,
        inner: &[Section],
        items: &[Placed],
        is_parent_done: bool,
    ) -> Vec<Entry> {
        let statuses = status_lines(self.content, section.heading.end..section.end, self.structure);
        self.status_lines = statuses.iter().map(|status| status.line.start).collect();
        let mut notes = Entry::default();
        for (place, line) in self.lines_after(section.heading.end, section.end) {
            if line.starts_with('>') && !self.structure.is_verbatim(place.end - line.len()) {
                notes.take_note(line, place);
            }
        }
        let cuts = notes.notes.iter().chain(statuses.iter().map(|status| &status.line));
        let inner_marks = || inner.iter().flat_map(|inner| &inner.marks);
        let cuts = cuts
            .chain(inner_marks().map(|mark| &mark.range))
            .map(|range| (range.clone(), String::new()))
            .collect();
        let mut entries = self.heading_entries(section, section.end, items, cuts);
        let whole = &mut entries[0];
        whole.notes.extend(notes.notes);
        if !notes.obstacle.blockers.is_empty() {
            whole.obstacle = notes.obstacle;
        }

        let mut own = section.marks.clone();
        own.extend(section.own_box.as_ref().map(|own| self.mark_of(own)));
        for status in statuses {
            let words = text::headline(&self.content[status.mark.range.clone()]);
            whole.hints.push(format!("its status in the plan: {words}"));
            if status.progress.is_none() {
                self.remark(status.line.start, "This status does not plainly say done, so it counts as open");
            }
            own.push(status.mark);
        }
        if own.is_empty() && whole.marks.is_empty() {
            let range = section.text_end..section.text_end;
            own.push(Mark { range, is_done: is_parent_done, when_done: " ✅".into(), when_open: " ⬜" });
        }
        if !own.is_empty() {
            let is_done = own.iter().all(|mark| mark.is_done);
            if is_done && !whole.is_done {
                self.remark(
                    section.heading.start,
                    "Marked as done, although some criteria under it are not ticked",
                );
            }
            whole.is_done = is_done;
        }
        whole.is_done &= inner_marks().all(|mark| mark.is_done);
        let done_parts = inner
            .iter()
            .filter(|inner| !inner.marks.is_empty() && inner.marks.iter().all(|mark| mark.is_done));
        whole.hints.extend(done_parts.map(|inner| done_hint(&inner.title)));
        whole.marks.extend(own.into_iter().chain(inner_marks().cloned()));
        entries
    }
}
