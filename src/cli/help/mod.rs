//! What `--help` prints. The parser takes every setting as a flag, and the help shows the few that most people need.

mod groups;
#[cfg(test)]
mod reference;
mod settings;
mod suggestions;

use clap::{Arg, Command};

use self::groups::{GROUPS, Group};
use super::flags;
use super::ui::output;

pub use self::suggestions::refuse_unknown_command;

/// The commands' descriptions and the first page of the help fit a terminal of this width.
const WIDTH: usize = 80;

const EXAMPLES: [(&str, &str); 3] = [
    ("looper --once", "Build what PROJECT.md asks for, and exit"),
    ("looper do \"Fix the median\"", "Make one checked change, on a new branch"),
    ("looper start --max-cost 20", "Work in the background, for up to $20"),
];

const COMMON_FLAGS: [(&str, &str); 6] = [
    ("--once", "Exit when nothing is left to do"),
    ("--plan-only", "Show the plan, and start no work"),
    ("--agent NAME", "The coding agent, such as codex or claude"),
    ("--verify COMMAND", "The check that every change has to pass"),
    ("--max-cost DOLLARS", "The budget of the run"),
    ("-V, --version", "Print the version"),
];

/// Gives each command its examples, for the help and the man pages alike.
pub fn add_examples(looper: Command) -> Command {
    looper.mut_subcommands(|command| {
        let examples = groups::examples_of(command.get_name());
        with_examples(command, examples)
    })
}

/// A command that has commands of its own gives each the examples that are about it.
fn with_examples(command: Command, examples: Vec<&'static str>) -> Command {
    let heading = if examples.len() > 1 { "Examples" } else { "Example" };
    let text = format!("{heading}:\n  {}", examples.join("\n  "));
    command.after_help(if examples.is_empty() { String::new() } else { text }).mut_subcommands(|inner| {
        let is_about_it = |example: &&str| example.split(' ').nth(2) == Some(inner.get_name());
        let own = examples.iter().copied().filter(is_about_it).collect();
        with_examples(inner, own)
    })
}

/// Leaves the rarer settings to `looper help settings`. Completions and man pages keep them all.
pub fn shorten(looper: Command) -> Command {
    let overview = overview(&looper);
    looper.override_help(overview).mut_subcommands(|command| {
        if command.get_name() == settings::TOPIC {
            return command.override_help(settings::text());
        }
        let Some(common) = flags::common_settings(command.get_name()) else { return command };
        let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let is_rare = |flag: &Arg| flags::is_setting(flag) && !common.contains(&flag.get_id().as_str());
        command.mut_args(|flag| if is_rare(&flag) { flag.hide(true) } else { flag }).after_help(format!(
            "{examples}\n\n`looper help settings` lists the other settings that it takes."
        ))
    })
}

pub fn print_settings() {
    output::result(settings::text().trim_end());
}

fn overview(looper: &Command) -> String {
    let columns = |rows: &[(&str, &str)]| -> String {
        let width = rows.iter().map(|(left, _)| left.len()).max().unwrap_or_default();
        rows.iter().map(|(left, right)| format!("  {left:width$}  {right}\n")).collect()
    };
    let about = textwrap::fill(&looper.get_about().map(ToString::to_string).unwrap_or_default(), WIDTH);
    let groups: String = GROUPS.iter().map(|group| describe(group, looper)).collect();
    format!(
        "{about}.\n\nUsage: looper [COMMAND] [OPTIONS]\n\nExamples:\n{}\n{groups}\nCommon options:\n{}\n\
         `looper help COMMAND` explains a command, and `looper help settings` the rest.\n",
        columns(&EXAMPLES),
        columns(&COMMON_FLAGS),
    )
}

fn describe(Group { title, main, others }: &Group, looper: &Command) -> String {
    let line = |(name, _): &(&str, _)| {
        let about = looper.find_subcommand(name).and_then(Command::get_about);
        format!("  {name:8}{}\n", about.map(ToString::to_string).unwrap_or_default())
    };
    let others = Vec::from_iter(others.iter().map(|(name, _)| *name)).join(", ");
    let also = if main.is_empty() { "" } else { "also    " };
    format!("{title}:\n{}  {also}{others}\n", main.iter().map(line).collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::definitions;

    #[test]
    fn the_first_page_fits_a_screen_and_names_every_command_once() {
        let page = overview(&definitions());
        assert!(page.lines().count() <= 50, "{page}");
        assert!(page.lines().all(|line| line.len() <= WIDTH), "{page}");
        let mut grouped = Vec::from_iter(GROUPS.iter().flat_map(Group::commands).map(|(name, _)| *name));
        let looper = definitions();
        let shown = looper.get_subcommands().filter(|command| !command.is_hide_set());
        let mut all = Vec::from_iter(shown.map(Command::get_name));
        grouped.sort();
        all.sort();
        assert_eq!(grouped, all);
    }

    #[test]
    fn every_command_has_an_example_and_every_example_parses() {
        fn require_example(command: &Command) {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            assert!(command.is_hide_set() || help.starts_with("Example"), "{}", command.get_name());
            command.get_subcommands().for_each(require_example);
        }
        add_examples(definitions()).get_subcommands().for_each(require_example);

        let of_commands = GROUPS.iter().flat_map(Group::commands).flat_map(|(_, examples)| examples.iter());
        let of_flags = COMMON_FLAGS.map(|(flag, _)| format!("looper {}", flag.replace(',', "")));
        let on_first_page =
            EXAMPLES.iter().map(|(example, _)| *example).chain(of_flags.iter().map(|own| &**own));
        for example in of_commands.copied().chain(on_first_page) {
            let words = shell_words::split(example.split(" > ").next().unwrap()).unwrap();
            let parsed = definitions().try_get_matches_from(words);
            assert!(parsed.is_ok(), "{example}: {}", parsed.unwrap_err());
        }
    }
}
