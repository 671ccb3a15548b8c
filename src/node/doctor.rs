//! For `looper doctor`: starts each runner once, and has its node examine itself.

use std::time::{Duration, Instant};

use crate::git::Repository;
use crate::model::{
    AgentChoice, CheckoutId, Context, Problem, ResourcePrefix, Runner, Runners, SessionId, Settings, text,
};
use crate::process::{Launch, LogError, MARKER_VARIABLE, child_environment, guardian_program};
use crate::report::{Checkup, Trial};
use crate::runner::{Connection, ConnectionError, FromNode, NodeSettings, Opening, ToNode};

const QUEUE_TIMEOUT: Duration = Duration::from_secs(60);

pub fn try_runners(checkup: &mut Checkup, repository: Option<&Repository>, settings: &Settings) {
    let Runners { agents, checks } = &settings.policy.runners;
    let for_agents = agents.iter().map(|runner| (runner, settings.agents_in_use()));
    for (runner, agents) in
        for_agents.chain(checks.iter().filter(|_| checks != agents).map(|runner| (runner, Vec::new())))
    {
        let trial = match examine(runner, agents, repository, settings) {
            Ok(trial) => trial,
            Err(ConnectionError::Refused(problem)) => Trial::Failed(problem),
            Err(ConnectionError::Lost(why)) => Trial::Failed(Problem::new(
                why,
                "Make sure that it runs a command there with no question asked.",
            )),
            Err(ConnectionError::GaveUp) => Trial::StillQueued(text::span(QUEUE_TIMEOUT.as_secs_f64())),
        };
        checkup.take_trial(runner, trial);
    }
}

fn examine(
    runner: &Runner,
    agents: Vec<AgentChoice>,
    repository: Option<&Repository>,
    settings: &Settings,
) -> Result<Trial, ConnectionError> {
    let (folder, started) = (tempfile::tempdir().cannot("create a temporary folder")?, Instant::now());
    let guardian = guardian_program(folder.path()).cannot("find Looper's own program")?;
    let mut launch = Launch {
        environment: child_environment().into_iter().collect(),
        directory: repository.map_or(".".into(), |repository| repository.root.clone().into()),
        stdout: folder.path().join("log").into(),
        ..Launch::default()
    };
    let opening = Opening {
        operation: SessionId::from_random(fastrand::u32(..)).operation(0),
        checkout: CheckoutId::from_fingerprint(b"doctor"),
        shallow_boundary: None,
        project: "doctor".into(),
        object_format: "sha1".into(),
        directory: settings.runner_terms.directory.clone(),
        timeout: settings.runner_terms.timeout,
    };
    launch.set(MARKER_VARIABLE, ResourcePrefix::of(&opening.checkout, &opening.operation).as_ref());
    let gives_up = || started.elapsed() > QUEUE_TIMEOUT;
    let mut connection =
        Connection::open((runner, settings), (&guardian, launch, folder.path()), &opening, gives_up)?;
    let mut request = Some(ToNode::Examine {
        agents: agents.into_iter().map(Into::into).collect(),
        settings: Box::new(NodeSettings::new(settings, None)),
    });
    let (mut node, mut seconds) = (String::new(), 0.0);
    loop {
        match connection.receive()? {
            Some((FromNode::Ready { name, .. }, _)) => {
                (node, seconds) = (name, started.elapsed().as_secs_f64());
                // If this fails, the pipe's end says why.
                request
                    .take()
                    .map_or(Ok(()), |request| connection.outbox.send(&request))
                    .log_error("ask the node");
            }
            Some((FromNode::Examined, answer)) => {
                connection.close();
                let checkup = serde_json::from_reader(answer).cannot("read the node's answer")?;
                return Ok(Trial::Reached { node, seconds, checkup });
            }
            _ => {}
        }
    }
}
