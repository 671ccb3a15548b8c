//! `looper do`.

mod outcome;

use std::path::PathBuf;
use std::process::ExitCode;

use super::project::Project;
use super::{output, request, run, start};
use crate::config::Flags;
use crate::controller;
use crate::git::Repository;
use crate::model::{
    Action, Commission, Context, Objective, Problem, ProjectPath, Result, Run, Settings, State, Task, text,
};
use crate::runtime::Holder;
use crate::store;

/// Settings that go with an objective, or that its controller must share. The others are those of the controller that works on it.
const OWN_SETTINGS: &[&str] = &[
    "setup",
    "verify",
    "cache",
    "protect",
    "guard_checks",
    "max_repairs",
    "max_cost",
    "max_tokens",
    "max_runtime",
    "sandbox",
    "check_network",
    "hidden_checks",
    "hide_env",
    "quiet",
    "verbose",
];

#[derive(clap::Args)]
pub struct Arguments {
    /// What is to be done
    objective: String,
    /// A command that passes once it is done; may repeat [default: verify]
    #[arg(long = "check", value_name = "COMMAND")]
    checks: Vec<String>,
    /// Fail a check that ran no tests
    #[arg(long)]
    test: bool,
    /// A new branch for the commit [default: looper/SLUG]
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// The folder in which the agent and the commands start [default: the project's]
    #[arg(long, value_name = "DIR")]
    workdir: Option<PathBuf>,
    /// Workers that may try, the first included [default: max_repairs + 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    attempts: Option<u32>,
    /// Call an agent even if the checks pass already
    #[arg(long)]
    allow_green: bool,
    /// Wait for the result (the default)
    #[arg(long, overrides_with = "detach")]
    wait: bool,
    /// Return at once
    #[arg(long)]
    detach: bool,
}

/// `is_detached` marks the copy that stays behind, whose objective is on record already.
pub fn run(arguments: &Arguments, flags: &Flags, is_detached: bool) -> Result<ExitCode> {
    let workdir = arguments
        .workdir
        .as_ref()
        .map(|given| {
            std::fs::read_dir(given).and_then(|_| given.canonicalize()).map_err(|error| {
                Problem::new(
                    format!("--workdir {}: {error}", given.display()),
                    "Name a folder in a git checkout.",
                )
            })
        })
        .transpose()?;
    let project = Project::nearest(
        &workdir.clone().map_or_else(std::env::current_dir, Ok).cannot("find the current directory")?,
    )?;
    let (repository, mut settings, state) =
        (project.require_repository()?.clone(), project.settings(flags)?, project.state()?);
    (settings.policy.errand, settings.policy.objectives_only) = (true, true);
    let start = run::Start {
        repository: repository.clone(),
        location: project.location(&state),
        settings: settings.clone(),
    };
    if is_detached {
        return start::leave_the_terminal().and_then(|()| run::control(start));
    }
    let controller = || Holder::of(&repository.common_dir).filter(|holder| !holder.errand);
    match controller() {
        Some(_) => say_what_joining_means(flags, &state),
        None => {
            project.require_means(flags, &settings)?;
            super::consent::ask_once(&project, &state, &mut settings)?;
        }
    }
    let folder = workdir.map_or(project.folder.clone(), |folder| project.path_from_top(&folder));
    if let Some(folder) = folder.as_ref().filter(|_| !settings.quiet) {
        output::note(format_args!(
            "The agent and the commands start in {}.",
            text::one_line(folder.as_ref())
        ));
    }
    let commission = commission(arguments, folder, &repository, &settings, &state)?;
    let branch = commission.branch.clone();
    settings.policy.objectives_only = false;
    request::send(&repository, &start.location, Ok(settings.clone()), Action::Do(Box::new(commission)))?;
    let objectives = store::read_state(&repository)?.unwrap_or_default().objectives.into_values();
    let own =
        objectives.filter(|run| run.delivery.as_ref().is_some_and(|delivery| delivery.branch == branch));
    let own =
        own.max_by_key(|run| run.started).ok_or("it is not in the journal").cannot("find the objective")?;

    if arguments.detach && own.objective_task().is_some_and(Task::is_open) {
        own.objective_task()
            .iter()
            .for_each(|task| output::result(format_args!("{} will be delivered to {branch}.", task.spec.id)));
        return if controller().is_some() {
            Ok(ExitCode::SUCCESS)
        } else {
            start::detach(&repository, &settings)
        };
    }
    let exit = match controller().is_none().then(|| run::control_quietly(start)) {
        Some(Ok((exit, _))) => Some(exit),
        // Another command may have started one just now.
        Some(Err(problem)) if controller().is_none() => return Err(problem),
        _ => outcome::follow(&repository, &own, state.last_event, &settings)?,
    };
    outcome::print(&repository, &own.id, exit.as_ref())
}

