//! Programs, logins and room on the disk. No model is called.

use std::path::Path;

use bytesize::ByteSize;
use walkdir::WalkDir;

use super::checkup::{Checkup, Topic};
use crate::agent::{self, Login};
use crate::git;
use crate::model::{AgentChoice, Agents, BuiltInAgent, Problem, Result, RunSettings, Settings, Terms, text};
use crate::process::{ask, proven_backend};
use crate::report::observer::Observer;
use crate::report::run::gc_advice::gc_advice;
use crate::runtime::RuntimeDir;

/// The size at which to warn of `refs/looper/*`, which every clone that fetches the run has to carry.
const LARGE_HISTORY: u64 = 1 << 30;

impl Checkup {
    pub(super) fn examine_tools(&mut self) {
        self.record(Topic::Git, git::supported_version());
        let bash = ask("bash".as_ref(), &["-c", "echo $BASH_VERSION"], &[]).filter(|answer| answer.is_yes);
        if bash.as_ref().is_some_and(|answer| ["3.", "4.0"].iter().any(|old| answer.said.starts_with(old))) {
            self.warn(
                Topic::Bash,
                "this Bash is so old that `set -e` overlooks some failures in the scripts that a check starts",
                "Run `brew install bash`, and put it first on PATH.",
            );
        }
        let missing = || Problem::new("Bash does not run", "Install Bash, and put it on PATH.");
        self.record(
            Topic::Bash,
            bash.map(|answer| format!("Bash {}", text::headline(&answer.said))).ok_or_else(missing),
        );
    }

    pub(super) fn examine_agents(&mut self, settings: &Settings, terms: &Terms, prerequisites: Result<()>) {
        // A runner's node examines its own.
        let agents = if settings.runner.is_some() {
            Vec::new()
        } else {
            Agents::of(terms, &settings.known_agents).in_use()
        };
        if settings.runners().agents.is_none() || settings.runners().checks.is_none() {
            self.examine_sandbox(terms.settings());
        }
        if settings.runners().checks.is_none() {
            self.examine_first_command(terms.settings());
        }
        let is_reported = prerequisites.is_err();
        prerequisites.unwrap_or_else(|problem| self.fail(Topic::Settings, problem));
        for agent in agents {
            match agent {
                AgentChoice::BuiltIn(agent) if is_reported && which::which(&agent.program).is_err() => {}
                AgentChoice::BuiltIn(agent) => self.examine_built_in(&agent),
                AgentChoice::Command(command) | AgentChoice::Acp { command, .. } => {
                    self.examine_command(&command)
                }
            }
        }
    }

    /// A sandbox that cannot be had is reported with the other prerequisites.
    pub(super) fn examine_sandbox(&mut self, terms: &RunSettings) {
        match proven_backend(terms.sandbox, !terms.check_network) {
            Ok(Some(backend)) => {
                let mut message = format!(
                    "The sandbox is {backend}. In a trial it could neither change a file outside nor read a hidden one"
                );
                for (what, paths) in
                    [("Also writable", &terms.sandbox_writable), ("Also readable", &terms.sandbox_readable)]
                {
                    if !paths.is_empty() {
                        message +=
                            &format!(". {what}: {}", text::list(paths.iter().map(|path| path.display())));
                    }
                }
                self.pass(
                    Topic::Sandbox,
                    message + if terms.check_network { "" } else { ". Checks have no network" },
                );
            }
            Ok(None) => self.warn(
                Topic::Sandbox,
                "the sandbox is off, so agents and checks can do all that you can",
                "Take away the setting, or pass `--sandbox on`.",
            ),
            Err(_) => {}
        }
    }

    /// Only the first, since a setup may install what the check runs.
    fn examine_first_command(&mut self, terms: &RunSettings) {
        let mut given = [("setup", &terms.setup), ("verify", &terms.verify)].into_iter();
        let first =
            given.find_map(|(name, command)| Some((name, command.as_deref().filter(|own| !own.is_empty())?)));
        if let Some((name, command)) = first
            && let Some(program) = missing_program(command, terms.login_shell)
        {
            self.warn(
                Topic::Settings,
                format!("your {name} command starts with `{program}`, which is not on PATH"),
                format!("Install `{program}`, or correct the {name} setting."),
            );
        }
    }

    /// The command may hold a key, so only its program is named.
    pub(super) fn examine_command(&mut self, command: &str) {
        match missing_program(command, false) {
            Some(program) => self.fail(
                Topic::Agent,
                Problem::new(
                    format!("the agent command starts with `{program}`, which is not on PATH"),
                    "Install it, or correct the command.",
                ),
            ),
            None => self.pass(Topic::Agent, "An agent command is set. It was not run"),
        }
    }

