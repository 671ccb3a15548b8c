//! What a test can find out: the operations that were started, the events, and the stored state.

use super::{Looper, goes_by, name_of};
use crate::model::*;

impl Looper {
    pub fn running(&self) -> Vec<String> {
        self.running.iter().map(name_of).collect()
    }

    /// Every agent call of every session, in the order of their start.
    pub fn calls(&self) -> Vec<String> {
        self.started.iter().filter(|operation| operation.label.agent.is_some()).map(name_of).collect()
    }

    pub fn operations(&self) -> &[Operation] {
        &self.started
    }

    pub fn started(&self, name: &str) -> Vec<&Operation> {
        self.started.iter().filter(|operation| goes_by(operation, name)).collect()
    }

    pub fn count(&self, name: &str) -> usize {
        self.started(name).len()
    }

    /// The task of each operation of this name.
    pub fn tasks_of(&self, name: &str) -> Vec<&str> {
        self.started(name).iter().filter_map(|operation| Some(&*operation.label.task.as_ref()?.0)).collect()
    }

    /// What the last worker of this name was given.
    pub fn last_work(&self, name: &str) -> &WorkRequest {
        let OperationRequest::Work(request) = self.last(name) else { panic!("{name} is no work") };
        request
    }

    pub fn last_review(&self) -> &ReviewRequest {
        let OperationRequest::Review(request) = self.last("review") else { unreachable!() };
        request
    }

    /// The commands of the last check of this name.
    pub fn last_commands(&self, name: &str) -> Vec<&str> {
        self.last(name).checks().unwrap().checks.iter().map(|check| check.command.as_str()).collect()
    }

    /// For each check or probe, how many tasks' files it was given.
    pub fn checked(&self) -> Vec<usize> {
        let checks = self.started.iter().filter(|operation| operation.label.kind.is_check());
        let checks = checks.filter_map(|operation| operation.request.checks());
        let files = checks.map(|check| self.world.files(&check.commit));
        files.map(|files| files.iter().filter(|name| name.ends_with(".txt")).count()).collect()
    }

    pub fn has(&self, file: &str) -> bool {
        self.world.working_directory.contains(file)
    }

    /// The `type` of each event, as JSON has it.
    pub fn event_types(&self) -> Vec<String> {
        self.events.iter().map(type_of).collect()
    }

    pub fn events(&self, kind: &str) -> Vec<&Event> {
        self.events.iter().filter(|event| type_of(event) == kind).collect()
    }

    /// The task of each event of this type.
    pub fn tasks_with(&self, kind: &str) -> Vec<&str> {
        self.events(kind).iter().filter_map(|event| Some(&*event.task.as_ref()?.0)).collect()
    }

    /// The message of every event.
    pub fn log(&self) -> String {
        self.events.iter().map(|event| event.message.as_str()).collect::<Vec<_>>().join("\n")
    }

    /// What waits for the user, each with its next step.
    pub fn attention(&self) -> String {
        let items = self.journal.attention().into_iter();
        items.map(|item| format!("{}\n{}\n", item.message, item.action)).collect()
    }

    /// As the task file shows them.
    pub fn statuses(&self) -> Vec<&str> {
        self.task_file.tasks.iter().map(|task| task.status.name()).collect()
    }

    pub fn state(&self) -> &State {
        &self.journal
    }

    pub fn run(&self) -> &Run {
        self.journal.current_run().unwrap()
    }

    /// Of the task's latest commit, in whichever run has the task.
    pub fn receipt(&self, id: &str) -> &Receipt {
        let task = self.journal.runs.values().find_map(|run| run.task(&TaskId(id.into()))).unwrap();
        &task.integrations.last().unwrap_or_else(|| panic!("{id} has no commit:\n{}", self.log())).receipt
    }

    /// The commands in that receipt.
    pub fn passed(&self, id: &str) -> Vec<&str> {
        self.receipt(id).checks.iter().map(|check| check.command.as_str()).collect()
    }

    fn last(&self, name: &str) -> &OperationRequest {
        &self.started(name).last().unwrap_or_else(|| panic!("there was no {name}:\n{}", self.log())).request
    }
}

fn type_of(event: &Event) -> String {
    serde_json::to_value(&event.detail).unwrap()["type"].as_str().unwrap().to_owned()
}
