//! A node's folders. The object cache and the workspaces stay for the next operation. An operation's own
//! files are removed when it ends.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use crate::controller::masker_for;
use crate::git::ObjectCache;
use crate::model::{
    CleanupRequest, CommitId, Context, Label, Operation, OperationId, OperationKind, OperationRequest,
    Problem, ProjectPath, ResourcePrefix, Result, SessionId, text,
};
use crate::operation::{Machine, perform};
use crate::process::{LogError, kill_marked, remove_tree};
use crate::runner::{Area, Attachment, NodeSettings, Opening};
use crate::runtime::{CleanupScripts, RuntimeDir};

const OPERATIONS_FOLDER: &str = "visits";
// What an operation's folder holds.
const CHECKOUT: &str = "checkout";
const HIDDEN: &str = "hidden";
const LOCK: &str = "lock";
const CLEANUP: &str = "cleanup";
/// Names the controller's session in which the cleanup last failed. As on a controller, each session tries once.
const FAILED_IN: &str = "failed-in";

pub struct NodeFolders {
    pub cache: ObjectCache,
    /// This operation's own: the user's files, hidden checks and its cleanup script.
    pub folder: PathBuf,
    base: PathBuf,
    runtime: RuntimeDir,
    operation: OperationId,
    _lock: File,
}

impl NodeFolders {
    pub fn take(opening: &Opening) -> Result<Self> {
        let home = std::env::home_dir().unwrap_or_default();
        let base = match &opening.directory {
            Some(given) => home.join(given.strip_prefix("~").unwrap_or(given)),
            None => crate::config::xdg_dir("XDG_CACHE_HOME", ".cache")
                .unwrap_or_else(std::env::temp_dir)
                .join("looper"),
        };
        // Nodes may share a home, and then neither locks nor caches can be shared safely.
        let mut own = format!("node-{}-{}", text::slug(&super::local::name()), opening.checkout);
        own.extend(
            opening
                .shallow_boundary
                .iter()
                .map(|shallow_boundary| format!("-{}", text::slug(shallow_boundary))),
        );
        let runtime = RuntimeDir { path: base.join(own).join("runtime") }.prepare().map_err(|problem| {
            Problem::new(problem.cause, "Set runner_dir to a folder that can be written on the node.")
        })?;
        let parent = runtime.path.join(OPERATIONS_FOLDER);
        let folder = parent.join(opening.operation.as_ref());
        let lock = || -> io::Result<File> {
            fs::create_dir_all(&parent)?;
            // It is locked before it has its name, or another operation would clear it away.
            let draft = tempfile::Builder::new().prefix(".").tempdir_in(&parent)?.keep();
            fs::create_dir(draft.join(CLEANUP))?;
            let lock = File::create(draft.join(LOCK))?;
            lock.lock()?;
            fs::rename(draft, &folder).map(|()| lock)
        };
        let lock = lock().cannot_at("create", &folder)?;
        let name = Path::new(&opening.project).file_name().unwrap_or("project".as_ref());
        let root = folder.join(CHECKOUT).join(name);
        fs::create_dir_all(&root).cannot_at("create", &root)?;
        let cache =
            ObjectCache::open(runtime.path.with_file_name("objects.git"), root, &opening.object_format)?;
        Ok(Self { cache, folder, base, runtime, operation: opening.operation.clone(), _lock: lock })
    }

    pub fn hidden_checks(&self) -> PathBuf {
        self.folder.join(HIDDEN)
    }

    pub fn store(&self, area: Area, name: &ProjectPath, mode: u32, mut content: Attachment) -> Result<()> {
        let path = match area {
            Area::Checkout => self.cache.repository.root.clone(),
            Area::GitDirectory => self.cache.repository.git_dir.clone(),
            Area::HiddenChecks => self.hidden_checks(),
        }
        .join(name.as_ref());
        let mut write = || -> io::Result<()> {
            // Another operation may be reading the one that is there.
            let mut draft = tempfile::NamedTempFile::new_in(&self.folder)?;
            // To git, even an empty `shallow` makes a repository shallow.
            if io::copy(&mut content, &mut draft)? == 0 && area == Area::GitDirectory {
                return remove_tree(&path);
            }
            draft.as_file().set_permissions(Permissions::from_mode(mode & 0o777))?;
            fs::create_dir_all(path.parent().unwrap_or(&path))?;
            Ok(draft.persist(&path).map(drop)?)
        };
        write().cannot_at("write", &path)
    }

