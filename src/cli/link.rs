//! How the dashboards send their requests.

use std::path::Path;
use std::sync::Arc;

use super::{add, request};
use crate::controller::{self, Link, Location};
use crate::git::Repository;
use crate::model::secrets::Masker;
use crate::model::{Action, Result, Settings};
use crate::store;

pub struct Requests {
    repository: Repository,
    /// Until there is a run.
    location: Location,
    settings: Result<Settings>,
    masker: Masker,
}

impl Requests {
    pub fn linked(
        repository: Repository,
        location: Location,
        settings: Result<Settings>,
    ) -> Result<Arc<dyn Link>> {
        Ok(Arc::new(Self {
            masker: controller::masker_for(Some(&repository))?,
            repository,
            location,
            settings,
        }))
    }
}

impl Link for Requests {
    fn send(&self, mut action: Action) -> Result<String> {
        let mask = |text: &mut String| *text = self.masker.text(text);
        match &mut action {
            Action::Note { text, .. } => mask(text),
            Action::Add(spec) => {
                [&mut spec.contract.title, &mut spec.contract.details].into_iter().for_each(mask)
            }
            _ => {}
        }
        let run = store::read_state(&self.repository)?.and_then(|state| state.run);
        request::send(
            &self.repository,
            &run.as_ref().map_or(self.location.clone(), Location::of),
            self.settings.clone(),
            action,
        )
    }

    /// No shell has expanded what was typed.
    fn add_plan(&self, file: &Path) -> Result<String> {
        let in_home =
            file.strip_prefix("~").ok().zip(std::env::home_dir()).map(|(rest, home)| home.join(rest));
        self.send(add::import(in_home.as_deref().unwrap_or(file), &self.masker)?)
    }
}
