//! `looper inspect`.

use console::{Style, style};

use super::output;
use super::project::Project;
use crate::model::{Result, TaskId};
use crate::report::Tone;

#[derive(clap::Args)]
pub struct Arguments {
    task: String,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let inspection = Project::here()?.observer()?.inspect(&TaskId(arguments.task))?;
    if arguments.json {
        return output::json(&inspection);
    }
    output::result(format_args!(
        "{} is {}: {}",
        style(&inspection.id).bold(),
        inspection.status,
        crate::model::text::headline(&inspection.contract.title)
    ));
    for section in inspection.sections(&jiff::tz::TimeZone::system()) {
        output::result(format_args!("\n{}", style(section.title).bold()));
        for (tone, line) in section.lines {
            let look = match tone {
                Tone::Plain => Style::new(),
                Tone::Quiet => Style::new().dim(),
                Tone::Good => Style::new().green(),
                Tone::Bad => Style::new().red(),
                Tone::Action => Style::new().yellow(),
            };
            output::result(format_args!("  {}", look.apply_to(line)));
        }
    }
    Ok(())
}
