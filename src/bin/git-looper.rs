//! Makes `git looper` work, by handing over to the `looper` that was installed with it.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    let cause = match neighbour() {
        Ok(looper) => {
            let error = Command::new(&looper).args(std::env::args_os().skip(1)).exec();
            format!("cannot start {}: {error}", looper.display())
        }
        Err(error) => format!("cannot find its own folder: {error}"),
    };
    eprintln!("git-looper: {cause}\nKeep `looper` and `git-looper` in one folder, or install Looper again.");
    ExitCode::FAILURE
}

/// Not the one on `PATH`, which may be another version. On macOS the path may still be that of a link.
fn neighbour() -> io::Result<PathBuf> {
    Ok(std::env::current_exe()?.canonicalize()?.with_file_name("looper"))
}
