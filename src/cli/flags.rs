//! A flag for each setting.

use clap::{Arg, ArgAction, ArgMatches, Command};

use crate::config::{DEFINITIONS, Definition, Flags, Kind};

/// The settings that bear on each command besides `run`. All of them may also stand before the command.
const SETTINGS_OF: &[(&str, &[&str])] = &[
    ("ls", &["allow_unknown_fields"]),
    ("restore", &["allow_unknown_fields", "base_dir"]),
    (
        "undo",
        &["allow_unknown_fields", "base_dir", "setup", "verify", "login_shell", "check_timeout", "quiet"],
    ),
    ("audit", &["login_shell", "check_timeout"]),
    ("gc", &["base_dir"]),
    ("forget", &["base_dir", "yes"]),
];

pub fn add_settings(command: Command) -> Command {
    let all = |command: Command| command.args(DEFINITIONS.iter().map(flag));
    // `mut_subcommand` would move each to the end of the help.
    all(command).mut_subcommands(|subcommand| {
        match SETTINGS_OF.iter().find(|(name, _)| *name == subcommand.get_name()) {
            Some((_, names)) => {
                subcommand.args(DEFINITIONS.iter().filter(|setting| names.contains(&setting.name)).map(flag))
            }
            None if subcommand.get_name() == "run" => all(subcommand),
            None => subcommand,
        }
    })
}

fn flag(definition: &Definition) -> Arg {
    let default = definition
        .default
        .filter(|default| *default != "off")
        .map(|default| format!(" [default: {default}]"));
    let flag = Arg::new(definition.name)
        .long(definition.flag())
        .short(["quiet", "yes"].contains(&definition.name).then(|| definition.name.chars().next()).flatten())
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
