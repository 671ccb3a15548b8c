//! Runs the checks that no agent may see. They have a workspace of their own, so that not even a cache carries
//! a trace of them to a check whose output a worker reads, and nothing that they write joins the evidence.

use std::path::Path;
use std::{fs, io};

use walkdir::WalkDir;

use crate::model::{CheckRequest, CommandFailure, CommandSource, Context, Ending, Failure, Problem, text};
use crate::operation::context::OperationContext;
use crate::operation::early_exit::StepResult;
use crate::operation::exec::commands::FinishedCommand;
use crate::operation::exec::commands::SETUP_LOG;
use crate::process::{LogError, remove_tree};
use crate::runtime::Pool;
use crate::workspace::Caching;

const FILES: &str = "files";
pub const FAILURES: &str = "last-failures";

impl OperationContext<'_> {
    /// Returns the names of the hidden checks, if all of them pass.
    pub fn run_hidden_checks(&mut self, request: &CheckRequest, caching: Caching) -> StepResult<Vec<String>> {
        let checks = request.checks.iter().filter(|check| check.source == CommandSource::Hidden);
        let names: Vec<_> = checks.map(|check| check.command.clone()).collect();
        let Some(folder) = self.terms.hidden_checks.clone() else { return Ok(Vec::new()) };
        self.is_hidden = true;
        let result = names.iter().try_for_each(|name| self.run_hidden(&folder, name, request, caching));
        // A visible check may run again in this folder, and a worker reads what it prints.
        let logs = self.evidence_dir();
        self.is_hidden = false;
        remove_tree(&logs).cannot_at("clear", &logs)?;
        result.map(|()| names)
    }

    fn run_hidden(
        &mut self,
        folder: &Path,
        name: &str,
        request: &CheckRequest,
        caching: Caching,
    ) -> StepResult<()> {
        let unreadable = |error: io::Error| {
            Problem::of_machine(format!("cannot use the hidden check {name}: {}", error.kind()))
        };
        let file = format!("{name}.sh");
        let script = text::decode(&file, &fs::read(folder.join(&file)).map_err(unreadable)?)?;
        let (logs, artifacts) = (self.evidence_dir(), self.artifact_dir());
        remove_tree(&logs).and_then(|()| fs::create_dir_all(artifacts)).cannot_at("create", &logs)?;
        let workspace =
            self.workspace(Pool::Hidden, &request.commit, &self.tree_of(&request.commit)?, caching)?;
        let (files, project) = (folder.join(FILES), self.project_in(&workspace));
        let ran = self.with_cleanup(&workspace, |context| {
            if let Some(setup) = context
                .run_setup(&workspace, &request.command_set, SETUP_LOG)?
                .filter(|ran| ran.ending != Ending::SUCCESS)
            {
                return Ok(setup);
            }
            copy_files(&files, &project).map_err(unreadable)?;
            context.activity("running a hidden check", None);
            context.run_command(&workspace, CommandSource::Hidden, &script, "check.log")
        });
        if workspace.removes_included_files {
            let copied =
                WalkDir::new(&files).into_iter().flatten().filter(|entry| !entry.file_type().is_dir());
            copied
                .filter_map(|entry| Some(project.join(entry.path().strip_prefix(&files).ok()?)))
                .for_each(|copy| workspace.remove(&copy));
        }
        let FinishedCommand { ending, log, denial, .. } = ran?;
        if ending == Ending::SUCCESS {
            return Ok(());
        }
        // The log is only for the user, who may have made the folder read-only.
        let mut output = fs::read(logs.join(log)).unwrap_or_default();
        output.extend(
            denial.iter().flat_map(|denial| format!("\nLooper: {denial}\n{}\n", denial.remedy).into_bytes()),
        );
        fs::create_dir_all(folder.join(FAILURES))
            .and_then(|()| fs::write(folder.join(FAILURES).join(format!("{name}.log")), output))
            .log_error("store a hidden check's log");
        let remedy =
            format!("The end of {FAILURES}/{name}.log, among the hidden checks, says what to allow.");
        let denial = denial
            .map(|_| Box::new(Problem::new("the sandbox or the workspace denied it something", remedy)));
        // The real exit code is not passed on, since a check could use it to leak something to the worker.
        let ending = if ending == Ending::TimedOut { ending } else { Ending::Exited(1) };
        Err(Failure::Command(CommandFailure {
            missing_file: None,
            source: CommandSource::Hidden,
            command: name.into(),
            ending,
            changed: Vec::new(),
            excerpt: String::new(),
            log: String::new(),
            denial,
        })
        .into())
    }
}

/// Copies the hidden checks' files into the project. Whatever is at a file's path is removed first, since it
/// could be a link that leads elsewhere.
fn copy_files(files: &Path, project: &Path) -> io::Result<()> {
    if !files.exists() {
        return Ok(());
    }
    for entry in WalkDir::new(files).follow_links(true).min_depth(1) {
        let entry = entry?;
        let target = project.join(entry.path().strip_prefix(files).map_err(io::Error::other)?);
        if !entry.file_type().is_dir() {
            remove_tree(&target).and_then(|()| fs::copy(entry.path(), &target))?;
        } else if !target.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            remove_tree(&target).and_then(|()| fs::create_dir(&target))?;
        }
    }
    Ok(())
}
