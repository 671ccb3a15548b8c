//! Plays the controller's part around an engine.
//!
//! An operation goes by its kind and its task, as in "work A", "check A", "probe" or "review". The kind
//! alone stands for the operations of every task. Operations end in the order of their start, a second apart,
//! unless a test holds them.

pub mod forge;
mod reading;
pub mod setup;
mod world;

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use self::setup::{Setup, through_json};
use self::world::World;
pub use self::world::{Answer, PLANNED_CHECK, red_to_green};
use crate::engine::{Effect, Engine, Finished, Input, Mode, StartOptions};
use crate::model::*;

/// More than any test needs. It turns an engine that never comes to rest into a failure.
const MOST_STEPS: usize = 2000;

/// Terms, by their names in `looper.toml`.
pub type Flags<'a> = &'a [(&'static str, &'a str)];

pub struct Looper {
    /// What the next start gets, besides its flags.
    pub setup: Setup,
    pub world: World,
    pub task_file: Backlog,
    /// Absent until the current session has ended.
    pub exit: Option<Exit>,
    engine: Option<Engine>,
    journal: State,
    events: Vec<Event>,
    pub now: Timestamp,
    sessions: u32,
    started: Vec<Operation>,
    running: Vec<Operation>,
    cancelled: BTreeSet<OperationId>,
    held: BTreeSet<&'static str>,
    next_answers: Vec<(&'static str, Answer)>,
    standing_answers: Vec<(&'static str, Answer)>,
}

pub fn task(id: &str) -> TaskSpec {
    let contract = Contract { title: format!("Make {id}"), ..Contract::default() };
    TaskSpec { id: TaskId(id.into()), contract, priority: MIDDLE_PRIORITY, ..TaskSpec::default() }
}

pub fn task_after(id: &str, earlier: &str) -> TaskSpec {
    TaskSpec { depends_on: vec![TaskId(earlier.into())], ..task(id) }
}

/// With all that it takes to become a task.
pub fn finding(title: &str, key: &str) -> Value {
    json!({"title": title, "details": "It must work.", "evidence": "It crashes.", "key": key})
}

/// A worker makes these edits, and says that it is done.
pub fn edits(files: &'static [&'static str]) -> Answer {
    Answer::Edits(files, json!({"status": "done"}))
}

pub fn says(reply: Value) -> Answer {
    Answer::Says(reply)
}

pub fn about_task(id: &str, action: TaskAction) -> Action {
    Action::Task(TaskId(id.into()).into(), action)
}

#[track_caller]
pub fn assert_has(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "{wanted:?} is not in:\n{text}");
}

fn name_of(operation: &Operation) -> String {
    match operation.request {
        OperationRequest::FinalCheck(_) => "final check".into(),
        _ => operation.label.subject(),
    }
}

fn goes_by(operation: &Operation, name: &str) -> bool {
    name_of(operation) == name || (operation.label.task.is_some() && operation.label.kind.to_string() == name)
}

impl Looper {
    pub fn with_tasks(ids: &[&str]) -> Self {
        Self::with_backlog(ids.iter().copied().map(task))
    }

    /// It has one worker and one check slot, and is not started yet.
    pub fn with_backlog(tasks: impl IntoIterator<Item = TaskSpec>) -> Self {
        Self {
            setup: Setup::default(),
            world: World::default(),
            task_file: Backlog { tasks: tasks.into_iter().collect(), ..Backlog::default() },
            exit: None,
            engine: None,
            journal: State::default(),
            events: Vec::new(),
            now: Timestamp::UNIX_EPOCH,
            sessions: 0,
            started: Vec::new(),
            running: Vec::new(),
            cancelled: BTreeSet::new(),
            held: BTreeSet::new(),
            next_answers: Vec::new(),
            standing_answers: Vec::new(),
        }
    }

    pub fn with_workers(mut self, workers: usize) -> Self {
        self.setup.settings.workers = workers;
        self
    }

    /// From now on, every operation of this name ends so.
    pub fn always(&mut self, name: &'static str, answer: Answer) -> &mut Self {
        self.standing_answers.push((name, answer));
        self
    }

    /// The next operation of this name ends so. Several answers are used in their order.
    pub fn next(&mut self, name: &'static str, answer: Answer) -> &mut Self {
        self.next_answers.push((name, answer));
        self
    }

