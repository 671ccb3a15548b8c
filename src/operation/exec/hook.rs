//! Calls the user's hook.

use std::fs::File;

use super::child::without_nul;
use crate::model::{Context, NoResult, Notification, Result};
use crate::operation::context::OperationContext;
use crate::process::{Launch, LogError, remove_tree};

const HOOK_LOG: &str = "hook.log";
const SUMMARY_FILE: &str = "summary.json";

impl OperationContext<'_> {
    pub fn call_hook(&self, notification: &Notification) -> Result<Result<(), String>, NoResult> {
        let (settings, folder) = (&self.machine.settings, self.evidence_dir());
        let Some(hook) = &settings.hook else { return Ok(Ok(())) };
        let mut summary = serde_json::to_value(notification).cannot("encode the hook's summary")?;
        self.machine.masker.json(&mut summary);
        self.write_evidence(SUMMARY_FILE, format!("{summary:#}\n").as_bytes())?;

        let Notification { status, task, attempt, message, .. } = notification;
        let mut launch = Launch {
            program: hook.into(),
            arguments: vec![
                task.as_ref().map(|task| without_nul(&task.0)).unwrap_or_default().into(),
                status.to_string().into(),
                folder.join(SUMMARY_FILE).into(),
                attempt.as_ref().map(ToString::to_string).unwrap_or_default().into(),
            ],
            ..self.launch(&self.machine.scratch.repository.root, "hook", &folder.join(HOOK_LOG))
        };
        launch.set("LOOPER_MESSAGE", without_nul(&self.machine.masker.text(message)));
        // The guardian needs a lock to hold, and a hook has no workspace whose lock it could use.
        let lock = File::create(self.directory.join("lock")).cannot_at("write into", &self.directory)?;
        let ending = self.supervise_for(settings.hook_timeout, &lock, &launch, "Correct the hook.")?;
        let error = self.describe_failure(ending, "hook_timeout", HOOK_LOG).map(|how| format!("it {how}"));
        if error.is_none() {
            // Evidence is stored only for a hook that failed.
            remove_tree(&folder).log_error("remove a hook's evidence");
        }
        Ok(error.map_or(Ok(()), Err))
    }
}
