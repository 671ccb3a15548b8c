//! When the planner runs, and what is taken from its answer.

use std::collections::HashMap;
use std::sync::Arc;

use super::schedule::needs_plan;
use super::turn::{Origin, Turn};
use crate::model::{
    Brief, Detail, Exit, Job, Listing, OperationKind, Outcome, Plan, PlanJob, Problem, ProjectPath,
    Rejections, Scope, Task, TaskId, text,
};

impl Turn<'_> {
    /// One call covers every contract that has no plan yet. Nothing else, such as a restart, causes one.
    pub fn plan(&mut self) {
        if self.core.is_running(OperationKind::Plan) {
            return;
        }
        let has_file = self.run.task_file_text.is_some();
        let mut to_plan: Vec<_> =
            self.run.tasks().filter(|task| needs_plan(task)).map(|t| t.spec.id.clone()).collect();
        to_plan.sort_by(TaskId::natural_cmp);
        let message = match (has_file, self.run.tasks.is_empty()) {
            (false, true) => format!("Planning: writing {} from the requirements", self.run.task_file),
            (true, _) if !to_plan.is_empty() => format!("Planning {}", text::list(&to_plan)),
            _ => return,
        };
        self.run.planning = to_plan.iter().cloned().collect();
        let job = PlanJob {
            commit: self.run.accepted.clone(),
            backlog: has_file.then(|| self.brief()),
            to_plan: to_plan.clone(),
            toolchain: self.toolchain(),
            rejection: self.run.retries.plan.reason.clone(),
        };
        let operation = self.launch(None, Job::Plan(job));
        self.emit(None, message, Detail::PlanStarted { operation, tasks: to_plan });
    }

    pub fn brief(&self) -> Brief {
        let tasks = self.run.listed_tasks().into_iter().filter(|task| task.is_required());
        Brief { purpose: self.run.purpose.clone(), tasks: tasks.map(Task::desired_spec).collect() }
    }

    pub fn plan_outcome(&mut self, outcome: Outcome, origin: Origin) {
        match outcome {
            Outcome::Planned(plan) => self.take_plan(&plan, origin),
            Outcome::Failed(failure) => self.reject(OperationKind::Plan, failure, origin),
            _ => {}
        }
    }

    fn take_plan(&mut self, plan: &Plan, origin: Origin) {
        self.run.retries.plan = Rejections::default();
        if self.run.task_file_text.is_none() {
            self.take_draft(plan);
        }
        let commands = &mut self.run.commands;
        commands.setup = command(&plan.setup).or(commands.setup.take());
        commands.verify = command(&plan.verify).or(commands.verify.take());
        for path in plan.cache.iter().filter_map(|path| ProjectPath::parse(path)) {
            if !commands.cache.contains(&path) {
                commands.cache.push(path);
            }
        }

        let scopes: HashMap<_, _> = plan.scopes.iter().map(|scope| (&scope.task_id, scope)).collect();
        let mut planned: Vec<_> = std::mem::take(&mut self.run.planning).into_iter().collect();
        planned.sort_by(TaskId::natural_cmp);
        for id in &planned {
            let Some(task) = self.run.task_mut(id) else { continue };
            task.scope = Some(scopes.get(id).map_or_else(Scope::default, |scope| Scope {
                writes: scope.writes.clone(),
                resources: scope.resources.clone(),
                verify: command(&scope.verify),
                cold: false,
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

    fn take_draft(&mut self, plan: &Plan) {
        if plan.tasks.is_empty() {
            return self.core.stop(Exit::failed(Problem::new(
                "the planner found nothing to do in the project's documents",
                "Write in PROJECT.md what you want built or changed, and run `looper` again.",
            )));
        }
        self.run.purpose.goal.clone_from(&plan.goal);
        self.run.purpose.source_files.clone_from(&plan.source_files);
        for task in &plan.tasks {
            self.run.tasks.insert(task.id.clone(), Arc::new(Task::new(task.to_spec(), Listing::Unwritten)));
            self.run.planning.insert(task.id.clone());
        }
    }
}

/// An agent says "no command" with an empty text.
pub fn command(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|command| !command.is_empty())
}
