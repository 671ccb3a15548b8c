//! `looper completions`: completions and man pages, both made from the definitions that parse the arguments.

use std::path::PathBuf;

use crate::cli::ui::output;
use crate::model::{Context, Result};

#[derive(clap::Args)]
pub struct Arguments {
    /// Print the completions for this shell
    #[arg(required_unless_present = "man")]
    shell: Option<clap_complete::Shell>,
    /// Write the man pages into this folder; `git looper --help` needs them
    #[arg(long, value_name = "DIR")]
    man: Option<PathBuf>,
}

pub fn run(arguments: &Arguments, mut command: clap::Command) -> Result<()> {
    if let Some(folder) = &arguments.man {
        std::fs::create_dir_all(folder)
            .and_then(|()| clap_mangen::generate_to(command.clone(), folder))
            .and_then(|()| std::fs::copy(folder.join("looper.1"), folder.join("git-looper.1")))
            .cannot_at("write into", folder)?;
    }
    if let Some(shell) = arguments.shell {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut command, "looper", &mut script);
        output::result(String::from_utf8_lossy(&script).trim_end());
    }
    Ok(())
}
