//! Keeps the manual's references of commands and settings equal to the code. `LOOPER_UPDATE_DOCS=1` rewrites them.

use clap::{Arg, Command};

use super::groups::GROUPS;
use super::settings::{INTRODUCTION, KINDS};
use super::{add_examples, shorten};
use crate::cli::{definitions, flags};
use crate::model::Definition;

const NOTICE: &str = "<!-- Generated from the code by `LOOPER_UPDATE_DOCS=1 cargo test --lib reference`. -->";

#[test]
fn the_manual_lists_every_command_as_it_is_declared() {
    let mut looper = shorten(add_examples(definitions()));
    looper.build();
    let mut page = format!(
        "{NOTICE}\n\n# Commands\n\n\
         `looper help COMMAND` prints the same for one command. `looper` with no command is `looper run`, and\n\
         `git looper` is the same program. Every command works from any folder of the project.\n\
         [Settings](settings.md) lists the remaining flags, and [Running](running.md) the exit codes.\n\n"
    );
    for group in GROUPS {
        let links = Vec::from_iter(group.commands().map(|(name, _)| format!("[`{name}`](#looper-{name})")));
        page += &format!("- {}: {}\n", group.title, links.join(", "));
    }
    for group in GROUPS {
        page += &format!("\n## {}\n", group.title);
        page.extend(group.commands().map(|(name, _)| section(looper.find_subcommand(name).unwrap())));
    }
    require_current("commands.md", &page);
}

#[test]
fn the_manual_lists_every_setting_as_it_is_declared() {
    let mut page = format!(
        "{NOTICE}\n\n# Settings\n\n{}\n[Configuration](configuration.md) says how values are written and changed.\n",
        textwrap::fill(INTRODUCTION, 120)
    );
    for (title, about, settings) in KINDS {
        page += &format!("\n## {title}\n\n{about}\n\n| Setting | Default | Meaning |\n|---|---|---|\n");
        page.extend(settings.iter().map(setting_row));
    }
    require_current("settings.md", &page);
}

fn section(command: &Command) -> String {
    let after = command.get_after_help().unwrap().to_string();
    let examples = after.lines().filter_map(|line| line.strip_prefix("  "));
    let inner = command.get_subcommands().filter(|inner| !inner.is_hide_set() && inner.get_name() != "help");
    let inner: String = inner.map(section).collect();
    let mut text =
        format!("\n### {}\n\n{}.\n", command.get_bin_name().unwrap(), command.get_about().unwrap());
    if inner.is_empty() {
        text += &format!("\n```sh\n{}\n```\n", Vec::from_iter(examples).join("\n"));
    }
    let shown = command.get_arguments().filter(|flag| !flag.is_hide_set() && flag.get_id() != "help");
    let rows: String = shown.map(flag_row).collect();
    if !rows.is_empty() {
        text += &format!("\n| Argument | Meaning |\n|---|---|\n{rows}");
    }
    if flags::common_settings(command.get_name()).is_some() {
        text += "\nIt takes every other [setting](settings.md) too.\n";
    }
    text + &inner
}

fn flag_row(flag: &Arg) -> String {
    let help = flag.get_help().unwrap_or_else(|| panic!("{} has no help", flag.get_id()));
    let is_shown = flag.get_action().takes_values() && !flag.is_hide_default_value_set();
    let default = flag.get_default_values().first().filter(|_| is_shown);
    let default = default.map(|value| format!(" [default: {}]", value.display())).unwrap_or_default();
    format!("| `{}` | {}{default} |\n", flags::usage(flag).replace('|', "\\|"), cell(&help.to_string()))
}

fn setting_row(setting: &Definition) -> String {
    let name = format!("`{}`", setting.name);
    let name = setting.page.map_or(name.clone(), |page| format!("[{name}]({page})"));
    let default = setting.default.map(|value| format!("`{value}` ")).unwrap_or_default();
    let also =
        setting.other_variable.map(|variable| format!(". `{variable}` sets it too")).unwrap_or_default();
    format!("| {name} | {default}| {}{also} |\n", cell(setting.help()))
}

fn cell(text: &str) -> String {
    text.replace('*', "\\*").replace('|', "\\|")
}

fn require_current(name: &str, expected: &str) {
    let path = format!("{}/docs/reference/{name}", env!("CARGO_MANIFEST_DIR"));
    if std::env::var_os("LOOPER_UPDATE_DOCS").is_some() {
        std::fs::write(&path, expected).unwrap();
    }
    assert!(
        std::fs::read_to_string(&path).is_ok_and(|page| page == expected),
        "{name} is out of date; run LOOPER_UPDATE_DOCS=1 cargo test --lib reference"
    );
}
