//! A flag for each setting.

use clap::{Arg, ArgAction, ArgMatches, Command};

use crate::config::{DEFINITIONS, Definition, Flags, Kind};

pub fn add_settings(command: Command) -> Command {
    let all = |command: Command| command.args(DEFINITIONS.iter().map(flag));
    let for_reading = DEFINITIONS.iter().filter(|definition| definition.name == "allow_unknown_fields");
    all(command).mut_subcommand("run", all).mut_subcommand("ls", |ls| ls.args(for_reading.map(flag)))
}

fn flag(definition: &Definition) -> Arg {
    let default = definition
        .default
        .filter(|default| *default != "off")
        .map(|default| format!(" [default: {default}]"));
    let flag = Arg::new(definition.name)
        .long(definition.flag())
        .short((definition.name == "quiet").then_some('q'))
        .help(format!("{}{}", definition.help, default.unwrap_or_default()))
        .help_heading("Settings (also LOOPER_<NAME>, or <name> in looper.toml)");
    match definition.kind {
        Kind::Value(shape) => flag.value_name(shape),
        Kind::List => flag.value_name("PATH").action(ArgAction::Append),
        // A switch that is off by default is given bare, and must not take the task file for its value.
        Kind::Switch => flag
            .value_name("on|off")
            .num_args(0..=1)
            .default_missing_value("on")
            .require_equals(definition.default == Some("off")),
    }
}

/// Flags may stand before the command or after it.
pub fn given(matches: &ArgMatches) -> Flags {
    let levels = std::iter::once(matches).chain(matches.subcommand().map(|(_, inner)| inner));
    let values = |level: &ArgMatches, name| {
        Some(level.try_get_many::<String>(name).ok()??.cloned().collect::<Vec<_>>().join(","))
    };
    levels
        .flat_map(|level| {
            DEFINITIONS
                .iter()
                .filter_map(move |definition| Some((definition.name, values(level, definition.name)?)))
        })
        .collect()
}
