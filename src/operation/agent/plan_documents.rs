//! The documents that belong to a run's plan and that an agent would miss: git ignores them, or nothing names them. They are
//! read from the user's checkout for each call, so only the prompts in the evidence hold them, and no tree or journal does.

use std::collections::HashSet;
use std::path::Path;

use bstr::BString;

use crate::backlog;
use crate::git::Repository;
use crate::model::secrets::may_be_a_secret;
use crate::model::{Document, Location, Operation, ProjectPath, Result};
use crate::operation::machine::Machine;

pub fn add_plan_documents(operation: &mut Operation, machine: &Machine) -> Result<()> {
    let (Some(_), Some(source_files)) = (&operation.agent, &operation.source_files) else { return Ok(()) };
    let objects = machine.scratch.objects();
    let tree = objects.tree_of(&source_files.tip)?;
    // Most are among the run's files, which can be told without starting git.
    let may_be_ignored =
        |path: &ProjectPath| !objects.entry(&tree, path.as_ref()).is_ok_and(|entry| entry.is_some());
    let location = Location { task_file: operation.task_file.clone(), folder: operation.folder.clone() };
    for Document { name, text } in
        plan_documents(&machine.scratch.repository, &location, &source_files.names, may_be_ignored)?
    {
        if operation.uncommitted.iter().all(|known| known.name != name) {
            operation.uncommitted.push(Document { name, text: machine.masker.text(&text) });
        }
    }
    Ok(())
}

/// Their names are from the project's folder.
pub fn plan_documents(
    repository: &Repository,
    Location { task_file, folder }: &Location,
    source_files: &[String],
    may_be_ignored: impl Fn(&ProjectPath) -> bool,
) -> Result<Vec<Document>> {
    let ignored = |paths: &[ProjectPath]| -> Result<HashSet<BString>> {
        let paths: Vec<_> =
            paths.iter().filter(|path| may_be_ignored(path)).map(|path| path.as_ref().into()).collect();
        Ok(if paths.is_empty() {
            HashSet::new()
        } else {
            repository.ignored_among(&paths)?.into_iter().collect()
        })
    };
    let named = source_files
        .iter()
        .filter(|name| backlog::is_document(name))
        .filter_map(|name| ProjectPath::parse(name));
    let mut paths: Vec<_> = named.map(|name| name.inside(folder.as_ref())).collect();
    let hidden = ignored(&paths)?;
    paths.retain(|path| hidden.contains(path.as_ref().as_bytes()));
    if let Some(plans_folder) = own_folder(task_file, folder.as_ref()) {
        let is_ignored = !ignored(std::slice::from_ref(task_file))?.is_empty();
        let names = backlog::documents_beside(&repository.root.join(task_file.as_ref()), !is_ignored);
        let beside: Vec<_> =
            names.iter().filter_map(|name| ProjectPath::parse(&format!("{plans_folder}/{name}"))).collect();
        // What the user hides beside a plan that they share stays hidden.
        let hidden = if is_ignored { HashSet::new() } else { ignored(&beside)? };
        paths.extend(beside.into_iter().filter(|path| !hidden.contains(path.as_ref().as_bytes())));
    }
    let document = |path: &ProjectPath| {
        let name = path.relative_to(folder.as_ref()).unwrap_or(path.as_ref()).to_owned();
        Some(Document { name, text: read(&repository.root, path)? })
    };
    Ok(paths.iter().filter_map(document).collect())
}

/// Absent for a plan at the top of its project, where the other documents are about anything.
pub fn own_folder<'a>(task_file: &'a ProjectPath, project: Option<&ProjectPath>) -> Option<&'a str> {
    let (folder, _) = task_file.as_ref().rsplit_once('/')?;
    (project.map(AsRef::as_ref) != Some(folder)).then_some(folder)
}

/// A link could lead to any file of the user's.
fn read(root: &Path, path: &ProjectPath) -> Option<String> {
    let file = root.canonicalize().ok()?.join(path.as_ref());
    let bytes =
        backlog::read(&file.canonicalize().ok().filter(|real| *real == file && real.is_file())?).ok()?;
    backlog::decode(path.as_ref(), &bytes)
        .ok()
        .filter(|text| !text.trim().is_empty() && !may_be_a_secret(path.as_ref(), &bytes))
}
