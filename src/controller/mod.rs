//! The shell around the engine: it commits each step to the journal, starts the effects, and feeds their
//! outcomes back. It decides nothing.

mod event_loop;
mod signals;
mod watch;
mod workers;

use std::ffi::OsString;
use std::sync::Arc;

use self::event_loop::EventLoop;
use self::workers::Workers;
use crate::backlog::TaskFile;
use crate::engine::{Engine, Finished, Input, Place};
use crate::git::{Packs, Repository, Scratch};
use crate::model::secrets::Masker;
use crate::model::{
    Context, Event, Exit, Label, OperationId, ProjectPath, Result, SessionId, Settings, State,
};
use crate::operation::Machine;
use crate::process;
use crate::runtime::{ControllerLock, Holder, RuntimeDir};
use crate::store::{Journal, Pins};

/// How a front end follows a run.
pub trait Progress {
    fn event(&mut self, event: &Event);
    fn started(&mut self, label: &Label);
    fn activity(&mut self, operation: &OperationId, words: &str);
    fn ended(&mut self, operation: &OperationId);
    /// Nothing more will happen until the user changes something.
    fn idle(&mut self, state: &State);
    fn interrupted(&mut self);
}

/// Runs until the engine exits. Returns why, with the state that was stored last.
pub fn run(
    repository: Repository,
    task_file: ProjectPath,
    settings: Settings,
    progress: &mut dyn Progress,
) -> Result<(Exit, State)> {
    let session = SessionId::from_random(fastrand::u32(..));
    let checkout = repository.checkout_id()?;
    let runtime = RuntimeDir::locate(&settings.base_dir, &repository.root, &checkout)?;
    let holder = Holder::this_process(session.clone(), &repository.root, &runtime.path);
    let _lock = ControllerLock::acquire(&repository.common_dir, &holder)?;
    let runtime = runtime.prepare()?;

    let masker = masker()?;
    let packs = Arc::new(Packs::new(repository.clone()));
    let journal = Journal::open(repository.clone(), packs.clone(), masker.clone())?;
    let file = TaskFile::open(&repository.root, &task_file, settings.allow_unknown_fields);
    let place = Place { session, checkout: checkout.clone(), task_file, branch: repository.branch()? };
    let engine = Engine::new(journal.state().clone(), settings.policy.clone(), place);

    let scratch = Scratch::create(repository, runtime.objects())?;
    let guardian = process::guardian_program(&runtime.path).cannot("find Looper's own program")?;
    let pins = Pins { scratch: scratch.clone(), packs };
    let machine = Arc::new(Machine { scratch, runtime, settings, masker, guardian, checkout });
    let start =
        Input::Start { task_file: file.state(), recovered: recover(journal.state(), &machine, &pins) };

    let tokio =
        tokio::runtime::Builder::new_current_thread().enable_all().build().cannot("start the event loop")?;
    tokio.block_on(async {
        EventLoop::new(engine, journal, file, Workers::new(machine, pins), progress)?.run(start).await
    })
}

/// Knows the secrets in this process's environment.
pub fn masker() -> Result<Masker> {
    let lossy = |text: OsString| text.to_string_lossy().into_owned();
    Masker::new(std::env::vars_os().map(|(name, value)| (lossy(name), lossy(value))))
}

/// Ends what is left of a crashed session's operations, and picks up the results that they had pinned.
fn recover(state: &State, machine: &Machine, pins: &Pins) -> Vec<Finished> {
    let lost = || {
        state.operations.values().map(|running| &running.label).filter(|label| !label.kind.is_bookkeeping())
    };
    process::sweep(&lost().map(|label| machine.resource_prefix(label).into()).collect::<Vec<_>>());
    lost()
        .filter_map(|label| {
            let (conclusion, evidence) = pins.recover(label)?;
            Some(Finished { operation: label.id.clone(), conclusion, evidence: Some(evidence) })
        })
        .collect()
}
