//! Python installs packages outside the project, and one of them may be the user's checkout itself, as after
//! `pip install -e .`. So a workspace gets an environment of its own on top of the user's, in which its code comes first.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;

use super::launch::Isolated;
use super::user_home::resolved;
use crate::model::{Context, NoResult};
use crate::operation::context::OperationContext;
use crate::process::{Access, Launch};
use crate::workspace::Workspace;

const SCRIPT: &str = include_str!("python.py");
const TIME_LIMIT: Duration = Duration::from_secs(60);
const PROJECT_FILES: &[&str] =
    &["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "requirements-dev.txt", "Pipfile"];

/// What the script prints.
#[derive(Deserialize)]
struct FromCheckout {
    /// Folders from which an editable install imports.
    sources: Vec<PathBuf>,
    /// Projects that were installed from there, in whichever way.
    projects: Vec<PathBuf>,
    /// The modules that a plain `pip install .` has copied.
    copies: Vec<PathBuf>,
}

impl OperationContext<'_> {
    /// Does nothing for a project with no sign of Python, or if the user's Python cannot run the script. `environments` are
    /// those of other tools on `PATH`.
    pub(super) fn isolate_python(
        &self,
        workspace: &Workspace,
        Isolated { launch, checkouts, installed_copies, .. }: &mut Isolated,
        environments: &BTreeSet<PathBuf>,
    ) -> Result<(), NoResult> {
        let find = |name| which::which_in(name, launch.variable("PATH"), &launch.directory).ok();
        let Some(python) = ["python3", "python"].into_iter().find_map(find) else { return Ok(()) };
        let is_virtual = python.ancestors().nth(2).is_some_and(|folder| folder.join("pyvenv.cfg").exists());
        if !is_virtual && !PROJECT_FILES.iter().any(|name| Path::new(&launch.directory).join(name).exists()) {
            return Ok(());
        }
        let [folder, script, answer, log] = ["python", "python.py", "python.json", "python.log"]
            .map(|name| workspace.private_dir().join(name));
        let is_first = !answer.exists();
        fs::create_dir_all(&folder).cannot_at("create", &folder)?;
        launch.allow(&folder);
        if is_first {
            fs::write(&script, SCRIPT).cannot_at("write", &script)?;
            let arguments = [Path::new("-E"), &script, &folder]
                .into_iter()
                .chain(checkouts.roots.iter().map(PathBuf::as_path))
                .chain([Path::new("--")])
                .chain(environments.iter().map(PathBuf::as_path));
            let mut own = Launch {
                program: python.into(),
                arguments: arguments.map(OsString::from).collect(),
                stdout: answer.clone().into(),
                stderr: Some(log.into()),
                ..launch.clone()
            };
            own.policy.iter_mut().for_each(|policy| policy.show(&script));
            self.supervise_for(Some(TIME_LIMIT), workspace.lock(), &own, "Install Python.")?;
        }
        let found = fs::read(&answer).ok().and_then(|text| serde_json::from_slice(&text).ok());
        let Some(FromCheckout { sources, projects, copies }) = found else { return Ok(()) };

        let unexplained =
            projects.iter().filter(|project| !sources.iter().any(|source| source.starts_with(project)));
        let guessed = unexplained
            .filter_map(|project| checkouts.in_workspace(project))
            .map(|project| if project.join("src").is_dir() { project.join("src") } else { project });
        // `PYTHONPATH` also reaches the user's interpreter where a command names it by its path.
        launch.prepend_to_path_list(
            "PYTHONPATH",
            sources.iter().filter_map(|source| checkouts.in_workspace(source)).chain(guessed),
        );
        launch.prepend_to_path_list("PATH", [folder.join("bin")]);
        if launch.variable("VIRTUAL_ENV").is_some() {
            launch.set("VIRTUAL_ENV", folder);
        }
        // Otherwise a module that the worker has deleted would still be found.
        launch
            .policy
            .iter_mut()
            .for_each(|policy| copies.iter().for_each(|copy| policy.set(copy, Access::Hidden)));
        *installed_copies = copies.iter().map(|copy| resolved(copy)).collect();
        Ok(())
    }
}
