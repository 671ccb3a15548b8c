//! For `looper doctor`: starts each runner once, and has its node examine itself.

use std::time::{Duration, Instant};

use crate::git::Repository;
use crate::model::{
    AgentChoice, Agents, CheckoutId, Context, Problem, ResourcePrefix, Result, RunSettings, Runner, Runners,
    SessionId, Settings, Terms, text,
};
use crate::process::{Launch, LogError, MARKER_VARIABLE, child_environment, guardian_program};
use crate::report::{Checkup, Trial};
use crate::runner::{Connection, ConnectionError, FromNode, NodeSettings, Opening, ToNode, terms_for_node};

const QUEUE_TIMEOUT: Duration = Duration::from_secs(60);

pub fn try_runners(
    checkup: &mut Checkup,
    repository: Option<&Repository>,
    settings: &Settings,
    terms: &Terms,
) {
    let Runners { agents, checks } = settings.runners();
    let for_agents = agents.map(|runner| (runner, Agents::of(terms, &settings.known_agents).in_use()));
    for (runner, agents) in
        for_agents.into_iter().chain(checks.filter(|_| checks != agents).map(|runner| (runner, Vec::new())))
    {
        let trial = match examine(runner, agents, repository, settings, terms.settings()) {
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
    terms: &RunSettings,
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
        directory: settings.runner_dir.clone(),
        timeout: settings.runner_timeout,
    };
    launch.set(MARKER_VARIABLE, ResourcePrefix::of(&opening.checkout, &opening.operation).as_ref());
    let gives_up = || started.elapsed() > QUEUE_TIMEOUT;
    let mut connection = Connection::open(
        (runner, settings, terms.login_shell),
        (&guardian, launch, folder.path()),
        &opening,
        gives_up,
    )?;
    let mut request = Some(ToNode::Examine {
        agents,
        terms: Box::new(terms_for_node(terms)),
        settings: Box::new(NodeSettings::new(settings, terms)),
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
