//! How the dashboards send their requests.

use std::path::Path;
use std::sync::Arc;

use super::request::{self, Recipient};
use crate::controller::{self, RequestSender};
use crate::model::secrets::Masker;
use crate::model::{Action, Result, Run, RunAction, TaskAction};
use crate::store;

pub struct DashboardRequests {
    recipient: Recipient,
    masker: Masker,
}

impl DashboardRequests {
    pub fn shared(recipient: Recipient) -> Result<Arc<dyn RequestSender>> {
        Ok(Arc::new(Self { masker: controller::masker_for(Some(&recipient.repository))?, recipient }))
    }
}

impl RequestSender for DashboardRequests {
    fn send(&self, mut action: Action) -> Result<String> {
        let mask = |text: &mut String| *text = self.masker.text(text);
        match &mut action {
            Action::Run(RunAction::Note(text)) | Action::Task(_, TaskAction::Note(text)) => mask(text),
            Action::Run(RunAction::Add(spec)) => {
                [&mut spec.contract.title, &mut spec.contract.details].into_iter().for_each(mask)
            }
            _ => {}
        }
        // Another run may have become the current one since the dashboard opened.
        let state = store::read_state(&self.recipient.repository)?.unwrap_or_default();
        let location = state.current_run().map_or(self.recipient.location.clone(), Run::location);
        Recipient { location, ..self.recipient.clone() }.send(action)
    }

    /// Expands `~`, since the name was typed into the dashboard and not into a shell.
    fn add_plan(&self, file: &Path) -> Result<String> {
        let in_home =
            file.strip_prefix("~").ok().zip(std::env::home_dir()).map(|(rest, home)| home.join(rest));
        self.send(request::import_plan(in_home.as_deref().unwrap_or(file), &self.masker)?)
    }
}
