//! `looper --dry-run`.

use super::output;
use super::project::Project;
use crate::backlog::requirement_files;
use crate::controller;
use crate::model::{Backlog, ProjectPath, Result, Settings, State, Task, text};
use crate::report::Preview;

pub fn print(
    project: &Project,
    name: &ProjectPath,
    backlog: Option<&Backlog>,
    state: &State,
    settings: &Settings,
) -> Result<()> {
    let run = state.run.as_ref().filter(|run| run.task_file == *name);
    let policy = &settings.policy;
    let mut lines = vec![
        format!("In {}, Looper would:", project.directory().display()),
        format!("  work with {}, at most {} at once", settings.worker, policy.jobs),
        format!("  plan, diagnose and review with {}", settings.reviewer),
    ];
    for (what, runner) in [("agents", &policy.runners.agents), ("checks", &policy.runners.checks)] {
        lines.extend(runner.as_ref().map(|runner| format!("  run {what} through {runner}")));
    }
    if project.repository.is_none() {
        lines.push("  create a git repository".into());
    }
    let planned = run.map(|run| run.commands.clone()).unwrap_or_default();
    for (what, user, planner) in
        [("set up", &policy.setup, &planned.setup), ("check", &policy.verify, &planned.verify)]
    {
        lines.push(match user.as_ref().or(planner.as_ref()) {
            _ if what == "check" && policy.no_verify => "  publish with no check".to_owned(),
            Some(command) => format!("  {what} with `{command}`"),
            None => format!("  {what} with what the planner finds"),
        });
    }
    match backlog {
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
    lines.extend(
        state
            .schedules
            .values()
            .filter(|job| job.is_active())
            .map(|job| format!("  run the job {} {}", job.name, job.routine.trigger)),
    );
    if run.is_none_or(|run| !run.is_complete()) {
        lines.push("  end with every check once more without caches, and a final review".into());
    }
    let masker = controller::masker()?;
    lines.iter().for_each(|line| output::result(text::one_line(&masker.text(line))));
    Ok(())
}

fn tasks(preview: &Preview) -> Vec<String> {
    let named = |task: &Task| format!("{} ({})", task.spec.id, text::headline(&task.spec.contract.title));
    let plan = (!preview.to_plan.is_empty()).then(|| format!("  plan {}", text::list(&preview.to_plan)));
    let ready = preview.ready.iter().map(|task| format!("  start {}", named(task)));
    let waiting = preview
        .waiting
        .iter()
        .map(|(task, others)| format!("  start {} after {}", named(task), text::list(others)));
    let left = preview.for_the_operator.iter().map(|task| format!("  leave {} to you", named(task)));
    plan.into_iter().chain(ready).chain(waiting).chain(left).collect()
}
