//! One call of an agent, in any role.

use std::fs::File;
use std::io::Read;
use std::time::Instant;

use serde::Serialize;

use super::meter::Meter;
use super::time_limits::TimeLimits;
use crate::agent::{
    self, AgentError, Call, Invocation, OutputSummary, ProcessEnd, PromptBuilder, Reply, Transcript,
    Transport,
};
use crate::git::logging_variables;
use crate::model::{
    AGENT_STDERR, AGENT_STDOUT, AgentChoice, AgentName, Context, Conversation, Ending, Failure, NoResult,
    OperationKind, Problem, Result, Usage,
};
use crate::operation::context::OperationContext;
use crate::operation::early_exit::{EarlyExit, StepResult};
use crate::operation::evidence;
use crate::operation::exec::bash::{INSTALL_BASH, OnError};
use crate::operation::exec::child::not_launched;
use crate::operation::isolation::{ChildKind, Isolated};
use crate::process::{Access, Launch};
use crate::runtime::Pool;
use crate::workspace::Workspace;

pub(super) const PROMPT_FILE: &str = "prompt.txt";
const SCHEMA_FILE: &str = "schema.json";
/// Sizes that prompts aim for. They are recorded, not enforced.
const PLANNER_PROMPT_TARGET: usize = 4 << 10;
const PROMPT_TARGET: usize = 16 << 10;
/// Bash's codes for a program that it could not find or could not start.
const SHELL_LAUNCH_FAILURES: [Ending; 2] = [Ending::Exited(127), Ending::Exited(126)];

/// The lines at the end of an agent's stderr in which it may say why it could not go on.
const LAST_LINES: usize = 20;

/// Stored as `invocation.json`.
#[derive(Serialize)]
struct InvocationRecord<'a> {
    agent: AgentName,
    role: OperationKind,
    argv: Vec<String>,
    script: Option<&'a str>,
    requested_model: Option<&'a str>,
    requested_effort: Option<&'a str>,
    transport: Transport,
    prompt_bytes: usize,
    prompt_target_bytes: usize,
    argument_bytes: usize,
    environment_bytes: usize,
}

struct PreparedCall {
    child: Isolated,
    through_shell: bool,
    limits_its_cost: bool,
}

/// An agent's stdout file, read as it grows.
struct OutputReader {
    file: File,
    transcript: Transcript,
    last_output: Instant,
}

impl OutputReader {
    /// Reads at most `chunks`, so that a flood of output cannot keep the caller from its other duties.
    fn catch_up(&mut self, chunks: usize) -> OutputSummary {
        let (mut buffer, mut summary) = (vec![0; 64 << 10], OutputSummary::default());
        for _ in 0..chunks {
            let Ok(count @ 1..) = self.file.read(&mut buffer) else { break };
            let had_answered = self.transcript.has_final_event();
            summary = summary.then(self.transcript.feed(&buffer[..count]));
            // Output after the final event does not restart the grace period for exiting.
            if !(had_answered && self.transcript.has_final_event()) {
                self.last_output = Instant::now();
            }
        }
        summary
    }
}

