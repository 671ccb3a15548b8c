//! When the planner runs, and what is taken from its answer.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::review::missing_import;
use super::schedule::needs_plan;
use super::turn::{Origin, Turn};
use crate::model::{
    Brief, Detail, Document, Drafting, Exit, Failure, Job, Listing, OperationKind, Outcome, Plan, PlanJob,
    PlannedTask, Problem, ProjectPath, Provenance, Rejections, Scope, Task, TaskId, TaskSpec, text,
};

impl Turn<'_> {
    /// One call covers every contract that has no plan yet. Nothing else, such as a restart, causes one.
    pub fn plan(&mut self) {
        if self.core.is_running(OperationKind::Plan) {
            return;
        }
        let has_file = self.run.task_file_text.is_some();
        let import =
            self.run.imports.iter().find(|import| !import.planned && import.failure.is_none()).cloned();
        let mut to_plan: Vec<_> = self
            .run
            .tasks()
            .filter(|task| (has_file || task.is_scheduled()) && needs_plan(task))
            .map(|t| t.spec.id.clone())
            .collect();
        to_plan.sort_by(TaskId::natural_cmp);
        let is_blank = !has_file && self.run.tasks().all(Task::is_scheduled);
        // Whoever runs jobs has not asked for a backlog to be made of their README.
        let wants_backlog = !self.run.serves_schedules || self.core.place.has_plain_requirements;
        let (drafting, message) = match &import {
            _ if self.run.drafting == Some(Drafting::Backlog)
                || (is_blank && import.is_none() && wants_backlog) =>
            {
                (
                    Some(Drafting::Backlog),
                    format!("Planning: writing {} from the requirements", self.run.task_file),
                )
            }
            Some(import) if import.text.is_none() => {
                return self.core.stop(Exit::failed(missing_import(&import.name)));
            }
            Some(import) if has_file || is_blank => (
                Some(Drafting::Import(import.digest.clone())),
                format!("Planning: making tasks of {}", text::one_line(&import.name)),
            ),
            _ if !to_plan.is_empty() => (None, format!("Planning {}", text::list(&to_plan))),
            _ => return,
        };
        let Some(agent) = self.available_reviewer() else { return };
        let is_first = drafting == Some(Drafting::Backlog);
        to_plan.retain(|_| !is_first);
        let mut brief = self.brief();
        brief.tasks.extend(
            self.run
                .tasks()
                .filter(|task| task.is_scheduled() && needs_plan(task))
                .map(|task| TaskSpec { priority: 1, ..task.spec.clone() }),
        );
        let job = PlanJob {
            commit: self.run.accepted.clone(),
            backlog: (!is_first).then_some(brief),
            to_plan: to_plan.clone(),
            import: import
                .filter(|_| !is_first)
                .and_then(|import| Some(Document { text: import.text?.to_string(), name: import.name })),
            notes: self.run.notes.clone(),
            toolchain: self.toolchain(),
            rejection: self.run.retries.plan.reason.clone(),
        };
        (self.run.planning, self.run.drafting) = (to_plan.iter().cloned().collect(), drafting);
        let operation = self.launch_with(Some(agent), None, Job::Plan(job));
        self.emit(None, message, Detail::PlanStarted { operation, tasks: to_plan });
    }

    pub fn brief(&self) -> Brief {
        let tasks = self.run.listed_tasks().into_iter().filter(|task| task.is_required());
        Brief { purpose: self.run.purpose_in_force(), tasks: tasks.map(Task::desired_spec).collect() }
    }

    pub fn plan_outcome(&mut self, outcome: Outcome, origin: Origin) {
        match outcome {
            Outcome::Planned(plan) => self.take_plan(&plan, origin),
            Outcome::Failed(failure) => self.reject(OperationKind::Plan, failure, origin),
            _ => {}
        }
    }

    /// So that the other work goes on. Returns whether an import was being planned.
    pub fn give_up_import(&mut self, failure: &Failure) -> bool {
        let Some(Drafting::Import(digest)) = self.run.drafting.take_if(|what| *what != Drafting::Backlog)
        else {
            return false;
        };
        self.run.retries.plan = Rejections::default();
        self.run
            .imports
            .iter_mut()
            .filter(|import| import.digest == digest)
            .for_each(|import| import.failure = Some(failure.to_string()));
        true
    }

    /// A task that is added before there is a task file must not take the requirements' place.
    pub fn draft_backlog_first(&mut self) {
        let run = &mut *self.run;
        if self.core.place.has_requirements && run.is_blank() {
            run.drafting = Some(Drafting::Backlog);
        }
    }

    fn take_plan(&mut self, plan: &Plan, origin: Origin) {
        self.run.retries.plan = Rejections::default();
        let renamed = match self.run.drafting.take() {
            Some(Drafting::Backlog) => self.take_draft(plan),
            Some(Drafting::Import(digest)) => self.take_import(plan, &digest),
            None => HashMap::new(),
        };
        let commands = &mut self.run.commands;
        commands.setup = command(&plan.setup).or(commands.setup.take());
        commands.verify = command(&plan.verify).or(commands.verify.take());
        for path in plan.cache.iter().filter_map(|path| ProjectPath::parse(path)) {
            if !commands.cache.contains(&path) {
                commands.cache.push(path);
            }
        }

        let scopes: HashMap<_, _> = plan
            .scopes
            .iter()
            .map(|scope| (renamed.get(&scope.task_id).unwrap_or(&scope.task_id), scope))
            .collect();
        let known: HashSet<_> = self.run.tasks.keys().cloned().collect();
        let mut planned: Vec<_> = std::mem::take(&mut self.run.planning).into_iter().collect();
        planned.sort_by(TaskId::natural_cmp);
        for id in &planned {
            let Some(task) = self.run.task_mut(id) else { continue };
            task.scope = Some(scopes.get(id).map_or_else(Scope::default, |scope| Scope {
                writes: scope.writes.clone(),
                resources: scope.resources.clone(),
                verify: command(&scope.verify),
                cold: false,
                only_after: scope.only_after.clone().filter(|ids| ids.iter().all(|id| known.contains(id))),
            }));
        }
        let strays = text::list(
            plan.scopes.iter().map(|scope| &scope.task_id).filter(|id| !self.run.tasks.contains_key(id)),
        );
        let bare = text::list(planned.iter().filter(|id| !scopes.contains_key(id)));
        if !strays.is_empty() && !bare.is_empty() {
            self.notice(format!(
                "The planner gave {bare} no check of its own, but gave one to the unknown id {strays}."
            ));
        }
        let mut message = format!("Planned {}", text::count(planned.len(), "task"));
        if let Some(verify) = self.toolchain().commands.verify {
            message += &format!("; the project's check is `{}`", text::headline(&verify));
        }
        let commands = self.run.commands.clone();
        self.emit(None, message, Detail::Planned { tasks: planned, commands, trace: origin.trace });
    }

    fn take_draft(&mut self, plan: &Plan) -> HashMap<TaskId, TaskId> {
        if plan.tasks.is_empty() && self.run.is_blank() {
            self.core.stop(Exit::failed(Problem::new(
                "the planner found nothing to do in the project's documents",
                "Write in PROJECT.md what you want built or changed, and run `looper` again.",
            )));
        }
        self.run.purpose.goal.clone_from(&plan.goal);
        self.run.purpose.source_files.clone_from(&plan.source_files);
        self.run.planners_sources.clone_from(&plan.source_files);
        self.take_tasks(plan, Provenance::Backlog)
    }

    fn take_import(&mut self, plan: &Plan, digest: &str) -> HashMap<TaskId, TaskId> {
        let Some(import) = self.run.imports.iter_mut().find(|import| import.digest == digest) else {
            return HashMap::new();
        };
        import.planned = true;
        if plan.tasks.is_empty() {
            let notice = format!("The planner found nothing left to do in {}.", text::one_line(&import.name));
            self.notice(notice);
        }
        self.take_tasks(plan, Provenance::Request)
    }

    /// Returns the id that each task got: another one, if the planner's was taken.
    fn take_tasks(&mut self, plan: &Plan, provenance: Provenance) -> HashMap<TaskId, TaskId> {
        let mut taken: HashSet<_> = plan.tasks.iter().map(|task| task.id.clone()).collect();
        let mut ids = HashMap::new();
        for PlannedTask { id, .. } in &plan.tasks {
            let free = if self.run.tasks.contains_key(id) { self.free_id('T', &taken) } else { id.clone() };
            taken.insert(free.clone());
            ids.insert(id.clone(), free);
        }
        let rename = |id: &TaskId| ids.get(id).unwrap_or(id).clone();
        for task in &plan.tasks {
            let spec = TaskSpec {
                id: rename(&task.id),
                depends_on: task.depends_on.iter().map(rename).collect(),
                ..task.to_spec()
            };
            self.run.planning.insert(spec.id.clone());
            self.run.tasks.insert(
                spec.id.clone(),
                Arc::new(Task { provenance, ..Task::new(spec, Listing::Unwritten) }),
            );
        }
        ids
    }
}

/// An agent says "no command" with an empty text.
pub fn command(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|command| !command.is_empty())
}

/// A replacement that plainly cannot fail is as good as no check.
pub fn real_check(text: &str) -> Option<String> {
    let is_idle = |step: &str| {
        step.split_whitespace()
            .next()
            .is_none_or(|word| ["true", ":", "echo", "printf", "exit", "return"].contains(&word))
    };
    command(text).filter(|check| {
        !check.split([';', '&', '\n']).all(|step| is_idle(step) && !step.contains('|'))
            && !check
                .rsplit_once("||")
                .is_some_and(|(_, last)| ["true", ":", "exit 0"].contains(&last.trim()))
    })
}
