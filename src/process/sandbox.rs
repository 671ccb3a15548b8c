//! Confines a child with bubblewrap. It can read the machine, apart from the hidden folders, and write to
//! only a few.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use crate::model::{Problem, Result};

const PROGRAM: &str = "bwrap";
/// How bubblewrap starts the one line that it prints when it gives up.
pub const SANDBOX_ERROR_PREFIX: &str = "bwrap: ";
const SHARED_TEMP: &str = "/tmp";
/// Whoever can use Docker's socket can write anywhere, so it is covered.
const DOCKER_SOCKET: &str = "/var/run/docker.sock";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Confinement {
    /// Paths that stay readable even if they are inside a shared temporary folder, which the child otherwise
    /// sees empty.
    pub needed: Vec<OsString>,
    /// Writable folders that the user chose. They are mounted first, so they cannot uncover a hidden folder.
    pub shared: Vec<OsString>,
    pub hidden: Vec<OsString>,
    /// The operation's own folders, which are mounted last and so may be inside a hidden folder.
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
        for shared_temp in shared_temp_folders() {
            bwrap.arg("--tmpfs").arg(&shared_temp);
            bind(&mut bwrap, "--ro-bind-try", &self.needed_in(&shared_temp));
        }
        for socket in real_paths([DOCKER_SOCKET]) {
            bwrap.args(["--ro-bind", "/dev/null"]).arg(socket);
        }
        bind(&mut bwrap, "--bind", &real_paths(&self.shared));
        let mut hidden = real_paths(&self.hidden);
        // One that lies inside another would be gone when it is mounted again.
        hidden.sort();
        hidden.dedup_by(|inner, outer| inner.starts_with(outer));
        for folder in &hidden {
            bwrap.arg("--tmpfs").arg(folder);
        }
        bind(&mut bwrap, "--ro-bind", &real_paths(&self.readable));
        bind(&mut bwrap, "--bind", &real_paths(self.writable.iter().map(Path::new).chain([temporary])));
        for folder in &hidden {
            bwrap.arg("--remount-ro").arg(folder);
        }
        bwrap.arg("--chdir").arg(directory).arg("--");
        bwrap
    }

    fn needed_in(&self, shared_temp: &Path) -> Vec<PathBuf> {
        let entry = |path: &OsString| {
            Some(shared_temp.join(Path::new(path).strip_prefix(shared_temp).ok()?.iter().next()?))
        };
        let mut entries: Vec<_> = self.needed.iter().filter_map(entry).collect();
        entries.sort();
        entries.dedup();
        entries
    }
}

/// Where the user's other programs keep sockets, such as those of tmux, an SSH agent and D-Bus.
fn shared_temp_folders() -> Vec<PathBuf> {
    real_paths(std::env::var_os("XDG_RUNTIME_DIR").into_iter().chain([SHARED_TEMP.into()]))
}

/// Bubblewrap cannot mount onto a link, or what is not there.
fn real_paths(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Vec<PathBuf> {
    paths.into_iter().filter_map(|path| path.as_ref().canonicalize().ok()).collect()
}

/// Tries the sandbox out, since an installed bubblewrap may still be denied its namespaces.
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
