//! `completion_doc`: the criteria for done, and the summary that is written once they are met.

use super::output;
use super::project::Project;
use crate::controller;
use crate::model::{COMPLETION_SUMMARY, Context, Exit, Result, Settings, State, text};
use crate::report::spending;

/// An agent that could edit them would be its own judge.
pub fn load_criteria(
    project: &Project,
    task_file: &crate::model::ProjectPath,
    settings: &mut Settings,
) -> Result<()> {
    let Some(path) = &settings.completion_doc else { return Ok(()) };
    settings.policy.criteria = Some(controller::read_document(path, &controller::masker()?)?);
    let inside = path.canonicalize().ok().and_then(|path| project.path_from_top(&path));
    if inside.as_ref() == Some(task_file) {
        return Err(crate::model::Problem::new(
            "the criteria for done cannot be in the task file, which Looper edits",
            "Put them in a file of their own.",
        ));
    }
    settings.policy.protect.extend(inside.map(|path| format!("/{}", super::project::literal_pattern(&path))));
    Ok(())
}

pub fn write_summary(root: &std::path::Path, settings: &Settings, exit: &Exit, state: &State) -> Result<()> {
    let run =
        state.run.as_ref().filter(|run| run.has_met_criteria_as_it_is() && exit.reason.exit_code() == 0);
    let (Some(run), Some(criteria)) = (run, &settings.policy.criteria) else { return Ok(()) };
    let Some(judgement) = &run.finish.judgement else { return Ok(()) };
    let mut parts = vec![
        format!("# {} is met", text::one_line(&criteria.name)),
        format!("A review of commit {} in run {} says:", judgement.commit.short(), run.id),
        text::printable(&judgement.summary),
    ];
    let mut section = |title: &str, lines: Vec<String>| {
        parts.extend((!lines.is_empty()).then(|| format!("## {title}\n\n- {}", lines.join("\n- "))));
    };
    section(
        "Criteria",
        judgement
            .criteria
            .iter()
            .map(|one| text::one_line(&format!("{}: {}", one.criterion, one.evidence)))
            .collect(),
    );
    let tasks = |is_left: bool| {
        let tasks = run
            .listed_tasks()
            .into_iter()
            .filter(|task| task.is_required() && task.is_unfinished() == is_left);
        tasks.map(|task| format!("{}: {}", task.spec.id, text::headline(&task.spec.contract.title))).collect()
    };
    section("Done", tasks(false));
    section("Left undone", tasks(true));
    let totals = &run.totals;
    let usage = spending::of_run(&totals.counts, &totals.usage, &totals.shares, totals.times.active_seconds)
        .unwrap_or_default();
    section("Usage", usage.lines().map(str::to_owned).collect());

    let name = std::path::Path::new(run.task_file.as_ref()).with_extension(COMPLETION_SUMMARY);
    parts.retain(|part| !part.is_empty());
    crate::runtime::write_whole(&root.join(&name), &(parts.join("\n\n") + "\n")).cannot_at("write", &name)?;
    output::result(format_args!(
        "\nThe criteria for done are met. {} says how.",
        text::one_line(&name.display().to_string())
    ));
    Ok(())
}
