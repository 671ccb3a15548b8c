//! Reads the terms that a command offers, and works out which terms each run would then have.

use std::collections::BTreeMap;
use std::fmt;
use std::fs;
use std::path::Path;

use crate::backlog::TaskFile;
use crate::cli::project::Project;
use crate::config::{self, Flags, Layers};
use crate::controller::{self, Start};
use crate::engine::{StartOptions, StartTerms};
use crate::model::{
    CheckoutId, Context, Layer, Location, Offer, Problem, ProjectPath, Result, RunSettings, SessionId, State,
    Term, Terms, text,
};

/// `state` has the runs, whose own terms may name further files.
pub fn read(project: &Project, layers: &Layers, state: &State) -> Result<Offer> {
    let masker = controller::masker_for(project.repository.as_ref())?;
    let mut offer = Offer {
        values: config::offered_terms(layers, &masker),
        strongest_layer: Layer::Flag,
        ..Offer::empty(CheckoutId::from_fingerprint(b""))
    };
    if let Some(repository) = &project.repository {
        let place = format!("{} {:?}", repository.checkout_id()?, repository.branch()?);
        (offer.repository, offer.place) = (repository.home()?.repository, text::digest(place.as_bytes()));
        let (objects, head) = (repository.objects(), repository.head()?);
        let shared = head
            .as_ref()
            .zip(state.current_run())
            .map(|(head, run)| repository.merge_base(head, &run.line.tip));
        let shared = shared.and_then(|found| found.ok().flatten()).or(head.clone());
        [offer.committed, offer.shared] = [head, shared].map(|commit| {
            let read = |path: &ProjectPath| {
                commit
                    .as_ref()
                    .map_or(Ok(None), |commit| objects.file(&objects.tree_of(commit)?, path.as_ref()))
            };
            // A committed file that is not valid has given no run a term.
            let layers = project.no_layers().with_project_files(read).ok();
            let values = layers.into_iter().flat_map(|layers| config::offered_terms(&layers, &masker));
            values.filter_map(|(name, mut terms)| Some((name, terms.pop()?))).collect()
        });
    }
    let offered = Terms::offered(&offer);
    for terms in state.runs.values().map(|run| &run.terms).chain([&offered]) {
        let RunSettings { hidden_checks, completion_doc, .. } = terms.settings().as_ref();
        if let Some(folder) = hidden_checks {
            offer
                .files
                .hidden_checks
                .entry(folder.clone())
                .or_insert_with(|| hidden_check_names(project, folder));
        }
        if let Some(file) = completion_doc {
            offer
                .files
                .criteria
                .entry(file.clone())
                .or_insert_with(|| controller::read_document(&project.root.join(file), &masker));
        }
    }
    Ok(offer)
}

/// The terms that the engine will arrive at for `start`.
pub fn preview(project: &Project, state: &State, start: &Start) -> Result<StartTerms> {
    let offer = start.options.offer.as_ref().ok_or("the command offers none").cannot("work out the terms")?;
    let Some(repository) = &project.repository else {
        return Ok(StartTerms { own: Terms::offered(offer), by_run: BTreeMap::new() });
    };
    let facts = start.facts(repository, SessionId::from_random(0))?;
    let task_file = TaskFile::open(&project.root, &start.location.task_file, true).state();
    Ok(StartTerms::of(state, offer, &start.settings, &start.options, &facts, &task_file))
}

/// The terms of a plain `looper` with these flags, and the offer that they come from.
pub fn of_next_start(project: &Project, flags: &Flags) -> Result<(Terms, Offer)> {
    // A damaged journal is for `looper doctor` to report.
    let (layers, state) = (project.layers(flags)?, project.state().unwrap_or_default());
    let offer = read(project, &layers, &state)?;
    let start = Start {
        location: Location { task_file: project.usual_task_file(&state), folder: project.folder.clone() },
        settings: config::settings(&layers)?,
        options: StartOptions { offer: Some(offer.clone()), ..StartOptions::default() },
    };
    Ok((preview(project, &state, &start)?.own, offer))
}

/// The terms that differ from what `offer` alone would give, because an earlier start gave them.
pub fn kept(terms: &Terms, offer: &Offer) -> Vec<(String, Term)> {
    let meaning = |name: &str, term: Option<&Term>| {
        RunSettings::parse(|own| term.filter(|_| own == name).map(|term| &term.value))
    };
    let given = terms.values().given.clone().into_iter();
    given.filter(|(name, term)| meaning(name, Some(term)) != meaning(name, offer.strongest(name))).collect()
}

fn hidden_check_names(project: &Project, folder: &Path) -> Result<Vec<String>> {
    if folder.canonicalize().is_ok_and(|path| path.starts_with(&project.root)) {
        let cause =
            format!("hidden_checks {} is inside the repository, where agents would see it", folder.display());
        return Err(Problem::new(cause, "Move the folder outside."));
    }
    let unusable = |why: &dyn fmt::Display| {
        Problem::new(
            format!("hidden_checks {}: {why}", folder.display()),
            "Name a folder outside the project, with a NAME.sh for each check and any files for them in `files`. \
             `--hidden-checks ''` does without.",
        )
    };
    let files = fs::read_dir(folder).map_err(|error| unusable(&error))?.flatten();
    let mut names: Vec<_> =
        files.filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".sh")?.to_owned())).collect();
    names.sort();
    if names.is_empty() { Err(unusable(&"it holds no check")) } else { Ok(names) }
}
