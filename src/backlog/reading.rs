//! How a plan was read: what besides its tasks it holds, and each choice that the user should know of.

use std::fmt::Display;

use crate::model::{DEFERRED_TAG, OPERATOR_TAG, PROJECT_DONE_TAG, Status, TaskSpec, text};

#[derive(Clone, Debug, Default)]
pub struct Reading {
    /// As in "read as a checklist".
    pub format: &'static str,
    /// Entries that are no tasks, but that the user could ask for.
    pub optional: usize,
    /// Entries that are no tasks at all.
    pub not_work: usize,
    /// Each with the lines or ids that it is about.
    remarks: Vec<(String, Vec<String>)>,
    places_are_lines: bool,
}

/// The places of any further remarks share one line.
const MOST_REMARKS: usize = 20;

impl Reading {
    pub fn of(format: &'static str) -> Self {
        Self { format, ..Self::default() }
    }

    /// Places with the same remark share a line.
    pub fn remark(&mut self, remark: impl Into<String>, place: impl Display) {
        let mut remark = remark.into();
        let is_known = self.remarks.iter().any(|(known, _)| *known == remark);
        if !is_known && self.remarks.len() >= MOST_REMARKS {
            remark = "Further remarks are left out, on".into();
        }
        match self.remarks.iter_mut().find(|(known, _)| *known == remark) {
            Some((_, places)) => places.push(place.to_string()),
            None => self.remarks.push((remark, vec![place.to_string()])),
        }
    }

    pub fn remark_on_line(&mut self, remark: impl Into<String>, line: usize) {
        self.places_are_lines = true;
        self.remark(remark, line);
    }

    /// One line with the counts, and one for each remark. It is safe to print.
    pub fn describe(&self, name: &str, tasks: &[TaskSpec]) -> String {
        self.with_remarks(format!("Read {name} as {}: {}.", self.format, self.counts(tasks)))
    }

    pub fn counts(&self, tasks: &[TaskSpec]) -> String {
        let (mut open, mut done, mut yours) = (0, 0, 0);
        let (mut optional, mut not_work) = (self.optional, self.not_work);
        for task in tasks {
            let is_yours = task.has_tag(OPERATOR_TAG)
                || task.has_tag(DEFERRED_TAG)
                || task.contract.is_worded_for_operator();
            *match task.status {
                Status::Done => &mut done,
                _ if task.has_tag(PROJECT_DONE_TAG) && task.obstacle.unblock_when.is_empty() => &mut not_work,
                _ if task.has_tag(PROJECT_DONE_TAG) => &mut optional,
                _ if is_yours || task.status == Status::Blocked => &mut yours,
                _ => &mut open,
            } += 1;
        }
        let others = [(optional, "optional"), (yours, "waiting for you"), (not_work, "not work")];
        let others: String = others
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| format!(", {count} {what}"))
            .collect();
        format!("{open} open, {done} done{others}")
    }

    /// For a document in which no task was found.
    pub fn describe_as_requirements(&self, name: &str) -> String {
        self.with_remarks(format!(
            "Read {name} as requirements for the planner, since no box or heading in it is a task."
        ))
    }

    fn with_remarks(&self, first: String) -> String {
        let mut lines = vec![first];
        for (remark, places) in &self.remarks {
            let noun = match places.len() {
                _ if !self.places_are_lines => "",
                1 => "line ",
                _ => "lines ",
            };
            lines.push(format!("  {remark}: {noun}{}", text::list(places)));
        }
        lines.iter().map(|line| text::one_line(line)).collect::<Vec<_>>().join("\n")
    }
}