impl OperationContext<'_> {
    pub fn build_prompt(&self, write: impl FnOnce(&PromptBuilder) -> Result<String>) -> Result<String> {
        write(&PromptBuilder {
            context_dir: &self.context_dir(),
            task_file: self.task_file,
            folder: self.folder(),
            uncommitted: &self.uncommitted,
        })
    }

    /// `meanwhile` is called many times a second while the agent runs.
    pub fn call_agent<R: Reply>(
        &mut self,
        workspace: &Workspace,
        prompt: &str,
        mut meanwhile: impl FnMut(&Self),
    ) -> StepResult<R> {
        let resumed = self.conversation_to_resume();
        let reply = self.call_once(workspace, prompt, resumed.as_ref(), &mut meanwhile);
        // The conversation may be gone, on another machine, or too long.
        let is_lost = |exit: &EarlyExit| match exit {
            EarlyExit::Failed(failure) => matches!(**failure, Failure::AgentFailed { .. }),
            EarlyExit::NoResult(reason) => matches!(**reason, NoResult::Unusable(_)),
        };
        if resumed.is_some() && reply.as_ref().is_err_and(is_lost) {
            self.call_once(workspace, prompt, None, &mut meanwhile)
        } else {
            reply
        }
    }

    fn call_once<R: Reply>(
        &mut self,
        workspace: &Workspace,
        prompt: &str,
        resumed: Option<&Conversation>,
        meanwhile: &mut impl FnMut(&Self),
    ) -> StepResult<R> {
        self.save_earlier_usage(resumed)?;
        let agent = &self.agent.clone().ok_or("the operation names none").cannot("call an agent")?;
        let PreparedCall { mut child, through_shell, limits_its_cost } =
            self.prepare_call(workspace, agent, prompt, &agent::schema::<R>(), resumed)?;
        let stdout = self.evidence_dir().join(AGENT_STDOUT);
        let file = File::create(&stdout).and_then(|_| File::open(&stdout)).cannot_at("create", &stdout)?;
        let mut reader = self.output_reader(file, agent);

        self.activity(format!("{} is running", launch_name(agent)), Some(AGENT_STDOUT));

        let (mut limits, mut past_limit) =
            (TimeLimits::new(workspace.path(), self.terms.timeout, self.terms.idle_timeout), None);
        let (grace, mut looked_at, mut lingered) = (self.machine.settings.exit_grace, None, false);
        let mut meter = Meter::new(resumed, limits_its_cost);
        let ending = self.supervise(workspace.lock(), &child.launch, || {
            child.agent_files.sync_logins();
            let summary = reader.catch_up(256);
            limits.note_output(&summary);
            meter.report(self, &reader.transcript);
            if let Some(activity) = summary.activity {
                self.activity(activity, Some(AGENT_STDOUT));
            }
            past_limit = past_limit.take().or_else(|| limits.exceeded());
            meanwhile(self);
            // Silence alone means nothing: a model can think for many minutes.
            if reader.last_output.elapsed() > grace
                && looked_at.replace(reader.last_output) != Some(reader.last_output)
            {
                lingered |= reader
                    .transcript
                    .has_answered(|text| agent::ends_in_reply::<R>(text, &self.machine.masker));
            }
            lingered || past_limit.is_some()
        })?;
        let if_missing = if through_shell { INSTALL_BASH.to_owned() } else { how_to_install(agent) };
        let ending = ending.map_err(|failure| not_launched(&child.launch, &failure, &if_missing))?;

        self.require_sandbox_started(&child.launch, ending)?;
        reader.catch_up(usize::MAX);
        let stderr = evidence::excerpt(&self.evidence_dir().join(AGENT_STDERR), &self.machine.masker);
        if let Some(reason) = indirect_launch_failure(&child.launch, ending, &stderr) {
            return Err(Problem::new(
                format!("cannot launch the agent command: {reason}"),
                how_to_install(agent),
            )
            .into());
        }
        let thread = reader.transcript.thread.take();
        let (answer, usage) = reader.transcript.conclude(&ProcessEnd { ending, lingered, stderr: &stderr });
        let usage = self.follow_conversation(thread, usage);
        let answer = match answer {
            // The conversation's history may be the cause, so a fresh one is tried.
            Err(AgentError::Unrecognised(said)) if resumed.is_some() => Err(AgentError::Failed(said)),
            answer => answer,
        };
        let is_cut_short = self.is_cancelled() || matches!(answer, Err(AgentError::ShareSpent));
        // What an agent that ran has printed may be about any command of its own.
        let never_answered = matches!(answer, Err(AgentError::Failed(_) | AgentError::Unusable(_)))
            && !self.is_cancelled()
            && past_limit.is_none();
        let last_lines = || {
            let lines: Vec<_> = stderr.lines().collect();
            lines[lines.len().saturating_sub(LAST_LINES)..].join("\n")
        };
        if let Some(denial) =
            never_answered.then(|| self.find_denial(&child, &last_lines(), Ending::Exited(1))).flatten()
        {
            self.count_call(agent, usage, true);
            return Err(Problem::new(format!("the agent {ending}, because {denial}"), denial.remedy).into());
        }
        let reply =
            self.reply_from(answer.map(|text| evidence::relative_to(workspace.path(), text)), past_limit);
        self.count_call(agent, usage, reply.is_err() && !is_cut_short);
        reply
    }

    fn output_reader(&self, file: File, agent: &AgentChoice) -> OutputReader {
        let mut transcript = Transcript::new(agent);
        if let Ok(downloads) = self.machine.runtime.downloads(Pool::Work) {
            transcript.kept_home = downloads.home();
        }
        OutputReader { file, transcript, last_output: Instant::now() }
    }

    fn count_call(&mut self, agent: &AgentChoice, usage: Usage, has_failed: bool) {
        let usage = agent::estimate(usage, &self.machine.settings.prices, jiff::Timestamp::now());
        self.called_agent = Some(agent.name().to_string());
        self.usage += &Usage { failed_calls: has_failed.into(), ..usage };
    }

    /// Counts the usage of a call that a crash cut off. Returns its final message, if it had got that far.
    pub fn read_interrupted_call<R: Reply>(&mut self) -> Option<String> {
        let (agent, masker) = (&self.agent.clone()?, &self.machine.masker);
        let file = File::open(self.evidence_dir().join(AGENT_STDOUT)).ok()?;
        let mut reader = self.output_reader(file, agent);
        reader.catch_up(usize::MAX);
        let has_answered = reader.transcript.has_answered(|text| agent::ends_in_reply::<R>(text, masker));
        let thread = reader.transcript.thread.take();
        let (answer, usage) =
            reader.transcript.conclude(&ProcessEnd { ending: Ending::SUCCESS, lingered: true, stderr: "" });
        let usage = self.follow_conversation(thread, usage);
        self.count_call(agent, usage, false);
        answer.ok().filter(|_| has_answered)
    }

    fn reply_from<R: Reply>(&self, answer: agent::Answer, past_limit: Option<EarlyExit>) -> StepResult<R> {
        let masker = &self.machine.masker;
        Err(match (answer.map(|text| agent::parse_reply(&text, masker)), past_limit) {
            // An answer that came just before the interruption is paid for, and as good as any.
            (Ok(Ok(reply)), _) => return Ok(reply),
            (Err(AgentError::UsageLimit { said, resets_at }), _) => {
                NoResult::UsageLimit { message: said, resets_at }.into()
            }
            _ if self.is_cancelled() => NoResult::Interrupted.into(),
            (Err(AgentError::ShareSpent), _) => NoResult::Interrupted.into(),
            (Err(AgentError::Transient(message)), _) => NoResult::Transient(message).into(),
            (Err(AgentError::Unrecognised(message)), _) => NoResult::UnknownError(message).into(),
            (Err(AgentError::Account(problem)), _) => NoResult::Refused(problem).into(),
            (_, Some(exit)) => exit,
            (Ok(Err(problem)), None) => Failure::InvalidReply { problem }.into(),
            (Err(AgentError::Failed(message)), None) => {
                Failure::AgentFailed { message: masker.text(&message) }.into()
            }
            (Err(AgentError::Unusable(problem)), None) => NoResult::Unusable(problem).into(),
        })
    }

    /// Writes the prompt and builds the launch.
    fn prepare_call(
        &self,
        workspace: &Workspace,
        agent: &AgentChoice,
        prompt: &str,
        schema: &str,
        resumed: Option<&Conversation>,
    ) -> Result<PreparedCall, NoResult> {
        let (role, folder) = (self.label.kind.role(), self.evidence_dir());
        let (prompt_file, schema_file) = (folder.join(PROMPT_FILE), folder.join(SCHEMA_FILE));
        self.write_evidence(PROMPT_FILE, prompt.as_bytes())?;
        self.write_evidence(SCHEMA_FILE, schema.as_bytes())?;
        let context_dir = &self.context_dir();
        let mut child = self.launch_in(
            workspace,
            ChildKind::Agent(agent),
            &role.to_string(),
            &folder.join(AGENT_STDOUT),
        )?;
        let Isolated { launch, filter, .. } = &mut child;
        let call = Call {
            role,
            prompt,
            prompt_file: &prompt_file,
            schema,
            schema_file: &schema_file,
            context_dir,
            workspace: workspace.path(),
            checkouts: &self.machine.surroundings().checkouts,
            // The agent counts by its own prices, and with the earlier calls of a conversation.
            max_cost_usd: self
                .share_usd
                .filter(|_| resumed.is_none() && self.machine.settings.prices.is_empty()),
            backend: launch.policy.as_ref().map(|policy| policy.backend),
            resume: resumed.map(|conversation| conversation.id.as_str()),
        };
        let Invocation {
            program,
            arguments,
            environment,
            script,
            transport,
            limits_its_cost,
            needs_read_only_workspace,
        } = agent::invocation(agent, &call)?;

        if let Some(policy) = &mut launch.policy {
            policy.keep_in_place(&program);
            // Looper's client for the Agent Client Protocol starts it in turn.
            if let AgentChoice::BuiltIn(agent) = agent {
                policy.keep_in_place(&agent.program);
            }
            if needs_read_only_workspace {
                workspace.path().ancestors().take(2).for_each(|folder| policy.set(folder, Access::Read));
            }
        }
        (launch.program, launch.arguments) = (program, arguments);
        (launch.stdin, launch.stderr) =
            (Some(prompt_file.clone().into()), Some(folder.join(AGENT_STDERR).into()));
        launch.set("LOOPER_PROMPT_FILE", prompt_file);
        launch.set("LOOPER_SCHEMA_FILE", schema_file);
        environment.into_iter().for_each(|(name, value)| launch.set(name, value));
        if role == OperationKind::Work {
            let log = self.git_log();
            File::options().create(true).append(true).open(&log).cannot_at("create", &log)?;
            launch.allow(&log);
            logging_variables(&log).into_iter().for_each(|(name, value)| launch.set(name, value));
        }
        if let Some(script) = &script {
            self.wrap_in_bash(launch, script, filter, false, OnError::Continue)?;
        }

        let built_in = if let AgentChoice::BuiltIn(agent) = agent { Some(agent) } else { None };
        let shown = |word: &std::ffi::OsString| {
            if word == prompt { "{prompt}".into() } else { word.to_string_lossy().into_owned() }
        };
        let record = InvocationRecord {
            agent: agent.name(),
            role,
            argv: [&launch.program].into_iter().chain(&launch.arguments).map(shown).collect(),
            script: script.as_deref(),
            requested_model: agent.model(),
            requested_effort: built_in.and_then(|agent| agent.effort.as_deref()),
            transport,
            prompt_bytes: prompt.len(),
            prompt_target_bytes: if role == OperationKind::Plan {
                PLANNER_PROMPT_TARGET
            } else {
                PROMPT_TARGET
            },
            argument_bytes: launch.argument_bytes(),
            environment_bytes: launch.environment_bytes(),
        };
        self.write_evidence(
            "invocation.json",
            &serde_json::to_vec_pretty(&record).cannot("record the invocation")?,
        )?;
        Ok(PreparedCall { child, through_shell: script.is_some(), limits_its_cost })
    }
}

