//! Gets a request answered: by the running controller, or else by one that this process runs for the purpose.
//!
//! There is no limit on how long an answer may take, since an `undo` runs the checks. Instead the request is sent again
//! every few seconds, and the controller has to keep taking it. It carries out each request id only once. If it stops
//! taking the request, the request is withdrawn, and the error says whether it may still be carried out.

use std::collections::HashSet;
use std::path::Path;
use std::time::{Duration, Instant};

use super::project::Project;
use super::ui::progress::ProgressPrinter;
use crate::config::Flags;
use crate::controller::{self, Answer, LockedRepository, RequestIdentity, Start};
use crate::engine::{Mode, StartOptions};
use crate::git::Repository;
use crate::model::secrets::Masker;
use crate::model::settings::formats::duration;
use crate::model::{
    Action, Context, ControllerAction, Location, Offer, Problem, Request, RequestId, Result, RunAction,
    RunId, SessionId, Settings, State, text,
};
use crate::report::{EventCursor, JournalFollower, poll};
use crate::runtime::{Delivery, Holder, Inbox, lock_refusal};

/// Sets how long a request waits without a sign that a controller is working on it.
const TIMEOUT_VARIABLE: &str = "LOOPER_REQUEST_TIMEOUT";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
const RESEND_EVERY: Duration = Duration::from_secs(2);
/// If more controllers than this take a request and end without answering, the request may be what ends them.
const MOST_CONTROLLERS: usize = 5;
/// How long to wait, after the answer, for the controller to write the task file.
const TASK_FILE_TIMEOUT: Duration = Duration::from_secs(2);

/// Whom a request goes to, and how a controller is started for it if none is running.
#[derive(Clone)]
pub struct Recipient {
    pub repository: Repository,
    pub location: Location,
    /// An error here matters only if no controller is running, since a running one has its own.
    pub settings: Result<Settings>,
    /// Only for a request that runs a run's commands.
    pub offer: Option<Offer>,
    /// As in [`Request::run`].
    pub run: Option<RunId>,
}

impl Recipient {
    pub fn of(project: &Project, flags: &Flags) -> Result<Self> {
        Ok(Self::new(
            project.require_repository()?.clone(),
            project.location(&project.state()?),
            project.settings(flags),
        ))
    }

    pub fn new(repository: Repository, location: Location, settings: Result<Settings>) -> Self {
        Self { repository, location, settings, offer: None, run: None }
    }

    pub fn one_off_start(&self) -> Result<Start> {
        let mut settings = self.settings.clone()?;
        // Unknown fields in the task file are left for the next real start to judge.
        settings.allow_unknown_fields = true;
        // Progress is worth showing only where commands run.
        settings.quiet |= self.offer.is_none();
        let options =
            StartOptions { mode: Mode::OneOff, offer: self.offer.clone(), ..StartOptions::default() };
        Ok(Start { location: self.location.clone(), settings, options })
    }

    /// Returns the answer.
    pub fn send(&self, action: impl Into<Action>) -> Result<String> {
        self.send_as(None, action.into())?
    }

    /// An error means that no answer came. A request with the `identity` of an earlier one gets that one's answer.
    pub fn send_as(&self, identity: Option<RequestIdentity>, action: Action) -> Result<Answer> {
        let mut journal = JournalFollower::new(self.repository.clone());
        journal.refresh()?;
        let last_event = journal.state()?.last_event;
        let RequestIdentity { id, after_event } = identity.unwrap_or(RequestIdentity {
            id: RequestId::from_random(fastrand::u64(..)),
            after_event: last_event,
        });
        let mut sender = Sender {
            repository: &self.repository,
            request: Request { id, run: self.run.clone(), action },
            timeout: timeout()?,
            cursor: EventCursor::after(after_event.min(last_event)),
            sent: None,
            taken_by: HashSet::new(),
            last_checked: None,
            stalled_since: None,
        };
        let start = self.one_off_start();
        let outcome = journal.follow(|journal| sender.step(journal, &start));
        sender.withdraw();
        let answer = outcome.map_err(|problem| sender.with_consequence(problem))?;
        if let Some(holder) = journal.controller.filter(|_| sender.request.action.changes_tasks()) {
            wait_for_task_file(&self.repository, &holder)?;
        }
        Ok(answer)
    }
}

