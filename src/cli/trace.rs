//! `LOOPER_TRACE=debug` prints Looper's spans and events to stderr, with secrets masked. By default nothing is printed.

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::layer::SubscriberExt;

use crate::controller;
use crate::model::secrets::Masker;
use crate::model::{Context, Problem, Result, text};

const VARIABLE: &str = "LOOPER_TRACE";

static IS_MUTED: AtomicBool = AtomicBool::new(false);

pub fn init() -> Result<()> {
    let Some(given) = std::env::var_os(VARIABLE).filter(|given| !given.is_empty()) else { return Ok(()) };
    let level: LevelFilter = given.to_string_lossy().parse().map_err(|_| {
        Problem::new(
            format!("{VARIABLE} is {given:?}, which is not a level"),
            "Set it to error, warn, info, debug, trace or off.",
        )
    })?;
    let writer = Arc::new(MaskedStderr(controller::masker()?));
    let lines = tracing_subscriber::fmt::layer()
        .with_span_events(FmtSpan::CLOSE)
        .log_internal_errors(false)
        .with_writer(writer);
    // Only Looper's own, since a library may trace the commands or HTTP requests that it is given.
    let subscriber =
        tracing_subscriber::registry().with(lines).with(Targets::new().with_target("looper", level));
    tracing::subscriber::set_global_default(subscriber).cannot("set up tracing")?;
    tracing::debug!(build = %crate::model::Build::current(), pid = std::process::id(), "started");
    Ok(())
}

/// Runs something that draws on the whole terminal. Traces are dropped meanwhile, unless stderr leads elsewhere.
pub fn keep_off_the_terminal<T>(draw: impl FnOnce() -> T) -> T {
    IS_MUTED.store(io::stderr().is_terminal(), Ordering::Relaxed);
    let result = draw();
    IS_MUTED.store(false, Ordering::Relaxed);
    result
}

struct MaskedStderr(Masker);

impl Write for &MaskedStderr {
    /// The subscriber writes each event in one call, so no secret is split between two.
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        if !IS_MUTED.load(Ordering::Relaxed) {
            let line = text::one_line(self.0.text(&String::from_utf8_lossy(event)).trim_end());
            io::stderr().write_all((line + "\n").as_bytes())?;
        }
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
