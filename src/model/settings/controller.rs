//! The settings of one start of a controller.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::declaration::declare_settings;
use super::formats::{
    CALL_LIMITS, COMMAND, DESTINATION, DOLLAR_LIMIT, FILE, FOLDER, FORGE, NODE_FOLDER, NUMBER, NUMBER_LIMIT,
    OTHER_RUNNER, PORT, PROGRAM, RUNNER, SERVER, SIZE, SLOTS, SLOTS_OR_AUTO, SWITCH, TIME, TIME_LIMIT,
    VARIABLES, WEB_UI, text,
};
use crate::model::{
    AgentName, Budget, Definition, DestinationKind, ForgeKind, KnownAgent, Price, RunSettings, Runner,
    Runners,
};

declare_settings! {
    /// These describe the machine and the process, so each start reads them afresh and no run stores them.
    #[derive(Clone, Debug)]
    pub struct ControllerSettings {
        /// Where the work goes: worktree (your files, uncommitted), branch (a new branch) or pr (a pull request)
        deliver: Option<DestinationKind> = DESTINATION.see("branches.md#a-whole-backlog");
        /// The kind of server that has the issues and pull requests: github or gitea; by default found from the remote
        forge: Option<ForgeKind> = FORGE.see("pull-requests.md#the-forge");
        /// The base URL of the server that has the issues and pull requests; by default found from the remote
        forge_url: Option<url::Url> = SERVER.see("pull-requests.md#the-forge");
        /// The budget in dollars for all the issues that --label has taken; 0 for none
        max_total_cost: Option<f64> = DOLLAR_LIMIT.see("pull-requests.md#labelled-issues");
        /// How many tasks are worked on at once; auto is the number of cores, from 2 to 4
        jobs: Option<usize> = SLOTS_OR_AUTO.default("auto");
        /// The most calls of an agent at once, as in claude=2,codex=4
        agent_jobs: Vec<(AgentName, usize)> = CALL_LIMITS.see("models.md#calls-at-once");
        /// How many checks run at once
        check_jobs: usize = SLOTS.default("1");
        /// Stop after starting this many tasks; 0 for no limit
        max_iterations: Option<u32> = NUMBER_LIMIT.default("0").also("MAX_ITERATIONS");
        /// A program that notifies you; it is called as PROGRAM TASK STATUS SUMMARY_FILE ATTEMPT
        hook: Option<PathBuf> = PROGRAM.see("background.md#notifications");

        /// Where agents and checks run: local, slurm [OPTIONS], ssh HOST, or a command such as `docker run -i IMAGE`
        runner: Option<Runner> = RUNNER.default("local").see("runners.md");
        /// Where checks run, if not in the same place as the agents
        check_runner: Option<Option<Runner>> = OTHER_RUNNER.see("runners.md");
        /// Variables to pass on to a runner's machines; * matches anything
        forward_env: Vec<String> = VARIABLES;
        /// The path of Looper on a runner's machines; by default the same as here, or else it is found on PATH
        runner_program: Option<String> = text("PROGRAM");
        /// The folder for caches and workspaces on a runner's machines; by default their own $XDG_CACHE_HOME/looper
        runner_dir: Option<PathBuf> = NODE_FOLDER;
        /// Give up on a runner's machine that is silent for this long; 0 for never
        runner_timeout: Option<Duration> = TIME_LIMIT.default("2m");

        /// Time limit of the assess command; 0 for none
        assess_timeout: Option<Duration> = TIME_LIMIT.default("60s");
        /// Time limit of one hook or cleanup script; 0 for none
        hook_timeout: Option<Duration> = TIME_LIMIT.default("30s");
        /// Time limit of one git command; 0 for none
        git_timeout: Option<Duration> = TIME_LIMIT.default("600s").also("LOOPER_GIT_TIMEOUT_SECONDS");
        /// How long an agent may keep running after its final answer
        exit_grace: Duration = TIME.default("10s");
        /// How often a running worker's files are saved; 0 for never
        checkpoint: Option<Duration> = TIME_LIMIT.default("60s").also("LOOPER_CHECKPOINT_SECONDS");
        /// How often a waiting run looks at the working directory and the forge, and a --when schedule polls
        poll: Duration = TIME.default("30s").also("LOOPER_POLL_SECONDS");
        /// How often to try when the model's provider fails, or a runner's machine is lost
        rate_limit_max: u32 = NUMBER.default("12").see("failures.md");
        /// The first delay after a provider's failure; it doubles up to 15m
        rate_limit_delay: Duration = TIME.default("60s");
        /// How often `events` and `tail` report on a running operation under --follow; 0 for never
        heartbeat: Duration = TIME.default("30s");
        /// The run waits while the disk has less free space than this
        min_free_space: u64 = SIZE.default("256MB");

        /// Create a repository where there is none
        git_init: bool = SWITCH.default("on");
        /// The folder for workspaces and other temporary files, outside the project; by default $XDG_CACHE_HOME/looper
        base_dir: Option<PathBuf> = FOLDER;
        /// Accept a key in the task file although it looks like a misspelling of one of Looper's
        allow_unknown_fields: bool = SWITCH.default("off").see("task-file.md");
        /// The interactive agent that `looper plan` opens; by default the one that does the work
        planning_cmd: Option<String> = COMMAND.see("plans.md");
        /// Also append every event and the agents' output to this file; name one that git ignores
        log: Option<PathBuf> = FILE;
        /// Serve the web dashboard during the run, with this secret or a random one
        web_ui: WebUi = WEB_UI.see("dashboards.md");
        /// The web dashboard's port on 127.0.0.1; 0 for any that is free
        web_port: u16 = PORT.default("0");
        /// Do not ask for confirmation
        yes: bool = SWITCH.default("off");
        /// Print only errors and the summary
        quiet: bool = SWITCH.default("off");
        /// Print the changed settings at the start, and every event
        verbose: bool = SWITCH.default("off");
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum WebUi {
    #[default]
    Off,
    On,
    WithSecret(String),
}

/// A controller's settings, with what it has found out about its machine.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub given: ControllerSettings,
    /// `jobs`, with `auto` worked out.
    pub workers: usize,
    /// `base_dir`, or its default.
    pub runtime_parent: PathBuf,
    pub known_agents: Vec<KnownAgent>,
    /// By model name. They win over the built-in list.
    pub prices: BTreeMap<String, Price>,
}

impl std::ops::Deref for Settings {
    type Target = ControllerSettings;

    fn deref(&self) -> &ControllerSettings {
        &self.given
    }
}

impl std::ops::DerefMut for Settings {
    fn deref_mut(&mut self) -> &mut ControllerSettings {
        &mut self.given
    }
}

impl ControllerSettings {
    pub fn runners(&self) -> Runners<'_> {
        let checks = self.check_runner.as_ref().unwrap_or(&self.runner);
        Runners { agents: self.runner.as_ref(), checks: checks.as_ref() }
    }
}

