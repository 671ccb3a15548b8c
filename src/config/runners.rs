//! Where operations run.

use std::path::PathBuf;

use super::layers::Layers;
use super::resolve::{duration, variables};
use crate::model::{Result, Runner, RunnerKind, RunnerTerms, Runners};

pub fn runners(layers: &Layers) -> Result<Runners> {
    let agents = layers.read("runner", runner)?.flatten();
    let is_set = layers.get("check_runner").is_some_and(|given| !given.text.trim().is_empty());
    let checks = if is_set { layers.read("check_runner", runner)?.flatten() } else { agents.clone() };
    Ok(Runners { agents, checks })
}

pub fn terms(layers: &Layers) -> Result<RunnerTerms> {
    let text =
        |name| layers.get(name).map(|given| given.text.trim().to_owned()).filter(|text| !text.is_empty());
    Ok(RunnerTerms {
        program: text("runner_program"),
        directory: text("runner_dir").map(PathBuf::from),
        forward_env: layers.read("forward_env", variables)?.unwrap_or_default(),
        timeout: layers.read("runner_timeout", duration)?.filter(|limit| !limit.is_zero()),
    })
}

fn runner(text: &str) -> Result<Option<Runner>, &'static str> {
    let words = shell_words::split(text).map_err(|_| "a command with its quotes closed")?;
    let (kind, words) = match words.split_first().map(|(first, rest)| (first.as_str(), rest)) {
        None | Some(("local", [])) => return Ok(None),
        Some(("local", _)) => return Err("`local` with no options"),
        Some(("ssh", [])) => return Err("the host too, as in `ssh build-box`"),
        Some(("ssh", rest)) => (RunnerKind::Ssh, rest.to_vec()),
        Some(("slurm", rest)) => (RunnerKind::Slurm, rest.to_vec()),
        Some(_) => (RunnerKind::Command, words),
    };
    Ok(Some(Runner { kind, words }))
}