fn say_what_joining_means(flags: &Flags, state: &State) {
    let others = text::list(flags.keys().filter(|name| !OWN_SETTINGS.contains(name)).chain(&["environment"]));
    output::note(format_args!("Joining the running Looper, which has its own {others}."));
    if let Some(pause) = &state.pause {
        output::note(format_args!(
            "It is paused: {}. {}",
            text::one_line(&pause.message),
            text::one_line(&pause.action)
        ));
    }
}

fn commission(
    arguments: &Arguments,
    folder: Option<ProjectPath>,
    repository: &Repository,
    settings: &Settings,
    state: &State,
) -> Result<Commission> {
    let (policy, masker) = (&settings.policy, controller::masker()?);
    let wanted = masker.text(arguments.objective.trim());
    let mut checks = if arguments.checks.is_empty() {
        Vec::from_iter(policy.verify.clone())
    } else {
        arguments.checks.clone()
    };
    checks.retain(|check| !check.trim().is_empty());
    if wanted.is_empty() || checks.is_empty() {
        return Err(Problem::new(
            "`looper do` needs an objective and a check",
            "Write `looper do 'OBJECTIVE' --check 'COMMAND'`.",
        ));
    }
    if checks.iter().chain(&policy.setup).any(|command| masker.text(command) != *command) {
        return Err(Problem::new(
            "a command holds a secret's value, and would be stored in git",
            "Name its variable instead, in single quotes.",
        ));
    }
    let base = repository.head()?.ok_or_else(|| {
        Problem::new("a branch needs a commit to start from, and HEAD has none", "Make a first commit.")
    })?;
    let objective = Objective {
        setup: policy.setup.clone(),
        checks,
        cache: policy.cache.clone().unwrap_or_default(),
        must_run_tests: arguments.test,
        allow_green: arguments.allow_green,
        max_repairs: arguments.attempts.map_or(policy.max_repairs, |attempts| attempts - 1),
        protect: policy.protect.clone(),
        guard_checks: policy.guard_checks,
        defences: policy.defences.clone(),
        budget: policy.budget.clone(),
        allowances: 1,
    };
    let mut commission = Commission { text: wanted, base, branch: String::new(), folder, objective };
    let branch_of = |run: &'_ Run| run.delivery.as_ref().map(|delivery| delivery.branch.clone());
    commission.branch = match (
        &arguments.branch,
        state.objectives.values().find(|run| commission.is_about(run)).and_then(branch_of),
    ) {
        (Some(name), _) => new_branch(repository, name)?,
        (None, Some(earlier)) => earlier,
        (None, None) => {
            let promised: Vec<_> = state
                .runs()
                .filter(|run| run.is_pending_objective() || run.objective.is_none())
                .filter_map(branch_of)
                .collect();
            repository.default_branch_for(
                &text::slug(&commission.text),
                &promised.iter().map(String::as_str).collect::<Vec<_>>(),
            )?
        }
    };
    Ok(commission)
}

fn new_branch(repository: &Repository, name: &str) -> Result<String> {
    let refuse = |why| {
        Problem::new(
            format!("--branch {name:?} {why}"),
            "Choose another name. Looper moves no branch that it did not make.",
        )
    };
    if !repository.is_branch_name(name)? {
        return Err(refuse("is not a name that git accepts"));
    }
    repository.free_branch([name.to_owned()])?.ok_or_else(|| refuse("is taken by an existing branch"))
}
