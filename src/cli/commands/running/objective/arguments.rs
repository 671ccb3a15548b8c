//! The arguments of `looper do`.

use std::path::PathBuf;

use crate::forge::IssueAddress;

#[derive(clap::Args)]
pub struct Arguments {
    /// What is to be done
    #[arg(required_unless_present = "issue")]
    pub objective: Option<String>,
    /// Work on this issue of the repository, on GitHub, Gitea or Forgejo
    #[arg(long, value_name = "NUMBER|URL", conflicts_with = "objective")]
    pub issue: Option<IssueAddress>,
    /// A command that has to pass once the change is made; may repeat [default: the verify setting, or else what the planner finds]
    #[arg(long = "check", value_name = "COMMAND")]
    pub checks: Vec<String>,
    /// Fail a check that ran no tests
    #[arg(long)]
    pub test: bool,
    /// A new branch for the commit [default: looper/SLUG]
    #[arg(long, value_name = "NAME")]
    pub branch: Option<String>,
    /// The folder in which the agent and the commands start [default: the project's]
    #[arg(long, value_name = "DIR")]
    pub workdir: Option<PathBuf>,
    /// How often a worker may try, the first time included [default: max_repairs + 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub attempts: Option<u32>,
    /// Accept a change although no test fails without it, as with a refactoring
    #[arg(long)]
    pub allow_green: bool,
    /// Wait for the result (the default)
    #[arg(long, overrides_with = "detach")]
    pub wait: bool,
    /// Leave it running in the background, and return at once
    #[arg(long)]
    pub detach: bool,
}
