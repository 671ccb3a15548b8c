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
    Action, BlockReason, Commission, Context, Objective, Problem, Result, Run, Settings, State, Target, text,
};
use crate::runtime::Holder;
use crate::store;

/// Settings that go with an objective. The others are those of the controller that works on it.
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
    "quiet",
    "verbose",
];

/// The controller's too, but not to be passed over with a mere remark.
const DEFENCES: &[&str] = &["hidden_checks", "check_network", "hide_env"];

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
            given.canonicalize().map_err(|error| {
                Problem::new(
                    format!("--workdir {}: {error}", given.display()),
                    "Name a folder in a git checkout.",
                )
            })
        })
        .transpose()?;
    let project = workdir.as_deref().map_or_else(Project::here, Project::at)?;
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
        Some(holder) => require_fit(&holder, &settings, flags)?,
        None => project.require_means(flags, &settings)?,
    }
    let folder = workdir.map_or(project.folder.clone(), |folder| project.path_from_top(&folder));
    let commission = Commission { folder, ..commission(arguments, &repository, &settings, &state)? };
    let branch = commission.branch.clone();
    let action = match state.objectives.values().find(|run| is_repeat(run, &commission)) {
        Some(earlier) => retry(earlier),
        None => Some(Action::Do(Box::new(commission))),
    };
    if let Some(action) = action {
        settings.policy.objectives_only = false;
        request::send(&repository, &start.location, Ok(settings.clone()), action)?;
    }
    let objectives = store::read_state(&repository)?.unwrap_or_default().objectives.into_values();
    let own =
        objectives.filter(|run| run.delivery.as_ref().is_some_and(|delivery| delivery.branch == branch));
    let own =
        own.max_by_key(|run| run.started).ok_or("it is not in the journal").cannot("find the objective")?;

    if arguments.detach {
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

fn require_fit(holder: &Holder, settings: &Settings, flags: &Flags) -> Result<()> {
    if settings.sandbox.is_some() && !holder.sandboxed {
        return Err(Problem::new("the running Looper has no sandbox", "End it with `looper stop` first."));
    }
    if let Some(name) = flags.keys().find(|name| DEFENCES.contains(name)) {
        return Err(Problem::new(
            format!("the running Looper has its own {name}, and cannot take another"),
            "Leave the flag out, or end that one with `looper stop` first.",
        ));
    }
    let ignored = text::list(flags.keys().filter(|name| !OWN_SETTINGS.contains(name)));
    if !ignored.is_empty() {
        output::note(format_args!("Joining the running Looper, which has its own {ignored}."));
    }
    Ok(())
}

/// Whoever gives the command again may have removed an obstacle that was not the task's own.
fn retry(earlier: &Run) -> Option<Action> {
    let task = earlier.objective_task()?;
    matches!(task.block_reason()?, BlockReason::Fault | BlockReason::BranchTaken).then(|| Action::Requeue {
        task: Target { id: task.spec.id.clone(), revision: None },
        fresh: false,
        agent: None,
    })
}

/// The same command again goes on with the first one's work.
fn is_repeat(run: &Run, wanted: &Commission) -> bool {
    is_about(run, &wanted.text, &wanted.objective.checks, &wanted.objective.setup)
        && run.delivery.as_ref().is_some_and(|own| own.branch == wanted.branch)
}

fn is_about(run: &Run, wanted: &str, checks: &[String], setup: &Option<String>) -> bool {
    let says = |task: &crate::model::Task| {
        [&task.spec.contract.title, &task.spec.contract.details].iter().any(|own| *own == wanted)
    };
    run.is_pending_objective()
        && run.objective_task().is_some_and(says)
        && run.objective.as_ref().is_some_and(|own| own.checks == checks && own.setup == *setup)
}

fn commission(
    arguments: &Arguments,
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
    let branch_of = |run: &'_ Run| run.delivery.as_ref().map(|delivery| delivery.branch.clone());
    let branch = match (
        &arguments.branch,
        state
            .objectives
            .values()
            .find(|run| is_about(run, &wanted, &checks, &policy.setup))
            .and_then(branch_of),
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
                &text::slug(&wanted),
                &promised.iter().map(String::as_str).collect::<Vec<_>>(),
            )?
        }
    };
    let objective = Objective {
        setup: policy.setup.clone(),
        checks,
        cache: policy.cache.clone().unwrap_or_default(),
        must_run_tests: arguments.test,
        allow_green: arguments.allow_green,
        max_repairs: arguments.attempts.map_or(policy.max_repairs, |attempts| attempts - 1),
        protect: policy.protect.clone(),
        guard_checks: policy.guard_checks,
        budget: policy.budget.clone(),
        allowances: 1,
    };
    Ok(Commission { text: wanted, base, branch, folder: None, objective })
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
