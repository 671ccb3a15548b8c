//! `looper inspect`.

use crossterm::style::{ContentStyle, Stylize, style};

use crate::cli::run_choice::RunChoice;
use crate::cli::ui::output;
use crate::model::{Result, TaskId};
use crate::report::Tone;

#[derive(clap::Args)]
pub struct Arguments {
    /// The id of the task
    task: String,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    run: RunChoice,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let inspection = arguments.run.observer()?.inspect(&TaskId(arguments.task))?;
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
            let line_style = match tone {
                Tone::Plain => ContentStyle::new(),
                Tone::Quiet => ContentStyle::new().dim(),
                Tone::Good => ContentStyle::new().dark_green(),
                Tone::Bad => ContentStyle::new().dark_red(),
                Tone::Action => ContentStyle::new().dark_yellow(),
            };
            output::result(format_args!("  {}", line_style.apply(line)));
        }
    }
    Ok(())
}
