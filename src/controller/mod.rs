//! The shell around the engine: it commits each step to the journal, starts the effects, and feeds their
//! outcomes back. It decides nothing.

mod document;
mod event_loop;
mod live;
mod machine_watch;
mod operations;
mod recovery;
mod seat;
mod signals;
mod watch;
mod watched_files;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use jiff::Timestamp;

pub use self::document::read_document;
use self::event_loop::EventLoop;
use self::operations::Workers;
pub use self::seat::{Location, Seat, masker, masker_for};
pub use self::watched_files::Listing;
use crate::backlog::TaskFile;
use crate::engine::{Engine, Input};
use crate::model::{
    Context, Event, Exit, ExitReason, Label, OperationId, Problem, Request, Result, Settings, State,
};
use crate::store::{Journal, Pins};

/// A front end's way to whichever controller runs. Each call blocks until it is answered.
pub trait Link: Send + Sync {
    fn send(&self, action: crate::model::Action) -> Result<String>;
    fn add_plan(&self, file: &std::path::Path) -> Result<String>;
}

/// How a front end follows a run.
pub trait Progress {
    /// `state` is the one that the whole step has led to.
    fn event(&mut self, _event: &Event, _state: &State) {}
    fn started(&mut self, _label: &Label) {}
    fn activity(&mut self, _operation: &OperationId, _words: &str) {}
    fn ended(&mut self, _operation: &OperationId) {}
    /// Nothing more will happen until the user changes something.
    fn idle(&mut self, _state: &State) {}
    fn interrupted(&mut self) {}
}

/// The second, if there is one, hears only of events.
impl<A: Progress, B: Progress> Progress for (A, Option<B>) {
    fn event(&mut self, event: &Event, state: &State) {
        self.0.event(event, state);
        self.1.iter_mut().for_each(|second| second.event(event, state));
    }
    fn started(&mut self, label: &Label) {
        self.0.started(label);
    }
    fn activity(&mut self, operation: &OperationId, words: &str) {
        self.0.activity(operation, words);
    }
    fn ended(&mut self, operation: &OperationId) {
        self.0.ended(operation);
    }
    fn idle(&mut self, state: &State) {
        self.0.idle(state);
    }
    fn interrupted(&mut self) {
        self.0.interrupted();
    }
}

/// Runs until the engine exits. Returns why, with the state that was stored last.
pub fn run(
    mut seat: Seat,
    location: &Location,
    settings: &Settings,
    request: Option<&Request>,
    progress: &mut dyn Progress,
) -> Result<(Exit, State)> {
    let mut session = || {
        let mut journal = seat.open_journal()?;
        let first_event = journal.state().last_event;
        let exit = run_session(&mut seat, &mut journal, location, settings, request, progress);
        Ok::<_, Problem>((exit, journal.state().last_event == first_event && !journal.is_current(), journal))
    };
    // A killed controller's last git command may have moved the journal just after it was read.
    let (exit, _, journal) = match session()? {
        (Err(_), true, _) => session()?,
        ended => ended,
    };
    Ok((exit?, journal.state().clone()))
}

fn run_session(
    seat: &mut Seat,
    journal: &mut Journal,
    location: &Location,
    settings: &Settings,
    request: Option<&Request>,
    progress: &mut dyn Progress,
) -> Result<Exit> {
    let place = seat.place(location)?;
    if let Some(attention) =
        journal.state().running_elsewhere(&place.home).filter(|_| !settings.policy.take_over)
    {
        return Err(attention.to_problem());
    }
    journal.catch_up()?;
    let machine = Arc::new(seat.machine(settings)?);
    let pins = Pins { scratch: machine.scratch.clone(), packs: journal.packs.clone() };
    let recovered = recovery::pick_up(journal.state(), &machine, &pins);
    let unrecorded: Vec<_> = recovered.iter().map(|finished| finished.operation.clone()).collect();
    machine.runtime.clear_earlier(&seat.session, &unrecorded);

    let file = TaskFile::open(&seat.repository.root, &location.task_file, settings.allow_unknown_fields);
    file.clear_leftover();
    let inputs = [Input::Start { task_file: file.state(), recovered, leftovers: machine.ledger.leftovers() }]
        .into_iter()
        .chain(request.cloned().map(Input::Request));
    let engine_on =
        |journal: &Journal| Engine::new(journal.state().clone(), settings.policy.clone(), place.clone());
    let mut workers = Workers::new(machine, pins);
    let tokio =
        tokio::runtime::Builder::new_current_thread().enable_all().build().cannot("start the event loop")?;
    let event_loop = async {
        EventLoop::new(engine_on(journal), journal, file, &mut workers, &mut seat.lock, progress)?
            .run(inputs.collect())
            .await
    };
    let ended = catch_unwind(AssertUnwindSafe(|| tokio.block_on(event_loop)))
        .unwrap_or_else(|_| Ok(Exit { reason: ExitReason::Panic, error: Some(bug()) }));

    let exit = ended.clone().unwrap_or_else(Exit::failed);
    if exit.reason != ExitReason::Cancelled {
        workers.cancel_all_and_wait();
    }
    // Where the engine has not said goodbye itself. This fails if the journal is what is broken.
    let _ = journal.append(engine_on(journal).abort(exit, Timestamp::now()).entries);
    ended
}

fn bug() -> Problem {
    Problem::new(
        "Looper hit a bug of its own",
        "Please report the message above. `looper` goes on from what was recorded.",
    )
}
