//! Turns what reviewers and workers found into tasks, or into evidence for the tasks that there are.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::turn::Turn;
use crate::model::{
    Contract, Detail, FINDING_TAG_PREFIX, Finding, Listing, OPERATOR_TAG, Owner, Provenance, Scope, Status,
    Task, TaskId, TaskSpec, text,
};

/// Remarks that are kept for the next review.
const MAX_LEADS: usize = 50;
const MAX_HISTORY: usize = 20;
/// New tasks that one worker may bring about. A review has to confirm any further ones.
const MAX_FOLLOW_UPS: usize = 3;

impl Turn<'_> {
    pub fn task_covering(&self, finding: &Finding) -> Option<TaskId> {
        let tag = format!("{FINDING_TAG_PREFIX}{}", finding.key);
        let covers = |task: &&Task| {
            task.is_required()
                && (task.spec.id.0 == finding.existing_task_id
                    || if finding.key.is_empty() {
                        task.provenance == Provenance::Finding && task.spec.contract.title == finding.title
                    } else {
                        task.spec.has_tag(&tag)
                    })
        };
        self.run.tasks().find(covers).map(|task| task.spec.id.clone())
    }

    /// Returns those that no task covers. The others change no contract and reopen nothing.
    pub fn note_known(&mut self, findings: Vec<Finding>) -> Vec<Finding> {
        let mut new = Vec::new();
        for finding in findings {
            let Some((id, task)) =
                self.task_covering(&finding).and_then(|id| Some((id.clone(), self.run.task_mut(&id)?)))
            else {
                new.push(finding);
                continue;
            };
            if !task.history.contains(&finding) {
                task.history.push(finding.clone());
                task.history.drain(..task.history.len().saturating_sub(MAX_HISTORY));
                // No worker may read it there any more.
                if task.status != Status::Todo && !task.is_for_operator() {
                    self.keep_as_leads([finding.clone()]);
                }
                let message = format!("more evidence: {}", text::headline(&finding.title));
                self.emit(Some(&id), message, Detail::FindingNoted { finding });
            }
        }
        new
    }

    pub fn keep_as_leads(&mut self, findings: impl IntoIterator<Item = Finding>) {
        let leads = &mut self.run.finish.leads;
        for lead in findings {
            if leads.len() < MAX_LEADS && !leads.contains(&lead) {
                leads.push(lead);
            }
        }
    }

    /// A worker that is blocked cannot have other agents do what it may not, and one that works on a
    /// finding cannot start a chain of them. What is left to the operator costs nothing.
    pub fn take_follow_ups(&mut self, id: &TaskId, follow_ups: Vec<Finding>, is_published: bool) {
        if self.run.objective.is_some() || self.run.tasks.get(id).is_some_and(|task| task.is_scheduled()) {
            return self.keep_as_leads(follow_ups);
        }
        let may_add_work =
            is_published && self.run.tasks.get(id).is_some_and(|task| task.provenance != Provenance::Finding);
        let is_task =
            |finding: &Finding| finding.is_actionable() && (may_add_work || finding.owner == Owner::Operator);
        let (mut tasks, leads): (Vec<_>, Vec<_>) = self.note_known(follow_ups).into_iter().partition(is_task);
        self.keep_as_leads(tasks.split_off(tasks.len().min(MAX_FOLLOW_UPS)).into_iter().chain(leads));
        self.open_findings(tasks);
    }

    pub fn open_findings(&mut self, findings: Vec<Finding>) {
        let mut by_key = HashMap::new();
        for finding in findings {
            // Two of them may share a key.
            let Some(finding) = self.note_known(vec![finding]).pop() else { continue };
            let id = self.free_id('F', &HashSet::new());
            // Only tasks that already exist can be named, so a finding cannot close a cycle.
            let named = finding.depends_on.iter().map(|name| by_key.get(&name.0).unwrap_or(name));
            let depends_on = named.filter(|id| self.run.tasks.contains_key(id)).cloned().collect();
            by_key.insert(finding.key.clone(), id.clone());
            self.add_task(TaskSpec { depends_on, ..spec_for(id, &finding) }, Provenance::Finding, None);
        }
    }

    pub fn add_task(&mut self, spec: TaskSpec, provenance: Provenance, scope: Option<Scope>) {
        let (id, title) = (spec.id.clone(), spec.contract.title.clone());
        self.run
            .tasks
            .insert(id.clone(), Arc::new(Task { scope, provenance, ..Task::new(spec, Listing::Unwritten) }));
        self.restart_finish();
        self.emit(Some(&id), format!("added: {}", text::headline(&title)), Detail::TaskAdded { title });
    }
}

fn spec_for(id: TaskId, finding: &Finding) -> TaskSpec {
    let contract = Contract {
        title: finding.title.clone(),
        details: format!("{}\n\nEvidence: {}", finding.details.trim(), finding.evidence.trim()),
        ..Contract::default()
    };
    let for_operator = finding.owner == Owner::Operator || contract.is_worded_for_operator();
    let key = (!finding.key.is_empty()).then(|| format!("{FINDING_TAG_PREFIX}{}", finding.key));
    TaskSpec {
        id,
        contract,
        priority: 2,
        status: if for_operator { Status::Blocked } else { Status::Todo },
        tags: key.into_iter().chain(for_operator.then(|| OPERATOR_TAG.to_owned())).collect(),
        ..TaskSpec::default()
    }
}
