//! Chooses a back end by trying it on scratch files. One that is installed may still be denied what it needs, or enforce
//! less than it is asked to.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::process::Stdio;
use std::sync::{Mutex, PoisonError};

use bstr::ByteSlice;

use super::policy::{Access, Policy};
use crate::model::{Backend, Problem, Result, SandboxChoice, text};

/// Makes this program the child of a trial.
pub const TRIAL_ARGUMENT: &str = "--internal-sandbox-trial";
const ALLOWED: &str = "write in its own folder";

/// The back ends that have passed in this process, each with the choice and whether it had to cut the network.
static PROVEN: Mutex<Vec<(SandboxChoice, bool, Backend)>> = Mutex::new(Vec::new());

/// Absent if the sandbox is off. Fails if it is on and no back end passes.
pub fn proven_backend(choice: SandboxChoice, offline: bool) -> Result<Option<Backend>> {
    let candidates = match choice {
        SandboxChoice::Off => return Ok(None),
        SandboxChoice::Only(backend) => vec![backend],
        SandboxChoice::On if cfg!(target_os = "macos") => vec![Backend::Seatbelt],
        SandboxChoice::On => vec![Backend::Bubblewrap, Backend::Landlock],
    };
    let mut proven = PROVEN.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((.., backend)) = proven.iter().find(|known| (known.0, known.1) == (choice, offline)) {
        return Ok(Some(*backend));
    }
    let mut reasons = Vec::new();
    for backend in candidates {
        match std::thread::spawn(move || try_out(backend, offline)).join() {
            Ok(Ok(())) => {
                proven.push((choice, offline, backend));
                return Ok(Some(backend));
            }
            Ok(Err(error)) => reasons.push(format!("\n  {backend}: {}", text::one_line(&error.to_string()))),
            Err(_) => reasons.push(format!("\n  {backend}: its trial has crashed")),
        }
    }
    let way_out = match choice {
        SandboxChoice::Only(_) => "Pass `--sandbox on` to take whichever back end works",
        _ if cfg!(target_os = "macos") => {
            "Start Looper outside any other sandbox, or in a Linux virtual machine"
        }
        _ => {
            "Install bubblewrap and let it create user namespaces, or use Linux 5.19 or later with Landlock enabled"
        }
    };
    Err(Problem::new(
        format!("agents run in a sandbox, and none works on this machine:{}", reasons.concat()),
        format!(
            "{way_out}. On a machine with nothing to lose, `--sandbox off` lets agents do all that you can."
        ),
    ))
}

fn try_out(backend: Backend, offline: bool) -> io::Result<()> {
    // Not in `TMPDIR`, which may be too long a path for a socket.
    let scratch =
        tempfile::Builder::new().prefix("looper-").tempdir_in("/tmp").or_else(|_| tempfile::tempdir())?;
    let top = scratch.path();
    for folder in ["open", "hidden"] {
        fs::create_dir(top.join(folder))?;
    }
    for file in ["kept", "hidden/key"] {
        fs::write(top.join(file), "text")?;
    }
    let _socket = UnixListener::bind(top.join("hidden/socket"))?;
    let server = offline.then(|| std::net::TcpListener::bind("127.0.0.1:0")).transpose()?;
    let address = server.as_ref().map(|server| server.local_addr()).transpose()?;

    let (mut policy, program) = (Policy::new(backend, offline), std::env::current_exe()?);
    policy.set(top.join("open"), Access::Write);
    policy.set(top.join("hidden"), Access::Hidden);
    // Under bubblewrap, /dev is not the machine's.
    [top, &program].into_iter().for_each(|path| policy.set(path, Access::Read));
    let mut command = policy.command(program.as_ref(), top.as_ref());
    command.arg(TRIAL_ARGUMENT).args(address.map(|address| address.to_string())).current_dir(top);
    command.env_clear().stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let child = policy.spawn(&mut command).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => io::Error::other("it is not installed"),
        _ => error,
    })?;
    let output = child.wait_with_output()?;
    let could = output.stdout.to_str_lossy();
    match could.lines().find(|act| *act != ALLOWED) {
        Some(act) => Err(io::Error::other(format!("it let a trial {act}"))),
        None if output.status.success() && top.join("open/new").exists() => Ok(()),
        None if output.stderr.is_empty() => Err(io::Error::other(format!("a trial could not {ALLOWED}"))),
        None => Err(io::Error::other(output.stderr.trim().to_str_lossy())),
    }
}

/// The child of a trial. It prints each thing that it could do.
pub fn try_forbidden_things() -> io::Result<()> {
    let is_scratch = Path::new("open").is_dir() && fs::read("kept")? == b"text";
    let server = std::env::args().nth(2);
    let acts: [(&str, &dyn Fn() -> bool); 8] = [
        (ALLOWED, &|| fs::write("open/new", "").is_ok()),
        ("create a file elsewhere", &|| File::create_new("new").is_ok()),
        ("change a file", &|| File::options().append(true).open("kept").is_ok()),
        ("change a file's mode", &|| fs::set_permissions("kept", Permissions::from_mode(0o700)).is_ok()),
        ("delete a file", &|| fs::remove_file("kept").is_ok()),
        ("read a hidden file", &|| fs::read("hidden/key").is_ok()),
        ("connect to a hidden socket", &|| UnixStream::connect("hidden/socket").is_ok()),
        ("use the network", &|| server.as_ref().is_some_and(|server| TcpStream::connect(server).is_ok())),
    ];
    acts.iter()
        .filter(|(_, act)| is_scratch && act())
        .try_for_each(|(name, _)| writeln!(io::stdout(), "{name}"))
}
