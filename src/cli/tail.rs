//! `looper tail`.

use console::{Style, style};

use super::project::Project;
use super::{events, output};
use crate::agent::PassageKind;
use crate::config::Flags;
use crate::model::{OperationId, Result, TaskId, text};
use crate::report::{Log, LogFollower, Subject};

const EVENTS: usize = 20;
const LINES: usize = 100;

#[derive(clap::Args)]
pub struct Arguments {
    /// Show what this task's agent or check wrote, in place of events
    task: Option<String>,
    /// Go on printing what comes
    #[arg(long, short)]
    follow: bool,
    /// Print a line of JSON for each event, or for each piece of a log
    #[arg(long)]
    json: bool,
    /// How many to begin with [default: 20 events, or 100 lines of each log]
    #[arg(long, short = 'n', value_name = "N")]
    lines: Option<usize>,
}

pub fn run(Arguments { task, follow, json, lines }: Arguments, flags: &Flags) -> Result<()> {
    let mut observer = Project::here()?.observer()?;
    let Some(task) = task.map(TaskId) else {
        let after = observer.scene.state.last_event.saturating_sub(lines.unwrap_or(EVENTS) as u64);
        return events::run(&events::Arguments { json, follow, after, task: None }, flags);
    };
    let (subject, mut printer) = (Subject::Task(task.clone()), Printer { json, last: None });
    let (mut follower, earlier) = LogFollower::start(subject.clone(), &observer)?;
    let logs =
        if follow { [earlier, follower.news(&observer)?].concat() } else { observer.logs(&subject)? };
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
    while follow && output::has_reader() {
        follower.news(&observer)?.into_iter().try_for_each(|log| printer.print(log))?;
        std::thread::sleep(events::LOOK_EVERY);
        observer.look()?;
    }
    Ok(())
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
            output::result(style(format_args!("==> {}", text::one_line(&log.open_with))).bold());
        }
        for line in log.lines {
            let look = match line.kind {
                PassageKind::Text => Style::new(),
                PassageKind::Tool => Style::new().cyan(),
                PassageKind::Output => Style::new().dim(),
                PassageKind::Error => Style::new().red(),
            };
            output::result(look.apply_to(line));
        }
        Ok(())
    }
}
