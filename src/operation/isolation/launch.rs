//! Builds the launch of a child that may run an agent's code.

use std::fs;
use std::path::{Path, PathBuf};

use super::agent_access::{AgentAccess, AgentFiles};
use super::checkout::{Checkouts, show_git_objects};
use super::credentials::STORES;
use super::private_home::PrivateHome;
use super::user_home::{UserHome, resolved};
use super::{caches, settings_files, tokens};
use crate::agent;
use crate::forge::token_variables;
use crate::model::{AgentChoice, Backend, Context, NoResult, OperationKind, Result};
use crate::operation::context::OperationContext;
use crate::operation::machine::Machine;
use crate::process::{Access, EnvironmentFilter, Launch, LogError, Policy, api_key_pattern, proven_backend};
use crate::workspace::Workspace;

/// Nobody is there to use an editor or a pager, or to answer a prompt.
const UNATTENDED: &[(&str, &str)] = &[
    ("EDITOR", "true"),
    ("VISUAL", "true"),
    ("GIT_EDITOR", "true"),
    ("GIT_SEQUENCE_EDITOR", "true"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GH_PAGER", "cat"),
    ("MANPAGER", "cat"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_ASKPASS", ""),
    ("SSH_ASKPASS_REQUIRE", "never"),
    ("GCM_INTERACTIVE", "never"),
    ("COREPACK_ENABLE_DOWNLOAD_PROMPT", "0"),
    ("PIP_NO_INPUT", "1"),
    ("DEBIAN_FRONTEND", "noninteractive"),
];

#[derive(Clone, Copy)]
pub enum ChildKind<'a> {
    /// An agent or a judge, which has a model to reach.
    Agent(&'a AgentChoice),
    Check(&'a str),
    /// Setup, or the cleanup script that it leaves.
    Setup(&'a str),
}

pub struct Isolated {
    pub launch: Launch,
    /// It has been applied, but a login shell's profile can export more.
    pub filter: EnvironmentFilter,
    pub agent_files: AgentFiles,
    pub(super) user: UserHome,
    pub(super) checkouts: Checkouts,
    /// Absent if the child has the user's own.
    pub(super) private_home: Option<PathBuf>,
    /// Copies of the project's own code among the user's packages, which are hidden.
    pub(super) installed_copies: Vec<PathBuf>,
}

impl Isolated {
    /// `command`, with the workspace in the place of a checkout that it could not see.
    pub fn aim_at_workspace(&self, command: &str) -> String {
        let is_hidden =
            self.launch.policy.as_ref().is_some_and(|policy| self.checkouts.are_hidden_by(policy));
        if is_hidden { self.checkouts.aim_at_workspace(command) } else { command.to_owned() }
    }
}

impl Drop for Isolated {
    /// Looper must not follow a link that the child has put in the place of its workspace.
    fn drop(&mut self) {
        let workspace = &self.checkouts.workspace;
        if workspace.is_symlink() {
            fs::remove_file(workspace)
                .and_then(|()| fs::create_dir(workspace))
                .log_error("replace a link with a workspace");
        }
    }
}

impl OperationContext<'_> {
    pub fn launch_in(
        &self,
        workspace: &Workspace,
        kind: ChildKind,
        role: &str,
        log: &Path,
    ) -> Result<Isolated, NoResult> {
        let terms = &*self.terms;
        let mut launch = self.launch(&self.project_in(workspace), role, log);
        for (name, value) in
            UNATTENDED.iter().filter(|(name, _)| !terms.keep_env.iter().any(|kept| kept == name))
        {
            launch.set(name, value);
        }
        let roots =
            self.machine.surroundings().checkouts.iter().filter(|root| root.is_dir()).cloned().collect();
        let checkouts = Checkouts { roots, workspace: workspace.path().into() };
        let is_agent = matches!(kind, ChildKind::Agent(_));
        if is_agent {
            workspace.add_agent_settings(self.folder(), self.machine.is_node)?;
        }
        let installed = checkouts.redirect(&mut launch, |path| is_agent || self.is_listed(path));
        let environments = checkouts.redirect_links(&mut launch, &workspace.private_dir().join("bin"));
        let filter = if is_agent {
            EnvironmentFilter::for_agents(terms)
        } else {
            EnvironmentFilter::for_commands(terms)
        };
        let filter = filter.withholding(if self.uses_forge { token_variables() } else { Vec::new() });
        let (user, agent_files) = (UserHome::find(), AgentFiles::default());
        let mut child = Isolated {
            launch,
            filter,
            agent_files,
            user,
            checkouts,
            private_home: None,
            installed_copies: Vec::new(),
        };

        match proven_backend(terms.sandbox, !terms.check_network)? {
            Some(backend) => self.confine(&mut child, workspace, kind, backend, &installed)?,
            None => child.filter.apply(&mut child.launch)?,
        }
        self.isolate_python(workspace, &mut child, &environments)?;
        Ok(child)
    }

    fn confine(
        &self,
        child: &mut Isolated,
        workspace: &Workspace,
        kind: ChildKind,
        backend: Backend,
        installed: &[PathBuf],
    ) -> Result<()> {
        let Isolated { launch, filter, agent_files, user, checkouts, private_home, .. } = child;
        let (terms, repository) = (&*self.terms, &self.machine.scratch.repository);
        let (home, temp) = (workspace.private_dir().join("home"), workspace.private_dir().join("tmp"));
        fs::create_dir_all(&temp).cannot_at("create", &temp)?;
        let (access, command) = match kind {
            ChildKind::Agent(agent) => {
                let command = agent.command().unwrap_or_default();
                (Some(AgentAccess::of(agent, user, workspace.path())), command)
            }
            ChildKind::Check(command) | ChildKind::Setup(command) => (None, command),
        };

        let settings = settings_files::names(user, &repository.settings_files()?);
        let mut policy = Policy::new(backend, matches!(kind, ChildKind::Check(_)) && !terms.check_network);
        // A check finds what setup has left in /tmp. Codex's own sandbox cannot start if /tmp is a folder from elsewhere.
        policy.replace_temp_folders(Some(&*temp).filter(|_| access.is_none()));
        let hidden_variables = self.hide_credentials(&mut policy, user, &settings, workspace);
        self.hide_other_work(&mut policy, user);
        // An agent may read the checkout, where its own program may be. The workspace's result does not depend on that.
        for root in checkouts
            .roots
            .iter()
            .filter(|root| access.is_none() && !self.is_listed(root) && !user.path.starts_with(root))
        {
            policy.set(root, Access::Hidden);
        }
        self.open_own_folders(&mut policy, workspace);
        access.iter().for_each(|access| access.open(&mut policy, user));

        *filter = filter
            .clone()
            .hiding(hidden_variables)
            .keeping(access.iter().flat_map(|access| &access.variables));
        filter.apply(launch)?;
        tokens::remove_logins(launch, |name| terms.keep_env.iter().any(|kept| kept == name));
        if checkouts.are_hidden_by(&policy) {
            for value in
                launch.environment.iter_mut().filter(|(name, _)| name != "PATH").map(|(_, value)| value)
            {
                value
                    .to_str()
                    .map(|text| checkouts.aim_at_workspace(text))
                    .into_iter()
                    .for_each(|text| *value = text.into());
            }
        }
        // These may be in /tmp, of which bubblewrap shows only what is needed.
        let search_path =
            std::env::split_paths(launch.variable("PATH").map_or("".as_ref(), |path| path.as_os_str()));
        search_path
            .chain([user.path.clone()])
            .chain(checkouts.roots.clone())
            .for_each(|path| policy.keep_in_place(path));
        for path in checkouts.roots.iter().chain([&user.path, &repository.common_dir]) {
            policy.protect_in_shared_memory(path);
        }
        launch.environment.iter().for_each(|(_, value)| policy.keep_named_in_place(&value.to_string_lossy()));
        policy.keep_named_in_place(command);
        checkouts.link_siblings(&mut policy, &self.machine.surroundings().siblings, command);
        show_git_objects(&mut policy, repository);
        installed.iter().chain(&terms.sandbox_readable).for_each(|path| policy.show(path));

        if !policy.can_write(&resolved(&user.path)) {
            let (downloads, private) =
                (workspace.downloads(), PrivateHome { path: &home, user, policy: &policy });
            let listed: Vec<_> = terms.opened_paths().collect();
            let mut prepare = || {
                downloads.mark_as_used(&self.label.id)?;
                caches::borrow(downloads, &self.machine.session, user, &listed)?;
                if !home.exists() {
                    private.create(&downloads.home(), &settings)?;
                }
                access.iter().try_for_each(|access| {
                    access
                        .place_files(&private, &downloads.home(), &self.machine.runtime.earlier_logins())
                        .map(|files| *agent_files = files)
                })
            };
            prepare().cannot_at("prepare", &home)?;
            private.set_variables(launch);
            caches::set_variables(launch, &policy, &home);
            [&home, &downloads.home()].into_iter().for_each(|folder| policy.set(folder, Access::Write));
            *private_home = Some(home);
        }
        self.show_at_first_checks_path(&mut policy, launch, workspace);
        // mise trusts a configuration by its path. Whatever this one runs is confined like the rest of the project.
        launch.prepend_to_path_list("MISE_TRUSTED_CONFIG_PATHS", [workspace.path().to_owned()]);
        launch.policy = Some(policy);
        Ok(())
    }

    /// Caches are copied from the first check slot, and a compiled file among them may have a path of that slot in it.
    fn show_at_first_checks_path(&self, policy: &mut Policy, launch: &mut Launch, workspace: &Workspace) {
        let first = self.machine.runtime.first_check_slot();
        let alias = |folder: &Path| Some(first.join(folder.strip_prefix(workspace.slot_path()).ok()?));
        if let Some((files, alias)) = workspace.path().parent().and_then(|files| Some((files, alias(files)?)))
        {
            policy.add_alias(files, &alias);
        }
        // Cargo builds every dependency again if the path of its sources has changed.
        let home = workspace.private_dir().join("home");
        if let Some(alias) = alias(&home).filter(|alias| policy.add_alias(&home, alias)) {
            launch.set("CARGO_HOME", alias.join(".cargo"));
        }
    }

    /// Whether the user has opened `path`, or a folder that holds it.
    fn is_listed(&self, path: &Path) -> bool {
        self.terms.opened_paths().any(|listed| path.starts_with(resolved(listed)))
    }

    /// Returns patterns for the variables that hold credentials, or say where they are.
    fn hide_credentials(
        &self,
        policy: &mut Policy,
        user: &UserHome,
        settings: &[PathBuf],
        workspace: &Workspace,
    ) -> Vec<String> {
        let needed = [
            resolved(&user.path),
            self.machine.scratch.repository.root.clone(),
            workspace.path().into(),
            "/tmp".into(),
        ];
        let hide = |policy: &mut Policy, path: &Path| {
            // People switch such a file off by pointing it at /dev/null.
            if path.canonicalize().is_ok_and(|path| {
                path != Path::new("/dev/null") && !needed.iter().any(|own| own.starts_with(&path))
            }) {
                policy.set(path, Access::Hidden);
            }
        };
        let (opened, closed): (Vec<_>, Vec<_>) =
            STORES.iter().partition(|store| store.is_opened_by(&self.terms, user));
        let agents = agent::all_footprints();
        let logins =
            agents.iter().flat_map(|footprint| footprint.secret_files()).map(|name| user.locate(name));
        let usual = STORES.iter().flat_map(|store| store.usual_places(user));
        usual
            .chain(closed.iter().flat_map(|store| store.named_places()))
            .chain(logins)
            .for_each(|path| hide(policy, &path));
        // In a folder that the user has made writable, no copy could take the place of such a file.
        let is_replaceable =
            |file: &PathBuf| !self.terms.sandbox_writable.iter().any(|folder| file.starts_with(folder));
        let settings = settings.iter().map(|name| user.locate(name)).filter(is_replaceable);
        settings.filter(|file| settings_files::holds_a_secret(file)).for_each(|file| hide(policy, &file));
        for place in opened.iter().flat_map(|store| store.named_places()) {
            policy.set(place, Access::Read);
        }
        let locations = closed.iter().flat_map(|store| store.variables).map(|name| name.to_string());
        locations.chain([tokens::pattern(), api_key_pattern()]).collect()
    }

    /// Hides other operations' workspaces and logs, and the hidden checks.
    fn hide_other_work(&self, policy: &mut Policy, user: &UserHome) {
        let Machine { settings, runtime, scratch, is_node, controllers_folders, .. } = self.machine;
        let (writable, hidden_checks) = (&self.terms.sandbox_writable, &self.terms.hidden_checks);
        // Other checkouts' workspaces are in `base_dir` too, but the user may have chosen a folder that holds more.
        let programs = std::env::var_os("PATH").unwrap_or_default();
        let checkout = Some(scratch.repository.root.clone()).filter(|_| !is_node);
        let needed: Vec<_> =
            std::env::split_paths(&programs).chain(checkout).chain([user.path.clone()]).collect();
        let holds_more = |folder: &Path| {
            needed.iter().chain(writable).any(|path| path.starts_with(folder)) || folder == "/tmp"
        };
        let others = [&settings.runtime_parent]
            .into_iter()
            .chain(controllers_folders)
            .filter(|folder| !holds_more(folder));
        for folder in others.chain([&runtime.path]) {
            // Landlock could not keep it from being changed there, and to hide it would slow down every `open`.
            let is_open_anyway = policy.backend == Backend::Landlock
                && writable.iter().any(|open| resolved(folder).starts_with(resolved(open)));
            if !is_open_anyway || hidden_checks.is_some() {
                policy.set(folder, Access::Hidden);
            }
        }
        hidden_checks.iter().for_each(|folder| policy.set(folder, Access::Hidden));
    }

    fn open_own_folders(&self, policy: &mut Policy, workspace: &Workspace) {
        self.terms.sandbox_writable.iter().for_each(|path| policy.set(path, Access::Write));
        let attempt = self.label.attempt.as_ref().filter(|_| self.label.kind == OperationKind::Work);
        let withheld = attempt.map(|attempt| self.machine.runtime.withheld(attempt));
        let programs = workspace.private_dir().join("bin");
        [self.directory.clone(), programs].into_iter().chain(withheld).for_each(|folder| policy.show(folder));
        // The folder around it is for builds in `../build`, and is emptied with the workspace.
        workspace.path().ancestors().take(2).for_each(|folder| policy.set(folder, Access::Write));
        policy.set(self.artifact_dir(), Access::Write);
    }
}
