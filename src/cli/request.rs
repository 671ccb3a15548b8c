//! Gets a request answered: by the live controller, or else by one that is started for it alone.

use std::path::Path;
use std::time::{Duration, Instant};

use super::progress::Display;
use crate::controller;
use crate::git::Repository;
use crate::model::{Action, Context, Problem, Request, RequestId, Result, Run, Settings, State};
use crate::runtime::{Holder, Inbox};
use crate::store;

const LOOK_EVERY: Duration = Duration::from_millis(100);
const RESEND_EVERY: Duration = Duration::from_secs(2);

pub fn send(repository: &Repository, run: &Run, mut settings: Settings, action: Action) -> Result<String> {
    let request = Request { id: RequestId::from_random(fastrand::u64(..)), action };
    let answer = |state: State| {
        state.answers.into_iter().find(|answer| answer.request == request.id).map(|answer| answer.result)
    };
    let mut sent: Option<Instant> = None;
    loop {
        // In this order, so that an answer given just before an exit is seen.
        let holder = Holder::of(&repository.common_dir);
        if let Some(result) = store::read_state(repository)?.and_then(answer) {
            return result;
        }
        let Some(holder) = holder else { break };
        if matches!(request.action, Action::Restore(_))
            && holder.checkout != repository.root.display().to_string()
        {
            return Err(Problem::new(
                format!("Looper is running in another checkout, {}", holder.checkout),
                "Stop it first.",
            ));
        }
        if sent.is_none_or(|sent| sent.elapsed() > RESEND_EVERY) {
            let runtime = Path::new(&holder.runtime);
            Inbox::of(runtime).send(&request).cannot_at("reach the controller through", runtime)?;
            sent = Some(Instant::now());
        }
        std::thread::sleep(LOOK_EVERY);
    }

    settings.policy.errand = true;
    settings.quiet |= !matches!(request.action, Action::Undo(_));
    let (exit, state) = controller::run(
        repository.clone(),
        &run.task_file,
        &settings,
        Some(&request),
        &mut Display::new(&settings),
    )?;
    answer(state).unwrap_or_else(|| {
        Err(exit.error.unwrap_or_else(|| {
            Problem::new("Looper stopped before it had finished", "Run the command again.")
        }))
    })
}
