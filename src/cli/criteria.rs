//! `completion_doc`: the criteria for done, and the summary that is written once they are met.

use crate::cli::ui::output;
use crate::model::{
    COMPLETION_SUMMARY, Context, Exit, Problem, ProjectPath, Result, State, Terms, spending, text,
};

pub fn require_own_file(terms: &Terms, task_file: &ProjectPath) -> Result<()> {
    if terms.settings().completion_doc.as_deref() == Some(task_file.as_ref().as_ref()) {
        return Err(Problem::new(
            "the criteria for done cannot be in the task file, which Looper edits",
            "Put them in a file of their own.",
        ));
    }
    Ok(())
}

pub fn write_summary(root: &std::path::Path, exit: &Exit, state: &State) -> Result<()> {
    let run = state.current_run().filter(|run| run.meets_criteria_now() && exit.reason.exit_code() == 0);
    let Some((run, criteria)) = run.and_then(|run| Some((run, run.terms.criteria.as_ref()?))) else {
        return Ok(());
    };
    let Some(verdict) = &run.finish.verdict else { return Ok(()) };
    let mut parts = vec![
        format!("# {} is met", text::one_line(&criteria.name)),
        format!("A review of commit {} in run {} says:", verdict.commit.short(), run.id),
        text::printable(&verdict.summary),
    ];
    let mut section = |title: &str, lines: Vec<String>| {
        parts.extend((!lines.is_empty()).then(|| format!("## {title}\n\n- {}", lines.join("\n- "))));
    };
    section(
        "Criteria",
        verdict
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
