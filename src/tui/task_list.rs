//! Which tasks the list shows, and which is selected.

use tui_input::Input;

use super::scroll::{Cursor, Motion};
use crate::model::{BlockReason, Status, TaskId};
use crate::report::TaskLine;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TaskState {
    Active,
    Ready,
    /// It waits for another task, or is deferred.
    Waiting,
    Blocked,
    Cancelled,
    Done,
}

#[derive(Default)]
pub struct TaskList {
    pub filter: Option<TaskState>,
    pub search: Input,
    pub is_searching: bool,
    /// Indexes into the summary's tasks.
    pub shown: Vec<usize>,
    pub cursor: Cursor,
    /// The selection stays with its task when the list changes.
    pub selected: Option<TaskId>,
}

impl TaskState {
    pub const ALL: [Self; 6] =
        [Self::Active, Self::Ready, Self::Waiting, Self::Blocked, Self::Done, Self::Cancelled];

    pub fn of(task: &TaskLine) -> Self {
        match task.status {
            Status::Done => Self::Done,
            _ if task.reason == Some(BlockReason::Cancelled) => Self::Cancelled,
            _ if task.deferred => Self::Waiting,
            _ if task.status == Status::Blocked || task.reason.is_some() => Self::Blocked,
            _ if !task.waiting_for.is_empty() => Self::Waiting,
            Status::Doing => Self::Active,
            _ => Self::Ready,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Active => "active",
            Self::Ready => "ready",
            Self::Waiting => "waiting",
            Self::Blocked => "blocked",
            Self::Cancelled => "cancelled",
            Self::Done => "done",
        }
    }
}

impl TaskList {
    pub fn refresh(&mut self, tasks: &[TaskLine]) {
        let wanted = self.search.value().to_lowercase();
        let matches = |task: &TaskLine| {
            wanted.is_empty()
                || [&task.id.0, &task.title].iter().any(|text| text.to_lowercase().contains(&wanted))
        };
        let is_shown =
            |task: &TaskLine| self.filter.is_none_or(|filter| filter == TaskState::of(task)) && matches(task);
        self.shown =
            tasks.iter().enumerate().filter(|(_, task)| is_shown(task)).map(|(index, _)| index).collect();
        // Two runs may each have a task of that id.
        let places = (0..self.shown.len())
            .filter(|&place| Some(&tasks[self.shown[place]].id) == self.selected.as_ref());
        let kept = places.min_by_key(|place| place.abs_diff(self.cursor.index));
        self.cursor.index = kept.unwrap_or(self.cursor.index.min(self.shown.len().saturating_sub(1)));
        self.select(tasks);
    }

    pub fn go(&mut self, motion: Motion, tasks: &[TaskLine]) {
        self.cursor.go(motion, self.shown.len());
        self.select(tasks);
    }

    fn select(&mut self, tasks: &[TaskLine]) {
        self.selected = self.selected_line(tasks).map(|task| task.id.clone());
    }

    pub fn selected_line<'t>(&self, tasks: &'t [TaskLine]) -> Option<&'t TaskLine> {
        tasks.get(*self.shown.get(self.cursor.index)?)
    }

    /// Drops a filter or a search that would hide it.
    pub fn reveal(&mut self, id: &TaskId, tasks: &[TaskLine]) {
        if !self.shown.iter().any(|&index| tasks[index].id == *id) {
            (self.filter, self.search) = (None, Input::default());
        }
        self.selected = Some(id.clone());
        self.refresh(tasks);
    }

    pub fn next_filter(&mut self, tasks: &[TaskLine]) {
        let mut later =
            TaskState::ALL.into_iter().skip_while(|standing| self.filter.is_some_and(|own| own != *standing));
        self.filter = later.nth(self.filter.is_some().into());
        self.refresh(tasks);
    }
}
