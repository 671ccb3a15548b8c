//! `looper tail`.

use crossterm::style::{ContentStyle, Stylize, style};

use super::events;
use crate::agent::LogEntryKind;
use crate::cli::run_choice::RunChoice;
use crate::cli::ui::output;
use crate::config::Flags;
use crate::model::{OperationId, Result, TaskId, text};
use crate::report::{Log, LogFollower, Subject, poll};

const EVENTS: usize = 20;
const LINES: usize = 100;

#[derive(clap::Args)]
#[command(mut_arg("chosen_run", |run| run.requires("task")))]
pub struct Arguments {
    /// Show what this task's agent or check wrote, in place of events
    task: Option<String>,
    /// Go on printing what comes
    #[arg(long, short)]
    follow: bool,
    /// Print a line of JSON for each event, or for each piece of a log
    #[arg(long)]
    json: bool,
    /// How much to show at first [default: 20 events, or 100 lines of each log]
    #[arg(long, short = 'n', value_name = "N")]
    lines: Option<usize>,
    #[command(flatten)]
    run: RunChoice,
}

pub fn run(Arguments { task, follow, json, lines, run }: Arguments, flags: &Flags) -> Result<()> {
    let mut observer = run.observer()?;
    let Some(task) = task.map(TaskId) else {
        let after = observer.view.state.last_event.saturating_sub(lines.unwrap_or(EVENTS) as u64);
        return events::run(&events::Arguments { json, follow, after, task: None }, flags);
    };
    let (subject, mut printer) = (Subject::Task(task.clone()), Printer { json, last: None });
    let (mut follower, earlier) = LogFollower::start(subject.clone(), &observer)?;
    let logs =
        if follow { [earlier, follower.updates(&observer)?].concat() } else { observer.logs(&subject)? };
    if !follow && logs.iter().all(|log| log.lines.is_empty()) {
        let is_running = logs.iter().any(|log| log.live);
        output::note(format_args!(
            "{task} has no output {}",
            if is_running { "yet. Agents may buffer theirs." } else { "on record." }
        ));
    }
    for mut log in logs {
        log.lines.drain(..log.lines.len().saturating_sub(lines.unwrap_or(LINES)));
        printer.print(log)?;
    }
    if !follow {
        return Ok(());
    }
    poll(|| {
        observer.refresh()?;
        follower.updates(&observer)?.into_iter().try_for_each(|log| printer.print(log))?;
        Ok((!output::has_reader()).then_some(()))
    })
}

struct Printer {
    json: bool,
    last: Option<(OperationId, String)>,
}

impl Printer {
    fn print(&mut self, log: Log) -> Result<()> {
        if self.json {
            return output::json_line(&log);
        }
        let name = Some((log.operation, log.log));
        if std::mem::replace(&mut self.last, name.clone()) != name {
            output::result(style(format!("==> {}", text::one_line(&log.open_with))).bold());
        }
        for line in log.lines {
            let line_style = match line.kind {
                LogEntryKind::Text => ContentStyle::new(),
                LogEntryKind::Tool => ContentStyle::new().dark_cyan(),
                LogEntryKind::Output => ContentStyle::new().dim(),
                LogEntryKind::Error => ContentStyle::new().dark_red(),
            };
            output::result(line_style.apply(line));
        }
        Ok(())
    }
}
