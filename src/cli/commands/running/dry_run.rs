//! `looper --dry-run`.

use crate::backlog::requirement_files;
use crate::cli::project::Project;
use crate::cli::ui::output;
use crate::controller::{self, Start};
use crate::engine::StartTerms;
use crate::model::{Agents, Backlog, DestinationKind, ProjectPath, Result, Run, State, Task, text};
use crate::report::{Difference, Preview, since_the_last_check};

pub fn print(
    project: &Project,
    backlog: Option<&Backlog>,
    state: &State,
    start: &Start,
    terms: &StartTerms,
) -> Result<()> {
    let (name, settings) = (&start.location.task_file, &start.settings);
    let run = state.current_run().filter(|run| run.task_file == *name);
    let terms = run.and_then(|run| terms.by_run.get(&run.id)).unwrap_or(&terms.own);
    let (agents, runners) = (Agents::of(terms, &settings.known_agents), settings.runners());
    let has_open_tasks =
        backlog.map(|backlog| tasks(&Preview::new(backlog, run))).is_none_or(|all| !all.is_empty());
    let after_complete_run = match run.filter(|run| run.is_complete()).zip(project.repository.as_ref()) {
        Some((run, repository)) => Some(after_edits(run, since_the_last_check(repository, run)?)),
        None => None,
    };
    let has_other_work = !state.schedules.is_empty()
        || state.runs.values().any(|run| run.has_unfinished_work() || run.listens_to_forge());
    if after_complete_run == Some(None) && !has_open_tasks && !has_other_work {
        output::result(
            "The run is complete, and you have changed nothing since, so Looper would call no agent.",
        );
        return Ok(());
    }
    let mut lines = vec![
        format!("In {}, Looper would:", project.directory().display()),
        format!("  work with {}, at most {} at once", agents.worker, settings.workers),
        format!("  plan, diagnose and review with {}", agents.reviewer),
    ];
    for (what, runner) in [("agents", runners.agents), ("checks", runners.checks)] {
        lines.extend(runner.as_ref().map(|runner| format!("  run {what} through {runner}")));
    }
    if project.repository.is_none() {
        lines.push("  create a git repository".into());
    }
    let checks = Some(terms.project_checks().join("\n")).filter(|checks| !checks.is_empty());
    for (what, command, is_the_users) in [
        ("prepare each workspace", terms.setup().cloned(), terms.is_setup_the_users()),
        ("check each change", checks, terms.is_check_the_users()),
    ] {
        lines.push(match command {
            _ if what == "check each change" && start.options.no_verify => {
                "  deliver the work with no check".to_owned()
            }
            Some(command) => format!("  {what} with `{command}`"),
            None if is_the_users
                || run.is_some_and(|run| run.tasks().any(|task| task.totals.attempts > 0)) =>
            {
                format!("  {what} with no command of the project's")
            }
            None => format!("  {what} with a command that the planner finds"),
        });
    }
    lines.extend(after_complete_run.flatten());
    match backlog {
        Some(backlog) if backlog.has_only_requirements() => lines.push(format!(
            "  have the planner write {name} from {}",
            text::list(&backlog.purpose.source_files)
        )),
        Some(backlog) => lines.extend(tasks(&Preview::new(backlog, run))),
        None if !state.schedules.is_empty()
            && !requirement_files(&project.directory())
                .iter()
                .any(|name| crate::backlog::is_plainly_a_requirement(name)) => {}
        None => lines.push(format!(
            "  have the planner write {name} from {}",
            text::list(requirement_files(&project.directory()))
        )),
    }
    let destination = match (run.filter(|run| !run.is_complete()), settings.deliver) {
        (Some(run), _) => run.destination.to_string(),
        (None, Some(DestinationKind::Branch)) => "a new branch".into(),
        (None, Some(DestinationKind::PullRequest)) => "a pull request".into(),
        (None, Some(DestinationKind::WorkingDirectory) | None) => "the working directory".into(),
    };
    lines.push(format!("  deliver finished work to {destination}"));
    lines.extend(
        state
            .schedules
            .values()
            .filter(|schedule| schedule.is_active())
            .map(|schedule| format!("  run the schedule {} {}", schedule.name, schedule.definition.trigger)),
    );
    if run.is_none_or(|run| !run.is_complete()) {
        lines.push("  end with all checks in a fresh checkout, and a review of the whole work".into());
    }
    let masker = controller::masker()?;
    lines.iter().for_each(|line| output::result(text::one_line(&masker.text(line))));
    Ok(())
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
