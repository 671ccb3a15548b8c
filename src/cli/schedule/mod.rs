//! `looper schedule`.

mod add;

use console::style;

use super::project::Project;
use super::{output, steer};
use crate::config::Flags;
use crate::model::{Action, Lifetime, Limits, Result, ScheduleRequest, ScheduleVerb, Terms, text};
use crate::report::ScheduleLine;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print an array of the jobs, as they are afterwards
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Add a job, with one trigger and one action
    Add(Box<add::Arguments>),
    /// Show each job and how it stands (the default)
    List,
    /// Make a job due at once
    Now(Which),
    /// Start no more runs of a job
    Pause(Which),
    /// Go on with a job that is paused
    Resume(Which),
    /// Delete a job, and cancel its run
    Remove(Which),
}

#[derive(clap::Args)]
struct Which {
    /// Its id or name, or `all`
    job: String,
}

pub fn run(Arguments { command, json }: Arguments, flags: &Flags) -> Result<()> {
    let mut project = Project::here()?;
    let steering = |Which { job }, verb| Some(ScheduleRequest::Steer { which: job, verb });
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
    match request.map(Action::Schedule) {
        Some(action) if json => output::note(text::one_line(&steer::ask(&project, flags, action)?)),
        Some(action) => return steer::send(&project, flags, action),
        None => {}
    }
    let jobs = ScheduleLine::all(&project.observer()?.scene);
    if json {
        return output::json(&jobs);
    }
    output::result(if jobs.is_empty() {
        "There is no job. `looper schedule add --help` shows how to add one.".into()
    } else {
        jobs.iter().map(describe).collect::<Vec<_>>().join("\n\n")
    });
    Ok(())
}

fn describe(job: &ScheduleLine) -> String {
    let name =
        if job.name == job.id { job.id.clone() } else { format!("{} {}", job.id, text::one_line(&job.name)) };
    let last = job.last.iter().map(|last| {
        let when = output::local_time(last.time, "%a %H:%M");
        format!(
            "{}, {} failed; the last, {}, {when}: {}. {}",
            text::count(job.runs as usize, "run"),
            job.failures,
            last.task,
            last.result,
            text::headline(&last.summary)
        )
    });
    let items =
        (job.waiting_items > 0).then(|| format!("{} waiting", text::count(job.waiting_items, "item")));
    let lines = [
        job.routine.trigger.to_string(),
        job.routine.action.to_string(),
        options(&job.routine.terms, &job.routine.limits),
    ];
    let lines: Vec<_> = lines.into_iter().chain(items).chain(last).filter(|line| !line.is_empty()).collect();
    format!(
        "{}  {}\n{}",
        style(name).bold(),
        text::one_line(&job.description),
        output::indent(&lines.join("\n"), 2)
    )
}

/// As they would be typed.
fn options(terms: &Terms, limits: &Limits) -> String {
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
        ("timeout", time(terms.timeout_seconds)),
        ("preflight", terms.preflight.clone()),
        ("verify", terms.verify.clone()),
        ("postrun", terms.postrun.clone()),
        ("progress-file", terms.progress_file.as_ref().map(ToString::to_string)),
        (
            "compact-every",
            terms.compact_every.map(|every| match every {
                Lifetime::Runs(runs) => runs.to_string(),
                Lifetime::Seconds(seconds) => text::brief_span(seconds),
            }),
        ),
    ];
    let valued = valued
        .into_iter()
        .chain(terms.include_files.iter().map(|path| ("include-file", Some(path.to_string()))));
    let valued = valued.filter_map(|(name, value)| {
        Some(format!("--{name} {}", shell_words::quote(&text::headline(&value?))))
    });
    let switches = [
        ("--safe", terms.safe),
        ("--keep-context", terms.keep_context),
        ("--pause-on-verify-fail", terms.pause_on_verify_fail),
    ];
    valued
        .chain(switches.into_iter().filter(|(_, is_on)| *is_on).map(|(name, _)| name.to_owned()))
        .collect::<Vec<_>>()
        .join(" ")
}
