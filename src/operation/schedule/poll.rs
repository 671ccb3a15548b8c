//! A schedule's poll and postrun commands, which run in the user's own folder and not in a workspace.

use std::fs::File;
use std::io::Read;
use std::time::Duration;

use crate::model::{Context, Ending, NoResult, Result, ScriptRequest, text};
use crate::operation::context::OperationContext;
use crate::operation::evidence;
use crate::operation::exec::bash::{INSTALL_BASH, OnError};
use crate::operation::exec::child::without_nul;
use crate::process::{EnvironmentFilter, Launch, LogError, remove_tree};

const POLL_TIMEOUT: Duration = Duration::from_secs(120);
const LARGEST_READ: u64 = 16 << 20;
const LONGEST_ITEM: usize = 16_000;
const POSTRUN_LOG: &str = "postrun.log";

impl OperationContext<'_> {
    /// Runs the command that lists new items. It leaves no evidence, since most polls find nothing.
    pub fn poll(&self, request: &ScriptRequest) -> Result<Result<Vec<String>, String>, NoResult> {
        let (items, errors) = (self.directory.join("items"), self.directory.join("errors"));
        let launch = Launch {
            stderr: Some(errors.clone().into()),
            ..self.launch_in_checkout(request, "poll", &items)
        };
        let ending = self.run_in_checkout(launch, request, Some(POLL_TIMEOUT))?;
        if ending != Ending::SUCCESS {
            let how = if ending == Ending::TimedOut {
                format!("ran for over {}", text::brief_span(POLL_TIMEOUT.as_secs_f64()))
            } else {
                ending.to_string()
            };
            let said = text::headline(&evidence::excerpt(&errors, &self.machine.masker));
            return Ok(Err(format!("{how}: {said}").trim_end_matches(": ").into()));
        }
        let mut bytes = Vec::new();
        File::open(&items)
            .and_then(|file| file.take(LARGEST_READ).read_to_end(&mut bytes))
            .cannot_at("read", &items)?;
        let printed = self.machine.masker.text(&String::from_utf8_lossy(&bytes));
        let lines = printed.lines().map(str::trim).filter(|line| !line.is_empty());
        Ok(Ok(lines.map(|line| text::shortened(line.into(), LONGEST_ITEM)).collect()))
    }

    pub fn postrun(&self, request: &ScriptRequest) -> Result<Result<(), String>, NoResult> {
        let mut launch = self.launch_in_checkout(request, "postrun", &self.evidence_dir().join(POSTRUN_LOG));
        if let Some(ran) = &request.after {
            launch.set("LOOPER_TASK_ID", without_nul(&ran.task.0));
            launch.set("LOOPER_RESULT", ran.result.to_string());
            launch.set("LOOPER_MESSAGE", without_nul(&ran.summary));
        }
        let ending = self.run_in_checkout(launch, request, self.terms.check_timeout)?;
        let error = self
            .describe_failure(ending, "check_timeout", POSTRUN_LOG)
            .map(|how| format!("the postrun of {} {how}", request.name));
        if error.is_none() {
            // Evidence is stored only for a postrun that failed.
            remove_tree(&self.evidence_dir()).log_error("remove a postrun's evidence");
        }
        Ok(error.map_or(Ok(()), Err))
    }

    /// These commands are the user's own, and need their logins, so they run outside the sandbox.
    fn launch_in_checkout(&self, request: &ScriptRequest, role: &str, log: &std::path::Path) -> Launch {
        let mut launch = self.launch(&self.machine.scratch.repository.root.join(self.folder()), role, log);
        launch.set("LOOPER_SCHEDULE", without_nul(&request.name));
        launch
    }

    fn run_in_checkout(
        &self,
        mut launch: Launch,
        request: &ScriptRequest,
        limit: Option<Duration>,
    ) -> Result<Ending, NoResult> {
        let filter = EnvironmentFilter::for_agents(&self.terms);
        filter.apply(&mut launch)?;
        self.wrap_in_bash(&mut launch, &request.command, &filter, self.terms.login_shell, OnError::Stop)?;
        let lock = File::create(self.directory.join("lock")).cannot_at("write into", &self.directory)?;
        self.supervise_for(limit, &lock, &launch, INSTALL_BASH)
    }
}