    pub(super) fn examine_built_in(&mut self, BuiltInAgent { name, program, .. }: &BuiltInAgent) {
        let name = name.as_ref();
        let Some(version) = ask(program, &["--version"], &[]).filter(|answer| answer.is_yes) else {
            let remedy = format!("Install it, or give its path in {}_BIN.", name.to_uppercase());
            return self.fail(
                Topic::Agent,
                Problem::new(format!("`{} --version` does not run", program.display()), remedy),
            );
        };
        self.pass(
            Topic::Agent,
            format!("{name}: {}", text::headline(version.said.lines().last().unwrap_or_default())),
        );

        let Login { status, keys, billed_key, command } = agent::login(name);
        let is_set = |variable: &&str| std::env::var_os(variable).is_some_and(|value| !value.is_empty());
        let login = (!status.is_empty()).then(|| ask(program, status, keys)).flatten();
        match (keys.iter().copied().find(is_set), &login) {
            (Some(key), _) => self.pass(Topic::Login, format!("{name} has {key}, which was not tried")),
            (None, Some(login)) if login.is_yes => self.pass(Topic::Login, format!("{name} is logged in")),
            (None, Some(_)) => {
                let remedy = format!(
                    "Run `{command}`, or set {}. If you gave it a provider of your own, it may need neither.",
                    text::list(keys.first())
                );
                self.fail(Topic::Login, Problem::new(format!("{name} is not logged in"), remedy));
            }
            (None, None) => self.warn(
                Topic::Login,
                format!("whether {name} is logged in cannot be told without a call"),
                format!("If you have never used it here, run `{command}` first."),
            ),
        }
        let names_a_key = |said: &str| said.to_lowercase().replace('_', " ").contains("api key");
        if let Some(key) = billed_key
            .filter(is_set)
            .filter(|_| login.is_some_and(|login| login.is_yes && !names_a_key(&login.said)))
        {
            self.warn(
                Topic::Billing,
                format!(
                    "{key} is set, so {name}'s calls are billed to that key and not to your subscription"
                ),
                format!("To use the subscription, start Looper with `env -u {key} looper`."),
            );
        }
    }

    pub(super) fn examine_disk(&mut self, observer: &Observer, settings: &Settings) {
        let size = |bytes| ByteSize(bytes).display().si();
        let free = [observer.root.as_path(), &settings.runtime_parent].map(|path| (free_space(path), path));
        if let Some((Some(free), path)) = free.into_iter().filter(|(free, _)| free.is_some()).min() {
            let message = format!("{} is free at {}", size(free), path.display());
            let remedy =
                "Make room; `looper gc` drops old logs and workspaces. Below min_free_space, a run waits.";
            self.record(
                Topic::Disk,
                if free < settings.min_free_space {
                    Err(Problem::new(format!("only {message}"), remedy))
                } else {
                    Ok(message)
                },
            );
        }
        let Some(repository) = &observer.repository else { return };
        if let Some((fact, advice)) = gc_advice(repository) {
            self.warn(Topic::Disk, fact, advice);
        }
        let runtime = repository
            .checkout_id()
            .and_then(|id| RuntimeDir::locate(&settings.runtime_parent, &repository.root, &id));
        let (runtime, history) = match (runtime, repository.disk_usage_of_runs()) {
            (Ok(runtime), history) => (runtime, history.unwrap_or_default()),
            (Err(problem), _) => return self.fail(Topic::Settings, problem),
        };
        let workspaces = WalkDir::new(runtime.path)
            .into_iter()
            .filter_map(|entry| Some(entry.ok()?.metadata().ok()?.len()))
            .sum();
        let message = format!("Runs take {} in git, and workspaces {}", size(history), size(workspaces));
        if history > LARGE_HISTORY {
            self.warn(
                Topic::Disk,
                message,
                "`looper gc --max-size 200MB` drops the oldest logs and attempts.",
            )
        } else {
            self.pass(Topic::Disk, message)
        }
    }
}

fn free_space(path: &Path) -> Option<u64> {
    let disk = path.ancestors().find_map(|path| rustix::fs::statvfs(path).ok())?;
    Some(disk.f_bavail.saturating_mul(disk.f_frsize))
}

/// The first word of a command, if that is a program which Bash cannot find.
fn missing_program(command: &str, in_login_shell: bool) -> Option<&str> {
    let is_bare_name = |word: &&str| word.chars().all(|c| c.is_alphanumeric() || "-_.+".contains(c));
    let program =
        command.split_whitespace().next().filter(|word| is_bare_name(word) || word.starts_with('/'))?;
    let is_missing = |option: &str| {
        ask("bash".as_ref(), &[option, r#"command -v "$0""#, program], &[]).is_some_and(|found| !found.is_yes)
    };
    (is_missing("-c") && (!in_login_shell || is_missing("-lc"))).then_some(program)
}
