//! For `looper doctor`: starts each runner once, and has its node examine itself.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::git::Repository;
use crate::model::{AgentChoice, CheckoutId, Context, Problem, Runner, Runners, SessionId, Settings, text};
use crate::process::{Launch, child_environment, guardian_program};
use crate::report::{Checkup, Trial};
use crate::runner::{Connection, Opening, Setback, ToNode};

const QUEUE_PATIENCE: Duration = Duration::from_secs(60);

/// What a node says when it is examined. `Ready` is the same message as ever.
#[derive(Serialize, Deserialize)]
pub enum Answer {
    Ready { name: String },
    Examined(Checkup),
}

pub fn try_runners(checkup: &mut Checkup, repository: Option<&Repository>, settings: &Settings) {
    let Runners { agents, checks } = &settings.policy.runners;
    let for_agents = agents.iter().map(|runner| (runner, settings.agents_in_use()));
    for (runner, agents) in
        for_agents.chain(checks.iter().filter(|_| checks != agents).map(|runner| (runner, Vec::new())))
    {
        let trial = match examine(runner, agents, repository, settings) {
            Ok(trial) => trial,
            Err(Setback::Refused(problem)) => Trial::Failed(problem),
            Err(Setback::Lost(why)) => Trial::Failed(Problem::new(
                why,
                "Make sure that it runs a command there with no question asked.",
            )),
            Err(Setback::GaveUp) => Trial::StillQueued(text::span(QUEUE_PATIENCE.as_secs_f64())),
        };
        checkup.take_trial(runner, trial);
    }
}

fn examine(
    runner: &Runner,
    agents: Vec<AgentChoice>,
    repository: Option<&Repository>,
    settings: &Settings,
) -> Result<Trial, Setback> {
    let (folder, started) = (tempfile::tempdir().cannot("create a temporary folder")?, Instant::now());
    let guardian = guardian_program(folder.path()).cannot("find Looper's own program")?;
    let launch = Launch {
        environment: child_environment().into_iter().collect(),
        directory: repository.map_or(".".into(), |repository| repository.root.clone().into()),
        stdout: folder.path().join("log").into(),
        ..Launch::default()
    };
    let opening = Opening {
        operation: SessionId::from_random(fastrand::u32(..)).operation(0),
        checkout: CheckoutId::from_fingerprint(b"doctor"),
        project: "doctor".into(),
        object_format: "sha1".into(),
        directory: settings.runner_terms.directory.clone(),
        timeout: settings.runner_terms.timeout,
    };
    let gives_up = || started.elapsed() > QUEUE_PATIENCE;
    let mut connection =
        Connection::open((runner, settings), (&guardian, launch, folder.path()), &opening, gives_up)?;
    let mut request = Some(ToNode::Examine {
        agents: agents.into_iter().map(Into::into).collect(),
        sandbox: settings.sandbox.clone(),
    });
    let (mut node, mut seconds) = (String::new(), 0.0);
    loop {
        match connection.receive()? {
            Some((Answer::Ready { name }, _)) => {
                (node, seconds) = (name, started.elapsed().as_secs_f64());
                // If this fails, the pipe's end says why.
                let _ = request.take().map(|request| connection.outbox.send(&request));
            }
            Some((Answer::Examined(checkup), _)) => {
                connection.close();
                return Ok(Trial::Reached { node, seconds, checkup });
            }
            None => {}
        }
    }
}
