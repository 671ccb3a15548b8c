//! The task file, and a user who edits it at any moment.

use fastrand::Rng;

use crate::model::*;

pub struct User {
    rng: Rng,
    pub backlog: Option<Backlog>,
    /// An editor buffer that was opened earlier.
    stale: Vec<(TaskId, Status)>,
}

impl User {
    /// Half of the users leave it to the planner to write the file.
    pub fn new(mut rng: Rng) -> Self {
        let backlog = rng.bool().then(|| Backlog { tasks: random_tasks(&mut rng), ..Backlog::default() });
        Self { rng, backlog, stale: Vec::new() }
    }

    pub fn task_file(&self) -> TaskFileState {
        self.backlog.clone().map_or(TaskFileState::Missing, TaskFileState::Valid)
    }

    pub fn apply(&mut self, edit: TaskFileEdit) {
        match (edit, &mut self.backlog) {
            (TaskFileEdit::Create { purpose, tasks }, None) => {
                self.backlog = Some(Backlog { purpose, tasks, ..Backlog::default() });
            }
            (TaskFileEdit::Update { changed, added, .. }, Some(backlog)) => {
                for new in changed {
                    let task = backlog.tasks.iter_mut().find(|task| task.id == new.id).unwrap();
                    (task.status, task.obstacle) = (new.status, new.obstacle);
                }
                backlog.tasks.extend(added);
                assert_eq!(crate::model::graph::find_flaw(&backlog.tasks), None);
            }
            (TaskFileEdit::Clear(finished), Some(backlog)) => {
                backlog.purpose.goal.clear();
                backlog.tasks.retain(|task| !finished.has_task(task));
                let left: Vec<_> = backlog.tasks.iter().map(|task| task.id.clone()).collect();
                backlog.tasks.iter_mut().for_each(|task| task.depends_on.retain(|id| left.contains(id)));
                self.stale.clear();
            }
            (edit, _) => panic!("{edit:?} does not fit the file"),
        }
    }

    pub fn request(&mut self) -> Request {
        let rng = &mut self.rng;
        let kind = if rng.u8(..4) == 0 { 'D' } else { 'T' };
        let target = Target { id: TaskId(format!("{kind}{}", rng.u8(..5))), revision: None };
        let action = match rng.u8(..15) {
            0 => ControllerAction::Stop { now: rng.bool() }.into(),
            1 => ControllerAction::Pause.into(),
            2..5 => ControllerAction::Resume { force: false }.into(),
            5 => Action::Task(target, TaskAction::Skip),
            6 => Action::note(rng.bool().then_some(target), "Try harder.".into()),
            7 => RunAction::Add(task(TaskId::default(), Vec::new(), rng).into()).into(),
            8 => {
                RunAction::Import(Document { name: "more.md".into(), text: format!("Also {}.", rng.u8(..3)) })
                    .into()
            }
            9 => Action::Task(target, TaskAction::Cancel),
            10 => Action::Task(target, TaskAction::Approve),
            11 => Action::Task(target, TaskAction::Redo { feedback: "Again.".into(), is_landed: rng.bool() }),
            12 => RunAction::WithdrawNote(NoteNumber(rng.usize(..3))).into(),
            _ => Action::Task(target, TaskAction::Requeue { fresh: rng.bool(), agent: None }),
        };
        self.ask(action)
    }

    pub fn objective(&mut self, base: CommitId, offer: Offer) -> Request {
        let (allow_green, branch) = (self.rng.u8(..4) > 0, format!("looper/{}", self.rng.u32(..)));
        let (contract, checks) = (Contract::of_text("Do it"), vec!["test it".into()]);
        let request = ObjectiveRequest {
            contract,
            issue: None,
            link: None,
            base,
            branch,
            folder: None,
            checks,
            must_run_tests: false,
            allow_green,
            offer,
        };
        self.ask(ControllerAction::Do(request.into()))
    }

