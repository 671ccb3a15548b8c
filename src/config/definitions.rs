//! Every setting, once. Flags, variables, file keys and `--verbose` all come from this table.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// Takes a value, with this name in `--help`.
    Value(&'static str),
    Switch,
    /// Its value is never shown.
    SwitchOrSecret,
    /// Commas, a repeated flag or a TOML array.
    List,
}

#[derive(Debug)]
pub struct Definition {
    pub name: &'static str,
    pub kind: Kind,
    pub default: Option<&'static str>,
    /// Variables besides `LOOPER_<NAME>`.
    pub other_variables: &'static [&'static str],
    pub help: &'static str,
}

impl Definition {
    const fn new(name: &'static str, kind: Kind, help: &'static str) -> Self {
        Self { name, kind, default: None, other_variables: &[], help }
    }

    const fn default(self, default: &'static str) -> Self {
        Self { default: Some(default), ..self }
    }

    const fn or(self, other_variables: &'static [&'static str]) -> Self {
        Self { other_variables, ..self }
    }

    pub fn is_secret(&self, value: &str) -> bool {
        self.kind == Kind::SwitchOrSecret && super::resolve::switch(value).is_err()
    }

    pub fn flag(&self) -> String {
        self.name.replace('_', "-")
    }

    pub fn variables(&self) -> impl Iterator<Item = String> {
        let others = self.other_variables.iter().map(|name| (*name).to_owned());
        std::iter::once(format!("LOOPER_{}", self.name.to_uppercase())).chain(others)
    }
}

const fn value(name: &'static str, shape: &'static str, help: &'static str) -> Definition {
    Definition::new(name, Kind::Value(shape), help)
}

const fn switch(name: &'static str, default: &'static str, help: &'static str) -> Definition {
    Definition::new(name, Kind::Switch, help).default(default)
}

