//! The promises, checked against what really happened in the world.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::user::User;
use super::world::{Content, Flaw, USER_FILE, World};
use crate::engine::tests::harness::setup::Setup;
use crate::model::Failure;
use crate::model::*;

#[derive(Default)]
pub struct Auditor {
    setup: Setup,
    pub verbose: bool,
    pub event_types: BTreeSet<String>,
    planned: HashSet<(TaskId, ContractHash)>,
    integrated: HashSet<(TaskId, ContractHash)>,
    dispatched: HashSet<AttemptId>,
    repairs: HashMap<AttemptId, u32>,
    /// Attempts whose worker has finished, with no reason since to call another.
    paid: HashSet<AttemptId>,
    marked_done_by_user: HashSet<TaskId>,
}

impl Auditor {
    pub fn new(setup: Setup) -> Self {
        Self { setup, ..Self::default() }
    }

    pub fn recorded(&mut self, before: &State, entry: &Entry, world: &World) {
        let Entry { event, state } = entry;
        if self.verbose {
            println!("{:>4} {}", event.id, event.message);
        }
        assert_eq!(event.id, before.last_event + 1);
        self.event_types.insert(serde_json::to_value(event).unwrap()["type"].as_str().unwrap().to_owned());
        let owns = |run: &&Run| event.task.as_ref().is_some_and(|id| run.tasks.contains_key(id));
        let Some(run) = state.objectives().find(owns).or(state.current_run()) else { return };
        let task = event.task.as_ref().and_then(|id| run.tasks.get(id));
        let attempt = task.and_then(|task| task.attempt.as_ref());
        match (&event.detail, task, attempt) {
            (Detail::Planned { tasks, .. }, ..) if run.task_file_text().is_some() => {
                self.planned.extend(tasks.iter().map(|id| (id.clone(), run.tasks[id].contract_hash.clone())));
            }
            // The next run gives its tasks the same ids again.
            (Detail::Superseded {}, ..) => (self.planned, self.integrated) = Default::default(),
            (Detail::Backlog { added, .. }, ..) => {
                self.marked_done_by_user
                    .extend(added.iter().filter(|id| run.tasks[id].status == Status::Done).cloned());
            }
            (Detail::WorkFinished { .. }, _, Some(attempt)) => {
                self.paid.insert(attempt.id.clone());
            }
            (Detail::Repair { .. }, _, Some(attempt)) => self.repaired(run, attempt, world),
            (Detail::Resolving { failure }, _, Some(attempt)) => {
                assert!(matches!(failure, Failure::Conflict { .. }), "a failure of its own takes no repair");
                self.paid.remove(&attempt.id);
            }
            (Detail::TaskStatus { status }, Some(task), _) => {
                self.marked_done_by_user.extend((*status == Status::Done).then(|| task.spec.id.clone()));
                if task.integrations.last().is_some_and(|last| last.requeued) {
                    self.integrated.retain(|(id, _)| *id != task.spec.id);
                }
                self.paid.retain(|paid| attempt.is_none_or(|attempt| attempt.id != *paid));
            }
            (Detail::ConsultationApplied { reopened, .. }, ..) => {
                for attempt in reopened.iter().filter_map(|id| run.tasks[id].attempt.as_ref()) {
                    self.paid.remove(&attempt.id);
                }
            }
            (Detail::Integrated { commit, .. }, Some(task), _) => {
                let integration = task.integrations.last().unwrap();
                let key = (task.spec.id.clone(), integration.contract_hash.clone());
                assert!(self.integrated.insert(key), "{} is published twice", task.spec.id);
                let receipt = &integration.receipt;
                let has_passed =
                    |check: &CommandResult| world.has_passed(&receipt.checked_commit, &check.command);
                assert!(
                    !receipt.checks.is_empty() && receipt.checks.iter().all(has_passed),
                    "{} is done without a passed check",
                    task.spec.id
                );
                assert!(
                    self.setup.terms().batch || receipt.checked_commit == *commit,
                    "a batch although they are off"
                );
                let kind = receipt.proof.as_ref().map(|proof| proof.kind);
                assert!(
                    matches!(kind, Some(ProofKind::RedGreen | ProofKind::Reviewed)),
                    "{} is done unproven",
                    task.spec.id
                );
                let change = world.files(commit).get(&task.spec.id.0);
                let weakens = matches!(change, Some(Content::Work { flaw: Some(Flaw::Weakens(_)), .. }));
                assert_eq!(weakens, receipt.approval.is_some(), "the approval of {} is wrong", task.spec.id);
                let own = |files: &super::world::Files| files.contains_key(&task.spec.id.0);
                assert!(
                    run.source.objective().is_some() || own(&world.checkout) || !own(world.files(commit)),
                    "{} is done before its files",
                    task.spec.id
                );
            }
            (Detail::Complete { commit }, ..) => {
                // A schedule's task may be on its way to the checkout.
                let is_finished = !run.tasks().any(Task::is_unfinished)
                    && run.planning.imports.iter().all(|import| import.planned);
                assert!(is_finished && world.approved.contains(commit), "complete too early");
                let proven = run.tasks().any(|task| task.is_required() && task.is_proven());
                assert!(!proven || world.has_passed_cold(commit), "complete without a cold check");
            }
            _ => {}
        }
    }

