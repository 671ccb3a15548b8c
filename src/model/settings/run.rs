//! The settings that are terms of a run.

use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::declaration::declare_settings;
use super::formats::{
    AGENT, COMMAND, COMMAND_OR_NONE, DOLLAR_LIMIT, ESCALATIONS, FOLDER, FOLDERS, NUMBER, PATTERNS,
    PROJECT_FILE, PROJECT_PATHS, REVIEW_TASKS, SANDBOX, SWITCH, TIME_LIMIT, TOKEN_LIMIT, VARIABLES, text,
};
use crate::model::{AgentSpec, Escalation, ProjectPath, SandboxChoice, Sharing};

declare_settings! {
    /// A run stores these when it opens, and keeps them until the user gives a new value.
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    pub struct RunSettings {
        /// The agent that does the work, such as codex, claude or acp:COMMAND; by default the first that is installed
        agent: Option<AgentSpec> = AGENT.sharing(Sharing::Agent).see("agents.md");
        /// The agent that plans, diagnoses and reviews; by default the one that does the work
        review_agent: Option<AgentSpec> = AGENT.sharing(Sharing::Agent);
        /// A command of your own that does the work, in place of an agent that Looper knows
        agent_cmd: Option<String> = COMMAND.sharing(Sharing::Agent).see("custom-agents.md#any-command");
        /// A command of your own that plans, diagnoses and reviews
        review_agent_cmd: Option<String> = COMMAND.sharing(Sharing::Agent).see("custom-agents.md#any-command");
        /// The agent that takes over while another has reached its usage limit
        fallback_agent: Option<AgentSpec> = AGENT.sharing(Sharing::Agent);
        /// The model of the agent that does the work
        model: Option<String> = text("MODEL").sharing(Sharing::Agent);
        /// A different model for planning
        plan_model: Option<String> = text("MODEL").sharing(Sharing::Agent).see("models.md");
        /// A different model for reviews and diagnoses
        review_model: Option<String> = text("MODEL").sharing(Sharing::Agent).see("models.md");
        /// Stronger agents or models, which take over in turn from a worker that keeps failing
        escalate: Vec<Escalation> = ESCALATIONS.sharing(Sharing::Agent).see("models.md");
        /// Reasoning effort of both agents, such as low or high
        effort: Option<String> = text("LEVEL").sharing(Sharing::Agent);
        /// Give Codex a stronger model and more reasoning effort
        smart: bool = SWITCH.default("off").sharing(Sharing::Agent);
        /// Time limit of one agent call; 0 for none
        timeout: Option<Duration> = TIME_LIMIT.default("0").also("LOOPER_TIMEOUT_SECONDS").sharing(Sharing::Agent);
        /// Time limit for an agent that shows no progress and changes no file; 0 for none
        idle_timeout: Option<Duration> = TIME_LIMIT.default("1h").sharing(Sharing::Agent);

        /// The command that prepares a fresh checkout, such as `npm ci`; by default the planner finds it. Empty means none
        setup: Option<String> = COMMAND_OR_NONE.also("LOOPER_SETUP_COMMAND").see("custom-agents.md#setup-and-checks");
        /// The check that every change has to pass, such as `npm test`; by default the planner finds it. Empty means none
        verify: Option<String> = COMMAND_OR_NONE.also("LOOPER_VERIFY_COMMAND").see("custom-agents.md#setup-and-checks");
        /// The command that formats a change before it is checked; by default the planner finds it. Empty means none
        format: Option<String> = COMMAND_OR_NONE.see("reviewing.md#formatters");
        /// Ignored paths that a workspace keeps between tasks, such as node_modules; by default the planner finds them
        cache: Option<Vec<ProjectPath>> = PROJECT_PATHS;
        /// A folder outside the project, with checks that no agent sees
        hidden_checks: Option<PathBuf> = FOLDER.sharing(Sharing::Inherited).see("security.md#hidden-checks");
        /// A command that gives its opinion on each change that has passed the checks
        assess: Option<String> = COMMAND.also("LOOPER_ASSESS_COMMAND").sharing(Sharing::Inherited).see("custom-agents.md#an-advisory-judge");
        /// Run a failed check once more, in case it is flaky, before an agent is asked to fix it
        recheck: bool = SWITCH.default("on").sharing(Sharing::Inherited);
        /// Check several waiting changes in one go; off checks each commit by itself
        batch: bool = SWITCH.default("on").see("running.md#the-merge-queue");
        /// Run setup and checks in a Bash login shell
        login_shell: bool = SWITCH.default("on").sharing(Sharing::Inherited);
        /// Time limit of one setup or check; 0 for none
        check_timeout: Option<Duration> = TIME_LIMIT.default("1h").sharing(Sharing::Inherited);
        /// Globs of files that no agent may change
        protect: Vec<String> = PATTERNS.sharing(Sharing::Restriction).see("security.md#protected-paths");
        /// Hold a change that may weaken the checks until it is approved
        guard_checks: bool = SWITCH.default("on").see("proof.md#what-needs-approval");
        /// Globs of tests and fixtures that Looper does not know by their names
        test_paths: Vec<String> = PATTERNS.sharing(Sharing::Inherited).see("proof.md#the-test-side");
        /// Which tasks the review agent reads before they are delivered: all, unproven or off
        review_tasks: ReviewTasks = REVIEW_TASKS.default("unproven").sharing(Sharing::Inherited).see("proof.md#the-review-of-a-task");
        /// How many tasks are finished between two reviews of the whole work; 0 leaves only the final review
        review_every: u32 = NUMBER.default("5");
        /// A file of criteria for done, which every review judges; Looper exits once they are met
        completion_doc: Option<PathBuf> = PROJECT_FILE.see("plans.md#criteria-for-done");

        /// Confine agents, setup and checks: on, off, or one of bubblewrap, landlock and seatbelt
        sandbox: SandboxChoice = SANDBOX.default("on").sharing(Sharing::Restriction).see("security.md#the-sandbox");
        /// More folders that can be written in the sandbox
        sandbox_writable: Vec<PathBuf> = FOLDERS.sharing(Sharing::Permission).see("security.md#opening-the-sandbox");
        /// Paths that can be read although the sandbox would hide them, such as ~/.ssh
        sandbox_readable: Vec<PathBuf> = FOLDERS.sharing(Sharing::Permission).see("security.md#opening-the-sandbox");
        /// Let checks reach the network; off works only with the sandbox
        check_network: bool = SWITCH.default("on").sharing(Sharing::Permission);
        /// More variables that setup and checks do not get; * matches anything
        hide_env: Vec<String> = VARIABLES.sharing(Sharing::Restriction).see("security.md#variables");
        /// Variables that agents, setup and checks get although they are hidden by default
        keep_env: Vec<String> = VARIABLES.sharing(Sharing::Permission);

        /// How often a task's work is sent back to be fixed before the task is blocked
        max_repairs: u32 = NUMBER.default("6");
        /// The run's budget in dollars, estimated from list prices; 0 for none
        max_cost: Option<f64> = DOLLAR_LIMIT.see("background.md#budgets");
        /// The run's budget in tokens, cached ones included, as in 500k or 20M; 0 for none
        max_tokens: Option<u64> = TOKEN_LIMIT.see("background.md#budgets");
        /// The run's budget for the time in which agents or checks run; 0 for none
        max_runtime: Option<Duration> = TIME_LIMIT.see("background.md#budgets");
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum ReviewTasks {
    All,
    /// Those for which no check goes from red to green.
    #[default]
    Unproven,
    Off,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Budget {
    pub cost_usd: Option<f64>,
    pub tokens: Option<u64>,
    pub runtime: Option<Duration>,
}

impl RunSettings {
    pub fn budget(&self) -> Budget {
        Budget { cost_usd: self.max_cost, tokens: self.max_tokens, runtime: self.max_runtime }
    }

    /// Those that the user has opened in the sandbox, for reading or for writing.
    pub fn opened_paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.sandbox_readable.iter().chain(&self.sandbox_writable)
    }
}

impl Budget {
    pub fn times(self, factor: u32) -> Self {
        Self {
            cost_usd: self.cost_usd.map(|limit| limit * f64::from(factor)),
            tokens: self.tokens.map(|limit| limit.saturating_mul(factor.into())),
            runtime: self.runtime.map(|limit| limit.saturating_mul(factor)),
        }
    }
}
