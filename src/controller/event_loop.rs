//! The controller's loop: step the engine, commit its events, start its effects, and wait for the next
//! input.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use tokio::time::{Interval, MissedTickBehavior};

use super::document::read_document;
use super::front_end::Progress;
use super::live::LiveWriter;
use super::machine_watch::MachineWatch;
use super::operations::{Message, OperationThreads};
use super::side_files::SideFiles;
use super::task_file_place::{SAVE_DELAY, moved_location, settled_state, unless_stashed};
use super::watch::Watch;
use super::watched_files::WatchedFiles;
use crate::backlog::TaskFile;
use crate::engine::{Effect, Engine, Input};
use crate::git::Repository;
use crate::model::{
    Context, Detail, Exit, ExitReason, Location, NoResult, OperationResult, Problem, PublishResult, Result,
    Run,
};
use crate::process::Interrupts;
use crate::runtime::{ControllerLock, Inbox, RefreshRequest};
use crate::store::{self, Journal};

const WATCH_INTERVAL: Duration = Duration::from_millis(250);
const WATCH_INTERVAL_WHILE_IDLE: Duration = Duration::from_millis(400);

/// How many of the user's edited files are watched. A change to any other is found at the next `poll`
/// interval.
const EDITS_WATCHED: usize = 100;

pub struct EventLoop<'a> {
    engine: Engine,
    journal: &'a mut Journal,
    task_file: TaskFile,
    side_files: SideFiles,
    operations: &'a mut OperationThreads,
    lock: &'a mut ControllerLock,
    progress: &'a mut dyn Progress,
    interrupts: Interrupts,
    interrupted: bool,
    ticker: Interval,
    task_file_watch: Watch,
    checkout_watch: Watch,
    criteria_watch: Watch,
    watched_files: WatchedFiles,
    machine_watch: MachineWatch,
    inbox: Inbox,
    /// Commands that wait for the controller to catch up. They are answered once every input seen so far is
    /// dealt with.
    refresh_requests: Vec<RefreshRequest>,
    live: LiveWriter,
    /// When the checkout was last read. Absent unless the run is waiting for the user to edit something.
    last_look: Option<Instant>,
    inputs: Vec<Input>,
}

impl<'a> EventLoop<'a> {
    pub fn new(
        engine: Engine,
        journal: &'a mut Journal,
        task_file: TaskFile,
        operations: &'a mut OperationThreads,
        lock: &'a mut ControllerLock,
        progress: &'a mut dyn Progress,
    ) -> Result<Self> {
        let mut ticker = tokio::time::interval(WATCH_INTERVAL);
        ticker.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let machine = &operations.machine;
        Ok(Self {
            machine_watch: MachineWatch::new(machine),
            watched_files: WatchedFiles::new(
                machine.scratch.repository.clone(),
                [task_file.path().to_owned()].into_iter().chain(machine.settings.log.clone()).collect(),
            ),
            side_files: SideFiles::new(
                machine.scratch.repository.clone(),
                machine.settings.allow_unknown_fields,
            ),
            inbox: Inbox::new(&machine.runtime.path, &machine.session),
            refresh_requests: Vec::new(),
            live: LiveWriter::new(machine.runtime.clone(), machine.session.clone(), engine.live_settings()),
            engine,
            journal,
            task_file,
            operations,
            lock,
            progress,
            // A handler for SIGHUP would undo `nohup`, which takes the terminal away and has it ignored.
            interrupts: Interrupts::listen(std::io::stderr().is_terminal()).cannot("listen for signals")?,
            interrupted: false,
            ticker,
            task_file_watch: Watch::default(),
            checkout_watch: Watch::default(),
            criteria_watch: Watch::default(),
            last_look: None,
            inputs: Vec::new(),
        })
    }

    /// After an error, or an exit that the engine did not ask for, operations may still be running.
    pub async fn run(mut self, first_inputs: Vec<Input>) -> Result<Exit> {
        self.inputs = first_inputs;
        loop {
            if let Some(exit) = self.step()? {
                return Ok(exit);
            }
            if let Some(exit) = self.gather().await {
                return Ok(exit);
            }
        }
    }

