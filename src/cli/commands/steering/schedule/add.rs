//! `looper schedule add`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::ArgGroup;

use crate::cli::project::Project;
use crate::cli::ui::output;
use crate::config::Flags;
use crate::controller::{self, WatchedStamps};
use crate::model::settings::formats::duration;
use crate::model::{
    Context, ConversationLimit, Problem, ProjectPath, Result, ScheduleAction, ScheduleDefinition,
    ScheduleLimits, ScheduleOptions, ScheduleRequest, Trigger, text,
};

const TRIGGER: &str = "Trigger, one of";
const ACTION: &str = "Action, one of";
const LIMITS: &str = "Limits";
const CONTEXT: &str = "Around each run";
const LONGEST_NAME: usize = 60;
/// The default cap for a watch that calls an agent, since a log or another schedule may write to the watched files.
const WATCHED_RUNS_PER_HOUR: u32 = 12;

#[derive(clap::Args)]
#[command(group = ArgGroup::new("trigger").required(true), group = ArgGroup::new("action").required(true))]
pub struct Arguments {
    /// The schedule's name; one that exists already is updated [default: its id]
    #[arg(long)]
    name: Option<String>,

    /// Run whenever no other work is left
    #[arg(long, group = "trigger", help_heading = TRIGGER)]
    idle: bool,
    /// Run at this interval, starting one interval from now
    #[arg(long, group = "trigger", value_name = "TIME", value_parser = seconds, help_heading = TRIGGER)]
    every: Option<f64>,
    /// Run once, after this time
    #[arg(long, group = "trigger", value_name = "TIME", value_parser = seconds, help_heading = TRIGGER)]
    after: Option<f64>,
    /// Run when this file or folder changes; may repeat
    #[arg(long, group = "trigger", value_name = "PATH", help_heading = TRIGGER)]
    watch: Vec<PathBuf>,
    /// Poll this command, and run once for each new line that it prints
    #[arg(long, group = "trigger", value_name = "COMMAND", help_heading = TRIGGER)]
    when: Option<String>,

    /// A task for a worker. One that starts with / is the agent's slash command
    #[arg(long, group = "action", value_name = "TEXT", help_heading = ACTION)]
    prompt: Option<String>,
    /// A task for a worker, from a file that is read now
    #[arg(long, group = "action", value_name = "FILE", help_heading = ACTION)]
    prompt_file: Option<PathBuf>,
    /// A read-only question, whose answer is recorded
    #[arg(long, group = "action", value_name = "TEXT", help_heading = ACTION)]
    ask: Option<String>,
    /// A command to run in a workspace; its changes are dropped
    #[arg(long, group = "action", value_name = "COMMAND", help_heading = ACTION)]
    shell: Option<String>,

    /// Run it at once the first time
    #[arg(long, conflicts_with_all = ["after", "when"])]
    now: bool,
    /// With --when, how often to poll [default: the poll setting]
    #[arg(long, value_name = "TIME", value_parser = seconds, conflicts_with_all = ["idle", "every", "after", "watch"])]
    poll_every: Option<f64>,
    /// With --shell, give a failure to a worker
    #[arg(long, conflicts_with_all = ["prompt", "prompt_file", "ask"])]
    repair: bool,

    /// End the schedule after this many runs
    #[arg(long, value_name = "N", value_parser = count(), help_heading = LIMITS)]
    max_runs: Option<u32>,
    /// End the schedule this long from now
    #[arg(long = "max-runtime", value_name = "TIME", value_parser = seconds, help_heading = LIMITS)]
    lifetime: Option<f64>,
    /// Pause the schedule after this many failed runs in a row; 0 for never
    #[arg(long, value_name = "N", default_value_t = 3, help_heading = LIMITS)]
    max_failures: u32,
    /// Pause the schedule at a failed check, and pay for no repair
    #[arg(long, help_heading = LIMITS)]
    pause_on_verify_fail: bool,
    /// Start at most this many runs in any hour [default: 12 for a --watch that calls an agent]
    #[arg(long, value_name = "N", value_parser = count(), help_heading = LIMITS)]
    max_per_hour: Option<u32>,
    /// The time limit of one run, its checks and repairs included
    #[arg(long = "timeout", value_name = "TIME", value_parser = seconds, help_heading = LIMITS)]
    run_timeout: Option<f64>,
    /// How many lines or changed files one run takes [default: 1 for --when, all for --watch]
    #[arg(long, value_name = "N", value_parser = count(), conflicts_with_all = ["idle", "every", "after"], help_heading = LIMITS)]
    batch: Option<u32>,

