//! The shell around the engine: it commits each step to the journal, starts the effects, and feeds their
//! outcomes back. It decides nothing.

mod document;
mod event_loop;
mod front_end;
mod live;
mod locked_repository;
mod machine_watch;
mod operations;
mod recovery;
mod side_files;
mod start;
mod task_file_place;
mod watch;
mod watched_files;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use jiff::Timestamp;

use self::event_loop::EventLoop;
use self::operations::{OperationThreads, bug};
use crate::backlog::TaskFile;
use crate::engine::{Engine, Input};
use crate::model::{Context, Exit, ExitReason, Problem, Request, Result, State};
use crate::process::LogError;
use crate::store::{self, Journal, Pins};

pub use self::document::read_document;
pub use self::front_end::{
    Answer, DashboardCommand, DashboardRequest, Progress, RequestIdentity, RequestSender,
};
pub use self::locked_repository::{LockedRepository, masker, masker_for};
pub use self::start::Start;
pub use self::task_file_place::moved_location;
pub use self::watched_files::WatchedStamps;

/// Runs until the engine exits. Returns why, with the state that was stored last.
pub fn run(
    mut locked: LockedRepository,
    start: &Start,
    request: Option<&Request>,
    progress: &mut dyn Progress,
) -> Result<(Exit, State)> {
    let checkout = locked.repository.checkout_id()?;
    let mut ended = run_in_place(&mut locked, start, request, progress);
    // The current directory follows a folder that is renamed.
    while let Some(repository) =
        locked.repository.after_move().filter(|moved| moved.checkout_id().as_ref() == Ok(&checkout))
    {
        let (mut start, has_failed) =
            (start.clone(), ended.as_ref().map_or(true, |(exit, _)| exit.reason == ExitReason::Error));
        if !has_failed || request.is_some() {
            break;
        }
        locked.move_to(repository);
        start.options.new_run = false;
        ended = run_in_place(&mut locked, &start, None, progress);
    }
    ended
}

fn run_in_place(
    locked: &mut LockedRepository,
    start: &Start,
    request: Option<&Request>,
    progress: &mut dyn Progress,
) -> Result<(Exit, State)> {
    let repository = locked.repository.clone();
    let mut session = |request| {
        let mut journal = locked.open_journal()?;
        let first_event = journal.state().last_event;
        let exit = run_session(locked, &mut journal, start, request, progress);
        Ok::<_, Problem>((exit, journal.state().last_event == first_event && !journal.is_current(), journal))
    };
    // A killed controller's last git command may have moved the journal just after it was read.
    let (exit, _, journal) = match session(request)? {
        (Err(_), true, stale) => {
            // That command may have stored the very answer to the request, which must not be carried out twice.
            let missed = store::read_events(&repository, stale.state().last_event)?;
            session(
                request.filter(|request| !missed.iter().any(|event| event.answer_to(&request.id).is_some())),
            )?
        }
        ended => ended,
    };
    Ok((exit?, journal.state().clone()))
}

fn run_session(
    locked: &mut LockedRepository,
    journal: &mut Journal,
    start: &Start,
    request: Option<&Request>,
    progress: &mut dyn Progress,
) -> Result<Exit> {
    let (Start { location, settings, options }, facts) =
        (start, start.facts(&locked.repository, locked.session.clone())?);
    if let Some(attention) = journal.state().running_elsewhere(&facts.home).filter(|_| !options.take_over) {
        return Err(attention.to_problem());
    }
    journal.catch_up()?;
    journal.migrate()?;
    let masker =
        locked_repository::masker_for_session(&locked.repository, journal.state(), options.offer.as_ref())?;
    journal.mask_with(masker.clone());
    let machine = Arc::new(locked.machine(settings, masker)?);
    let pins = Pins { scratch: machine.scratch.clone(), packs: journal.packs.clone() };
    let recovered = recovery::recover(journal.state(), &machine, &pins);
    let unrecorded: Vec<_> = recovered.iter().map(|finished| finished.operation.clone()).collect();
    machine.runtime.clear_earlier(&locked.session, &unrecorded);

    let file = TaskFile::open(&locked.repository.root, &location.task_file, settings.allow_unknown_fields);
    file.clear_leftover();
    let run = journal.state().current_run().filter(|_| !options.new_run);
    let moved = run
        .and_then(|run| moved_location(&locked.repository, run))
        .filter(|moved| moved.task_file == location.task_file);
    let task_file = task_file_place::unless_stashed(
        &locked.repository,
        run.filter(|run| run.task_file == location.task_file),
        &file,
    );
    let first = Input::Start { task_file, recovered, leftovers: machine.cleanup_scripts.leftovers() };
    let inputs = moved
        .map(Input::TaskFileMoved)
        .into_iter()
        .chain([first])
        .chain(request.cloned().map(Input::Request));
    let engine_on = |journal: &Journal| {
        Engine::new(journal.state().clone(), settings.clone(), options.clone(), facts.clone())
    };
    let mut operations = OperationThreads::new(machine, pins);
    let tokio =
        tokio::runtime::Builder::new_current_thread().enable_all().build().cannot("start the event loop")?;
    let event_loop = async {
        EventLoop::new(engine_on(journal), journal, file, &mut operations, &mut locked.lock, progress)?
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
