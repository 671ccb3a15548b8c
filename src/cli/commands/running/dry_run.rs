//! `looper --dry-run`.

use crate::backlog::{is_plainly_a_requirement, requirement_files};
use crate::cli::project::Project;
use crate::cli::ui::output;
use crate::controller::{self, Start};
use crate::engine::StartTerms;
use crate::model::{Agents, Backlog, DestinationKind, ProjectPath, Result, Run, State, Task, Terms, text};
use crate::report::{Difference, Preview, since_the_last_check};

pub fn print(
    project: &Project,
    backlog: Option<&Backlog>,
    state: &State,
    start: &Start,
    terms: &StartTerms,
) -> Result<()> {
    let run = state.current_run().filter(|run| run.task_file == start.location.task_file);
    let terms = run.and_then(|run| terms.by_run.get(&run.id)).unwrap_or(&terms.own);
    let complete_run = run.filter(|run| run.is_complete());
    let mut work = Vec::new();
    if let Some((run, repository)) = complete_run.zip(project.repository.as_ref()) {
        let has_new_commands =
            (terms.setup(), terms.project_checks()) != (run.terms.setup(), run.terms.project_checks());
        work.extend(has_new_commands.then(|| "  run the new commands, and open a task if one fails".into()));
        work.extend(after_edits(run, since_the_last_check(repository, run)?));
    }
    work.extend(backlog_work(project, backlog, state, run, &start.location.task_file));
    let schedules = state.schedules.values().filter(|schedule| schedule.is_active());
    work.extend(schedules.map(|own| format!("  run the schedule {} {}", own.name, own.definition.trigger)));
    let has_other_runs = state.runs.values().any(|run| run.has_unfinished_work() || run.listens_to_forge());
    if complete_run.is_some() && work.is_empty() && !has_other_runs {
        output::result(
            "The run is complete, and you have changed nothing since, so Looper would call no agent.",
        );
        return Ok(());
    }

    let destination = match (run.filter(|run| !run.is_complete()), start.settings.deliver) {
        (Some(run), _) => run.destination.to_string(),
        (None, Some(DestinationKind::Branch)) => "a new branch".into(),
        (None, Some(DestinationKind::PullRequest)) => "a pull request".into(),
        (None, Some(DestinationKind::WorkingDirectory) | None) => "the working directory".into(),
    };
    let mut lines = vec![format!("In {}, Looper would:", project.directory().display())];
    lines.extend(agents(start, terms));
    lines.extend(project.repository.is_none().then(|| "  create a git repository".into()));
    lines.extend(commands(start, terms, run));
    lines.extend(work);
    lines.push(format!("  deliver finished work to {destination}"));
    if complete_run.is_none() {
        lines.push("  end with all checks in a fresh checkout, and a review of the whole work".into());
    }
    let masker = controller::masker()?;
    lines.iter().for_each(|line| output::result(text::one_line(&masker.text(line))));
    Ok(())
}

fn agents(Start { settings, .. }: &Start, terms: &Terms) -> Vec<String> {
    let (agents, runners) = (Agents::of(terms, &settings.known_agents), settings.runners());
    let mut lines = vec![
        format!("  work with {}, at most {} at once", agents.worker, settings.workers),
        format!("  plan, diagnose and review with {}", agents.reviewer),
    ];
    for (what, runner) in [("agents", runners.agents), ("checks", runners.checks)] {
        lines.extend(runner.as_ref().map(|runner| format!("  run {what} through {runner}")));
    }
    lines
}

fn commands(start: &Start, terms: &Terms, run: Option<&Run>) -> [String; 2] {
    let is_planned = run.is_some_and(|run| run.tasks().any(|task| task.totals.attempts > 0));
    let line = |what: &str, command: Option<&String>, is_the_users: bool| match command {
        Some(command) => format!("  {what} with `{command}`"),
        None if is_the_users || is_planned => format!("  {what} with no command of the project's"),
        None => format!("  {what} with a command that the planner finds"),
    };
    let checks = Some(terms.project_checks().join("\n")).filter(|checks| !checks.is_empty());
    let check = match start.options.no_verify {
        true => "  run no check".to_owned(),
        false => line("check each change", checks.as_ref(), terms.is_check_the_users()),
    };
    [line("prepare each workspace", terms.setup(), terms.is_setup_the_users()), check]
}

fn backlog_work(
    project: &Project,
    backlog: Option<&Backlog>,
    state: &State,
    run: Option<&Run>,
    task_file: &ProjectPath,
) -> Vec<String> {
    let sources = match backlog {
        Some(backlog) if backlog.has_only_requirements() => backlog.purpose.source_files.clone(),
        Some(backlog) => return tasks(&Preview::new(backlog, run)),
        None => requirement_files(&project.directory()),
    };
    let is_asked_for = backlog.is_some()
        || state.schedules.is_empty()
        || sources.iter().any(|name| is_plainly_a_requirement(name));
    Vec::from_iter(
        is_asked_for.then(|| format!("  have the planner write {task_file} from {}", text::list(sources))),
    )
}

/// What the user's edits since a run was complete would lead to.
fn after_edits(run: &Run, difference: Option<Difference>) -> Option<String> {
    let Difference::Edits(paths) = difference? else {
        return Some("  wait for you, since finished work is gone from your files".into());
    };
    let sources = run.purpose.source_files.iter().filter_map(|name| ProjectPath::parse(name));
    let changed =
        sources.map(|name| name.inside(run.folder.as_ref())).filter(|name| paths.contains(&name.to_string()));
    Some(match text::list(changed) {
        none if none.is_empty() => {
            format!("  run the checks again, since you have changed {}", text::list(paths))
        }
        changed => format!(
            "  open a new run, have the planner make tasks of what is new in {changed}, and work on them"
        ),
    })
}

fn tasks(preview: &Preview) -> Vec<String> {
    let named = |task: &Task| format!("{} ({})", task.spec.id, text::headline(&task.spec.contract.title));
    let plan = (!preview.to_plan.is_empty())
        .then(|| format!("  have the planner choose checks for {}", text::list(&preview.to_plan)));
    let ready = preview.ready.iter().map(|task| format!("  start {}", named(task)));
    let waiting = preview
        .waiting
        .iter()
        .map(|(task, others)| format!("  start {} after {}", named(task), text::list(others)));
    let left = preview.for_the_operator.iter().map(|task| format!("  leave {} to you", named(task)));
    plan.into_iter().chain(ready).chain(waiting).chain(left).collect()
}