    /// Operations of this name keep running until the test or the engine ends them.
    pub fn hold(&mut self, name: &'static str) -> &mut Self {
        self.held.insert(name);
        self
    }

    pub fn release(&mut self, name: &str) -> &mut Self {
        assert!(self.held.remove(name), "{name} is not held");
        self.settle()
    }

    /// Starts a session from the stored state, and lets it settle. One that was still running has crashed.
    pub fn start(&mut self, flags: Flags) -> &mut Self {
        self.begin(self.setup.options.clone(), flags, Vec::new());
        self.settle()
    }

    /// `looper --once`, with any wait sat out.
    pub fn once(&mut self, flags: Flags) -> ExitReason {
        self.begin(StartOptions { once: true, ..self.setup.options.clone() }, flags, Vec::new());
        self.run_until(|looper| looper.exit.is_some());
        self.exit.as_ref().unwrap().reason
    }

    /// A steering command that finds no controller running.
    pub fn one_off(&mut self, action: impl Into<Action>) -> Result<String> {
        let request = self.request(action);
        let options = StartOptions { mode: Mode::OneOff, ..StartOptions::default() };
        self.begin(options, &[], vec![Input::Request(request.clone())]);
        self.run_until(|looper| looper.exit.is_some());
        self.answer_to(&request)
    }

    /// Sends a request to the running session, and lets that settle.
    pub fn ask(&mut self, action: impl Into<Action>) -> Result<String> {
        let request = self.send(action);
        self.settle().answer_to(&request)
    }

    /// Sends a request, and lets no operation end.
    pub fn send(&mut self, action: impl Into<Action>) -> Request {
        let request = self.request(action);
        self.step(vec![Input::Request(request.clone())]);
        request
    }

    /// The request of a `looper do` on the working directory's files.
    pub fn objective(&mut self, check: &str, flags: Flags) -> ControllerAction {
        ControllerAction::Do(Box::new(ObjectiveRequest {
            contract: Contract::of_text("Do it"),
            issue: None,
            link: self.setup.options.link.clone(),
            base: self.world.commit(self.world.working_directory.clone()),
            branch: "looper/do-it".into(),
            folder: None,
            checks: vec![check.into()],
            must_run_tests: false,
            allow_green: false,
            offer: self.setup_with(flags).offer(),
        }))
    }

    /// A running session reads the edit at once, and settles.
    pub fn edit_tasks(&mut self, edit: impl FnOnce(&mut Vec<TaskSpec>)) -> &mut Self {
        edit(&mut self.task_file.tasks);
        if self.engine.is_some() {
            self.step(vec![Input::TaskFile(self.read_task_file())]);
        }
        self.settle()
    }

    /// The user adds a file, and tells nobody.
    pub fn write(&mut self, name: &str) {
        self.world.working_directory.insert(name.into());
    }

    pub fn tell(&mut self, input: Input) -> &mut Self {
        self.step(vec![input]);
        self.settle()
    }

    pub fn wake_at(&self) -> Option<Timestamp> {
        self.engine.as_ref()?.wake_at()
    }

    /// Ends one running operation, held or not, and lets the rest settle.
    #[track_caller]
    pub fn finish(&mut self, name: &str, answer: Answer) -> &mut Self {
        let index = self.running.iter().position(|operation| goes_by(operation, name));
        self.end(index.unwrap_or_else(|| panic!("{name} is not among {:?}", self.running())), answer);
        self.settle()
    }

    /// Lets operations end until only held ones are left. It waits for no timer.
    pub fn settle(&mut self) -> &mut Self {
        assert!((0..MOST_STEPS).any(|_| !self.end_next()), "it does not settle:\n{}", self.log());
        self
    }

    /// Lets operations end and timers fire.
    #[track_caller]
    pub fn run_until(&mut self, is_reached: impl Fn(&Self) -> bool) {
        for _ in 0..MOST_STEPS {
            if is_reached(self) {
                return;
            }
            if !self.end_next() {
                let Some(time) = self.wake_at() else { break };
                self.now = self.now.max(time);
                self.step(vec![Input::Tick]);
            }
        }
        panic!("it never gets there:\n{}", self.log());
    }

