//! `looper skills install`.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::cli::ui::output;
use crate::model::{Context, Problem, Result, text};

const OWN: &[(&str, &str)] = &[
    ("looper-diagnose", include_str!("looper-diagnose.md")),
    ("looper-backlog", include_str!("looper-backlog.md")),
];
const WORKFLOW: &[(&str, &str)] =
    &[("git-commit", include_str!("git-commit.md")), ("github-release", include_str!("github-release.md"))];
/// Starts a file's last line, which holds a hash of the rest. So an edit shows, whichever version wrote it.
const SEAL: &str = "\n<!-- Installed by Looper, which leaves it alone once you edit it: ";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Install or update the skills. A copy that you have edited is left alone
    Install {
        /// Where the skills' folders go [default: ~/.claude/skills and ~/.agents/skills]
        #[arg(long)]
        dir: Option<PathBuf>,
        /// Also install git-commit and github-release
        #[arg(long)]
        with_workflow_skills: bool,
    },
}

pub fn run(Command::Install { dir, with_workflow_skills }: &Command) -> Result<()> {
    let folders = dir.clone().map_or_else(usual_folders, |dir| Ok(vec![dir]))?;
    for folder in folders {
        for (name, content) in OWN.iter().chain(WORKFLOW.iter().filter(|_| *with_workflow_skills)) {
            let path = folder.join(name).join("SKILL.md");
            let outcome = install(&path, content)?;
            output::result(format_args!("{outcome:<13} {}", text::one_line(&path.display().to_string())));
        }
    }
    Ok(())
}

/// The folders in which Claude Code and Codex look for skills.
fn usual_folders() -> Result<Vec<PathBuf>> {
    let home = std::env::home_dir()
        .ok_or_else(|| Problem::new("there is no home directory", "Set HOME, or pass --dir."))?;
    let claude = std::env::var_os("CLAUDE_CONFIG_DIR")
        .filter(|path| !path.is_empty())
        .map_or(home.join(".claude"), PathBuf::from);
    Ok(vec![claude.join("skills"), home.join(".agents/skills")])
}

fn sealed(content: &str) -> String {
    format!("{content}{SEAL}{} -->\n", text::digest(content.as_bytes()))
}

fn install(path: &Path, content: &str) -> Result<&'static str> {
    let outcome = match fs::read(path).map(String::from_utf8) {
        Err(error) if error.kind() == ErrorKind::NotFound && !path.is_symlink() => "installed",
        Err(error) => return Err(error).cannot_at("read", path),
        Ok(Ok(found)) if found == sealed(content) => return Ok("up to date"),
        Ok(Ok(found)) if found.rsplit_once(SEAL).is_some_and(|(earlier, _)| sealed(earlier) == found) => {
            "updated"
        }
        Ok(_) => return Ok("kept, edited"),
    };
    fs::create_dir_all(path.parent().unwrap_or(path))
        .and_then(|()| fs::write(path, sealed(content)))
        .cannot_at("write", path)?;
    Ok(outcome)
}
