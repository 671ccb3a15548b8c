//! A Looper process under test.

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};
use tempfile::NamedTempFile;

const PATIENCE: Duration = Duration::from_secs(120);

pub struct Running {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

pub struct Ended {
    code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        let file = |output: &NamedTempFile| File::options().append(true).open(output).unwrap();
        let child = command
            .process_group(0)
            .stdin(Stdio::null())
            .stdout(file(&stdout))
            .stderr(file(&stderr))
            .spawn()
            .unwrap();
        Self { child, stdout, stderr }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn printed(&self) -> String {
        read(&self.stdout)
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    /// To the whole group, as a terminal sends Ctrl-C.
    pub fn end_with(self, signal: Signal) -> Ended {
        killpg(Pid::from_raw(self.pid().cast_signed()), signal).unwrap();
        self.wait()
    }

    pub fn wait(mut self) -> Ended {
        wait_until("Looper to exit", || self.has_ended());
        Ended {
            code: self.child.wait().unwrap().code(),
            stdout: read(&self.stdout),
            stderr: read(&self.stderr),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("Looper printed:\n{}", read(&self.stderr));
        }
    }
}

fn read(output: &NamedTempFile) -> String {
    String::from_utf8_lossy(&std::fs::read(output).unwrap()).into_owned()
}

impl Ended {
    #[track_caller]
    pub fn code(self, wanted: i32) -> Self {
        assert_eq!(self.code, Some(wanted), "\n{}{}", self.stderr, self.stdout);
        self
    }

    /// On either stream.
    #[track_caller]
    pub fn says(self, wanted: &str) -> Self {
        super::assert_has(&format!("{}{}", self.stderr, self.stdout), wanted);
        self
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    loop {
        let asked = Instant::now();
        if condition() {
            return;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}");
        // A condition that starts processes would otherwise take the processor from what it waits for.
        std::thread::sleep(
            (asked.elapsed() * 3).clamp(Duration::from_millis(10), Duration::from_millis(200)),
        );
    }
}

/// For a test of one of Looper's time limits, in which some step has to fit inside that limit. No fixed limit is both
/// short and safe on a busy machine. So `scenario` gets a number of seconds, and a larger one whenever it returns
/// `None` to say that the step did not fit. What the test proves is asserted on the result, once.
#[track_caller]
pub fn with_enough_time<T>(scenario: impl FnMut(u32) -> Option<T>) -> T {
    [1, 3, 9, 27].into_iter().find_map(scenario).expect("no time limit was long enough")
}

pub fn is_alive(pid: &str) -> bool {
    let (pid, mut system) = (pid.parse().unwrap(), System::new().unwrap());
    system.refresh_processes(ProcessesToUpdate::Some(&[pid]), true);
    system.process(pid).is_some_and(|process| process.status() != ProcessStatus::Zombie)
}

/// Whether any process has this test's folder in its environment.
pub fn is_any_running(test: &std::path::Path) -> bool {
    let mut system = System::new().unwrap();
    let wanted = ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
    let variable = format!("TEST={}", test.display());
    system.processes().values().any(|process| process.environ().iter().any(|own| *own == *variable))
}