/// The request that has the planner turn a file of requirements into tasks.
pub fn import_plan(path: &Path, masker: &Masker) -> Result<Action> {
    controller::read_document(path, masker).map(|document| RunAction::Import(document).into())
}

fn timeout() -> Result<Duration> {
    let Some(given) = std::env::var_os(TIMEOUT_VARIABLE).filter(|given| !given.is_empty()) else {
        return Ok(DEFAULT_TIMEOUT);
    };
    duration(&given.to_string_lossy()).ok().filter(|time| !time.is_zero()).ok_or_else(|| {
        Problem::new(
            format!("{TIMEOUT_VARIABLE} is {given:?}, which is not a length of time above zero"),
            "Give one such as 30s or 5m, or unset it.",
        )
    })
}

struct Sender<'a> {
    repository: &'a Repository,
    request: Request,
    timeout: Duration,
    cursor: EventCursor,
    /// The controller in whose inbox the request was last put, until it is known what became of that copy.
    sent: Option<Holder>,
    /// The controllers that have taken the request, or may have.
    taken_by: HashSet<SessionId>,
    /// When a copy last left an inbox. The next is sent a little later.
    last_checked: Option<Instant>,
    /// Since when this has been waiting for a busy controller to take the request.
    stalled_since: Option<Instant>,
}

