//! Gets a request answered: by the live controller, or else by one that is started for it alone.

use std::path::Path;
use std::time::{Duration, Instant};

use super::progress::Display;
use crate::controller::{self, Location, Seat};
use crate::git::Repository;
use crate::model::{Action, Context, Detail, Problem, Request, RequestId, Result, Settings};
use crate::runtime::{Holder, Inbox, lock_refusal};
use crate::store;

pub const LOOK_EVERY: Duration = Duration::from_millis(50);
const RESEND_EVERY: Duration = Duration::from_secs(2);
/// For a lock whose holder does not say who it is.
const LOCK_PATIENCE: Duration = Duration::from_secs(30);
/// For the controller to write the task file, after its answer.
const CATCH_UP_PATIENCE: Duration = Duration::from_secs(2);

/// A live controller has its own settings, so a mistake in `settings` does not keep a request from it.
pub fn send(
    repository: &Repository,
    location: &Location,
    settings: Result<Settings>,
    action: Action,
) -> Result<String> {
    let request = Request { id: RequestId::from_random(fastrand::u64(..)), action };
    let settings = settings.map(|mut settings| {
        // Whether unknown fields are allowed is for the next start to say.
        (settings.policy.errand, settings.allow_unknown_fields) = (true, true);
        settings.quiet |= !matches!(request.action, Action::Undo(_));
        settings
    });
    let mut answers = Answers {
        repository,
        request: &request.id,
        seen: store::read_state(repository)?.map_or(0, |state| state.last_event),
    };
    let (mut sent, mut last_holder_seen) = (None, Instant::now());
    loop {
        // In this order, so that an answer given just before an exit is seen.
        let holder = Holder::of(&repository.common_dir);
        if let Some(answer) = answers.find()? {
            holder
                .iter()
                .filter(|_| request.action.changes_tasks())
                .for_each(|holder| catch_up(repository, holder));
            return answer;
        }
        if let Some(holder) = holder {
            last_holder_seen = Instant::now();
            if sent
                .as_ref()
                .is_none_or(|(to, at): &(_, Instant)| *to != holder.session || at.elapsed() > RESEND_EVERY)
            {
                deliver(repository, &holder, &request)?;
                sent = Some((holder.session, Instant::now()));
            }
        } else if matches!(request.action, Action::Stop { .. }) {
            return Ok("Looper is not running.".into());
        } else if let settings = settings.clone()?
            && let Some(seat) = Seat::try_take(repository.clone(), &settings)?
        {
            if let Some(answer) = answers.find()? {
                return answer;
            }
            let (exit, _) =
                controller::run(seat, location, &settings, Some(&request), &mut Display::new(&settings))?;
            let unfinished =
                || Problem::new("Looper stopped before it had finished", "Run the command again.");
            return answers.find()?.unwrap_or_else(|| Err(exit.error.unwrap_or_else(unfinished)));
        } else if last_holder_seen.elapsed() > LOCK_PATIENCE {
            return Err(lock_refusal(None));
        }
        std::thread::sleep(LOOK_EVERY);
    }
}

fn deliver(repository: &Repository, holder: &Holder, request: &Request) -> Result<()> {
    if matches!(request.action, Action::Restore(_))
        && holder.checkout != repository.root.display().to_string()
    {
        return Err(Problem::new(
            format!("Looper is running in another checkout, {}", holder.checkout),
            "Stop it first.",
        ));
    }
    Inbox::of(holder).send(request).cannot_at("reach the controller through", Path::new(&holder.runtime))
}

/// So that the next command finds in the task file what this one was told.
fn catch_up(repository: &Repository, holder: &Holder) {
    let (Ok(knock), started) = (Inbox::of(holder).knock(), Instant::now()) else { return };
    while !knock.is_answered()
        && started.elapsed() < CATCH_UP_PATIENCE
        && holder.is_still_at(&repository.common_dir)
    {
        std::thread::sleep(LOOK_EVERY);
    }
}

struct Answers<'a> {
    repository: &'a Repository,
    request: &'a RequestId,
    seen: u64,
}

impl Answers<'_> {
    fn find(&mut self) -> Result<Option<Result<String>>> {
        for event in store::read_events(self.repository, self.seen)? {
            self.seen = event.id;
            if let Detail::Answered { request, refusal, .. } = event.detail
                && request == *self.request
            {
                return Ok(Some(refusal.map_or(Ok(event.message), Err)));
            }
        }
        Ok(None)
    }
}