    /// A command that runs after the project's setup. If it fails, no agent is called
    #[arg(long, value_name = "COMMAND", help_heading = CONTEXT)]
    preflight: Option<String>,
    /// A check that has to pass besides the project's
    #[arg(long = "verify", value_name = "COMMAND", help_heading = CONTEXT)]
    own_check: Option<String>,
    /// A command that runs in your own folder after each run
    #[arg(long, value_name = "COMMAND", help_heading = CONTEXT)]
    postrun: Option<String>,
    /// A file that the agent reads before each run, and updates afterwards
    #[arg(long, value_name = "FILE", conflicts_with = "ask", help_heading = CONTEXT)]
    progress_file: Option<PathBuf>,
    /// A file to show to the agent; may repeat
    #[arg(long, value_name = "FILE", help_heading = CONTEXT)]
    include_file: Vec<PathBuf>,
    /// Tell the agent to avoid destructive commands, and use the sandbox even if it is off for the run
    #[arg(long, help_heading = CONTEXT)]
    safe: bool,
    /// Resume the same conversation each time
    #[arg(long, help_heading = CONTEXT)]
    keep_context: bool,
    /// Start a new conversation from a summary after so many runs, or a time such as 2h
    #[arg(long, value_name = "N|TIME", value_parser = lifetime, requires = "keep_context", help_heading = CONTEXT)]
    compact_every: Option<ConversationLimit>,
}

fn seconds(text: &str) -> Result<f64, String> {
    let time = duration(text).and_then(|time| {
        (time >= Duration::from_millis(100)).then_some(time).ok_or("at least a tenth of a second")
    });
    time.map(|time| time.as_secs_f64()).map_err(|expected| format!("give {expected}"))
}

fn count() -> clap::builder::RangedI64ValueParser<u32> {
    clap::value_parser!(u32).range(1..)
}

fn lifetime(text: &str) -> Result<ConversationLimit, String> {
    text.parse()
        .ok()
        .filter(|runs| *runs > 0)
        .map(ConversationLimit::Runs)
        .map_or_else(|| seconds(text).map(ConversationLimit::Seconds), Ok)
}

