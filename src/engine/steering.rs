//! The operator's requests that take effect at once. Each returns what to tell them.

use std::collections::HashSet;
use std::sync::Arc;

use super::core::Core;
use super::turn::Turn;
use super::{Effect, Engine};
use crate::model::{
    AgentName, Approver, Attention, AttentionKind, BlockReason, Detail, Dials, Drafting, Exit, ExitReason,
    FinishStage, Import, Label, Note, Obstacle, OperationKind, Problem, Provenance, RedCause, Result, Stage,
    Status, Target, Task, TaskSpec, text,
};

impl Core {
    pub fn ask_to_stop(&mut self, now: bool) -> String {
        if now {
            self.interrupt();
            return "Stopping now. The agents' files are kept.".into();
        }
        self.draining.get_or_insert(Exit::because(ExitReason::Drained));
        match self.calls().len() {
            0 => "Stopping.".into(),
            calls => format!(
                "Stopping once {} and the checks of finished work have ended. `looper wait` waits for that, and `looper stop --now` does not.",
                text::count(calls, "agent call")
            ),
        }
    }

    pub fn ask_to_pause(&mut self) -> String {
        self.state.pause =
            Some(Attention::new(AttentionKind::Paused, "you paused the run", "Go on with `looper resume`."));
        "Paused: no agent is called until `looper resume`. What is running is finished, checked and published.".into()
    }

    /// For the rest of this session. What is running is left as it is.
    pub fn tune(&mut self, Dials { jobs, agent, model, budget }: Dials) -> Result<String> {
        let policy = &mut self.policy;
        if policy.is_only_an_errand() {
            return Err(Problem::new(
                "Looper is not running",
                "Start it with those settings, or put them in looper.toml.",
            ));
        }
        if agent != policy.cast.worker && !policy.cast.installed.contains(&agent) {
            return Err(not_installed(&agent, &policy.cast.installed));
        }
        if budget != policy.budget && self.unmeasured.escapes(&budget, policy) {
            return Err(Problem::new(
                "an agent's usage cannot be measured, so that limit would stop the run at once",
                "Set a limit on the runtime too.",
            ));
        }
        (policy.jobs, policy.budget) = (jobs.max(1), budget);
        // A command has no name to be called back by, unless it is kept among the choices.
        let earlier = std::mem::replace(&mut policy.cast.worker, agent);
        if !policy.cast.installed.contains(&earlier) {
            policy.cast.installed.push(earlier);
        }
        policy.cast.model = model;
        // The new budget is judged afresh.
        self.draining.take_if(|exit| exit.reason == ExitReason::Budget);
        Ok(format!("Until Looper ends: {}.", self.policy.dials()))
    }

    fn calls(&self) -> Vec<Label> {
        let running = self.state.operations.values().filter(|running| !running.abandoned);
        running.map(|running| running.label.clone()).filter(|label| label.agent.is_some()).collect()
    }
}

impl Engine {
    pub(super) fn resume(&mut self, force: bool) -> String {
        let core = &mut self.core;
        let mut was_waiting = core.draining.take_if(|exit| exit.reason == ExitReason::Drained).is_some()
            | core.state.pause.take().is_some();
        self.with_every_turn(|turn| was_waiting |= turn.resume(force));
        match (was_waiting, self.core.policy.is_only_an_errand()) {
            (true, false) => "Resumed.",
            (true, true) => "Resumed. Looper is not running; `looper` starts it.",
            (false, false) => "The run was not paused.",
            (false, true) => "The run was not paused, but Looper is not running; `looper` starts it.",
        }
        .into()
    }
}