    fn repaired(&mut self, run: &Run, attempt: &Attempt, world: &World) {
        self.paid.remove(&attempt.id);
        assert!(attempt.repairs <= self.setup.terms().max_repairs);
        let charged = self.repairs.entry(attempt.id.clone()).or_default();
        *charged += 1;
        let own = world.own_failures.get(&attempt.id).copied().unwrap_or(0);
        // The machine is mended once the backlog's run has noticed, which may be before an objective's probe.
        let cannot_tell = run.source.objective().is_some();
        assert!(*charged <= own || cannot_tell, "{} pays for a failure that is not its own", attempt.id);
    }

    pub fn started(&mut self, operation: &Operation, others: &[&Operation], journal: &State, world: &World) {
        let label = &operation.label;
        let alike = |is_alike: fn(OperationKind) -> bool| {
            others.iter().filter(|other| is_alike(other.label.kind)).count()
        };
        let is_proof = |kind| matches!(kind, OperationKind::Format | OperationKind::Prove);
        let rivals = if is_proof(label.kind) { alike(is_proof) } else { alike(OperationKind::is_worker) };
        assert!(!label.kind.is_worker() || rivals < self.setup.settings.workers);
        assert!(!label.kind.is_check() || alike(OperationKind::is_check) < self.setup.settings.check_jobs);
        assert!(
            label.kind.is_bookkeeping()
                || label.kind.is_hook_or_cleanup()
                || journal.operations.contains_key(&label.id),
            "started before journalled"
        );
        assert!(label.agent.is_none() || journal.pause.is_none(), "an agent is called during a pause");
        let schedule_of = |operation: &Operation| operation.scheduled.as_ref().map(|own| own.0.schedule);
        let overlaps = |other: &&Operation| {
            schedule_of(other) == schedule_of(operation) && other.label.task != label.task
        };
        assert!(
            schedule_of(operation).is_none() || !others.iter().any(overlaps),
            "a schedule overlaps itself"
        );
        let touches_checkout = |kind| matches!(kind, OperationKind::Observe | OperationKind::Publish);
        let is_rival =
            |other: &&Operation| touches_checkout(other.label.kind) && other.label.run == label.run;
        assert!(!touches_checkout(label.kind) || !others.iter().any(is_rival));
        let Some(run) = journal.runs.get(&label.run) else { return };
        match &operation.request {
            OperationRequest::Plan(request) => {
                for id in &request.to_plan {
                    assert!(
                        !self.planned.contains(&(id.clone(), run.tasks[id].contract_hash.clone())),
                        "{id} is planned twice"
                    );
                }
            }
            OperationRequest::Work(request) => self.worker_started(
                label,
                request,
                run,
                &others.iter().filter_map(|other| other.label.task.as_ref()).collect::<Vec<_>>(),
            ),
            OperationRequest::MoveBranch(request) => {
                assert!(world.has_passed_cold(&request.to), "delivered without a cold check")
            }
            OperationRequest::Publish(request) => {
                let publication = run.publication.as_ref().expect("a publication starts without its intent");
                assert_eq!(publication.to, request.to);
                let mut tip = &run.line.tip;
                for (contract, receipt) in &publication.results {
                    assert!(receipt.base == *tip, "the line has a gap");
                    let task = &run.tasks[&receipt.task];
                    let is_wanted =
                        task.contract_hash == *contract && task.is_open() && run.dependencies_met(task);
                    assert!(
                        is_wanted || request.mode == PublishMode::Resume,
                        "an old result of {} is published",
                        receipt.task
                    );
                    let own = task.own_check().filter(|_| request.mode != PublishMode::Resume);
                    assert!(
                        own.is_none_or(|check| world.has_passed(&receipt.checked_commit, check)),
                        "{} lacks its check",
                        receipt.task
                    );
                    tip = receipt.own_commit();
                }
                let last = publication.results.last().map(|(_, receipt)| &receipt.checked_commit);
                assert!(*tip == request.to && last.is_none_or(|checked| checked == tip), "unchecked tree");
            }
            _ => {}
        }
    }