    fn setup_with(&self, flags: Flags) -> Setup {
        let flags = flags.iter().map(|(name, value)| (*name, (*value).to_owned())).collect();
        Setup { flags, ..self.setup.clone() }
    }

    fn begin(&mut self, options: StartOptions, flags: Flags, requests: Vec<Input>) {
        self.sessions += 1;
        let setup = Setup { options, ..self.setup_with(flags) };
        self.engine = Some(setup.engine(through_json(&self.journal), self.sessions));
        (self.exit, self.running) = (None, Vec::new());
        let start =
            Input::Start { task_file: self.read_task_file(), recovered: Vec::new(), leftovers: Vec::new() };
        self.step([start].into_iter().chain(requests).collect());
    }

    fn request(&self, action: impl Into<Action>) -> Request {
        Request { id: RequestId::from_random(self.journal.last_event), run: None, action: action.into() }
    }

    fn answer_to(&self, request: &Request) -> Result<String> {
        let answer = self.events.iter().find_map(|event| event.answer_to(&request.id));
        answer.unwrap_or_else(|| panic!("the request has no answer:\n{}", self.log()))
    }

    /// Returns whether any operation could end.
    fn end_next(&mut self) -> bool {
        let is_cancelled = |operation: &Operation| {
            self.cancelled.contains(&operation.label.id) && !operation.label.kind.is_bookkeeping()
        };
        if let Some(index) = self.running.iter().position(is_cancelled) {
            self.end(index, Answer::NoResult(NoResult::Interrupted));
            return true;
        }
        let is_free = |operation: &Operation| !self.held.iter().any(|name| goes_by(operation, name));
        let Some(index) = self.running.iter().position(is_free) else { return false };
        let fits = |(name, _): &(&str, Answer)| goes_by(&self.running[index], name);
        let answer = match self.next_answers.iter().position(fits) {
            Some(next) => Some(self.next_answers.remove(next)),
            None => self.standing_answers.iter().rfind(|answer| fits(answer)).cloned(),
        };
        self.end(index, answer.map_or(Answer::Usual, |(_, answer)| answer));
        true
    }

    fn end(&mut self, index: usize, answer: Answer) {
        let operation = self.running.remove(index);
        let conclusion = self.world.perform(&operation, answer);
        self.now += SignedDuration::from_secs(1);
        let finished = Finished { operation: operation.label.id, conclusion, evidence: None };
        self.step(vec![Input::Finished(Box::new(finished))]);
    }

    fn step(&mut self, inputs: Vec<Input>) {
        let step = self.engine.as_mut().expect("no session is running").step(inputs, self.now);
        for Entry { event, state } in step.entries {
            self.events.push(event);
            self.journal = state;
        }
        let mut has_written = false;
        for effect in step.effects {
            match effect {
                Effect::Start(operation) => {
                    self.started.push((*operation).clone());
                    self.running.push(*operation);
                }
                Effect::Cancel(id) => drop(self.cancelled.insert(id)),
                Effect::EditTaskFile(edit) => {
                    self.write_task_file(edit);
                    has_written = true;
                }
                Effect::EditSideFile(..) => panic!("the harness has only one task file"),
                Effect::Exit(exit) => (self.exit, self.engine) = (Some(exit), None),
            }
        }
        if has_written {
            self.step(vec![Input::TaskFile(self.read_task_file())]);
        }
    }

    fn read_task_file(&self) -> TaskFileState {
        TaskFileState::Valid(self.task_file.clone())
    }

    fn write_task_file(&mut self, edit: TaskFileEdit) {
        if let TaskFileEdit::Clear(finished) = &edit {
            self.task_file.purpose.goal.clear();
            return self.task_file.tasks.retain(|task| !finished.has_task(task));
        }
        let TaskFileEdit::Update { purpose, changed, added } = edit else {
            panic!("{edit:?} does not fit the file")
        };
        purpose.into_iter().for_each(|purpose| self.task_file.purpose = purpose);
        for new in changed {
            let task = self.task_file.tasks.iter_mut().find(|task| task.id == new.id).unwrap();
            (task.status, task.obstacle) = (new.status, new.obstacle);
        }
        self.task_file.tasks.extend(added);
    }
}
