//! What a node is sent: the objects that it lacks, the few files that git does not have, and the operation
//! itself.

use std::fs::File;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use walkdir::WalkDir;

use crate::git::Scratch;
use crate::model::{CommitId, Context, Operation, Problem, ProjectPath, Result};
use crate::operation::check::hidden;
use crate::operation::context::OperationContext;
use crate::process::LogError;
use crate::runner::{Area, Assignment, NodeSettings, Outbox, ToNode, terms_for_node};
use crate::workspace::{agent_settings_paths, included_paths};

pub struct Upload {
    scratch: Scratch,
    commits: Vec<CommitId>,
    files: Vec<(Area, ProjectPath, PathBuf)>,
    assignment: Assignment,
}

impl Upload {
    pub fn gather(context: &OperationContext, operation: &Operation) -> Result<Self> {
        let (scratch, settings) = (context.machine.scratch.clone(), &context.machine.settings);
        let (objects, root) = (scratch.objects(), &scratch.repository.root);
        let mut files = Vec::new();
        if let Some(tree) =
            operation.request.commits().first().map(|commit| objects.tree_of(commit)).transpose()?
        {
            if let Some(filter) = scratch.filter_in_use(&tree)? {
                return Err(Problem::new(
                    format!(
                        "this repository uses the git filter `{filter}`, which a runner's nodes cannot apply"
                    ),
                    "Run it with --runner local --check-runner local.",
                ));
            }
            let mut paths = included_paths(&scratch, &tree)?;
            if operation.label.agent.is_some() {
                paths.extend(agent_settings_paths(&scratch, &tree, context.folder())?);
            }
            files.extend(paths.iter().flat_map(|path| files_at(Area::Checkout, root, path)));
        }
        if let Some((scheduled, _)) = operation.scheduled.as_deref() {
            let shown = scheduled.options.progress_file.iter().chain(&scheduled.options.include_files);
            let is_inside = |path: &&ProjectPath| {
                root.join(path.as_ref())
                    .canonicalize()
                    .is_ok_and(|file| file.starts_with(root) && file.is_file())
            };
            files.extend(
                shown
                    .filter(is_inside)
                    .flat_map(|path| files_at(Area::Checkout, root, path.as_ref().as_ref())),
            );
        }
        if let Some(folder) = operation.request.checks().and(operation.terms.hidden_checks.as_ref()) {
            let all = files_at(Area::HiddenChecks, folder, Path::new(""));
            files.extend(all.filter(|(_, name, _)| !Path::new(name.as_ref()).starts_with(hidden::FAILURES)));
        }
        // Evidence may have been pruned.
        let commits = operation
            .request
            .commits()
            .into_iter()
            .filter(|id| objects.commit(id).is_ok())
            .cloned()
            .collect();
        let operation = Operation { terms: Arc::new(terms_for_node(&operation.terms)), ..operation.clone() };
        let mut settings = NodeSettings::new(settings, &operation.terms);
        settings.surroundings = context.machine.surroundings().clone();
        Ok(Self { commits, files, assignment: Assignment { operation, settings }, scratch })
    }

    /// A failed write is only traced. The pipe is broken then, and its reader reports why.
    pub fn send(self, outbox: &Outbox, mut has: Vec<CommitId>) -> Result<()> {
        let objects = self.scratch.objects();
        has.retain(|id| objects.commit(id).is_ok());
        for (name, content) in self.scratch.repository.local_rules()? {
            let Some(path) = ProjectPath::parse(name) else { continue };
            outbox
                .send_with(&ToNode::File { area: Area::GitDirectory, path, mode: 0o600 }, content.as_slice())
                .log_error("send a file of the git directory");
        }
        if !self.commits.iter().all(|id| has.contains(id)) {
            let pack = self.scratch.pack_for_sending(&self.commits, &has)?;
            outbox.send_with(&ToNode::Commits(self.commits), pack).log_error("send commits");
        }
        for (area, path, source) in self.files {
            let file = File::open(&source).cannot_at("read", &source)?;
            let mode = file.metadata().cannot_at("read", &source)?.permissions().mode();
            outbox.send_with(&ToNode::File { area, path, mode }, file).log_error("send a file");
        }
        outbox.send(&ToNode::Assign(Box::new(self.assignment))).log_error("send the assignment");
        Ok(())
    }
}

/// A link counts as what it leads to.
fn files_at(
    area: Area,
    top: &Path,
    path: &Path,
) -> impl Iterator<Item = (Area, ProjectPath, PathBuf)> + use<> {
    let (entries, top) =
        (WalkDir::new(top.join(path)).follow_links(true).into_iter().flatten(), top.to_owned());
    entries.filter(|entry| entry.file_type().is_file()).filter_map(move |entry| {
        Some((area, ProjectPath::parse(entry.path().strip_prefix(&top).ok()?.to_str()?)?, entry.into_path()))
    })
}
