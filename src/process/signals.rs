//! The signals that ask a process to stop: SIGINT, SIGTERM and SIGHUP.

use std::io;

use tokio::signal::unix::{Signal, SignalKind, signal};

pub struct Interrupts {
    interrupt: Signal,
    terminate: Signal,
    hangup: Option<Signal>,
}

impl Interrupts {
    /// Must be called inside a tokio runtime.
    pub fn listen(with_hangup: bool) -> io::Result<Self> {
        Ok(Self {
            interrupt: signal(SignalKind::interrupt())?,
            terminate: signal(SignalKind::terminate())?,
            hangup: with_hangup.then(|| signal(SignalKind::hangup())).transpose()?,
        })
    }

    pub async fn next(&mut self) {
        let hangup = async { self.hangup.as_mut()?.recv().await };
        tokio::select! {
            _ = self.interrupt.recv() => {}
            _ = self.terminate.recv() => {}
            Some(()) = hangup => {}
        }
        // A closing terminal sends several hang-ups, and none of them means "and do not wait".
        self.hangup = None;
    }
}

/// For code that has no tokio runtime: calls `react` on another thread at the first of these signals.
/// From now on, none of them ends the process.
pub fn on_interrupt(react: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let mut interrupts = runtime.block_on(async { Interrupts::listen(true) })?;
    std::thread::spawn(move || {
        runtime.block_on(interrupts.next());
        react();
    });
    Ok(())
}