    fn step(&mut self) -> Result<Option<Exit>> {
        // Files are fingerprinted before they are read, so that no later edit goes unnoticed.
        self.watch();
        let repository = self.operations.machine.scratch.repository.clone();
        if !repository.git_dir.exists() {
            return Err(Problem::new(
                format!("the repository is no longer at {}", repository.root.display()),
                "If you have moved it, run `looper` in its new place. The run goes on from there.",
            ));
        }
        // No decision, least of all to publish, is made on a stale task file.
        let has_changed = self.task_file.refresh();
        let moved = self.follow_task_file(&repository);
        if has_changed || moved.is_some() {
            settled_state(&mut self.task_file);
            let run = self
                .engine
                .state()
                .current_run()
                .filter(|run| repository.root.join(run.task_file.as_ref()) == self.task_file.path());
            let state = unless_stashed(&repository, run, &self.task_file);
            // A `git stash` or a switch of branch changes it too, and then more than this file has changed.
            let known = self
                .inputs
                .iter()
                .rposition(|input| matches!(input, Input::Start { .. } | Input::TaskFile(_)));
            let before_results = known.map_or(0, |index| index + 1);
            self.inputs.splice(
                before_results..before_results,
                moved.map(Input::TaskFileMoved).into_iter().chain([Input::TaskFile(state), Input::Look]),
            );
        }
        if self.inputs.iter().flat_map(Input::results).any(|finished| {
            matches!(
                finished.conclusion.outcome,
                Ok(OperationResult::Publish(PublishResult::Written(_)) | OperationResult::MoveBranch(Ok(_)))
            )
        }) {
            self.inputs.extend(self.watched_files.changes(&self.engine, true));
        }
        self.inputs.extend(self.side_files.changes(self.engine.state()));
        self.load_earlier_runs()?;
        let mut ended = Vec::new();
        for finished in self.inputs.iter().flat_map(Input::results) {
            if let Err(NoResult::Unsaved(problem)) = &finished.conclusion.outcome {
                return Err(problem.clone());
            }
            ended.push(finished.operation.clone());
        }
        let step = self.engine.step(std::mem::take(&mut self.inputs), Timestamp::now());
        self.live.update_settings(self.engine.live_settings());
        let events = self.journal.append(step.entries)?;
        ended.iter().for_each(|operation| self.operations.machine.runtime.clear_operation(operation));
        let state = self.journal.state();
        events.iter().for_each(|event| self.progress.event(event, state));
        if events.last().is_some_and(|event| matches!(event.detail, Detail::Waiting { .. }))
            && state.session.as_ref().is_some_and(|session| session.idle)
        {
            self.operations.machine.scratch.repository.stop_idle_processes();
            self.progress.idle(state);
        }
        self.operations.merge_packs();
        for effect in step.effects {
            match effect {
                Effect::Start(operation) => {
                    self.progress.started(&operation.label);
                    self.live.started(&operation.label);
                    self.operations.start(*operation);
                }
                Effect::Cancel(operation) => self.operations.cancel(&operation),
                Effect::EditTaskFile(edit) => {
                    let answer = self
                        .task_file
                        .apply(&edit)
                        .map(|()| Input::TaskFile(settled_state(&mut self.task_file)));
                    self.inputs.push(answer.unwrap_or_else(|problem| Input::Fault(None, problem)));
                }
                Effect::EditSideFile(run, edit) => self.inputs.extend(self.side_files.edit(run, &edit)),
                Effect::Exit(exit) => return Ok(Some(exit)),
            }
        }
        // The step may have opened a side run.
        self.inputs.extend(self.side_files.changes(self.engine.state()));
        if self.inputs.is_empty() && !self.engine.is_looking() {
            self.refresh_requests.drain(..).for_each(RefreshRequest::answer);
        }

        Ok(None)
    }

    /// A request may be about a run that is no longer in the engine's state.
    fn load_earlier_runs(&mut self) -> Result<()> {
        let wanted = self
            .inputs
            .iter()
            .filter_map(|input| if let Input::Request(request) = input { request.run.clone() } else { None });
        let wanted: Vec<_> = wanted.collect();
        if wanted.iter().all(|id| self.engine.state().current.as_ref() == Some(id)) {
            return Ok(());
        }
        let runs = store::read_runs(&self.operations.machine.scratch.repository)?.into_iter();
        self.inputs
            .extend(runs.filter(|run| wanted.contains(&run.id)).map(|run| Input::EarlierRun(Box::new(run))));
        Ok(())
    }

    /// Returns the task file's new place, if it has been moved.
    fn follow_task_file(&mut self, repository: &Repository) -> Option<Location> {
        let run = self.engine.state().current_run().filter(|_| !self.task_file.path().exists())?;
        (repository.root.join(run.task_file.as_ref()) == self.task_file.path()).then_some(())?;
        moved_location(repository, run)?;
        // An editor may have renamed it to a backup for a moment.
        std::thread::sleep(SAVE_DELAY);
        let location = moved_location(repository, run)?;
        self.task_file = TaskFile::open(
            &repository.root,
            &location.task_file,
            self.operations.machine.settings.allow_unknown_fields,
        );
        Some(location)
    }