/// Every setting: first the terms of a run, then the controller's.
pub fn definitions() -> impl Iterator<Item = &'static Definition> {
    RunSettings::DEFINITIONS.iter().chain(ControllerSettings::DEFINITIONS)
}

/// The settings that a dashboard can change while a controller runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LiveSettings {
    pub jobs: usize,
    pub agent: AgentName,
    /// Empty for the agent's default.
    pub model: String,
    pub budget: Budget,
}

impl LiveSettings {
    /// With the changes that lead from `seen` to `wanted`.
    pub fn changed(self, seen: &Self, wanted: &Self) -> Self {
        fn pick<T: Clone + PartialEq>(own: T, seen: &T, wanted: &T) -> T {
            if seen == wanted { own } else { wanted.clone() }
        }
        let is_same_agent = seen.agent == wanted.agent;
        Self {
            jobs: pick(self.jobs, &seen.jobs, &wanted.jobs),
            model: if is_same_agent {
                pick(self.model, &seen.model, &wanted.model)
            } else {
                wanted.model.clone()
            },
            agent: pick(self.agent, &seen.agent, &wanted.agent),
            budget: Budget {
                cost_usd: pick(self.budget.cost_usd, &seen.budget.cost_usd, &wanted.budget.cost_usd),
                tokens: pick(self.budget.tokens, &seen.budget.tokens, &wanted.budget.tokens),
                runtime: pick(self.budget.runtime, &seen.budget.runtime, &wanted.budget.runtime),
            },
        }
    }
}

impl fmt::Display for LiveSettings {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Budget { cost_usd, tokens, runtime } = self.budget;
        let parts = [
            Some(crate::model::text::count(self.jobs, "worker")),
            Some(format!("{} {}", self.agent, self.model).trim_end().to_owned()),
            cost_usd.map(|limit| format!("at most {}", crate::model::text::dollars(limit))),
            tokens.map(|limit| format!("at most {limit} tokens")),
            runtime.map(|limit| format!("at most {}", crate::model::text::span(limit.as_secs_f64()))),
        ];
        f.write_str(&crate::model::text::list(parts.into_iter().flatten()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_default_is_valid_and_no_name_is_declared_twice() {
        for definition in definitions() {
            assert_eq!(
                definition.default.map_or(Ok(()), |text| (definition.validate)(&text.into())),
                Ok(()),
                "{}",
                definition.name
            );
            assert_eq!(definitions().filter(|other| other.name == definition.name).count(), 1);
        }
        assert_eq!((RunSettings::default().max_repairs, ControllerSettings::default().check_jobs), (6, 1));
    }
}
