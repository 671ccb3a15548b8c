//! A flag for each setting.

use std::ffi::OsString;
use std::path::Path;

use clap::{Arg, ArgAction, ArgMatches, Command};

use crate::config::Flags;
use crate::model::settings::formats::SANDBOX;
use crate::model::{Definition, Result, Syntax, definitions};

const HEADING: &str = "Settings";
const MAX_TIME: &str = "max-time";

/// The commands that take every setting, each with those that its help shows.
const COMMON_SETTINGS_OF: &[(&str, &[&str])] = &[
    ("run", &["agent", "model", "setup", "verify", "max_cost", "deliver", "jobs", "yes", "quiet"]),
    ("start", &["agent", "model", "verify", "max_cost", "max_runtime", "deliver", "jobs", "hook", "yes"]),
    ("do", &["agent", "model", "setup", "max_cost", "deliver", "yes", "quiet"]),
    ("tui", &["agent", "model", "verify", "max_cost", "jobs"]),
    ("doctor", &["agent", "sandbox", "runner"]),
];

/// The settings that bear on each of the other commands. All of them may also stand before the command.
const SETTINGS_OF: &[(&str, &[&str])] = &[
    ("ls", &["allow_unknown_fields"]),
    ("add", &["base_dir"]),
    ("plan", &["agent", "model", "planning_cmd"]),
    ("events", &["heartbeat"]),
    ("tail", &["heartbeat"]),
    ("restore", &["allow_unknown_fields", "base_dir"]),
    (
        "undo",
        &["allow_unknown_fields", "base_dir", "setup", "verify", "login_shell", "check_timeout", "quiet"],
    ),
    ("land", &["base_dir", "setup", "verify", "login_shell", "check_timeout"]),
    ("audit", &["setup", "verify", "login_shell", "check_timeout"]),
    (
        "prove",
        &[
            "setup",
            "verify",
            "cache",
            "test_paths",
            "login_shell",
            "check_timeout",
            "sandbox",
            "sandbox_writable",
            "sandbox_readable",
            "keep_env",
            "base_dir",
        ],
    ),
    ("gc", &["base_dir"]),
    ("init", &["yes"]),
    ("demo", &["sandbox"]),
    ("forget", &["base_dir", "yes"]),
];

/// Where a setting's own help would mislead: the commands, the setting, and what it means for them.
const OTHER_HELP: &[(&[&str], &str, &str)] = &[
    (&["do"], "deliver", "Where the commit goes: branch, or pr for a pull request [default: branch]"),
    (
        &["prove", "audit", "land", "undo"],
        "setup",
        "The command that prepares a fresh checkout, such as `npm ci`",
    ),
    (&["prove", "audit", "land", "undo"], "verify", "The check that has to pass, such as `npm test`"),
    (
        &["prove"],
        "cache",
        "Ignored paths to keep from one run of the checks to the next, such as node_modules",
    ),
    (&["init"], "yes", "Use the proposed settings without asking"),
];

pub fn add_settings(command: Command) -> Command {
    let all = |command: Command| command.args(for_settings(definitions()));
    // `mut_subcommand` would move each to the end of the help.
    all(command).mut_subcommands(|subcommand| {
        let name = subcommand.get_name().to_owned();
        let with_own_help = |flag: Arg| {
            let is_for_it = |(commands, setting, _): &&(&[&str], &str, &str)| {
                commands.contains(&&*name) && flag.get_id() == setting
            };
            match OTHER_HELP.iter().find(is_for_it) {
                Some((.., help)) => flag.help(help),
                None => flag,
            }
        };
        match SETTINGS_OF.iter().find(|(name, _)| *name == subcommand.get_name()) {
            Some((_, names)) => {
                subcommand.args(definitions().filter(|setting| names.contains(&setting.name)).map(flag))
            }
            None if common_settings(subcommand.get_name()).is_some() => all(subcommand),
            None => subcommand,
        }
        .mut_args(with_own_help)
    })
}

/// `None` unless the command takes every setting.
pub fn common_settings(command: &str) -> Option<&'static [&'static str]> {
    COMMON_SETTINGS_OF.iter().find(|(name, _)| *name == command).map(|(_, settings)| *settings)
}

pub fn is_setting(flag: &Arg) -> bool {
    flag.get_help_heading() == Some(HEADING)
}