    /// Waits for at least one input. Returns an exit only for a second Ctrl-C.
    async fn gather(&mut self) -> Option<Exit> {
        while self.inputs.is_empty() {
            tokio::select! {
                biased;
                () = self.interrupts.next() => {
                    // The guardians clean up by themselves.
                    if std::mem::replace(&mut self.interrupted, true) {
                        return Some(Exit::because(ExitReason::Cancelled));
                    }
                    self.progress.interrupted();
                    self.inputs.push(Input::Interrupt);
                }
                _ = self.ticker.tick() => {
                    self.watch();
                    self.slow_down_if_idle();
                }
                Some(message) = self.operations.next() => self.receive(message),
            }
        }
        // Whatever else is waiting shares this step's flush.
        while let Some(message) = self.operations.next_waiting() {
            self.receive(message);
        }
        None
    }

    fn slow_down_if_idle(&mut self) {
        let is_idle = self.journal.state().session.as_ref().is_some_and(|session| session.idle);
        let is_due_soon =
            self.engine.wake_at().is_some_and(|at| at.duration_since(Timestamp::now()).as_secs() < 1);
        if is_idle && !is_due_soon && self.inputs.is_empty() {
            self.ticker.reset_after(WATCH_INTERVAL_WHILE_IDLE);
        }
    }

    fn receive(&mut self, message: Message) {
        match message {
            Message::Activity { operation, words, log } => {
                self.progress.activity(&operation, &words);
                if self.live.activity(&operation, words, log) {
                    self.live.flush();
                }
            }
            Message::Process(operation, pid) => {
                self.live.process(&operation, pid);
                self.live.flush();
            }
            Message::Checkpoint(operation, code) => self.inputs.push(Input::Checkpoint(operation, *code)),
            Message::Usage(operation, usage) => self.inputs.push(Input::Usage(operation, *usage)),
            Message::Placed(operation, node) => self.inputs.push(Input::Placed(operation, node)),
            Message::Finished(finished) => {
                self.progress.ended(&finished.operation);
                self.live.ended(&finished.operation);
                self.inputs.push(Input::Finished(finished));
            }
        }
    }

    fn watch(&mut self) {
        self.lock.maintain();
        self.live.flush();
        // First, since a full disk explains the results that came with it.
        self.inputs.splice(..0, self.machine_watch.changes());
        let was_asked = !self.refresh_requests.is_empty();
        self.refresh_requests = self.inbox.refresh_requests();
        self.inputs.extend(self.inbox.take_requests().into_iter().map(Input::Request));
        self.inputs.extend(self.watched_files.changes(&self.engine, false));
        let repository = &self.operations.machine.scratch.repository;
        let sources = self.engine.state().backlogs().flat_map(Run::requirement_files);
        let sources = sources.map(|path| repository.root.join(path.as_ref()));
        let held = self.engine.awaits_an_edit();
        let edited = self.engine.latest_edits().take(EDITS_WATCHED).map(|path| repository.root.join(path));
        let git_state = held
            .then(|| edited.chain([repository.git_dir.clone(), repository.root.clone()]))
            .into_iter()
            .flatten();
        // The first poll is due at once: the edit may have happened before these files were watched.
        let poll_is_due =
            held && self.last_look.is_none_or(|last| last.elapsed() > self.operations.machine.settings.poll);
        // Whoever asks about a run at rest is told about the files as they are now.
        let is_asked = !self.refresh_requests.is_empty()
            && !was_asked
            && self.engine.state().current_run().is_some_and(Run::is_complete);
        if self.checkout_watch.changed(sources.chain(git_state)) || poll_is_due || is_asked {
            self.last_look = Some(Instant::now());
            self.inputs.push(Input::Look);
        }
        self.last_look.take_if(|_| !held);
        let machine = &self.operations.machine;
        let criteria = self.engine.criteria_file().map(|file| repository.root.join(file));
        if self.criteria_watch.changed(criteria.clone()) {
            self.inputs.extend(
                criteria.and_then(|path| read_document(&path, &machine.masker).ok()).map(Input::Criteria),
            );
        }

        let is_due = self.engine.wake_at().is_some_and(|at| at <= Timestamp::now());
        if self.task_file_watch.changed(self.side_files.paths().chain([self.task_file.path().to_owned()]))
            || is_due
            || !self.refresh_requests.is_empty()
        {
            self.inputs.push(Input::Tick);
        }
    }
}
