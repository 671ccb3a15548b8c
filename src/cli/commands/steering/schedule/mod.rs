//! `looper schedule`.

mod add;

use crossterm::style::{Stylize, style};

use super::steer;
use crate::cli::project::Project;
use crate::cli::ui::output;
use crate::config::Flags;
use crate::model::{
    Action, ControllerAction, ConversationLimit, Result, ScheduleLimits, ScheduleOptions, ScheduleRequest,
    ScheduleVerb, text,
};
use crate::report::ScheduleLine;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print an array of the schedules, as they are afterwards
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Add a schedule, with one trigger and one action
    Add(Box<add::Arguments>),
    /// Show each schedule and how it stands (the default)
    List,
    /// Make a schedule due at once
    Now(Which),
    /// Start no more runs of a schedule
    Pause(Which),
    /// Go on with a schedule that is paused
    Resume(Which),
    /// Delete a schedule, and cancel its run
    Remove(Which),
}

#[derive(clap::Args)]
struct Which {
    /// The schedule's id or name, or `all`
    #[arg(value_name = "SCHEDULE")]
    schedule: String,
}

pub fn run(Arguments { command, json }: Arguments, flags: &Flags) -> Result<()> {
    let mut project = Project::here()?;
    let steering = |Which { schedule }, verb| Some(ScheduleRequest::Steer { which: schedule, verb });
    let request = match command.unwrap_or(Command::List) {
        Command::List => None,
        Command::Add(arguments) => {
            let request = arguments.into_request(&project, flags)?;
            if project.repository.is_none() {
                project.ensure_repository(&project.settings(flags)?)?;
            }
            Some(request)
        }
        Command::Now(which) => steering(which, ScheduleVerb::Now),
        Command::Pause(which) => steering(which, ScheduleVerb::Pause),
        Command::Resume(which) => steering(which, ScheduleVerb::Resume),
        Command::Remove(which) => steering(which, ScheduleVerb::Remove),
    };
    match request.map(|request| Action::Controller(ControllerAction::Schedule(request))) {
        Some(action) if json => output::note(text::one_line(&steer::ask(&project, flags, action)?)),
        Some(action) => return steer::send(&project, flags, action),
        None => {}
    }
    let schedules = ScheduleLine::all(&project.observer()?.view);
    if json {
        return output::json(&schedules);
    }
    output::result(if schedules.is_empty() {
        "There is no schedule. `looper schedule add --help` shows how to add one.".into()
    } else {
        schedules.iter().map(describe).collect::<Vec<_>>().join("\n\n")
    });
    Ok(())
}

fn describe(schedule: &ScheduleLine) -> String {
    let name = if schedule.name == schedule.id {
        schedule.id.clone()
    } else {
        format!("{} {}", schedule.id, text::one_line(&schedule.name))
    };
    let last = schedule.last.iter().map(|last| {
        let when = output::local_time(last.time, "%a %H:%M");
        format!(
            "{}, {} failed; the last, {}, {when}: {}. {}",
            text::count(schedule.runs as usize, "run"),
            schedule.failures,
            last.task,
            last.result.shown(),
            text::headline(&last.summary)
        )
    });
    let items = (schedule.waiting_items > 0)
        .then(|| format!("{} waiting", text::count(schedule.waiting_items, "item")));
    let lines = [
        schedule.definition.trigger.to_string(),
        schedule.definition.action.to_string(),
        options(&schedule.definition.options, &schedule.definition.limits),
    ];
    let lines: Vec<_> = lines.into_iter().chain(items).chain(last).filter(|line| !line.is_empty()).collect();
    format!(
        "{}  {}\n{}",
        style(name).bold(),
        text::one_line(&schedule.description),
        output::indent(&lines.join("\n"), 2)
    )
}

/// A schedule's options, as they would be typed.
fn options(options: &ScheduleOptions, limits: &ScheduleLimits) -> String {
    let (number, time) = (
        |given: Option<u32>| given.map(|number| number.to_string()),
        |given: Option<f64>| given.map(text::brief_span),
    );
    let valued = [
        ("max-runs", number(limits.max_runs)),
        ("max-runtime", time(limits.max_runtime_seconds)),
        ("max-failures", number(limits.max_failures)),
        ("max-per-hour", number(limits.max_per_hour)),
        ("batch", number(limits.batch)),
        ("timeout", time(options.timeout_seconds)),
        ("preflight", options.preflight.clone()),
        ("verify", options.verify.clone()),
        ("postrun", options.postrun.clone()),
        ("progress-file", options.progress_file.as_ref().map(ToString::to_string)),
        (
            "compact-every",
            options.compact_every.map(|every| match every {
                ConversationLimit::Runs(runs) => runs.to_string(),
                ConversationLimit::Seconds(seconds) => text::brief_span(seconds),
            }),
        ),
    ];
    let valued = valued
        .into_iter()
        .chain(options.include_files.iter().map(|path| ("include-file", Some(path.to_string()))));
    let valued = valued.filter_map(|(name, value)| {
        Some(format!("--{name} {}", shell_words::quote(&text::headline(&value?))))
    });
    let switches = [
        ("--safe", options.safe),
        ("--keep-context", options.keep_context),
        ("--pause-on-verify-fail", options.pause_on_verify_fail),
    ];
    valued
        .chain(switches.into_iter().filter(|(_, is_on)| *is_on).map(|(name, _)| name.to_owned()))
        .collect::<Vec<_>>()
        .join(" ")
}
