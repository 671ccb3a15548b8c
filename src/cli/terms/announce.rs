//! Before anything runs, tells the user which terms have changed, which are kept, and what a fetched run would run.

use std::collections::{BTreeSet, HashSet};

use super::offer;
use crate::cli::ui::output;
use crate::engine::StartTerms;
use crate::model::{
    Offer, Run, RunSettings, Schedule, ScheduleAction, ScheduleDefinition, ScheduleOptions, State, Terms,
    Trigger, text,
};

/// The commands of a fetched run are shown even with `quiet`.
pub fn print(state: &State, terms: &StartTerms, offer: &Offer, quiet: bool) {
    let runs = || state.runs.values().filter_map(|run| Some((run, terms.by_run.get(&run.id)?)));
    if !quiet {
        runs().for_each(|(run, terms)| print_changes(run, terms));
        let kept = offer::kept(&terms.own, offer).into_iter();
        let kept = kept.map(|(name, term)| format!("{name} = {}", text::headline(&term.shown().to_string())));
        print_list(
            "The run keeps these settings from an earlier start. A flag with a new value changes one:",
            kept,
        );
        let earlier = state
            .current
            .iter()
            .filter_map(|id| terms.by_run.get(id))
            .flat_map(|terms| offer::kept(terms, offer));
        let dropped = earlier.filter(|(name, term)| terms.own.values().given.get(name) != Some(term));
        print_list(
            "The last run had these settings, and a new one gets them only if you give them again:",
            dropped.map(|(name, term)| format!("{name} = {}", text::headline(&term.shown().to_string()))),
        );
    }
    let doubtful: BTreeSet<_> =
        runs().flat_map(|(run, _)| run.terms.values().doubtful_settings(offer)).collect();
    print_list(
        "A fetched run may have brought this looper.toml, so these count only once you commit it, or as flags:",
        doubtful.into_iter().map(str::to_owned),
    );
    let fetched: Vec<_> =
        runs().filter(|(run, _)| run.terms.values().repository != offer.repository).collect();
    let mut commands: Vec<_> =
        fetched.iter().flat_map(|(run, terms)| commands_of(run, terms, offer)).collect();
    // Schedules belong to no run, so only the runs beside them tell whether they were fetched.
    let was_elsewhere =
        state.session.as_ref().is_some_and(|session| session.home.repository != offer.repository);
    if !fetched.is_empty() || was_elsewhere {
        commands.extend(state.schedules.values().flat_map(|schedule| commands_of_schedule(schedule)));
    }
    print_commands(commands);
}

/// For a command that runs the checks of one run. Nothing is printed unless that was fetched.
pub fn print_fetched_commands(run: &Run, terms: &Terms, offer: &Offer) {
    if run.terms.values().repository != offer.repository {
        print_commands(commands_of(run, terms, offer));
    }
}

fn print_commands(mut commands: Vec<(String, String)>) {
    let mut seen = HashSet::new();
    commands.retain(|(_, command)| !command.trim().is_empty() && seen.insert(command.clone()));
    let lines = commands.into_iter().map(|(what, command)| {
        format!("{}: {}", text::one_line(&what), command.trim().replace('\n', "\n    "))
    });
    print_list(
        "This run comes from another repository, and brings these commands. They may run on this machine:",
        lines,
    );
}

pub fn print_changes(run: &Run, terms: &Terms) {
    let whose = run.source.single_task().map_or("the run".to_owned(), ToString::to_string);
    let changes = terms.values().changes_since(run.terms.values());
    // A run that a steering command opened, or that was stored without terms, gets its first ones now.
    let heading = if run.terms.values().place.is_empty() {
        format!("From now on, {whose} has these settings:")
    } else {
        format!("The settings of {whose} have changed:")
    };
    print_list(&heading, changes.iter().map(ToString::to_string));
}

fn print_list(heading: &str, lines: impl Iterator<Item = String>) {
    let lines: Vec<_> = lines.map(|line| output::indent(&line, 2)).collect();
    if !lines.is_empty() {
        output::note(format_args!("{heading}\n{}", lines.join("\n")));
    }
}

/// Each with what it is for. Those that this machine's own settings give too are left out.
fn commands_of(run: &Run, terms: &Terms, offer: &Offer) -> Vec<(String, String)> {
    let is_command = |name: &str| {
        RunSettings::DEFINITIONS.iter().any(|setting| setting.name == name && setting.is_command())
    };
    let given = offer::kept(terms, offer).into_iter().filter(|(name, _)| is_command(name));
    let given = given.map(|(name, term)| (name, term.shown().to_string()));
    let setup = terms
        .checks
        .planned_setup
        .iter()
        .filter(|_| !terms.is_setup_the_users())
        .map(|setup| ("setup".to_owned(), setup));
    let format = terms.format().filter(|_| terms.settings().format.is_none());
    let setup = setup.chain(format.map(|format| ("format".to_owned(), format)));
    let checks = terms
        .checks
        .objective
        .iter()
        .chain(terms.checks.planned.iter().filter(|_| terms.settings().verify.is_none()));
    let of_tasks = run.tasks().flat_map(|task| {
        let of_schedule = task.scheduled.iter().flat_map(|own| commands_in(&own.action, &own.options));
        task.own_check()
            .into_iter()
            .chain(of_schedule)
            .map(|command| (format!("task {}", task.spec.id), command))
    });
    let others = setup.chain(checks.map(|check| ("check".to_owned(), check))).chain(of_tasks);
    given.chain(others.map(|(what, command)| (what, command.clone()))).collect()
}

fn commands_of_schedule(schedule: &Schedule) -> Vec<(String, String)> {
    let ScheduleDefinition { trigger, action, options, .. } = &schedule.definition;
    let poll = if let Trigger::When { command, .. } = trigger { Some(command) } else { None };
    poll.into_iter()
        .chain(commands_in(action, options))
        .map(|command| (format!("schedule {}", schedule.name), command.clone()))
        .collect()
}

fn commands_in<'a>(
    action: &'a ScheduleAction,
    options: &'a ScheduleOptions,
) -> impl Iterator<Item = &'a String> {
    let shell = if let ScheduleAction::Shell { command, .. } = action { Some(command) } else { None };
    options.preflight.iter().chain(shell).chain(&options.verify).chain(&options.postrun)
}
