//! The `prd.json` of a Ralph loop, and lists of features like it. Each tool has its own names for the same few fields.

use serde_json::{Map, Value};

use super::input::Input;
use super::list::{List, priority_named};
use super::record::{DEPENDENCIES, Record, any_has};
use crate::backlog::status_words::Progress;
use crate::model::{MIDDLE_PRIORITY, PRIORITIES, Status};

/// The likeliest first.
const LISTS: [&str; 8] =
    ["userStories", "user_stories", "stories", "tasks", "features", "items", "tests", "subtasks"];
pub const DONE_FLAGS: [&str; 7] =
    ["passes", "passing", "passed", "complete", "completed", "done", "implemented"];

/// The stories so far.
struct Stories {
    list: List,
    ranks: Vec<f64>,
    /// Their indices, each after those of its parts.
    in_order: Vec<usize>,
    names_dependencies: bool,
}

pub fn read(input: &Input) -> Option<Result<List, String>> {
    let (stories, rest) = match input.data.clone()? {
        Value::Array(stories) => (stories, Record::default()),
        Value::Object(mut file) => {
            (Some(take_stories(&mut file)).filter(|stories| !stories.is_empty())?, Record(file))
        }
        _ => return None,
    };
    Some(convert(&stories, rest))
}

/// Those of every list that says what is done. If none does, they are the likeliest list, or stand one level down, as in phases.
fn take_stories(file: &mut Map<String, Value>) -> Vec<Value> {
    let tracked = take_tracked(file);
    if !tracked.is_empty() {
        return tracked;
    }
    let is_list = |value: &Value| value.as_array().is_some_and(|items| items.iter().any(Value::is_object));
    if let Some(name) = LISTS.iter().find(|name| file.get(**name).is_some_and(is_list)) {
        return file.shift_remove(*name).and_then(|list| list.as_array().cloned()).unwrap_or_default();
    }
    let groups = file.values_mut().flat_map(|value| match value {
        Value::Array(groups) => groups.iter_mut().collect(),
        other => vec![other],
    });
    let has_stories =
        |group: &&mut Map<String, Value>| LISTS.iter().any(|name| group.get(*name).is_some_and(is_list));
    groups.filter_map(Value::as_object_mut).filter(has_stories).flat_map(take_stories).collect()
}

fn take_tracked(fields: &mut Map<String, Value>) -> Vec<Value> {
    let is_tracked = |name: &str, items: &[Value]| {
        any_has(items, &DONE_FLAGS) || (LISTS.contains(&name) && any_has(items, &["status"]))
    };
    let mut stories = Vec::new();
    fields.retain(|name, value| {
        let items = value.as_array_mut().filter(|items| is_tracked(name, items));
        items.map(|items| stories.append(items)).is_none()
    });
    stories
}

/// Ralph works through its stories one at a time by rank, and later ones build on earlier ones.
fn convert(stories: &[Value], mut file: Record) -> Result<List, String> {
    let mut found = Stories {
        list: List::of("a list of stories"),
        ranks: Vec::new(),
        in_order: Vec::new(),
        names_dependencies: false,
    };
    stories.iter().try_for_each(|story| found.add(story, None))?;
    let Stories { mut list, ranks, mut in_order, names_dependencies } = found;
    set_priorities(&mut list, &ranks);
    if !names_dependencies {
        in_order.sort_by(|a, b| ranks[*a].total_cmp(&ranks[*b]));
        list.order = in_order.into_iter().map(|index| vec![index]).collect();
    }
    let goal = file.word(&["description", "goal"]);
    Ok(List { purpose: file.into_purpose(goal), ..list })
}

impl Stories {
    fn add(&mut self, story: &Value, parent: Option<usize>) -> Result<(), String> {
        self.names_dependencies |= any_has(std::slice::from_ref(story), &DEPENDENCIES);
        let list = &mut self.list;
        let mut story = Record::of(story, || format!("story number {}", list.items.len() + 1))?;
        let (id, title) = (story.word(&["id"]), story.word(&["title", "name"]));
        let (status, dependencies, rank) =
            (story.word(&["status"]), story.dependencies(), story.word(&["priority"]));
        let flags: Vec<_> = DONE_FLAGS.iter().filter_map(|name| story.flag(&[name])).collect();
        let (description, steps) =
            (story.word(&["description", "task", "feature", "story", "text"]), story.words(&["steps"]));
        let criteria = story.words(&["acceptanceCriteria", "acceptance_criteria", "acceptance"]);
        let criteria =
            (!criteria.is_empty()).then(|| format!("Acceptance criteria:\n- {}", criteria.join("\n- ")));
        let (is_described, parts) = (title.is_some() || description.is_some(), take_tracked(&mut story.0));
        let details = story.into_text(description.into_iter().chain(criteria));
        let index = list.add(id, title, if is_described { details } else { String::new() })?;
        (list.spec(index).contract.steps, list.items[index].parent) = (steps, parent);
        list.set_dependencies(index, dependencies);
        let goes_by_its_parts = flags.is_empty() && status.is_none() && !parts.is_empty();
        set_progress(list, index, &flags, status);
        let number = rank.as_ref().and_then(|rank| rank.parse().ok().or(priority_named(rank).map(f64::from)));
        if rank.is_some() && number.is_none() {
            list.remark(index, "These have a priority that is no rank, and come last");
        }
        self.ranks.push(parent.map(|parent| self.ranks[parent]).or(number).unwrap_or(f64::INFINITY));

        parts.iter().try_for_each(|part| self.add(part, Some(index)))?;
        if goes_by_its_parts
            && self.list.items[index + 1..].iter().all(|part| part.spec.status == Status::Done)
        {
            self.list.spec(index).status = Status::Done;
        }
        self.in_order.push(index);
        Ok(())
    }
}

fn set_progress(list: &mut List, index: usize, flags: &[bool], status: Option<String>) {
    let says_done = status.as_deref().map(|word| Progress::named(word) == Some(Progress::Done));
    let all: Vec<_> = flags.iter().copied().chain(says_done).collect();
    if all.contains(&true) && all.contains(&false) {
        list.remark(index, "One field says done and another does not, so these count as open");
    } else if all.contains(&true) {
        list.set_progress(index, Progress::Done, "done");
    } else {
        list.set_status(index, status);
    }
}

/// Spreads any number of ranks over Looper's few priorities.
fn set_priorities(list: &mut List, ranks: &[f64]) {
    let mut levels = ranks.to_vec();
    levels.sort_by(f64::total_cmp);
    levels.dedup();
    for (index, rank) in ranks.iter().enumerate().filter(|_| levels != [f64::INFINITY]) {
        let (level, steps) = (levels.partition_point(|level| level < rank), PRIORITIES.len());
        list.spec(index).priority =
            u8::try_from(1 + level * steps / levels.len().max(steps)).unwrap_or(MIDDLE_PRIORITY);
    }
}
