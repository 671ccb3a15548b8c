//! The signals that interrupt a run.

use std::io::IsTerminal;

use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::model::{Context, Result};

pub struct Interrupts {
    interrupt: Signal,
    terminate: Signal,
    hangup: Option<Signal>,
}

impl Interrupts {
    pub fn listen() -> Result<Self> {
        let listen = |kind| signal(kind).cannot("listen for signals");
        Ok(Self {
            interrupt: listen(SignalKind::interrupt())?,
            terminate: listen(SignalKind::terminate())?,
            // A handler would undo `nohup`, which takes the terminal away and has the signal ignored.
            hangup: std::io::stderr().is_terminal().then(|| listen(SignalKind::hangup())).transpose()?,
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