impl Sender<'_> {
    fn step(&mut self, journal: &mut JournalFollower, start: &Result<Start>) -> Result<Option<Answer>> {
        if let Some(answer) = self.find_answer(journal)? {
            return Ok(Some(answer));
        }
        let holder = journal.controller.clone();
        self.check_delivery(journal)?;
        let has_it = holder.as_ref().is_some_and(|holder| self.taken_by.contains(&holder.session));
        if has_it && self.last_checked.is_some_and(|last| last.elapsed() < RESEND_EVERY.min(self.timeout / 4))
        {
            return Ok(None);
        }
        match &holder {
            Some(holder) if self.sent.is_none() => self.deliver(journal, holder)?,
            Some(_) => {}
            None if matches!(self.request.action, Action::Controller(ControllerAction::Stop { .. })) => {
                return Ok(Some(Ok("Looper is not running.".into())));
            }
            None => {
                let start = start.as_ref().map_err(Clone::clone)?;
                if let Some(locked) =
                    LockedRepository::try_take(self.repository.clone(), &start.settings, true)?
                {
                    return self.run_controller(journal, locked, start).map(Some);
                }
            }
        }
        if self.stalled_since.get_or_insert_with(Instant::now).elapsed() > self.timeout {
            return Err(holder.map_or_else(|| lock_refusal(None), |holder| self.unresponsive(&holder)));
        }
        Ok(None)
    }

    fn find_answer(&mut self, journal: &JournalFollower) -> Result<Option<Answer>> {
        Ok(journal.new_events(&mut self.cursor)?.iter().find_map(|event| event.answer_to(&self.request.id)))
    }

    fn deliver(&mut self, journal: &mut JournalFollower, holder: &Holder) -> Result<()> {
        // Only a holder that has written to the journal gets the request. Before that it may not be a controller at all,
        // and a git command of the previous controller may still be about to add the answer.
        let state = journal.state()?;
        if journal.live_session(&state).is_none() || state.last_event > self.cursor.last_event {
            return Ok(());
        }
        if matches!(self.request.action, Action::Run(RunAction::Restore(_)))
            && holder.checkout != self.repository.root.display().to_string()
        {
            return Err(Problem::new(
                format!("Looper is running in another checkout, {}", holder.checkout),
                "Stop it first.",
            ));
        }
        if self.taken_by.len() >= MOST_CONTROLLERS && !self.taken_by.contains(&holder.session) {
            return Err(Problem::new(
                format!(
                    "{MOST_CONTROLLERS} controllers in a row took the request and ended without answering it"
                ),
                "`looper doctor` says how the last one ended.",
            ));
        }
        Inbox::of(holder)
            .send(&self.request)
            .cannot_at("reach the controller through", Path::new(&holder.runtime))?;
        self.sent = Some(holder.clone());
        Ok(())
    }

    /// Finds out what became of the copy that was sent last, and withdraws it if its controller has gone.
    fn check_delivery(&mut self, journal: &mut JournalFollower) -> Result<()> {
        let Some(recipient) = self.sent.clone() else { return Ok(()) };
        let is_running =
            journal.controller.as_ref().is_some_and(|holder| holder.session == recipient.session);
        if is_running && Inbox::of(&recipient).is_waiting(&self.request.id) {
            return Ok(());
        }
        match self.withdraw() {
            Some(Delivery::Unreadable) => {
                return Err(Problem::new(
                    format!(
                        "the controller (pid {}) cannot read this request, as it is another version of Looper",
                        recipient.pid
                    ),
                    format!("End it with Ctrl-C or `kill {}`, and start it again.", recipient.pid),
                ));
            }
            // A controller that has nothing to do is not working on the answer either.
            Some(Delivery::Taken) if !is_at_rest(&*journal.state()?) => self.stalled_since = None,
            _ => {}
        }
        self.last_checked = Some(Instant::now());
        Ok(())
    }

    fn withdraw(&mut self) -> Option<Delivery> {
        let recipient = self.sent.take()?;
        let delivery = Inbox::of(&recipient).withdraw(&self.request.id);
        tracing::debug!(request = %self.request.id, pid = recipient.pid, ?delivery, "checked on a request");
        if matches!(delivery, Delivery::Taken | Delivery::Unknown) {
            self.taken_by.insert(recipient.session);
        }
        Some(delivery)
    }

    /// Runs a controller that calls no agent, and exits once it has answered.
    fn run_controller(
        &mut self,
        journal: &mut JournalFollower,
        locked: LockedRepository,
        start: &Start,
    ) -> Result<Answer> {
        // Another controller may have answered just before the lock became free.
        journal.refresh()?;
        if let Some(answer) = self.find_answer(journal)? {
            return Ok(answer);
        }
        let ended =
            controller::run(locked, start, Some(&self.request), &mut ProgressPrinter::new(&start.settings));
        journal.refresh()?;
        let unfinished = || Problem::new("Looper stopped before it had finished", "Run the command again.");
        Ok(self.find_answer(journal)?.unwrap_or_else(|| {
            Err(ended.map_or_else(Some, |(exit, _)| exit.error).unwrap_or_else(unfinished))
        }))
    }

    fn unresponsive(&self, Holder { pid, host, .. }: &Holder) -> Problem {
        Problem::new(
            format!(
                "Looper (pid {pid} on {host}) has not responded for {}",
                text::brief_span(self.timeout.as_secs_f64())
            ),
            format!(
                "If it is suspended, `kill -CONT {pid}` wakes it. If it hangs or is another version, end it and start it again. If it is only slow, raise {TIMEOUT_VARIABLE}."
            ),
        )
    }

    /// Adds whether a request that got no answer may still be carried out. It must have been withdrawn.
    fn with_consequence(&self, problem: Problem) -> Problem {
        let consequence = if self.taken_by.is_empty() {
            "The request was not carried out, and will not be."
        } else {
            "The request may still be carried out: look at `looper tail` before you repeat it."
        };
        Problem { remedy: format!("{consequence}\n{}", problem.remedy), ..problem }
    }
}

fn is_at_rest(state: &State) -> bool {
    state.operations.is_empty() && state.session.as_ref().is_some_and(|session| session.idle)
}

/// Waits briefly for the controller to write the task file, so that the user's next command finds the change there.
fn wait_for_task_file(repository: &Repository, holder: &Holder) -> Result<()> {
    let (Ok(refresh), started) = (Inbox::of(holder).ask_for_refresh(), Instant::now()) else { return Ok(()) };
    let is_over = || {
        refresh.is_answered()
            || started.elapsed() > TASK_FILE_TIMEOUT
            || !holder.is_still_at(&repository.common_dir)
    };
    poll(|| Ok(is_over().then_some(())))
}
