//! Confines a child with bubblewrap. It can read the machine, apart from what is veiled, and write to little.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use crate::model::{Problem, Result};

const PROGRAM: &str = "bwrap";
/// How bubblewrap starts the one line that it prints when it gives up.
pub const SANDBOX_COMPLAINT: &str = "bwrap: ";
const SHARED_TEMP: &str = "/tmp";
/// Whoever can talk to this one can write anywhere.
const DOCKER_SOCKET: &str = "/var/run/docker.sock";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Confinement {
    /// Stay readable even in the shared temporary folders, of which the child gets empty ones.
    pub needed: Vec<OsString>,
    /// The user's choice, which comes before the veils and so cannot lift one.
    pub shared: Vec<OsString>,
    pub veiled: Vec<OsString>,
    /// The operation's own, which may lie behind a veil.
    pub readable: Vec<OsString>,
    pub writable: Vec<OsString>,
    pub offline: bool,
}

impl Confinement {
    /// The program and its arguments come next. Later mounts cover earlier ones.
    pub(super) fn command(&self, temporary: &Path, directory: &OsStr) -> Command {
        let mut bwrap = Command::new(which::which(PROGRAM).unwrap_or(PROGRAM.into()));
        // With processes of its own, it cannot read Looper's environment or files through /proc.
        bwrap.args([
            "--ro-bind",
            "/",
            "/",
            "--dev",
            "/dev",
            "--proc",
            "/proc",
            "--unshare-pid",
            "--unshare-ipc",
        ]);
        bwrap.args(["--cap-drop", "ALL", "--die-with-parent"]).args(self.offline.then_some("--unshare-net"));
        let bind = |bwrap: &mut Command, how: &str, paths: &[PathBuf]| {
            for path in paths {
                bwrap.arg(how).args([path, path]);
            }
        };
        for commons in commons() {
            bwrap.arg("--tmpfs").arg(&commons);
            bind(&mut bwrap, "--ro-bind-try", &self.needed_in(&commons));
        }
        for socket in real_paths([DOCKER_SOCKET]) {
            bwrap.args(["--ro-bind", "/dev/null"]).arg(socket);
        }
        bind(&mut bwrap, "--bind", &real_paths(&self.shared));
        let mut veiled = real_paths(&self.veiled);
        // One that lies inside another would be gone when it is mounted again.
        veiled.sort();
        veiled.dedup_by(|inner, outer| inner.starts_with(outer));
        for folder in &veiled {
            bwrap.arg("--tmpfs").arg(folder);
        }
        bind(&mut bwrap, "--ro-bind", &real_paths(&self.readable));
        bind(&mut bwrap, "--bind", &real_paths(self.writable.iter().map(Path::new).chain([temporary])));
        for folder in &veiled {
            bwrap.arg("--remount-ro").arg(folder);
        }
        bwrap.arg("--chdir").arg(directory).arg("--");
        bwrap
    }

    fn needed_in(&self, commons: &Path) -> Vec<PathBuf> {
        let entry =
            |path: &OsString| Some(commons.join(Path::new(path).strip_prefix(commons).ok()?.iter().next()?));
        let mut entries: Vec<_> = self.needed.iter().filter_map(entry).collect();
        entries.sort();
        entries.dedup();
        entries
    }
}

/// Where the user's other programs keep sockets, such as those of tmux, an SSH agent and D-Bus.
fn commons() -> Vec<PathBuf> {
    real_paths(std::env::var_os("XDG_RUNTIME_DIR").into_iter().chain([SHARED_TEMP.into()]))
}

/// Bubblewrap cannot mount onto a link, or what is not there.
fn real_paths(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Vec<PathBuf> {
    paths.into_iter().filter_map(|path| path.as_ref().canonicalize().ok()).collect()
}

/// Starts one, since an installed bubblewrap may still be denied its namespaces.
pub fn require_sandbox(offline: bool) -> Result<()> {
    let refuse = |why: &str, remedy| {
        Problem::new(format!("the sandbox cannot be had: {why}"), format!("{remedy}, or turn sandbox off."))
    };
    if !cfg!(target_os = "linux") {
        return Err(refuse("bubblewrap runs only on Linux", "Run Looper in a Linux virtual machine"));
    }
    let mut trial = Confinement { offline, ..Confinement::default() }.command(Path::new(""), "/".as_ref());
    match trial.args(["/bin/sh", "-c", ":"]).stdin(Stdio::null()).output() {
        Ok(output) if output.status.success() => Ok(()),
        Ok(output) => Err(refuse(
            &output.stderr.trim().to_str_lossy(),
            "Allow bubblewrap to create user namespaces on this machine",
        )),
        Err(error) => Err(refuse(&format!("cannot run `{PROGRAM}`: {error}"), "Install bubblewrap")),
    }
}
