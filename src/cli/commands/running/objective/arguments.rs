//! The arguments of `looper do`.

use std::path::PathBuf;

use crate::forge::IssueAddress;

#[derive(clap::Args)]
pub struct Arguments {
    /// What is to be done
    #[arg(required_unless_present = "issue")]
    pub objective: Option<String>,
    /// Take the objective from an issue of this repository's forge
    #[arg(long, value_name = "NUMBER|URL", conflicts_with = "objective")]
    pub issue: Option<IssueAddress>,
    /// A command that passes once it is done; may repeat [default: verify, or else the planner's]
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
    /// Workers that may try, the first included [default: max_repairs + 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub attempts: Option<u32>,
    /// If the checks pass already, accept work that brings no failing test
    #[arg(long)]
    pub allow_green: bool,
    /// Wait for the result (the default)
    #[arg(long, overrides_with = "detach")]
    pub wait: bool,
    /// Return at once
    #[arg(long)]
    pub detach: bool,
}
