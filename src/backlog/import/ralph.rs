//! The `prd.json` of a Ralph loop, and lists of features like it. Each tool has its own names for the same few fields.

use serde_json::Value;

use super::input::Input;
use super::list::{List, priority_named};
use super::record::{DEPENDENCIES, Record, any_has};
use crate::backlog::status_words::Progress;
use crate::model::{MIDDLE_PRIORITY, PRIORITIES};

/// The likeliest first.
const LISTS: [&str; 7] = ["userStories", "user_stories", "stories", "tasks", "features", "items", "tests"];
pub const DONE_FLAGS: [&str; 5] = ["passes", "passing", "complete", "completed", "done"];

pub fn read(input: &Input) -> Option<Result<List, String>> {
    let (stories, rest) = match input.data.as_ref()? {
        Value::Array(stories) => (stories.clone(), Record::default()),
        Value::Object(file) => {
            let mut file = Record(file.clone());
            (take_stories(&mut file)?, file)
        }
        _ => return None,
    };
    Some(convert(&stories, rest))
}

/// They may stand in phases or epics.
fn take_stories(file: &mut Record) -> Option<Vec<Value>> {
    let is_list = |value: &Value| value.as_array().is_some_and(|items| items.iter().any(Value::is_object));
    if let Some(name) = LISTS.iter().find(|name| file.0.get(**name).is_some_and(is_list)) {
        return file.take(&[name])?.as_array().cloned();
    }
    let groups =
        file.0.values_mut().filter_map(Value::as_array_mut).flatten().filter_map(Value::as_object_mut);
    let lists = groups.filter_map(|group| {
        let name = LISTS.iter().find(|name| group.get(**name).is_some_and(is_list))?;
        group.shift_remove(*name)?.as_array().cloned()
    });
    Some(lists.flatten().collect::<Vec<_>>()).filter(|stories| !stories.is_empty())
}

/// Ralph works through its stories one at a time by rank, and later ones build on earlier ones.
fn convert(stories: &[Value], mut file: Record) -> Result<List, String> {
    let (mut list, mut ranks) = (List::of("a list of stories"), Vec::new());
    for (number, story) in (1..).zip(stories) {
        let mut story = Record::of(story, || format!("story number {number}"))?;
        let (id, title) = (story.word(&["id"]), story.word(&["title", "name"]));
        let (status, dependencies, rank) =
            (story.word(&["status"]), story.dependencies(), story.word(&["priority"]));
        let flags: Vec<_> = DONE_FLAGS.iter().filter_map(|name| story.flag(&[name])).collect();
        let (description, steps) =
            (story.word(&["description", "task", "feature", "story"]), story.words(&["steps"]));
        let criteria = story.words(&["acceptanceCriteria", "acceptance_criteria", "acceptance"]);
        let criteria =
            (!criteria.is_empty()).then(|| format!("Acceptance criteria:\n- {}", criteria.join("\n- ")));
        let is_described = title.is_some() || description.is_some();
        let details = story.into_text(description.into_iter().chain(criteria));
        let index = list.add(id, title, if is_described { details } else { String::new() })?;
        list.spec(index).contract.steps = steps;
        list.set_dependencies(index, dependencies);
        set_progress(&mut list, index, &flags, status);
        let number = rank.as_ref().and_then(|rank| rank.parse().ok().or(priority_named(rank).map(f64::from)));
        if rank.is_some() && number.is_none() {
            list.remark(index, "These have a priority that is no rank, and come last");
        }
        ranks.push(number.unwrap_or(f64::INFINITY));
    }
    set_priorities(&mut list, &ranks);
    if !any_has(stories, &DEPENDENCIES) {
        let mut ranked: Vec<_> = (0..ranks.len()).collect();
        ranked.sort_by(|a, b| ranks[*a].total_cmp(&ranks[*b]));
        list.order = ranked.into_iter().map(|index| vec![index]).collect();
    }
    let goal = file.word(&["description", "goal"]);
    Ok(List { purpose: file.into_purpose(goal), ..list })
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
