//! The terms of one run, and what follows from them.

use std::sync::Arc;

use crate::model::{
    Checks, Definition, Document, Layer, Offer, Problem, ProjectPath, Result, RunSettings, TermFiles,
    TermValues, UndoOptions, text,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Terms {
    values: Arc<TermValues>,
    /// Parsed from `values`.
    settings: Arc<RunSettings>,
    /// Only the engine's `check_writer` changes these once the run is open.
    pub checks: Checks,
    /// What `completion_doc` holds. It is read at each start, and never stored.
    pub criteria: Option<Arc<Document>>,
    /// Why a file that the terms name could not be read at this start.
    unreadable: Option<Problem>,
}

impl Terms {
    pub fn new(values: TermValues, checks: Checks) -> Self {
        let settings = Arc::new(RunSettings::parse(|name| Some(&values.given.get(name)?.value)));
        Self { values: Arc::new(values), settings, checks, criteria: None, unreadable: None }
    }

    /// The terms that a new run would get.
    pub fn offered(offer: &Offer) -> Self {
        Self::new(TermValues::empty(offer.repository.clone()), Checks::default()).amended(offer, |_| true)
    }

    /// With the new values that `offer` has for the settings that are `wanted`.
    pub fn amended(&self, offer: &Offer, wanted: impl Fn(&Definition) -> bool) -> Self {
        self.edited(|values| values.amend(offer, wanted)).with_files(&offer.files)
    }

    /// With what an objective takes from the terms of the controller that works on it.
    pub fn inheriting(&self, controller: &Self) -> Self {
        let mut terms = self.edited(|values| values.inherit(&controller.values));
        if terms.settings.hidden_checks != self.settings.hidden_checks {
            terms.checks.hidden.clone_from(&controller.checks.hidden);
        }
        terms
    }

    pub fn edited(&self, edit: impl FnOnce(&mut TermValues)) -> Self {
        let mut values = TermValues::clone(&self.values);
        edit(&mut values);
        Self {
            criteria: self.criteria.clone(),
            unreadable: self.unreadable.clone(),
            ..Self::new(values, self.checks.clone())
        }
    }

    /// The user's part alone, for the run that takes this one's place.
    pub fn without_planned_commands(&self) -> Self {
        Self { checks: Checks { hidden: self.checks.hidden.clone(), ..Checks::default() }, ..self.clone() }
    }

    /// A file that was not read for this command stays as it was known.
    pub fn with_files(mut self, files: &TermFiles) -> Self {
        self.unreadable = None;
        match self.settings.hidden_checks.as_ref().map(|folder| files.hidden_checks.get(folder)) {
            None => self.checks.hidden.clear(),
            Some(Some(Ok(names))) => self.checks.hidden.clone_from(names),
            Some(Some(Err(problem))) => self.unreadable = Some(problem.clone()),
            Some(None) => {}
        }
        match self.settings.completion_doc.as_ref().map(|file| files.criteria.get(file)) {
            None => self.criteria = None,
            Some(Some(Ok(document))) => self.criteria = Some(Arc::new(document.clone())),
            Some(Some(Err(problem))) => self.unreadable = Some(problem.clone()),
            Some(None) => {}
        }
        self
    }

    pub fn values(&self) -> &TermValues {
        &self.values
    }

    pub fn settings(&self) -> &Arc<RunSettings> {
        &self.settings
    }

    pub fn layer_of(&self, name: &str) -> Option<Layer> {
        self.values.given.get(name).map(|term| term.layer)
    }

    /// Refuses terms under which nothing may run. `is_needed` picks the settings that matter to the caller.
    pub fn require_complete(&self, is_needed: impl Fn(&Definition) -> bool) -> Result<()> {
        for definition in RunSettings::DEFINITIONS.iter().filter(|definition| is_needed(definition)) {
            let Some(term) = self.values.given.get(definition.name) else { continue };
            if term.is_missing() {
                return Err(Problem::new(
                    format!(
                        "the run's {} was not stored, since it may hold a secret: `{}`",
                        definition.name,
                        text::headline(&term.value.to_string())
                    ),
                    format!(
                        "Give it again with --{}. A command that names the secret's variable, in single quotes, can be stored.",
                        definition.flag()
                    ),
                ));
            }
            (definition.validate)(&term.value)
                .map_err(|expected| definition.refusal(&term.value, "the stored run", expected))?;
        }
        if !self.settings.check_network && !self.settings.sandbox.is_on() {
            return Err(Problem::new(
                "check_network is off, but only the sandbox can cut the network",
                "Turn sandbox on, or check_network.",
            ));
        }
        self.unreadable.clone().map_or(Ok(()), Err)
    }

    pub fn is_setup_the_users(&self) -> bool {
        self.settings.setup.is_some() || !self.checks.objective.is_empty()
    }

    pub fn is_check_the_users(&self) -> bool {
        self.settings.verify.is_some() || !self.checks.objective.is_empty()
    }

    pub fn setup(&self) -> Option<&String> {
        self.settings
            .setup
            .as_ref()
            .or(self.checks.planned_setup.as_ref())
            .filter(|command| !command.trim().is_empty())
    }

    pub fn format(&self) -> Option<&String> {
        let given = self.settings.format.as_ref().or(self.checks.planned_format.as_ref());
        given.filter(|command| !command.trim().is_empty())
    }

    /// The checks that every result has to pass, apart from the hidden ones.
    pub fn project_checks(&self) -> &[String] {
        match &self.settings.verify {
            _ if !self.checks.objective.is_empty() => &self.checks.objective,
            Some(verify) if verify.trim().is_empty() => &[],
            Some(verify) => std::slice::from_ref(verify),
            None => &self.checks.planned,
        }
    }

    /// From the project's folder.
    pub fn cache(&self) -> &[ProjectPath] {
        self.settings.cache.as_ref().unwrap_or(&self.checks.planned_cache)
    }

    /// Patterns as in the repository's top `.gitignore`. They include the criteria for done, since an agent that could
    /// edit those would be its own judge.
    pub fn protected(&self) -> Vec<String> {
        let criteria =
            self.settings.completion_doc.as_ref().and_then(|path| ProjectPath::parse(path.to_str()?));
        self.settings
            .protect
            .iter()
            .cloned()
            .chain(criteria.map(|path| format!("/{}", path.as_pattern())))
            .collect()
    }

    /// Patterns as in the repository's top `.gitignore`. The user's come last, so that they can overrule the planner's.
    pub fn test_paths(&self, folder: Option<&ProjectPath>) -> Vec<String> {
        let folder = folder.map(|folder| format!("/{}", folder.as_pattern())).unwrap_or_default();
        let planned = self.checks.planned_test_paths.iter().map(|glob| {
            match glob.trim_end_matches('/').contains('/') {
                true => format!("{folder}/{}", glob.trim_start_matches('/')),
                false => format!("{folder}/**/{glob}"),
            }
        });
        planned.chain(self.settings.test_paths.iter().cloned()).collect()
    }

    pub fn has_shared_checks(&self) -> bool {
        !self.project_checks().is_empty() || !self.checks.hidden.is_empty()
    }

    /// With the undo's own flags. An objective's checks pass only with its work, so they are left out.
    pub fn for_undo(&self, options: Option<&UndoOptions>) -> Self {
        let mut terms = self.edited(|values| {
            values.given.retain(|name, term| {
                name != "verify" || !self.checks.objective.contains(&term.value.to_string())
            });
            options
                .iter()
                .flat_map(|options| &options.settings)
                .for_each(|(name, term)| values.set(name, term.clone()));
        });
        (terms.checks.objective, terms.checks.must_run_tests) = (Vec::new(), false);
        terms
    }
}