    pub fn machine(&self, settings: &NodeSettings) -> Result<Machine> {
        self.machine_with_scripts(&self.folder, settings)
    }

    fn machine_with_scripts(&self, folder: &Path, settings: &NodeSettings) -> Result<Machine> {
        let surroundings = settings.surroundings.clone();
        let (mut repository, controllers_folders) =
            (self.cache.repository.clone(), settings.controllers_folders.clone());
        let settings = settings.to_settings(self.base.clone());
        repository.timeout = settings.git_timeout;
        let (cleanup_scripts, masker) =
            (CleanupScripts::new(folder.join(CLEANUP), repository.home()?), masker_for(Some(&repository))?);

        let mut machine = Machine::new(
            repository,
            self.runtime.clone(),
            &session_of(&self.operation)?,
            cleanup_scripts,
            settings,
            masker,
        )?;
        (machine.is_node, machine.controllers_folders) = (true, controllers_folders);
        machine.surroundings = surroundings.into();
        Ok(machine)
    }

    /// Ends the processes of operations that were killed here, runs their cleanup scripts and removes their files.
    pub fn clean_up_killed_operations(
        &self,
        operation: &Operation,
        commit: &CommitId,
        settings: &NodeSettings,
    ) -> Result<()> {
        for entry in fs::read_dir(self.runtime.path.join(OPERATIONS_FOLDER)).into_iter().flatten().flatten() {
            let Ok(id) = OperationId::try_from(entry.file_name().to_string_lossy().into_owned()) else {
                continue;
            };
            let Some(_lock) = File::open(entry.path().join(LOCK)).ok().filter(|lock| lock.try_lock().is_ok())
            else {
                continue;
            };
            if fs::read_to_string(entry.path().join(FAILED_IN))
                .is_ok_and(|session| session == self.operation.session())
            {
                continue;
            }
            let machine = self.machine_with_scripts(&entry.path(), settings)?;
            kill_marked(&[ResourcePrefix::of(&machine.checkout, &id).as_ref().into()]);
            for left in machine.cleanup_scripts.leftovers() {
                let label = Label { kind: OperationKind::CleanUp, agent: None, ..operation.label.clone() };
                let request =
                    OperationRequest::CleanUp(CleanupRequest { prefix: left.prefix, commit: commit.clone() });
                perform(
                    &Operation { label, request, agent: None, scheduled: None, ..operation.clone() },
                    &machine,
                    &AtomicBool::new(false),
                    &|_| Ok(()),
                );
                self.runtime.clear_operation(&self.operation);
            }
            self.remove(&id);
        }
        Ok(())
    }

    /// Removes an operation's files, except a cleanup script that has yet to succeed.
    fn remove(&self, operation: &OperationId) {
        self.runtime.clear_operation(operation);
        let folder = self.runtime.path.join(OPERATIONS_FOLDER).join(operation.as_ref());
        let mut to_remove =
            Vec::from_iter(session_of(operation).map(|session| self.runtime.objects(&session)));
        if fs::read_dir(folder.join(CLEANUP)).is_ok_and(|mut scripts| scripts.next().is_some()) {
            to_remove.extend([CHECKOUT, HIDDEN].map(|name| folder.join(name)));
            fs::write(folder.join(FAILED_IN), self.operation.session()).log_error("record a failed cleanup");
        } else {
            to_remove.push(folder);
        }
        to_remove.iter().for_each(|folder| remove_tree(folder).log_error("remove an operation's files"));
    }
}

impl Drop for NodeFolders {
    fn drop(&mut self) {
        self.remove(&self.operation);
    }
}

/// On a node, each operation is a session of its own.
fn session_of(operation: &OperationId) -> Result<SessionId> {
    SessionId::try_from(operation.to_string()).cannot("name the session")
}
