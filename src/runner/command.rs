//! The command line that starts Looper on a node. It holds nothing of the operation, and no variable's value.

use crate::model::{Problem, Result, Runner, RunnerKind, Runners};

pub const NODE_ARGUMENT: &str = "--internal-node";

/// The user's options come later, and win.
const SRUN: &[&str] = &["srun", "--ntasks=1", "--job-name=looper", "--export=NONE", "--chdir=/"];
/// The user's options come earlier, and win. A master connection that this started would end with it.
const SSH_OPTIONS: &[&str] = &["-T", "-oBatchMode=yes", "-oControlMaster=no", "-oConnectTimeout=30"];
/// `$0` is the controller's own path, which a node may well have without its being on `PATH`.
const FIND_LOOPER: &str = r#"[ -x "$0" ] && exec "$0" "$1"; exec looper "$1""#;

pub fn command_line(runner: &Runner, program: Option<&String>, login_shell: bool) -> Vec<String> {
    let (script, program) = match program {
        Some(program) => match program.strip_prefix("~/") {
            Some(in_home) => (r#"exec ~/"$0" "$1""#, in_home.into()),
            None => (r#"exec "$0" "$1""#, program.clone()),
        },
        None => (FIND_LOOPER, std::env::current_exe().unwrap_or_default().to_string_lossy().into_owned()),
    };
    // Neither preset brings the `PATH` on which the user has their agents and tools.
    let shell: &[&str] = match runner.kind {
        RunnerKind::Slurm | RunnerKind::Ssh if login_shell => &["/usr/bin/env", "bash", "-lc"],
        _ => &["/bin/sh", "-c"],
    };
    let node = [shell, &[script, &program, NODE_ARGUMENT]].concat();
    let (words, quoted) = (Vec::from_iter(runner.words.iter().map(String::as_str)), shell_words::join(&node));
    let line = match runner.kind {
        RunnerKind::Slurm => [SRUN, &words, &node].concat(),
        RunnerKind::Ssh => [&["ssh"], &words[..], SSH_OPTIONS, &[&quoted]].concat(),
        RunnerKind::Command => [words, node].concat(),
    };
    line.into_iter().map(str::to_owned).collect()
}

pub fn require_programs(runners: Runners) -> Result<()> {
    for runner in runners.agents.into_iter().chain(runners.checks) {
        let line = command_line(runner, None, false);
        // A relative path is from the top of the repository, and is found out at its launch.
        if let Some(program) =
            line.first().filter(|program| !program.contains('/') && which::which(program).is_err())
        {
            return Err(Problem::new(
                format!("the runner needs `{program}`, which is not on PATH"),
                "Install it, or name another runner: local, slurm, ssh HOST or a command.",
            ));
        }
    }
    Ok(())
}
