//! `looper config`.

use serde::Serialize;

use crate::cli::project::Project;
use crate::cli::terms::offer;
use crate::cli::ui::output;
use crate::config::{self, Flags};
use crate::controller;
use crate::model::{Problem, Result, SETTINGS_FILE, text};

#[derive(clap::Args)]
#[command(
    override_usage = "looper config [--json] [NAME]\n       looper config [--user] NAME VALUE\n       looper config [--user] --unset NAME"
)]
pub struct Arguments {
    /// A setting to show, or to set with a value after it
    #[arg(value_name = "NAME [VALUE]", num_args = 0..=3)]
    words: Vec<String>,
    /// Take the setting out of the file
    #[arg(long, requires = "words")]
    unset: bool,
    /// Change your own file, for every project, in place of looper.toml
    #[arg(long, requires = "words")]
    user: bool,
    /// Print an array of settings
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Line {
    name: String,
    value: Option<String>,
    /// `default`, a file, a variable, a flag, or the run that has kept it.
    origin: Option<String>,
}

pub fn run(Arguments { words, unset, user, json }: &Arguments, flags: &Flags) -> Result<()> {
    let project = Project::here()?;
    let words =
        if words.first().is_some_and(|verb| verb == "set" || verb == "get") { &words[1..] } else { words };
    let setting = words.first().map(|name| config::definition_of(&name.replace('-', "_"))).transpose()?;
    let masker = controller::masker()?;
    if let Some(setting) = setting.filter(|_| *unset || words.len() > 1) {
        let value = match (words, unset) {
            ([_, value], false) => Some(value),
            (_, true) if words.len() == 1 => None,
            _ => {
                return Err(Problem::new(
                    "there is a word too many",
                    "Put a value of several words in quotes.",
                ));
            }
        };
        if !user
            && value.is_some_and(|value| config::is_secret(setting, value) || masker.text(value) != *value)
        {
            return Err(Problem::new(
                "that value is a secret, and looper.toml goes into git",
                "Add --user, or set it in the environment.",
            ));
        }
        if let Some(value) = value {
            config::require_valid(
                setting,
                &value.as_str().into(),
                "the command line",
                &crate::agent::names(),
            )?;
        }
        let no_home = || Problem::new("there is no home directory", "Set HOME, or leave out --user.");
        let file = if *user {
            config::users_file().ok_or_else(no_home)?
        } else {
            project.directory().join(SETTINGS_FILE)
        };
        config::store(&file, setting, value.map(String::as_str))?;
        output::note(format_args!(
            "Wrote {}. The next start of Looper has:",
            text::one_line(&file.display().to_string())
        ));
    }

    // An invalid value has to be shown too, so that it can be found and corrected.
    let kept = offer::of_next_start(&project, flags).map(|(terms, offer)| offer::kept(&terms, &offer));
    let layers = project.layers(flags)?.with_kept_terms(kept.unwrap_or_default());
    let wanted =
        layers.all().into_iter().filter(|(name, _)| setting.is_none_or(|setting| setting.name == name));
    let lines: Vec<_> = wanted
        .map(|(name, given)| Line {
            name,
            value: given.as_ref().map(|(value, _)| masker.text(value)),
            origin: given.map(|(_, origin)| origin),
        })
        .collect();
    if *json {
        return output::json(&lines);
    }
    let width = lines.iter().map(|line| line.name.len()).max().unwrap_or(0);
    for Line { name, value, origin } in lines {
        let shown = value
            .zip(origin)
            .map_or("not set".into(), |(value, origin)| text::one_line(&format!("{value} ({origin})")));
        output::result(format_args!("{name:<width$}  {shown}"));
    }
    Ok(())
}
