//! Runs the cleanup script that a setup left for what it made outside its workspace.

use std::fs;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use super::child::name_owner;
use super::old_bash;
use crate::model::{CleanupRequest, Context, NoResult, OperationKind, ResourceStatus, Resources, Result};
use crate::operation::context::OperationContext;
use crate::operation::early_exit::{EarlyExit, StepResult, cause_of};
use crate::operation::exec::bash::OnError;
use crate::operation::isolation::ChildKind;
use crate::process::{LogError, MARKER_VARIABLE, remove_tree};
use crate::workspace::Workspace;

const CLEANUP_LOG: &str = "cleanup.log";
/// Every line runs, and any that fails makes the script fail.
const RUN_EVERY_LINE: &str =
    r#"failed=0; trap 'failed=$?' ERR; . "$LOOPER_RESOURCE_CLEANUP_FILE"; exit $failed"#;
/// The same, for a script whose text follows on this line.
const RUN_WHAT_FOLLOWS: &str = "failed=0; trap 'failed=$?' ERR; trap 'exit $(($? ? $? : failed))' EXIT; ";

static NEVER_CANCELLED: AtomicBool = AtomicBool::new(false);

impl OperationContext<'_> {
    fn own_resources(&self, status: ResourceStatus) -> Resources {
        Resources {
            owner: self.label.clone(),
            prefix: self.machine.resource_prefix(self.label),
            status,
            error: None,
        }
    }

    /// Returns the path of the cleanup script. It is recorded before setup starts, so that it is run even
    /// after a crash.
    pub fn open_cleanup_script(&self) -> Result<PathBuf> {
        let resources = self.own_resources(ResourceStatus::Active);
        self.machine.cleanup_scripts.write(&resources)?;
        Ok(self.machine.cleanup_scripts.script(&resources.prefix))
    }

    /// Runs `act`, and then the cleanup script whatever the result. An interrupted worker keeps its
    /// resources, since it will be resumed.
    pub fn with_cleanup<T>(
        &mut self,
        workspace: &Workspace,
        act: impl FnOnce(&mut Self) -> StepResult<T>,
    ) -> StepResult<T> {
        let result = act(self);
        let resources = self.own_resources(ResourceStatus::Kept);
        if !self.machine.cleanup_scripts.has_script(&resources.prefix) {
            self.machine.cleanup_scripts.remove(&resources.prefix);
            return result;
        }
        let is_interrupted =
            matches!(&result, Err(EarlyExit::NoResult(reason)) if **reason == NoResult::Interrupted);
        // On a node, the work may go on somewhere else.
        if is_interrupted && self.label.kind == OperationKind::Work && !self.machine.is_node {
            self.record_resources(resources);
        } else {
            let cancelled = std::mem::replace(&mut self.cancelled, &NEVER_CANCELLED);
            let ended = self.run_cleanup(workspace, &resources);
            self.conclude_cleanup(resources, ended);
            self.cancelled = cancelled;
        }
        result
    }

    pub fn clean_up_leftover(&mut self, request: &CleanupRequest) -> Result<(), NoResult> {
        let Some(resources) = self.machine.cleanup_scripts.read(&request.prefix) else {
            return Ok(());
        };
        let run = || {
            let workspace = self.throwaway_workspace(&request.commit)?;
            self.run_cleanup(&workspace, &resources)
        };
        let ended = run();
        self.machine.runtime.clear_operation(&resources.owner.id);
        if ended.is_err() && self.is_cancelled() {
            return Err(NoResult::Interrupted);
        }
        self.conclude_cleanup(resources, ended);
        Ok(())
    }

    /// The script sees the variables that its setup saw. Returns what went wrong with it.
    fn run_cleanup(
        &self,
        workspace: &Workspace,
        Resources { owner, prefix, .. }: &Resources,
    ) -> Result<Option<String>, NoResult> {
        self.activity("cleaning up", Some(CLEANUP_LOG));
        let artifacts = if owner.id == self.label.id {
            self.artifact_dir()
        } else {
            self.machine.runtime.artifacts(&owner.id)
        };
        fs::create_dir_all(&artifacts).cannot_at("create", &artifacts)?;
        let script = self.machine.cleanup_scripts.script(prefix);
        let text = fs::read_to_string(&script).unwrap_or_default();
        let mut child = self.launch_in(
            workspace,
            ChildKind::Setup(&text),
            "cleanup",
            &self.evidence_dir().join(CLEANUP_LOG),
        )?;
        let launch = &mut child.launch;
        name_owner(launch, owner);
        launch.allow(&script);
        launch.set(MARKER_VARIABLE, prefix.as_ref());
        launch.allow(&artifacts);
        launch.set("LOOPER_ARTIFACT_DIR", artifacts);
        launch.set("LOOPER_RESOURCE_CLEANUP_FILE", script);
        // It is better to clean up and perhaps miss a failure than not to clean up.
        let adapted =
            old_bash::adapted(&text).unwrap_or_default().map(|text| format!("{RUN_WHAT_FOLLOWS}{text}"));
        let ending = self.run_script(
            workspace,
            &mut child,
            "cleanup",
            adapted.as_deref().unwrap_or(RUN_EVERY_LINE),
            self.machine.settings.hook_timeout,
            OnError::Continue,
        )?;
        let describe_failure = self.describe_failure(ending, "hook_timeout", CLEANUP_LOG);
        // What it printed could quote the hidden files.
        Ok(describe_failure
            .map(|how| if self.is_hidden { "failed after a hidden check".into() } else { how }))
    }

    fn conclude_cleanup(&mut self, resources: Resources, ended: Result<Option<String>, NoResult>) {
        let error = ended.unwrap_or_else(|reason| {
            Some(format!("could not run: {}", self.machine.masker.text(cause_of(&reason))))
        });
        let status = if error.is_some() { ResourceStatus::Failed } else { ResourceStatus::Cleaned };
        self.record_resources(Resources { status, error, ..resources });
    }

    /// If this cannot be written, the record still says "active", and the next start cleans up.
    fn record_resources(&mut self, resources: Resources) {
        if resources.status == ResourceStatus::Cleaned {
            self.machine.cleanup_scripts.remove(&resources.prefix);
        } else {
            self.machine.cleanup_scripts.write(&resources).log_error("record resources");
        }
        let record = serde_json::to_vec_pretty(&resources).unwrap_or_default();
        // Never through a link that a child left there.
        let path = self.artifact_dir().join("resources.json");
        remove_tree(&path).and_then(|()| fs::write(&path, record)).log_error("write resources.json");
        self.resources = Some(resources);
    }
}
