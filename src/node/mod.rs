//! The far end of a runner: one process that carries out one operation, with the very code that a controller uses, and
//! ends with its pipe. It decides nothing and keeps nothing of value.

mod doctor;
mod folders;
mod output;
mod work;

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde::de::DeserializeOwned;

pub use self::doctor::try_runners;
use self::folders::Lodging;
use crate::model::{AgentChoice, BuiltInAgent, Context, Problem, Result, Settings};
use crate::process::require_sandbox;
use crate::report::Checkup;
use crate::runner::{
    FromNode, Inbox, NODE_ARGUMENT, NodeAgent, Opening, Outbox, Received, ToNode, Variables, greeting,
};

/// The second argument, once the process has the forwarded variables.
const RESTARTED: &str = "restarted";
const TICK: Duration = Duration::from_millis(50);
const GREETING_EVERY: Timespec = Timespec { tv_sec: 2, tv_nsec: 0 };
const PIPE: &str = "talk to the controller";

pub fn serve() -> Result<()> {
    let mut pipe = File::from(io::stdin().as_fd().try_clone_to_owned().cannot(PIPE)?);
    if std::env::args_os().nth(2).is_none_or(|argument| argument != RESTARTED) {
        greet(&pipe).cannot(PIPE)?;
        take_variables(read_unbuffered(&mut pipe)?)?;
    }
    let (opening, outbox): (Opening, _) = (read_unbuffered(&mut pipe)?, Outbox::new(io::stdout()));
    outbox.keep_alive(opening.timeout);
    crate::git::supported_version()?;
    let lodging = Lodging::take(&opening)?;
    let inbox = Inbox::new(BufReader::new(pipe), lodging.folder.clone(), opening.timeout);
    let ready =
        FromNode::Ready { name: name(), job: std::env::var("SLURM_JOB_ID").ok(), has: lodging.cache.tips() };
    outbox.send(&ready).cannot(PIPE)?;
    loop {
        match inbox.receive(TICK) {
            Received::Message(ToNode::Commits(tips), pack) => {
                lodging.cache.take(pack.into_file().cannot("store the objects")?, tips)?
            }
            Received::Message(ToNode::File { area, path, mode }, content) => {
                lodging.store(area, &path, mode, content)?
            }
            Received::Message(ToNode::Assign(assignment), _) => {
                return work::carry_out(&lodging, *assignment, inbox, &outbox);
            }
            Received::Message(ToNode::Examine { agents, settings }, _) => {
                let agents = agents.into_iter().map(own_agent).collect::<Result<_>>()?;
                let checkup = Checkup::of_node(agents, require_means(&settings.to_settings()));
                let checkup = serde_json::to_vec(&checkup).cannot("encode the checkup")?;
                return outbox.send_with(&FromNode::Examined, checkup.as_slice()).cannot(PIPE);
            }
            Received::Message(ToNode::Cancel, _) | Received::End(_) => return Ok(()),
            Received::NothingYet => {}
        }
    }
}

/// Until there is an answer, since a runner may attach only after the first time.
fn greet(pipe: &File) -> io::Result<()> {
    loop {
        io::stdout().write_all(format!("{}\n", greeting()).as_bytes())?;
        let mut answer = [PollFd::new(pipe, PollFlags::IN)];
        if rustix::io::retry_on_intr(|| poll(&mut answer, Some(&GREETING_EVERY)))? > 0 {
            return Ok(());
        }
    }
}

/// Slurm can have several nodes on one host.
fn name() -> String {
    std::env::var("SLURMD_NODENAME").unwrap_or_else(|_| crate::runtime::host_name())
}

/// A buffer would take what follows the line, and lose it when the process starts again.
fn read_unbuffered<T: DeserializeOwned>(pipe: &mut File) -> Result<T> {
    let (mut line, mut byte) = (Vec::new(), [0]);
    while byte != *b"\n" {
        pipe.read_exact(&mut byte).map_err(|_| {
            Problem::new(
                "the node's stdin has ended",
                "A runner has to attach stdin, as `docker run -i` does.",
            )
        })?;
        line.extend(byte);
    }
    serde_json::from_slice(&line).cannot(PIPE)
}

/// Everything reads the process's own environment, which only a new start can change safely.
fn take_variables(mut variables: Variables) -> Result<()> {
    // Slurm sets none for a job that inherits no variable.
    if let Some(home) = std::env::home_dir().filter(|_| std::env::var_os("HOME").is_none()) {
        variables.entry("HOME".into()).or_insert(home.to_string_lossy().into_owned());
    }
    if variables.is_empty() {
        return Ok(());
    }
    let program = std::env::current_exe().cannot("find Looper's own program")?;
    Err(Command::new(program).args([NODE_ARGUMENT, RESTARTED]).envs(variables).exec())
        .cannot("start Looper again")
}

fn require_means(settings: &Settings) -> Result<()> {
    crate::config::require_writable_folders(settings)?;
    settings.sandbox.iter().try_for_each(|sandbox| require_sandbox(!sandbox.check_network))
}

fn own_agent(agent: NodeAgent) -> Result<AgentChoice> {
    let (name, model, effort, sandboxed) = match agent {
        NodeAgent::Command(command) => return Ok(AgentChoice::Command(command)),
        NodeAgent::BuiltIn { name, model, effort, sandboxed } => (name, model, effort, sandboxed),
    };
    let name = crate::agent::names()
        .into_iter()
        .find(|known| *known == name)
        .ok_or(name)
        .cannot("find the agent")?;
    let program = std::env::var_os(format!("{}_BIN", name.to_uppercase())).unwrap_or_else(|| name.into());
    Ok(AgentChoice::BuiltIn(BuiltInAgent { name, program: program.into(), model, effort, sandboxed }))
}