/// Bash, or a launcher such as `env`, ran but could not start the program that the command names.
fn indirect_launch_failure<'e>(launch: &Launch, ending: Ending, stderr: &'e str) -> Option<&'e str> {
    if !SHELL_LAUNCH_FAILURES.contains(&ending) || stderr.lines().count() != 1 {
        return None;
    }
    let script = launch.variable("LOOPER_SCRIPT").map(|script| format!("{}: ", script.display()));
    let names_an_argument =
        || launch.arguments.iter().any(|word| stderr.contains(&*word.to_string_lossy()) && word.len() > 2);
    match script {
        Some(script) => stderr.strip_prefix(&script),
        None => (stderr.ends_with("No such file or directory")
            && !stderr.contains(": line ")
            && names_an_argument())
        .then_some(stderr),
    }
}

fn launch_name(agent: &AgentChoice) -> &str {
    if let AgentChoice::BuiltIn(agent) = agent { agent.name.as_ref() } else { "the agent" }
}

fn how_to_install(agent: &AgentChoice) -> String {
    match agent {
        AgentChoice::BuiltIn(_) => {
            format!(
                "Install {}, or give its path in {}_BIN. Then run `looper` again.",
                agent.name(),
                agent.name().as_ref().to_uppercase()
            )
        }
        AgentChoice::Command(_) | AgentChoice::Acp { .. } => {
            "Correct the agent command, which runs in a copy of the project: name a program on \
                                    PATH, or give its absolute path. Then run `looper` again."
                .to_owned()
        }
    }
}
