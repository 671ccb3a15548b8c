//! `looper help settings`.

use super::WIDTH;
use crate::cli::flags;
use crate::model::{ControllerSettings, Definition, RunSettings};

pub const TOPIC: &str = "settings";

pub const INTRODUCTION: &str = "You can give each setting in three ways: as the flag `--max-cost 20`, as the \
    variable `LOOPER_MAX_COST=20`, or as `max_cost = 20` in the project's `looper.toml`. A flag wins over a \
    variable, and a variable over the file. `looper config` shows the values that are in effect.";

/// Each with its title, and what its settings have in common.
pub const KINDS: [(&str, &str, &[Definition]); 2] = [
    (
        "Settings that a run keeps",
        "A run stores these when it begins, and keeps them at later starts until you give a new value.",
        RunSettings::DEFINITIONS,
    ),
    (
        "Settings of one start",
        "These describe the machine and the running process, so Looper reads them again at each start.",
        ControllerSettings::DEFINITIONS,
    ),
];

pub fn text() -> String {
    let indented = textwrap::Options::new(WIDTH).initial_indent("      ").subsequent_indent("      ");
    let mut text = textwrap::fill(INTRODUCTION, WIDTH) + "\n";
    for (title, about, settings) in KINDS {
        text += &format!("\n{title}:\n{}\n\n", textwrap::fill(about, WIDTH));
        for flag in flags::for_settings(settings.iter()) {
            let help = flag.get_help().map(ToString::to_string).unwrap_or_default();
            text += &format!("  {}\n{}\n", flags::usage(&flag), textwrap::fill(&help, &indented));
        }
    }
    text
}