#[rustfmt::skip]
pub const DEFINITIONS: &[Definition] = &[
    value("agent", "NAME", "Workers' agent: codex, claude, opencode, gemini or zcode; by default the first installed"),
    value("review_agent", "NAME", "Agent that plans, diagnoses and reviews; by default the workers'"),
    value("agent_cmd", "COMMAND", "Any command as the workers' agent"),
    value("review_agent_cmd", "COMMAND", "Any command as the review agent"),
    value("fallback_agent", "NAME", "Takes over while another agent has reached its usage limit"),
    value("model", "MODEL", "Model of the workers' agent"),
    value("effort", "LEVEL", "Reasoning effort, such as low or high"),
    switch("smart", "off", "Use Codex's stronger preset"),
    value("setup", "COMMAND", "Prepares a workspace; by default the planner's").or(&["LOOPER_SETUP_COMMAND"]),
    value("verify", "COMMAND", "The project's check; by default the planner's").or(&["LOOPER_VERIFY_COMMAND"]),
    value("assess", "COMMAND", "An advisory judge of each result that passed").or(&["LOOPER_ASSESS_COMMAND"]),
    value("hook", "PROGRAM", "Called as PROGRAM TASK STATUS SUMMARY_FILE ATTEMPT after a result"),
    switch("recheck", "on", "Run a failed check once more before an agent is paid"),
    Definition::new("cache", Kind::List, "Ignored paths that a workspace keeps; by default the planner's"),
    value("deliver", "WHERE", "worktree, or branch to commit each task to a branch of its own"),
    Definition::new("protect", Kind::List, "Globs of files that no agent may change"),
    switch("guard_checks", "on", "Have a change that may weaken the checks approved first"),
    value("hidden_checks", "DIR", "A folder outside the project, with checks that no agent sees"),
    Definition::new("hide_env", Kind::List, "More variables that setup and checks do not get; * matches anything"),
    Definition::new("keep_env", Kind::List, "Variables that setup and checks get although they are hidden by default"),
    switch("sandbox", "off", "Run agents and commands under bubblewrap"),
    Definition::new("sandbox_writable", Kind::List, "More folders that can be written in the sandbox, such as ~/.cargo"),
    switch("check_network", "on", "Off cuts the network for checks; needs the sandbox"),
    value("runner", "COMMAND", "Where agents and checks run: local, slurm [OPTIONS], ssh HOST, or a command such as `docker run -i IMAGE`").default("local"),
    value("check_runner", "COMMAND", "Where checks run, if not with the runner"),
    Definition::new("forward_env", Kind::List, "Variables that a runner's nodes get; * matches anything"),
    value("runner_program", "PROGRAM", "Looper on the nodes; by default at this one's path, or else on PATH"),
    value("runner_dir", "DIR", "Cache and workspaces on the nodes; by default their own $XDG_CACHE_HOME/looper"),
    value("runner_timeout", "TIME", "A node that is silent for this long is lost; 0 for never").default("2m"),
    switch("login_shell", "on", "Run setup and checks in a Bash login shell"),
    value("jobs", "N", "Workers at once; auto is the number of cores, from 2 to 4").default("auto"),
    value("check_jobs", "N", "Checks at once").default("1"),
    switch("batch", "on", "Check results that wait for a slot together; off checks every commit"),
    value("max_repairs", "N", "Repairs of one attempt before its task is blocked").default("6"),
    value("max_iterations", "N", "Tasks to dispatch in this start; 0 for no limit").default("0").or(&["MAX_ITERATIONS"]),
    value("review_every", "N", "Integrations between reviews; 0 leaves only the final one").default("5"),
    value("completion_doc", "FILE", "Criteria for done, which every review judges; Looper exits once they are met"),
    value("max_cost", "DOLLARS", "Budget of the run, by estimate or else as the agents report it"),
    value("max_tokens", "N", "Budget of the run, as in 500k or 20M; cached tokens count"),
    value("max_runtime", "TIME", "Budget of the run, for the time in which agents or checks run"),
    value("timeout", "TIME", "Limit of one worker call; 0 for none").default("0").or(&["LOOPER_TIMEOUT_SECONDS"]),
    value("idle_timeout", "TIME", "Limit for an agent with no progress and no file change; 0 for none").default("1h"),
    value("assess_timeout", "TIME", "Limit of one assessment; 0 for none").default("60s"),
    value("hook_timeout", "TIME", "Limit of one hook or cleanup script; 0 for none").default("30s"),
    value("check_timeout", "TIME", "Limit of one setup or check; 0 for none").default("1h"),
    value("git_timeout", "TIME", "Limit of one git command; 0 for none").default("600s").or(&["LOOPER_GIT_TIMEOUT_SECONDS"]),
    value("exit_grace", "TIME", "How long an agent may stay after its final answer").default("10s"),
    value("checkpoint", "TIME", "How often a running worker's files are saved; 0 for never").default("60s").or(&["LOOPER_CHECKPOINT_SECONDS"]),
    value("poll", "TIME", "How often a waiting run looks at the working directory, and a --when job polls").default("30s").or(&["LOOPER_POLL_SECONDS"]),
    value("rate_limit_max", "N", "Calls for one failure of the model's provider, and losses of one operation's node").default("12"),
    value("rate_limit_delay", "TIME", "First delay after a provider's failure; it doubles up to 15m").default("60s"),
    value("heartbeat", "TIME", "How often followers hear of a running operation").default("30s"),
    value("min_free_space", "SIZE", "With less room on the disk, the run waits").default("256MB"),
    switch("git_init", "on", "Create a repository where there is none"),
    value("base_dir", "DIR", "Parent of the runtime directories; by default $XDG_CACHE_HOME/looper"),
    switch("allow_unknown_fields", "off", "Accept unknown fields in the task file, and show them to workers"),
    value("planning_cmd", "COMMAND", "The interactive agent that `looper plan` opens; by default the workers'"),
    value("log", "FILE", "Also append a readable log to this file, with the agents' output"),
    Definition::new("web_ui", Kind::SwitchOrSecret, "Serve the web dashboard during the run, with this secret or a random one"),
    value("web_port", "N", "Its port on 127.0.0.1; 0 for any that is free").default("0"),
    switch("yes", "off", "Do not ask for confirmation"),
    switch("quiet", "off", "Print only errors and the summary"),
    switch("verbose", "off", "Print the settings at the start, and every event"),
];

/// Variables that belong to one agent and have no flag.
pub fn agent_variables(agents: &[&str]) -> Vec<String> {
    const OF_CODEX: [&str; 4] =
        ["CODEX_REASONING_EFFORT", "CODEX_SMART_MODEL", "CODEX_SMART_REASONING_EFFORT", "CODEX_YOLO"];
    let of_each =
        agents.iter().flat_map(|agent| ["BIN", "MODEL"].map(|end| format!("{}_{end}", agent.to_uppercase())));
    of_each.chain(OF_CODEX.map(String::from)).collect()
}
