//! The shell around the engine: it commits each step to the journal, starts the effects, and feeds their
//! outcomes back. It decides nothing.

mod document;
mod event_loop;
mod front_end;
mod live;
mod machine_watch;
mod operations;
mod recovery;
mod seat;
mod watch;
mod watched_files;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use jiff::Timestamp;

pub use self::document::read_document;
use self::event_loop::EventLoop;
pub use self::front_end::{Link, Progress};
use self::operations::{OperationThreads, bug};
pub use self::seat::{Location, Seat, masker, masker_for};
pub use self::watched_files::Listing;
use crate::backlog::TaskFile;
use crate::engine::{Engine, Input};
use crate::model::{Context, Exit, ExitReason, Problem, Request, Result, Settings, State};
use crate::process::LogError;
use crate::store::{Journal, Pins};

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
    let recovered = recovery::recover(journal.state(), &machine, &pins);
    let unrecorded: Vec<_> = recovered.iter().map(|finished| finished.operation.clone()).collect();
    machine.runtime.clear_earlier(&seat.session, &unrecorded);

    let file = TaskFile::open(&seat.repository.root, &location.task_file, settings.allow_unknown_fields);
    file.clear_leftover();
    let inputs = [Input::Start { task_file: file.state(), recovered, leftovers: machine.ledger.leftovers() }]
        .into_iter()
        .chain(request.cloned().map(Input::Request));
    let engine_on =
        |journal: &Journal| Engine::new(journal.state().clone(), settings.policy.clone(), place.clone());
    let mut operations = OperationThreads::new(machine, pins);
    let tokio =
        tokio::runtime::Builder::new_current_thread().enable_all().build().cannot("start the event loop")?;
    let event_loop = async {
        EventLoop::new(engine_on(journal), journal, file, &mut operations, &mut seat.lock, progress)?
            .run(inputs.collect())
            .await
    };
    let ended = catch_unwind(AssertUnwindSafe(|| tokio.block_on(event_loop)))
        .unwrap_or_else(|_| Ok(Exit { reason: ExitReason::Panic, error: Some(bug()) }));

    let exit = ended.clone().unwrap_or_else(Exit::failed);
    if exit.reason != ExitReason::Cancelled {
        operations.cancel_all_and_wait();
    }
    // Records the exit, unless the engine has done so already. This fails if the journal is what is broken.
    journal
        .append(engine_on(journal).abort(exit, Timestamp::now()).entries)
        .log_error("record the end of the session");
    ended
}
