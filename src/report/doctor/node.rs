//! What a runner's node finds out about itself.

use super::checkup::{Checkup, Finding, PassedCheck, Topic};
use crate::agent::require_accepted_user;
use crate::model::{AgentChoice, Problem, Result, RunSettings, Runner, text};

pub enum Trial {
    Reached {
        node: String,
        seconds: f64,
        checkup: Checkup,
    },
    /// The runner had found no node after this long.
    StillQueued(String),
    Failed(Problem),
}

impl Checkup {
    pub fn of_node(agents: Vec<AgentChoice>, terms: Result<RunSettings>) -> Self {
        let mut checkup = Self::empty();
        checkup.examine_tools();
        for agent in agents {
            match agent {
                AgentChoice::BuiltIn(agent) => {
                    checkup.examine_built_in(&agent);
                    require_accepted_user(&agent)
                        .unwrap_or_else(|problem| checkup.fail(Topic::Agent, problem));
                }
                AgentChoice::Command(command) | AgentChoice::Acp { command, .. } => {
                    checkup.examine_command(&command)
                }
            }
        }
        match terms {
            Ok(terms) => checkup.examine_sandbox(&terms),
            Err(problem) => checkup.fail(Topic::Settings, problem),
        }
        checkup
    }

    pub fn take_trial(&mut self, runner: &Runner, trial: Trial) {
        match trial {
            Trial::Failed(problem) => self.fail(Topic::Runner, problem),
            Trial::StillQueued(time) => self.warn(
                Topic::Runner,
                format!("the runner {runner} had found no node after {time}"),
                "A run waits for as long as it takes. See whether the scheduler can ever grant what you ask for.",
            ),
            Trial::Reached { node, seconds, checkup } => {
                let node = text::headline(&node);
                self.pass(Topic::Runner, format!("The runner {runner} reached {node} in {seconds:.1}s"));
                let there = |message| format!("on {node}: {message}");
                self.ok &= checkup.ok;
                self.passed.extend(checkup.passed.into_iter().map(|fact| PassedCheck { message: there(fact.message), ..fact }));
                self.findings.extend(checkup.findings.into_iter().map(|found| Finding { message: there(found.message), ..found }));
            }
        }
        self.findings.sort_by_key(|finding| finding.severity);
    }
}
