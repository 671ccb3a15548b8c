//! `looper report`.

use crate::cli::project::Project;
use crate::cli::run_choice::RunChoice;
use crate::cli::ui::report::{self, Style};
use crate::cli::ui::{output, summary};
use crate::model::{Result, Run};

#[derive(clap::Args)]
pub struct Arguments {
    /// Print it whole as Markdown, for a pull request
    #[arg(long)]
    markdown: bool,
    /// Print one JSON object
    #[arg(long, conflicts_with = "markdown")]
    json: bool,
    #[command(flatten)]
    run: RunChoice,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let project = Project::here()?;
    let (state, is_for_reading) = (project.state()?, !arguments.json && !arguments.markdown);
    let runs: Vec<Run> = match arguments.run.named(&project)? {
        Some(run) => vec![run],
        None if is_for_reading && state.current.is_some() => state.backlogs().cloned().collect(),
        None if state.current.is_some() => vec![arguments.run.or_usual(&project, None)?],
        None => vec![state.objectives().max_by_key(|run| run.started).ok_or_else(Project::no_run)?.clone()],
    };
    let observer = project.observer()?;
    for (index, run) in runs.iter().enumerate() {
        let (report, status) = observer.report(&run.id)?;
        match (arguments.json, arguments.markdown) {
            (true, _) => output::json(&report)?,
            (_, true) => output::result(report::render(&report, Style::Markdown)),
            _ => {
                let gap = if index > 0 { "\n" } else { "" };
                output::result(format_args!(
                    "{gap}{}\n\n{}",
                    report::render(&report, Style::Terminal),
                    summary::next_step(&status)
                ));
            }
        }
    }
    Ok(())
}
