//! Signal handling for commands that have no event loop of their own.

use std::task::Poll;

use tokio::signal::unix::{SignalKind, signal};

use crate::model::{Context, Result};

pub const TERMINATION_SIGNALS: [SignalKind; 3] =
    [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()];

/// From now on these signals no longer end the process. Another thread calls `handle` for each, until it returns false.
pub fn on_signals(kinds: &[SignalKind], mut handle: impl FnMut() -> bool + Send + 'static) -> Result<()> {
    const ACTION: &str = "listen for signals";
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().cannot(ACTION)?;
    let _context = runtime.enter();
    let mut signals = kinds.iter().map(|kind| signal(*kind).cannot(ACTION)).collect::<Result<Vec<_>>>()?;
    let handling = std::future::poll_fn(move |context| {
        while signals.iter_mut().any(|signal| signal.poll_recv(context).is_ready()) {
            if !handle() {
                return Poll::Ready(());
            }
        }
        Poll::Pending
    });
    std::thread::spawn(move || runtime.block_on(handling));
    Ok(())
}
