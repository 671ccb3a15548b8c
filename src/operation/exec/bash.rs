//! Runs a script with Bash. Bash sources it from a private file, so its text is in nobody's `ps`, has no
//! size limit, and can end with `return`.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use super::old_bash;
use crate::model::{Context, Ending, NoResult, Problem, Result};
use crate::operation::context::OperationContext;
use crate::operation::evidence;
use crate::operation::isolation::Isolated;
use crate::process::{EnvironmentFilter, Launch, remove_tree};
use crate::workspace::Workspace;

/// Runs before the script. A login profile may reorder `PATH`, change folder or set `TMPDIR`, so all three are
/// put back. It may also exit or `exec` another shell, so the file `LOOPER_STARTED` shows that it did not. That
/// file gets what the profile has printed, which says nothing about the script.
const PREAMBLE: &str = r#"export PATH="$LOOPER_CALLER_PATH${LOOPER_LOGIN:+:$PATH}" TMPDIR="$LOOPER_TMPDIR"
cd -- "$LOOPER_WORKSPACE" || exit
unset LOOPER_CALLER_PATH LOOPER_LOGIN LOOPER_TMPDIR LOOPER_WORKSPACE
IFS= read -r -d '' _printed < "$LOOPER_LOG" || :
printf %s "$_printed" > "$LOOPER_STARTED"
unset LOOPER_LOG _printed"#;

/// Set after the profile, which could turn them off, or leave a trap that does. An exported `SHELLOPTS` would
/// force them on every Bash script that the command starts.
const STRICT_OPTIONS: &str = "trap - ERR DEBUG; export -n SHELLOPTS; set -o errexit -o pipefail; ";

/// What a failing line does to the rest of a script.
#[derive(Clone, Copy, PartialEq)]
pub enum OnError {
    /// Bash's `errexit` and `pipefail`.
    Stop,
    Continue,
}

/// Each script replaces the last, so none can read a hidden check that ran before it.
const SCRIPT: &str = "script.sh";

const STARTED_FILE: &str = "bash/started";

pub const INSTALL_BASH: &str = "Install Bash, and put it on PATH.";

impl OperationContext<'_> {
    /// Turns `launch` into one that has Bash source `script`.
    pub fn wrap_in_bash(
        &self,
        launch: &mut Launch,
        script: &str,
        filter: &EnvironmentFilter,
        login: bool,
        on_error: OnError,
    ) -> Result<()> {
        let (path, started) = (self.directory.join(SCRIPT), self.directory.join(STARTED_FILE));
        let folder = started.parent().unwrap_or(&started);
        remove_tree(folder).and_then(|()| std::fs::create_dir(folder)).cannot_at("create", folder)?;
        launch.allow(folder);
        let adapted = if on_error == OnError::Stop { old_bash::adapted(script)? } else { None };
        let script = adapted.as_deref().unwrap_or(script);
        let file = File::options().write(true).create(true).truncate(true).mode(0o600).open(&path);
        file.and_then(|mut file| writeln!(file, "{script}")).cannot_at("write", &path)?;
        launch.program = "bash".into();
        let after_profile =
            if login { format!("{}\n{}", filter.as_bash(), exports(launch)) } else { String::new() };
        let options = if on_error == OnError::Stop { STRICT_OPTIONS } else { "" };
        // The subshell keeps an `exit` from running `.bash_logout`, whose status would replace the script's.
        // It must stand alone: Bash ignores `errexit` in a command that `if`, `&&` or `||` tests.
        let wrapper = format!("{after_profile}\n{PREAMBLE}\n({options}. \"$LOOPER_SCRIPT\")");
        launch.arguments = vec![if login { "-lc" } else { "-c" }.into(), wrapper.into()];
        launch.set("LOOPER_STARTED", started);
        launch.set("LOOPER_SCRIPT", path);
        launch.set("LOOPER_LOGIN", if login { "1" } else { "" });
        launch.set("LOOPER_CALLER_PATH", launch.variable("PATH").cloned().unwrap_or_default());
        launch.set("LOOPER_LOG", launch.stdout.clone());
        launch.set("LOOPER_WORKSPACE", launch.directory.clone());
        Ok(())
    }

    pub fn run_script(
        &self,
        workspace: &Workspace,
        Isolated { launch, filter, .. }: &mut Isolated,
        name: &str,
        script: &str,
        limit: Option<Duration>,
        on_error: OnError,
    ) -> Result<Ending, NoResult> {
        self.wrap_in_bash(launch, script, filter, self.terms.login_shell, on_error)?;
        let ending = self.supervise_for(limit, workspace.lock(), launch, INSTALL_BASH)?;
        if !self.directory.join(STARTED_FILE).exists() && ending != Ending::TimedOut {
            self.require_sandbox_started(launch, ending)?;
            let step = name.split('-').next().unwrap_or(name);
            return Err(Problem::new(
                format!(
                    "Bash {ending} before it reached the {step}: a start-up file exits, or runs another shell"
                ),
                "Pass --login-shell off, or make that part of your profile run only in interactive shells.",
            )
            .into());
        }
        Ok(ending)
    }

    /// What the last script has written to `log`, after the profile.
    pub fn script_output(&self, log: &Path) -> String {
        let profiles =
            self.directory.join(STARTED_FILE).symlink_metadata().map_or(0, |found| found.len() as usize);
        let output = evidence::read_masked(log, &self.machine.masker);
        // To open /dev/stdout empties the log.
        String::from_utf8_lossy(output.get(profiles..).unwrap_or(&output)).into_owned()
    }
}

/// Bash that sets again the variables that Looper has changed, since a profile may have set them too.
fn exports(launch: &Launch) -> String {
    let changed =
        launch.environment.iter().filter(|(name, value)| std::env::var_os(name).as_ref() != Some(value));
    let changed = changed.filter_map(|(name, value)| name.to_str().zip(value.to_str()));
    let lines = changed.filter(|(name, _)| *name != "PATH" && !name.starts_with("LOOPER_"));
    lines.map(|(name, value)| format!("export {name}={}\n", shell_words::quote(value))).collect()
}
