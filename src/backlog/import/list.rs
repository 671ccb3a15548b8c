//! The tasks that a format's reader has found, before their ids and dependencies are made to fit Looper's rules.

use std::collections::HashMap;

use crate::backlog::ids::distinct_slug;
use crate::backlog::reading::Reading;
use crate::backlog::status_words::Progress;
use crate::model::{
    Contract, DEFERRED_TAG, MIDDLE_PRIORITY, Obstacle, PRIORITIES, PROJECT_DONE_TAG, Purpose, Status, TaskId,
    TaskSpec, text,
};

pub struct List {
    pub purpose: Purpose,
    pub items: Vec<Item>,
    pub reading: Reading,
    /// Indices of items. Each group waits for the one before.
    pub order: Vec<Vec<usize>>,
    /// Which of the file's lists it is, where a format has several.
    pub tag: Option<String>,
}

pub struct Item {
    /// Its dependencies may be ids or titles, and need not exist.
    pub spec: TaskSpec,
    /// The index of the item that it is a part of.
    pub parent: Option<usize>,
}

impl List {
    pub fn of(format: &'static str) -> Self {
        Self {
            purpose: Purpose::default(),
            items: Vec::new(),
            reading: Reading::of(format),
            order: Vec::new(),
            tag: None,
        }
    }

    /// An open task. With no title it gets the start of its details, and with no id the start of its title.
    pub fn add(
        &mut self,
        id: Option<String>,
        title: Option<String>,
        details: String,
    ) -> Result<usize, String> {
        let whole_title =
            title.clone().unwrap_or_else(|| details.lines().next().unwrap_or_default().to_owned());
        let title = title.unwrap_or_else(|| text::subject(&details));
        if title.trim().is_empty() {
            return Err(format!(
                "task {} has no title",
                id.unwrap_or(format!("number {}", self.items.len() + 1))
            ));
        }
        let spec = TaskSpec {
            id: TaskId(id.unwrap_or_else(|| distinct_slug(&whole_title))),
            contract: Contract {
                details: if details == title { String::new() } else { details },
                title,
                ..Contract::default()
            },
            priority: MIDDLE_PRIORITY,
            ..TaskSpec::default()
        };
        self.items.push(Item { spec, parent: None });
        Ok(self.items.len() - 1)
    }

    pub fn spec(&mut self, index: usize) -> &mut TaskSpec {
        &mut self.items[index].spec
    }

    pub fn remark(&mut self, index: usize, remark: impl Into<String>) {
        self.reading.remark(remark, &self.items[index].spec.id);
    }

    pub fn set_dependencies(&mut self, index: usize, names: Vec<String>) {
        self.spec(index).depends_on = names.into_iter().map(TaskId).collect();
    }

    /// `ids` has one for each item.
    pub fn set_parents(&mut self, ids: Vec<Option<String>>) {
        let places: HashMap<_, _> = self
            .items
            .iter()
            .enumerate()
            .rev()
            .map(|(index, item)| (item.spec.id.0.clone(), index))
            .collect();
        for (index, (item, id)) in self.items.iter_mut().zip(ids).enumerate() {
            item.parent = id.and_then(|id| places.get(&id).copied()).filter(|parent| *parent != index);
        }
    }

    pub fn set_status(&mut self, index: usize, word: Option<String>) {
        let Some(word) = word else { return };
        match Progress::named(&word) {
            Some(progress) => self.set_progress(index, progress, &word),
            None => self.remark(index, format!("The status {:?} counts as open", text::headline(&word))),
        }
    }

    /// `word` is what the plan calls it.
    pub fn set_progress(&mut self, index: usize, progress: Progress, word: &str) {
        let spec = self.spec(index);
        spec.status = match progress {
            Progress::Open => Status::Todo,
            Progress::Begun => Status::Doing,
            Progress::Done => Status::Done,
            Progress::Blocked | Progress::Deferred | Progress::Cancelled => Status::Blocked,
        };
        if spec.status == Status::Blocked {
            spec.obstacle = Obstacle::because(format!("{word} in the imported plan"));
        }
        if progress == Progress::Deferred {
            (spec.tags, spec.obstacle.unblock_when) =
                (vec![DEFERRED_TAG.into()], "You decide to take it up.".into());
        } else if progress == Progress::Cancelled {
            spec.tags = vec![PROJECT_DONE_TAG.into()];
        }
    }

    pub fn set_priority(&mut self, index: usize, word: Option<String>) {
        let Some(word) = word else { return };
        match priority_named(&word).or(word.parse().ok().filter(|number| PRIORITIES.contains(number))) {
            Some(priority) => self.spec(index).priority = priority,
            None => self.remark(index, format!("The priority {:?} counts as medium", text::headline(&word))),
        }
    }
}

pub fn priority_named(word: &str) -> Option<u8> {
    match word.to_lowercase().as_str() {
        "critical" | "urgent" | "highest" | "p0" => Some(1),
        "high" | "p1" => Some(2),
        "medium" | "normal" | "p2" => Some(3),
        "low" | "p3" => Some(4),
        "lowest" | "p4" => Some(5),
        _ => None,
    }
}
