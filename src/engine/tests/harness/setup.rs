//! What an engine is started with, in a test or in the simulation.

use crate::engine::{Engine, StartFacts, StartOptions};
use crate::model::*;

#[derive(Clone)]
pub struct Setup {
    pub settings: Settings,
    pub options: StartOptions,
    pub has_code: bool,
    /// Terms, as flags.
    pub flags: Vec<(&'static str, String)>,
}

impl Default for Setup {
    fn default() -> Self {
        let settings = Settings {
            given: ControllerSettings::default(),
            workers: 1,
            runtime_parent: "/".into(),
            known_agents: Vec::new(),
            prices: Default::default(),
        };
        Self { settings, options: StartOptions::default(), has_code: true, flags: Vec::new() }
    }
}

impl Setup {
    pub fn offer(&self) -> Offer {
        let empty = Offer { strongest_layer: Layer::Flag, ..Offer::empty(repository()) };
        self.flags.iter().fold(empty, |offer, (name, value)| offer.with_flag(name, value))
    }

    pub fn terms(&self) -> RunSettings {
        RunSettings::clone(Terms::offered(&self.offer()).settings())
    }

    pub fn engine(&self, state: State, session: u32) -> Engine {
        let facts = StartFacts {
            session: SessionId::from_random(session),
            checkout: repository(),
            home: Home { repository: repository(), address: String::new() },
            location: Location { task_file: ProjectPath::default_task_file(), folder: None },
            committed_backlog: None,
            has_requirements: true,
            has_plain_requirements: true,
            has_code: self.has_code,
            branch: None,
        };
        Engine::new(
            state,
            self.settings.clone(),
            StartOptions { offer: Some(self.offer()), ..self.options.clone() },
            facts,
        )
    }
}

fn repository() -> CheckoutId {
    CheckoutId::from_fingerprint(b"simulated")
}

/// The state as a new process would read it.
pub fn through_json(state: &State) -> State {
    fn copy<T: serde::Serialize + serde::de::DeserializeOwned>(value: &T) -> T {
        serde_json::from_str(&serde_json::to_string(value).unwrap()).unwrap()
    }
    // Tasks and texts are files of their own in the journal.
    let stored = |run: &Run| {
        let mut stored = copy(run);
        stored.tasks = run.tasks.iter().map(|(id, task)| (id.clone(), copy(task))).collect();
        stored
            .planning
            .texts_mut()
            .zip(run.planning.texts())
            .for_each(|((_, text), (_, own))| text.clone_from(own));
        if let Some(file) = stored.source.task_file_mut() {
            file.text = run.task_file_text().cloned();
        }
        stored
    };
    State {
        runs: state.runs.iter().map(|(id, run)| (id.clone(), stored(run))).collect(),
        schedules: state.schedules.iter().map(|(id, schedule)| (*id, copy(schedule))).collect(),
        ..copy(state)
    }
}