pub fn for_settings(settings: impl Iterator<Item = &'static Definition>) -> impl Iterator<Item = Arg> {
    settings.flat_map(|setting| [flag(setting)].into_iter().chain((setting.name == "timeout").then(max_time)))
}

/// How an argument is typed, as in `-n, --lines N`.
pub fn usage(flag: &Arg) -> String {
    let name = flag.get_value_names().and_then(<[_]>::first).map(ToString::to_string);
    let value = name.unwrap_or_else(|| flag.get_id().as_str().to_uppercase());
    let Some(long) = flag.get_long() else { return value };
    let short = flag.get_short().map(|short| format!("-{short}, ")).unwrap_or_default();
    let is_bare = !flag.get_action().takes_values() || flag.is_require_equals_set();
    if is_bare { format!("{short}--{long}") } else { format!("{short}--{long} {value}") }
}

fn flag(definition: &Definition) -> Arg {
    let default = definition
        .default
        .filter(|default| *default != "off")
        .map(|default| format!(" [default: {default}]"));
    let flag = Arg::new(definition.name)
        .long(definition.flag())
        .short(["quiet", "yes"].contains(&definition.name).then(|| definition.name.chars().next()).flatten())
        .help(format!("{}{}", definition.help(), default.unwrap_or_default()))
        .help_heading(HEADING);
    match definition.syntax {
        Syntax::Value(name) | Syntax::Path(name) => flag.value_name(name),
        Syntax::Number => flag.value_name("N"),
        Syntax::Agent => flag.value_name("NAME"),
        Syntax::ProjectFile => flag.value_name("FILE"),
        Syntax::Program => flag.value_name("PROGRAM"),
        Syntax::List(name) => flag.value_name(name).action(ArgAction::Append),
        Syntax::Paths | Syntax::Patterns => flag.value_name("PATH").action(ArgAction::Append),
        Syntax::SwitchOrSecret => {
            flag.value_name("SECRET").num_args(0..=1).default_missing_value("on").value_parser(secret)
        }
        Syntax::SwitchOrName => flag.value_name("on|off|NAME").num_args(0..=1).default_missing_value("on"),
        // A switch that is off by default is given bare, and must not take the task file for its value.
        Syntax::Switch => flag
            .value_name("on|off")
            .num_args(0..=1)
            .default_missing_value("on")
            .require_equals(definition.default == Some("off")),
    }
}

/// The process's arguments. `--sandbox` may be given bare, so a command or file after it is not its value.
pub fn arguments(command: &dyn Fn() -> Command) -> Vec<OsString> {
    let mut arguments: Vec<_> = std::env::args_os().collect();
    if let Some(at) = arguments.iter().position(|word| word == "--sandbox")
        && let Some(next) = arguments.get(at + 1)
        && (SANDBOX.parse)(&next.to_string_lossy().as_ref().into()).is_err()
        && (Path::new(next).extension().is_some()
            || next.to_string_lossy().contains(' ')
            || command().find_subcommand(next).is_some())
    {
        arguments[at] = "--sandbox=on".into();
    }
    arguments
}

/// Parses the value of `--web-ui`. It is optional, so a command or file after the flag must not be taken for it.
fn secret(given: &str) -> Result<String, String> {
    let is_a_command = ["run", "start", "tui", "do"].contains(&given);
    if is_a_command || std::path::Path::new(given).is_file() {
        return Err("that would be taken for the secret; put --web-ui last".into());
    }
    Ok(given.into())
}

fn max_time() -> Arg {
    Arg::new(MAX_TIME)
        .long(MAX_TIME)
        .value_name("MINUTES")
        .value_parser(clap::value_parser!(f64))
        .conflicts_with("timeout")
        .help("The same as --timeout, in minutes")
        .help_heading(HEADING)
}

/// Flags may stand before the command or after it.
pub fn given(matches: &ArgMatches) -> Flags {
    let levels = std::iter::once(matches).chain(matches.subcommand().map(|(_, inner)| inner));
    let values = |level: &ArgMatches, name| {
        Some(level.try_get_many::<String>(name).ok()??.cloned().collect::<Vec<_>>().join(","))
    };
    levels
        .flat_map(|level| {
            let minutes = level.try_get_one::<f64>(MAX_TIME).ok().flatten();
            definitions()
                .filter_map(move |definition| Some((definition.name, values(level, definition.name)?)))
                .chain(minutes.map(|minutes| ("timeout", (minutes * 60.0).to_string())))
        })
        .collect()
}