impl Turn<'_> {
    /// Ends every wait that the operator can know better about.
    /// Returns whether there was any.
    pub fn resume(&mut self, force: bool) -> bool {
        let (now, core) = (self.core.now, &mut *self.core);
        let was_waiting = self.run.health.attention().is_some()
            || self.run.retries.outages.values().any(|outage| outage.until > now);
        self.run.retries.outages.clear();
        if let Some(red) = self.run.health.red.clone() {
            (core.needs_look, core.inquiry.is_due, self.run.health.failed_probes) = (true, true, 0);
            if force && matches!(red.cause, RedCause::Machine { .. } | RedCause::UsersEdit) {
                self.blame_project(red);
            }
            self.stop_asking();
        }
        was_waiting
    }

    /// A request never acts on a backlog or a task other than the one that its sender saw.
    fn require_backlog(&self) -> Result<()> {
        self.core.task_file_hold.as_ref().map_or(Ok(()), |hold| {
            Err(Problem::new(
                format!("conflict: {}", hold.message),
                format!("{} Then try again.", hold.action),
            ))
        })
    }

    fn target(&self, Target { id, revision }: &Target) -> Result<Arc<Task>> {
        self.require_backlog()?;
        let listed = || self.run.tasks().filter(|task| task.is_required()).map(|task| &task.spec.id);
        let task = self
            .run
            .tasks
            .get(id)
            .filter(|task| task.is_in_play())
            .ok_or_else(|| id.unknown_among(listed()))?;
        if revision.as_ref().is_some_and(|seen| *seen != task.revision()) {
            return Err(Problem::new(
                format!(
                    "conflict: {id} was rewritten, finished or reopened since you looked; it is {} now",
                    task.status
                ),
                "Nothing was changed. See `looper status`, and try again if you still want this.",
            ));
        }
        Ok(task.clone())
    }

    fn require_unpublished(&self, task: &Task) -> Result<()> {
        let id = &task.spec.id;
        let mut results = self.run.publication.iter().flat_map(|publication| &publication.results);
        if results.any(|(_, receipt)| receipt.task == *id) || (task.is_open() && task.is_being_undone()) {
            return Err(Problem::new(
                format!("conflict: {id} is being published or undone"),
                "Try again in a moment.",
            ));
        }
        Ok(())
    }

    fn task_changed(&mut self, id: &crate::model::TaskId) {
        if self.run.tasks.get(id).is_some_and(|task| task.is_scheduled()) {
            self.core.needs_look = true;
        } else {
            self.backlog_changed();
        }
    }

    /// The task file follows, and new work starts from the user's latest files.
    fn backlog_changed(&mut self) {
        (self.core.owes_task_file, self.core.needs_look) = (true, true);
        self.restart_finish_for_user();
    }

    pub fn skip(&mut self, target: Option<&Target>) -> Result<String> {
        let id = target.map(|target| self.target(target)).transpose()?.map(|task| task.spec.id.clone());
        let mut calls = self.core.calls();
        calls.retain(|call| id.is_none() || call.task == id);
        if calls.iter().any(|call| call.task.is_some()) {
            calls.retain(|call| call.task.is_some());
        }
        match calls.as_slice() {
            [] => Err(Problem::new(
                "there is no such agent call to skip",
                "`looper status` shows what is running.",
            )),
            [call] => {
                self.core.step.effects.push(Effect::Cancel(call.id.clone()));
                let whose = call.task.as_ref().map(|task| format!(" of {task}")).unwrap_or_default();
                Ok(format!(
                    "Ending the {} call{whose}. Its files are kept for the next one.",
                    call.kind.role()
                ))
            }
            several => Err(Problem::new(
                format!("{} are running", text::count(several.len(), "agent call")),
                format!("Name a task: {}.", text::list(several.iter().filter_map(|call| call.task.as_ref()))),
            )),
        }
    }

    pub fn note(&mut self, target: Option<&Target>, text: String) -> Result<String> {
        let Some(target) = target else {
            self.require_backlog()?;
            self.run.notes.push(text);
            if matches!(self.run.finish.stage, FinishStage::Disputed { .. }) {
                self.restart_finish_for_user();
            }
            return Ok("Noted for the next worker or final review.".into());
        };
        let (task, id) = (self.target(target)?, &target.id);
        let answers_a_question =
            task.block_reason().is_some_and(|reason| reason.is_agents() || reason == BlockReason::Disputed);
        if let Some(task) = self.run.task_mut(id) {
            task.notes.push(Note { text, delivered: false });
        }
        if task.status == Status::Done {
            return Ok(format!(
                "Noted, but {id} is done: no agent reads it before `looper requeue {}`.",
                text::as_argument(&id.0)
            ));
        }
        if answers_a_question {
            self.reopen_by_request(&task, false);
            return Ok(format!("Noted, and {id} goes on with your answer."));
        }
        Ok(
            if self.core.running(|label| label.kind == OperationKind::Work && label.task.as_ref() == Some(id))
                > 0
            {
                format!(
                    "Noted for {id}'s next call. Its worker is running; `looper skip {}` starts a new one now.",
                    text::as_argument(&id.0)
                )
            } else {
                format!("Noted for {id}'s next call.")
            },
        )
    }

    pub fn add(&mut self, spec: TaskSpec) -> Result<String> {
        self.require_backlog()?;
        for id in &spec.depends_on {
            self.target(&Target { id: id.clone(), revision: None })?;
        }
        self.draft_backlog_first();
        let id = self.free_id('T', &HashSet::new());
        let message = format!("Added {id}: {}", text::headline(&spec.contract.title));
        self.add_task(TaskSpec { id, ..spec }, Provenance::Request, None);
        self.backlog_changed();
        Ok(message)
    }

    pub fn import(&mut self, name: String, content: &str) -> String {
        let (digest, shown) = (text::digest(content.as_bytes()), text::one_line(&name));
        self.draft_backlog_first();
        let imports = &mut self.run.imports;
        imports.retain(|import| import.failure.is_none() || (import.name != name && import.digest != digest));
        if let Some(known) = imports.iter_mut().find(|import| import.digest == digest) {
            known.text = Some(content.into());
            return format!("{shown} is imported already.");
        }
        imports.retain(|import| import.text.is_some() || import.name != name);
        imports.push(Import { name, digest, planned: false, failure: None, text: Some(content.into()) });
        self.backlog_changed();
        match &self.core.task_file_hold {
            Some(hold) => format!("Imported {shown}. It is planned once this is mended: {}", hold.message),
            None if self.core.policy.errand => {
                format!("Imported {shown}. It is planned when you next start `looper`.")
            }
            None => format!("Imported {shown}. The planner makes tasks of it."),
        }
    }

    pub fn requeue(&mut self, target: &Target, fresh: bool, agent: Option<AgentName>) -> Result<String> {
        let (task, id) = (self.target(target)?, &target.id);
        self.require_unpublished(&task)?;
        if task.is_for_operator() {
            let hand_over =
                if task.is_tagged_for_operator() { "remove its looper: tag" } else { "reword it" };
            return Err(Problem::new(
                format!("{id} is left to the operator, so no agent gets it"),
                format!("Mark it done in {}, or {hand_over} to hand it over.", self.run.task_file),
            ));
        }
        let job_of = |task: &Task| task.occurrence.as_ref().map(|own| own.schedule);
        if let Some(other) = self.run.tasks().find(|other| {
            other.is_open()
                && other.spec.id != *id
                && job_of(other).is_some_and(|job| Some(job) == job_of(&task))
        }) {
            return Err(Problem::new(
                format!("its job is running as {}", other.spec.id),
                "Try again once that has ended.",
            ));
        }
        let installed = &self.core.policy.cast.installed;
        if let Some(agent) = agent.as_ref().filter(|agent| !installed.contains(agent)) {
            return Err(not_installed(agent, installed));
        }
        if task.is_open() && !fresh && agent.is_none() {
            return Ok(format!(
                "{id} is {} already.",
                if task.status == Status::Doing { "under way" } else { "in the queue" }
            ));
        }
        let with = agent.as_ref().map(|agent| format!(", with {agent}")).unwrap_or_default();
        if let Some(task) = self.run.task_mut(id).filter(|_| agent.is_some()) {
            task.agent = agent;
        }
        // What the user has changed may lie outside the tree.
        self.core.passes.clear();
        self.reopen_by_request(&task, fresh);
        let keeps_work = !fresh && task.attempt.as_ref().is_some_and(|attempt| attempt.has_edits());
        Ok(format!(
            "Requeued {id}, {}{with}.",
            if keeps_work { "from its saved work" } else { "from the accepted work" }
        ))
    }

    pub fn reopen_by_request(&mut self, task: &Task, fresh: bool) {
        let id = &task.spec.id;
        self.halt(id);
        let Some(task) = self.run.task_mut(id) else { return };
        if let Some(last) = task.integrations.last_mut() {
            last.requeued = true;
        }
        if fresh {
            (task.attempt, task.block) = (None, task.block.take().filter(|_| task.status == Status::Blocked));
        }
        task.reopen();
        self.stop_asking();
        self.task_changed(id);
        self.emit(Some(id), "reopened by you".into(), Detail::TaskStatus { status: Status::Todo });
    }

    fn withdraw_import(&mut self, name: &str) -> Option<String> {
        let withdrawn =
            self.run.imports.remove(self.run.imports.iter().rposition(|import| import.name == name)?);
        if self.run.drafting.take_if(|what| *what == Drafting::Import(withdrawn.digest)).is_some() {
            self.core.abandon(|label| label.kind == OperationKind::Plan);
        }
        self.restart_finish_for_user();
        Some(format!(
            "Withdrew {}: no review judges by it. Any tasks that were made of it remain.",
            text::one_line(name)
        ))
    }

    pub fn approve(&mut self, target: &Target) -> Result<String> {
        let (task, id) = (self.target(target)?, &target.id);
        let suspicion = self.disputed_change(&task)?;
        let message = format!("Approved that {id} {suspicion}. It still has to pass its checks.");
        self.grant(id, suspicion, Approver::Operator, String::new());
        self.reopen_by_request(&task, false);
        Ok(message)
    }

    pub fn cancel(&mut self, target: &Target) -> Result<String> {
        if !self.run.tasks.contains_key(&target.id)
            && let Some(message) = self.withdraw_import(&target.id.0)
        {
            return Ok(message);
        }
        let (task, id) = (self.target(target)?, &target.id);
        self.require_unpublished(&task)?;
        if task.status == Status::Done {
            return Err(Problem::new(format!("{id} is done already"), "`looper undo` takes its work back."));
        }
        self.halt(id);
        // A result that was cancelled is never published as it is.
        if let Some(attempt) = self.attempt_mut(id) {
            attempt.stage = Stage::Work;
        }
        let blockers = vec!["you cancelled it".to_owned()];
        self.block(id, BlockReason::Cancelled, Obstacle { blockers, unblock_when: String::new() });
        self.task_changed(id);
        if self.run.objective.is_some() {
            self.core.abandon(|label| !label.kind.is_chore());
        }
        Ok(format!("Cancelled {id}: it is blocked, and its files are kept but not published."))
    }
}

fn not_installed(agent: &AgentName, installed: &[AgentName]) -> Problem {
    let choice =
        Some(text::list(installed)).filter(|names| !names.is_empty()).unwrap_or_else(|| "none".into());
    Problem::new(
        format!("{agent} is not among the agents that were installed when Looper started"),
        format!("Those are: {choice}."),
    )
}
