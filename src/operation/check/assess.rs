//! Shows a result that has passed its checks to the user's advisory judge.

use std::fs::{self, File};
use std::io::{BufWriter, Read, Write};
use std::path::Path;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::backlog::task_json;
use crate::model::{
    ASSESS_LOG, AgentChoice, AssessOutcome, AssessRequest, Assessment, CommandResult, CommitId, Context,
    Failure, NoResult, Result, Status, TaskSpec,
};
use crate::operation::context::OperationContext;
use crate::operation::early_exit::{StepResult, cause_of};
use crate::operation::evidence;
use crate::operation::evidence::check_log;
use crate::operation::exec::bash::OnError;
use crate::operation::isolation::ChildKind;
use crate::process::remove_tree;
use crate::workspace::Workspace;

const REPORT_FILE: &str = "assess-report.json";
const LARGEST_REPORT: u64 = 8 << 20;
/// How much of the report goes into the receipt and to the reviewer. The evidence has all of it.
const REPORT_BYTES_KEPT: usize = 2 << 10;

/// The contents of `LOOPER_EVIDENCE_FILE`.
#[derive(Serialize)]
struct JudgeInput<'a> {
    schema_version: u32,
    contract: Value,
    base: &'a CommitId,
    candidate: &'a CommitId,
    patch: String,
    report: &'a str,
    checks: Vec<CheckOutput<'a>>,
}

#[derive(Serialize)]
struct CheckOutput<'a> {
    #[serde(flatten)]
    result: &'a CommandResult,
    output: String,
    /// If set, `output` has a marked gap, and `log` names the whole file.
    truncated: bool,
    log: String,
}

#[derive(Deserialize)]
struct Report {
    outcome: AssessOutcome,
}

impl OperationContext<'_> {
    pub fn assess(
        &self,
        workspace: &Workspace,
        request: &AssessRequest,
        candidate: &CommitId,
        checks: &[CommandResult],
    ) -> StepResult<Option<Assessment>> {
        let Some(command) = &self.terms.assess else { return Ok(None) };
        self.activity("assessing", Some(ASSESS_LOG));
        let (input, report) =
            (self.directory.join("assess-evidence.json"), self.artifact_dir().join(REPORT_FILE));
        // A check could have left a verdict there.
        remove_tree(&report).cannot_at("clear", &report)?;
        self.write_judge_input(&input, request, candidate, checks)?;
        let (judge, log) = (AgentChoice::Command(command.clone()), self.evidence_dir().join(ASSESS_LOG));
        let mut child = self.launch_in(workspace, ChildKind::Agent(&judge), "assess", &log)?;
        child.launch.set("LOOPER_EVIDENCE_FILE", input);
        child.launch.set("LOOPER_ASSESS_REPORT", &report);
        let error = match self.run_script(
            workspace,
            &mut child,
            "assess",
            command,
            self.machine.settings.assess_timeout,
            OnError::Stop,
        ) {
            Ok(ending) => {
                self.describe_failure(ending, "assess_timeout", ASSESS_LOG).map(|how| format!("it {how}"))
            }
            Err(_) if self.is_cancelled() => return Err(NoResult::Interrupted.into()),
            Err(reason) => Some(cause_of(&reason).to_owned()),
        };
        let paths = self.changed_files(workspace)?;
        if !paths.is_empty() {
            return Err(Failure::JudgeEdited { paths }.into());
        }
        let (outcome, report) =
            error.map_or_else(|| read_report(&report), Err).unwrap_or_else(|why| (AssessOutcome::Error, why));
        let mut report = evidence::relative_to(workspace.path(), self.machine.masker.text(&report));
        if report.len() > REPORT_BYTES_KEPT {
            report.replace_range(report.floor_char_boundary(REPORT_BYTES_KEPT).., "…");
        }
        Ok(Some(Assessment { outcome, report }))
    }

    /// Masked, since a judge may send it to a model.
    fn write_judge_input(
        &self,
        path: &Path,
        request: &AssessRequest,
        candidate: &CommitId,
        checks: &[CommandResult],
    ) -> Result<()> {
        let masker = &self.machine.masker;
        let output = |(index, result)| {
            let log = self.evidence_dir().join(check_log(index));
            CheckOutput {
                result,
                output: evidence::read_masked(&log, masker).to_str_lossy().into_owned(),
                truncated: log.metadata().is_ok_and(|file| file.len() > evidence::LARGEST_FILE),
                log: log.display().to_string(),
            }
        };
        let mut contract = task_json(&TaskSpec { status: Status::Doing, ..request.task.clone() });
        masker.json(&mut contract);
        let input = JudgeInput {
            schema_version: 1,
            contract,
            base: &request.base,
            candidate,
            patch: masker.text(&self.machine.scratch.repository.diff(&request.base, candidate, false)?),
            report: &request.summary,
            checks: checks.iter().enumerate().map(output).collect(),
        };
        let mut file = BufWriter::new(File::create(path).cannot_at("write", path)?);
        serde_json::to_writer(&mut file, &input).cannot_at("write", path)?;
        file.flush().cannot_at("write", path)
    }
}

fn read_report(path: &Path) -> Result<(AssessOutcome, String), String> {
    let mut text = String::new();
    // Opening a pipe would never return.
    if !fs::metadata(path).is_ok_and(|file| file.is_file()) {
        return Err("it wrote nothing to LOOPER_ASSESS_REPORT".into());
    }
    let unusable = |error: &dyn std::fmt::Display| format!("its report is unusable: {error}");
    File::open(path)
        .and_then(|file| file.take(LARGEST_REPORT).read_to_string(&mut text))
        .map_err(|error| unusable(&error))?;
    let report: Value = serde_json::from_str(&text).map_err(|error| unusable(&error))?;
    Ok((Report::deserialize(&report).map_err(|error| unusable(&error))?.outcome, report.to_string()))
}
