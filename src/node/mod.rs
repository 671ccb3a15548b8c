//! The far end of a runner: one process that carries out one operation, with the very code that a controller uses, and
//! ends with its pipe. It decides nothing and keeps nothing of value.

mod doctor;
mod folders;
mod local;
mod output;
mod work;

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde::de::DeserializeOwned;

use self::folders::NodeFolders;
use self::local::{local_agent, local_terms, name};
use self::work::{PIPE, TICK};
use crate::model::{Context, Problem, Result};
use crate::report::Checkup;
use crate::runner::{FromNode, Inbox, NODE_ARGUMENT, Opening, Outbox, Received, ToNode, Variables, greeting};

pub use self::doctor::try_runners;

/// The second argument, once the process has the forwarded variables.
const RESTARTED: &str = "restarted";
const GREETING_EVERY: Timespec = Timespec { tv_sec: 2, tv_nsec: 0 };

pub fn serve() -> Result<()> {
    let mut pipe = File::from(io::stdin().as_fd().try_clone_to_owned().cannot(PIPE)?);
    if std::env::args_os().nth(2).is_none_or(|argument| argument != RESTARTED) {
        greet(&pipe).cannot(PIPE)?;
        take_variables(read_unbuffered(&mut pipe)?)?;
    }
    let (opening, outbox): (Opening, _) = (read_unbuffered(&mut pipe)?, Outbox::new(io::stdout()));
    outbox.keep_alive(opening.timeout);
    crate::git::supported_version()?;
    let folders = NodeFolders::take(&opening)?;
    let inbox = Inbox::new(BufReader::new(pipe), folders.folder.clone(), opening.timeout);
    let ready =
        FromNode::Ready { name: name(), job: std::env::var("SLURM_JOB_ID").ok(), has: folders.cache.tips() };
    outbox.send(&ready).cannot(PIPE)?;
    loop {
        match inbox.receive(TICK) {
            Received::Message(ToNode::Commits(tips), pack) => {
                folders.cache.take(pack.into_file().cannot("store the objects")?, tips)?
            }
            Received::Message(ToNode::File { area, path, mode }, content) => {
                folders.store(area, &path, mode, content)?
            }
            Received::Message(ToNode::Assign(assignment), _) => {
                return work::carry_out(&folders, *assignment, inbox, &outbox);
            }
            Received::Message(ToNode::Examine { agents, terms, settings }, _) => {
                let agents = agents.into_iter().map(local_agent).collect();
                let checkup = Checkup::of_node(agents, local_terms(*terms, &settings));
                let checkup = serde_json::to_vec(&checkup).cannot("encode the checkup")?;
                return outbox.send_with(&FromNode::Examined, checkup.as_slice()).cannot(PIPE);
            }
            Received::Message(ToNode::Cancel, _) | Received::End(_) => return Ok(()),
            Received::NothingYet => {}
        }
    }
}

/// Repeats the greeting until the controller answers, since a runner may attach its pipe only after the
/// first one.
fn greet(pipe: &File) -> io::Result<()> {
    loop {
        io::stdout().write_all(format!("{}\n", greeting()).as_bytes())?;
        let mut answer = [PollFd::new(pipe, PollFlags::IN)];
        if rustix::io::retry_on_intr(|| poll(&mut answer, Some(&GREETING_EVERY)))? > 0 {
            return Ok(());
        }
    }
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

/// Sets the forwarded variables by starting this program again, which is the only safe way to change its
/// environment.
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