    /// Each schedule ends by itself, so that the run settles.
    pub fn schedule(&mut self) -> Request {
        let (rng, words) = (&mut self.rng, String::from("go on"));
        let name = format!("schedule{}", rng.u8(..2));
        let triggers = [
            Trigger::Idle,
            Trigger::Every { seconds: 90.0 },
            Trigger::After { seconds: 10.0 },
            Trigger::When { command: words.clone(), seconds: None },
        ];
        let actions = [
            ScheduleAction::Prompt { text: words.clone() },
            ScheduleAction::Ask { text: words.clone() },
            ScheduleAction::Shell { command: words.clone(), repair: rng.bool() },
        ];
        let definition = ScheduleDefinition {
            trigger: triggers[rng.usize(..4)].clone(),
            action: actions[rng.usize(..3)].clone(),
            options: ScheduleOptions {
                postrun: rng.bool().then_some(words),
                pause_on_verify_fail: rng.bool(),
                timeout_seconds: rng.bool().then_some(40.0),
                ..ScheduleOptions::default()
            },
            limits: ScheduleLimits {
                max_runs: Some(4),
                max_runtime_seconds: Some(2000.0),
                max_failures: Some(2),
                ..ScheduleLimits::default()
            },
        };
        let request =
            match [ScheduleVerb::Now, ScheduleVerb::Pause, ScheduleVerb::Resume, ScheduleVerb::Remove]
                .get(rng.usize(..12))
            {
                Some(verb) => ScheduleRequest::Steer { which: name, verb: *verb },
                None => ScheduleRequest::Add {
                    name: Some(name),
                    definition: definition.into(),
                    now: rng.bool(),
                    watched: None,
                },
            };
        self.ask(ControllerAction::Schedule(request))
    }

    pub fn ask(&mut self, action: impl Into<Action>) -> Request {
        Request { id: RequestId::from_random(self.rng.u64(..)), run: None, action: action.into() }
    }

    pub fn edit_task_file(&mut self) {
        let rng = &mut self.rng;
        let Some(Backlog { tasks, .. }) = &mut self.backlog else {
            self.backlog = Some(Backlog { tasks: random_tasks(rng), ..Backlog::default() });
            return;
        };
        let Some(index) = rng.choice(0..tasks.len()) else { return };
        match rng.u8(..8) {
            0 | 1 => tasks[index].contract.details += " and more",
            2 => tasks[index].status = Status::ALL[rng.usize(..4)],
            3 => tasks
                .iter_mut()
                .filter(|task| task.status == Status::Blocked)
                .for_each(|task| task.status = Status::Todo),
            4 => {
                let id = TaskId(format!("U{}", rng.u32(..)));
                tasks.push(task(id, vec![tasks[index].id.clone()], rng));
            }
            // The first task stays, or the file would count as another backlog.
            5 if index > 0 => {
                let gone = tasks.remove(index).id;
                tasks.iter_mut().for_each(|task| task.depends_on.retain(|id| *id != gone));
            }
            6 if index > 0 => {
                let earlier = tasks[rng.usize(..index)].id.clone();
                tasks[index].depends_on.push(earlier);
            }
            _ => {
                let now = tasks.iter().map(|task| (task.id.clone(), task.status)).collect();
                for (id, status) in std::mem::replace(&mut self.stale, now) {
                    tasks.iter_mut().filter(|task| task.id == id).for_each(|task| task.status = status);
                }
            }
        }
    }
}

/// Each task depends only on earlier ones.
pub fn random_tasks(rng: &mut Rng) -> Vec<TaskSpec> {
    let id = |number| TaskId(format!("T{number}"));
    (0..rng.usize(1..=9))
        .map(|number| task(id(number), (0..number).filter(|_| rng.u8(..5) == 0).map(id).collect(), rng))
        .collect()
}

fn task(id: TaskId, depends_on: Vec<TaskId>, rng: &mut Rng) -> TaskSpec {
    let contract = Contract { title: format!("Build {id}"), ..Contract::default() };
    TaskSpec { id, contract, depends_on, priority: rng.u8(1..=5), ..TaskSpec::default() }
}
