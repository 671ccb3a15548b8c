//! A real terminal: a tmux server of the test's own.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use super::Project;

pub struct Terminal<'a> {
    project: &'a Project,
    /// A server that was told to end still takes connections for a moment, so no two share a socket.
    socket: PathBuf,
}

static OPENED: AtomicUsize = AtomicUsize::new(0);

impl<'a> Terminal<'a> {
    /// Runs `script` with Looper as `$LOOPER`. What it ends with stays on the screen.
    pub fn open(project: &'a Project, (columns, rows): (u16, u16), script: &str) -> Self {
        let socket = project.test.join(format!("tmux{}", OPENED.fetch_add(1, Ordering::Relaxed)));
        let (terminal, looper) = (Self { project, socket }, project.looper(&[]));
        let mut tmux = terminal.command();
        tmux.envs(looper.get_envs().filter_map(|(name, value)| Some((name, value?))))
            .env("LOOPER", looper.get_program());
        let script = format!(r#"{script}; echo "ended with $?"; exec cat"#);
        tmux.args([
            "set",
            "-s",
            "set-clipboard",
            "on",
            ";",
            "new-session",
            "-x",
            &columns.to_string(),
            "-y",
            &rows.to_string(),
            "-d",
        ]);
        assert!(tmux.args(["bash", "-c", &script]).status().unwrap().success());
        terminal
    }

    fn command(&self) -> std::process::Command {
        let mut tmux = self.project.command(which::which("tmux").expect("NOT RUN: this test needs tmux"));
        tmux.args(["-u", "-f", "/dev/null", "-S"]).arg(&self.socket);
        tmux
    }

    pub fn tmux(&self, arguments: &[&str]) -> String {
        String::from_utf8_lossy(&self.command().args(arguments).output().unwrap().stdout).into_owned()
    }

    /// By tmux's names, such as `Enter` and `C-c`. Any other word is typed.
    pub fn press(&self, keys: &[&str]) -> &Self {
        self.tmux(&[&["send-keys"], keys].concat());
        self
    }

    #[track_caller]
    pub fn shows(&self, wanted: &str) -> &Self {
        let started = Instant::now();
        loop {
            let screen = self.tmux(&["capture-pane", "-p"]);
            if screen.contains(wanted) {
                return self;
            }
            assert!(
                started.elapsed() < Duration::from_secs(50),
                "{wanted:?} is not on the screen:\n{screen}"
            );
            std::thread::sleep(Duration::from_millis(40));
        }
    }

    #[track_caller]
    pub fn is_restored(&self) -> &Self {
        assert_eq!(self.tmux(&["display", "-p", "#{alternate_on} #{cursor_flag}"]), "0 1\n");
        // Only a terminal that is out of raw mode echoes.
        self.press(&["echoed"]).shows("echoed")
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
    }
}
