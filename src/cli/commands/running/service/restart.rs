//! Has a service manager start Looper again after a panic.
//!
//! A panic ends with exit code 1, like an error that needs a person. launchd cannot tell exit codes apart anyway, but both
//! managers restart a program that has aborted.

use std::panic;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::process::{Resource, Rlimit, setrlimit};

use crate::process::LogError;

pub const ABORT_VARIABLE: &str = "LOOPER_ABORT_ON_PANIC";

/// In a service, aborts if `run` fails after a panic on any thread. By then the children are stopped and the exit is recorded.
pub fn abort_after_panic(run: fn() -> ExitCode) -> ExitCode {
    static HAS_PANICKED: AtomicBool = AtomicBool::new(false);
    if std::env::var_os(ABORT_VARIABLE).is_none() {
        return run();
    }
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        HAS_PANICKED.store(true, Ordering::Relaxed);
        report(panic);
    }));
    let code = panic::catch_unwind(run).unwrap_or(ExitCode::FAILURE);
    if code == ExitCode::FAILURE && HAS_PANICKED.load(Ordering::Relaxed) {
        // A core dump would hold the tokens.
        setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })
            .log_error("forbid a core dump");
        std::process::abort();
    }
    code
}