    fn worker_started(&mut self, label: &Label, request: &WorkRequest, run: &Run, busy: &[&TaskId]) {
        let (id, task) = (&request.task.id, &run.tasks[&request.task.id]);
        assert!(!self.paid.contains(label.attempt.as_ref().unwrap()), "{id} is paid for twice");
        assert!(!self.integrated.contains(&(id.clone(), task.contract_hash.clone())), "{id} is bought again");
        assert!(run.dependencies_met(task), "{id} starts before its dependencies");
        // A task that is waiting for a dependency holds no scope, and nor does one whose worker crashed.
        if self.dispatched.insert(label.attempt.clone().unwrap()) {
            let is_rival = |other: &&Task| {
                other.spec.id != *id
                    && other.is_open()
                    && other.status == Status::Doing
                    && other
                        .attempt
                        .as_ref()
                        .is_some_and(|attempt| attempt.stage != Stage::Work || busy.contains(&&other.spec.id))
                    && run.dependencies_met(other)
            };
            let overlaps = |other: &Task| {
                other
                    .scope
                    .as_ref()
                    .zip(task.scope.as_ref())
                    .is_some_and(|(a, b)| a.shared_resource(b).is_some())
            };
            assert!(!run.tasks().filter(is_rival).any(overlaps), "{id} does not wait for its turn");
        }
    }

    pub fn settled(&self, state: &State, world: &World, user: &User) {
        let run = state.current_run().unwrap();
        assert_eq!(
            world.checkout.get(USER_FILE),
            (world.user_edits > 0).then_some(&Content::UserEdit(world.user_edits))
        );
        assert_eq!(world.files(&run.line.tip), &world.checkout);
        assert!(run.is_complete() || !state.attention().is_empty(), "the run stops without saying why");
        assert!(
            state.schedules.values().all(|schedule| schedule.current.is_none())
                || !state.attention().is_empty(),
            "a request is held up"
        );
        assert!(
            state.objectives().flat_map(Run::tasks).all(|task| !task.is_open()),
            "an objective is held up"
        );
        for spec in &user.backlog.as_ref().unwrap().tasks {
            let task = &run.tasks[&spec.id];
            assert_eq!(spec.status, task.status, "the task file is behind for {}", spec.id);
            assert!(!task.is_open() || !run.dependencies_met(task), "{} is held up for no reason", spec.id);
            let earned = task.is_proven() || self.marked_done_by_user.contains(&spec.id);
            assert!(task.status != Status::Done || earned, "{} is done for no reason", spec.id);
        }
    }
}