impl Arguments {
    pub fn into_request(self, project: &Project, flags: &Flags) -> Result<ScheduleRequest> {
        let masker = controller::masker()?;
        let words = |given: &String| {
            Some(masker.text(given.trim()))
                .filter(|words| !words.is_empty())
                .ok_or_else(|| Problem::new("the schedule has no text", "Say what it is to do."))
        };
        let command = |given: &String| match given.trim() {
            "" => Err(Problem::new("a command is empty", "Give it, or leave its option out.")),
            given if masker.text(given) != given => Err(Problem::new(
                "a command holds a secret's value, and would be stored in git",
                "Name its variable instead, in single quotes.",
            )),
            given => Ok(given.to_owned()),
        };
        let optional = |given: &Option<String>| given.as_ref().map(command).transpose();
        let file = |given: &PathBuf| {
            inside(project, given)?.filter(|_| !given.is_dir()).ok_or_else(|| {
                Problem::new(format!("{} is no file", given.display()), "Name one in the project.")
            })
        };

        let trigger = match (self.every, self.after, &self.when) {
            _ if self.idle => Trigger::Idle,
            (Some(seconds), ..) => Trigger::Every { seconds },
            (_, Some(seconds), _) => Trigger::After { seconds },
            (.., Some(when)) => Trigger::When { command: command(when)?, seconds: self.poll_every },
            _ => {
                let paths: Option<_> =
                    self.watch.iter().map(|given| inside(project, given)).collect::<Result<_>>()?;
                Trigger::Watch { paths: paths.unwrap_or_default() }
            }
        };
        let action = match (&self.prompt_file, &self.ask, &self.shell) {
            (Some(path), ..) => {
                ScheduleAction::Prompt { text: words(&controller::read_document(path, &masker)?.text)? }
            }
            (_, Some(question), _) => ScheduleAction::Ask { text: words(question)? },
            (.., Some(shell)) => ScheduleAction::Shell { command: command(shell)?, repair: self.repair },
            _ => ScheduleAction::Prompt { text: words(&self.prompt.unwrap_or_default())? },
        };
        let options = ScheduleOptions {
            preflight: optional(&self.preflight)?,
            verify: optional(&self.own_check)?,
            postrun: optional(&self.postrun)?,
            progress_file: self.progress_file.as_ref().map(file).transpose()?,
            include_files: self.include_file.iter().map(file).collect::<Result<_>>()?,
            safe: self.safe,
            keep_context: self.keep_context,
            compact_every: self.compact_every,
            timeout_seconds: self.run_timeout,
            pause_on_verify_fail: self.pause_on_verify_fail,
        };
        let limits = ScheduleLimits {
            max_runs: self.max_runs,
            max_runtime_seconds: self.lifetime,
            max_failures: Some(self.max_failures).filter(|most| *most > 0),
            max_per_hour: self
                .max_per_hour
                .or((!self.watch.is_empty() && action.may_call_an_agent()).then_some(WATCHED_RUNS_PER_HOUR)),
            batch: self.batch,
        };
        if self.name.as_ref().is_some_and(|name| {
            name.trim().is_empty()
                || name.chars().count() > LONGEST_NAME
                || text::one_line(&masker.text(name)) != *name
        }) {
            return Err(Problem::new(
                "that name cannot be used",
                format!("Give one line of at most {LONGEST_NAME} characters."),
            ));
        }
        let missing = text::list(
            self.watch
                .iter()
                .chain(&self.include_file)
                .filter(|path| !path.exists())
                .map(|path| path.display()),
        );
        if !missing.is_empty() {
            output::note(format_args!("There is no {missing} yet."));
        }
        if self.safe
            && let Err(problem) = crate::process::proven_backend(crate::model::SandboxChoice::On, false)
        {
            output::note(format_args!("--safe will only warn the agent: {}", text::headline(&problem.cause)));
        }
        let task_file = project.root.join(project.location(&project.state()?).task_file.as_ref());
        let own: Vec<_> = [task_file]
            .into_iter()
            .chain(project.settings(flags).ok().and_then(|settings| settings.given.log))
            .collect();
        let watched = if let Trigger::Watch { paths } = &trigger {
            Some(WatchedStamps::of(&project.root, paths, &own).digest())
        } else {
            None
        };
        Ok(ScheduleRequest::Add {
            name: self.name,
            definition: Box::new(ScheduleDefinition { trigger, action, options, limits }),
            now: self.now,
            watched,
        })
    }
}

/// The path from the top of the repository, or `None` for the top itself. The file need not exist.
fn inside(project: &Project, given: &Path) -> Result<Option<ProjectPath>> {
    let absolute = std::path::absolute(given).cannot_at("use", given)?;
    let resolved = absolute
        .ancestors()
        .find_map(|existing| Some(existing.canonicalize().ok()?.join(absolute.strip_prefix(existing).ok()?)))
        .unwrap_or_default();
    if resolved == project.root {
        return Ok(None);
    }
    project.path_from_top(&resolved).map(Some).ok_or_else(|| {
        Problem::new(
            format!("{} is outside the project", given.display()),
            "A run can move to another machine, so name a path inside it. --when can look anywhere.",
        )
    })
}
