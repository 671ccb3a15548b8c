//! Named steps at which a test can have the controller killed. A release build has none.

use std::sync::atomic::{AtomicUsize, Ordering};

use rustix::process::{Signal, getpid, kill_process};

use super::logging::LogError;

/// With `LOOPER_CRASH_AT_STEP=N`, the Nth step that the process reaches is its last.
pub fn crash_point(name: &str) {
    static REACHED: AtomicUsize = AtomicUsize::new(0);
    if !cfg!(debug_assertions) {
        return;
    }
    let Ok(wanted) = std::env::var("LOOPER_CRASH_AT_STEP") else { return };
    let step = REACHED.fetch_add(1, Ordering::Relaxed) + 1;
    if wanted == step.to_string() {
        eprintln!("crashing at: {name}");
        kill_process(getpid(), Signal::KILL).log_error("crash");
    }
    assert!(wanted != format!("panic {step}"), "a test asked for a panic at: {name}");
}
