//! Ralph's `prd.json`.

use serde::Deserialize;

use super::common::{Converted, Fields, Word, chain, paragraphs, purpose, typed};
use crate::model::{Contract, MIDDLE_PRIORITY, PRIORITIES, Status, TaskId, TaskSpec};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Product {
    #[serde(default)]
    description: String,
    user_stories: Vec<Story>,
    #[serde(flatten)]
    others: Fields,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Story {
    id: Word,
    title: String,
    #[serde(default)]
    description: String,
    #[serde(default)]
    acceptance_criteria: Vec<String>,
    priority: Option<Word>,
    #[serde(default)]
    passes: bool,
    depends_on: Option<Vec<Word>>,
    #[serde(flatten)]
    others: Fields,
}

/// Ralph works through its stories one at a time by rank, and later ones build on earlier ones.
pub fn convert(file: Fields) -> Result<Converted, String> {
    let Product { description, user_stories, others } = typed(file)?;
    let rank_of = |story: &Story| match &story.priority {
        Some(rank) => rank
            .to_string()
            .parse::<f64>()
            .map_err(|_| format!("story {}: its priority {rank} is no number", story.id)),
        None => Ok(f64::INFINITY),
    };
    let ranks = user_stories.iter().map(rank_of).collect::<Result<Vec<_>, _>>()?;
    let names_dependencies = user_stories.iter().any(|story| story.depends_on.is_some());
    let mut levels = ranks.clone();
    levels.sort_by(f64::total_cmp);
    levels.dedup();
    let priority = |rank: f64| {
        let (level, steps) = (levels.partition_point(|level| *level < rank), PRIORITIES.len());
        u8::try_from(1 + level * steps / levels.len().max(steps)).unwrap_or(MIDDLE_PRIORITY)
    };
    let task = |(story, rank): (Story, &f64)| {
        let criteria: String =
            story.acceptance_criteria.iter().map(|criterion| format!("\n- {criterion}")).collect();
        let criteria = (!criteria.is_empty()).then(|| format!("Acceptance criteria:{criteria}"));
        let details = paragraphs([story.description].into_iter().chain(criteria), story.others);
        TaskSpec {
            id: TaskId(story.id.to_string()),
            contract: Contract { title: story.title, details, ..Contract::default() },
            priority: priority(*rank),
            depends_on: story.depends_on.iter().flatten().map(|id| TaskId(id.to_string())).collect(),
            status: if story.passes { Status::Done } else { Status::Todo },
            ..TaskSpec::default()
        }
    };
    let mut tasks: Vec<_> = user_stories.into_iter().zip(&ranks).map(task).collect();
    let mut ranked: Vec<_> = tasks.iter_mut().zip(&ranks).collect();
    ranked.sort_by(|a, b| a.1.total_cmp(b.1));
    chain(ranked.into_iter().filter(|_| !names_dependencies).map(|(task, _)| task));
    Ok(Converted { purpose: purpose(description, others), tasks, tags_left_out: Vec::new() })
}
