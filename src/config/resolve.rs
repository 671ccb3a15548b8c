//! Turns the layers into a controller's settings, and into the terms that they offer to a run.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::layers::{Flags, Given, Layers};
use super::paths::anchored;
use crate::model::secrets::Masker;
use crate::model::settings::formats::switch;
use crate::model::{
    AgentName, AgentSpec, BuiltInAgent, ControllerSettings, Definition, Escalation, KnownAgent, Layer,
    LiveSettings, Problem, RawValue, Result, RunSettings, Settings, Syntax, Term, definitions,
};

/// Codex's own default, which is its strongest. It is named so that it beats a weaker one in the user's settings.
const SMART_MODEL: &str = "gpt-6.3-astra";
const SMART_EFFORT: &str = "high";

/// It fails for an invalid value of any setting, the terms of a run included.
pub fn settings(layers: &Layers) -> Result<Settings> {
    let mut values = BTreeMap::new();
    for (definition, given) in
        definitions().filter_map(|definition| Some((definition, layers.strongest(definition.name)?)))
    {
        require_valid(definition, &given.value, &given.origin, &layers.agents)?;
        values.insert(definition.name, anchored(layers, definition, given));
    }
    let given = ControllerSettings::parse(|name| values.get(name));
    let usual_parent =
        || super::layers::xdg_dir("XDG_CACHE_HOME", ".cache").map(|cache| cache.join("looper"));
    let no_home = || {
        Problem::new("there is no home directory for Looper's workspaces", "Set HOME, or pass --base-dir.")
    };
    Ok(Settings {
        workers: given.jobs.unwrap_or_else(automatic_workers),
        runtime_parent: given.base_dir.clone().or_else(usual_parent).ok_or_else(no_home)?,
        known_agents: layers
            .agents
            .iter()
            .map(|name| known_agent(layers, name, &given))
            .collect::<Result<_>>()?,
        prices: layers.prices.clone(),
        given,
    })
}

/// Each term's values by its name, with the weakest layer first.
pub fn offered_terms(layers: &Layers, masker: &Masker) -> BTreeMap<String, Vec<Term>> {
    let only_the_tops =
        Given { value: RawValue::List(Vec::new()), layer: Layer::ProjectFile, origin: String::new() };
    let terms_of = |definition: &Definition| {
        let mut given: Vec<_> = layers.given.get(definition.name).into_iter().flatten().collect();
        let is_protected_by_top =
            definition.syntax == Syntax::Patterns && !layers.protected_by_top.is_empty();
        if is_protected_by_top && given.is_empty() {
            given.push(&only_the_tops);
        }
        let terms: Vec<_> = given
            .into_iter()
            .map(|given| Term::new(anchored(layers, definition, given), given.layer, masker))
            .collect();
        (!terms.is_empty()).then(|| (definition.name.to_owned(), terms))
    };
    RunSettings::DEFINITIONS.iter().filter_map(terms_of).collect()
}

/// `agents` are the names of the built-in ones.
pub fn require_valid(definition: &Definition, value: &RawValue, origin: &str, agents: &[&str]) -> Result<()> {
    let text = value.to_string();
    let named: Vec<_> = match definition.name {
        "escalate" => value.items().iter().filter_map(|item| Some(Escalation::parse(item)?.agent)).collect(),
        "agent_jobs" => {
            let limited =
                value.items().into_iter().filter_map(|item| AgentSpec::parse(item.split_once('=')?.0));
            limited
                .filter(|spec| {
                    spec.built_in_name().is_some_and(|name| !name.is_acp() && name.as_ref() != "command")
                })
                .collect()
        }
        _ if definition.syntax == Syntax::Agent => AgentSpec::parse(&text).into_iter().collect(),
        _ => Vec::new(),
    };
    if named.iter().filter_map(AgentSpec::built_in_name).any(|name| !agents.contains(&name.as_ref())) {
        let expected =
            format!("one of {}, acp:COMMAND, or any other program with --agent-cmd", agents.join(", "));
        return Err(definition.refusal(value, origin, &expected));
    }
    (definition.validate)(value).map_err(|expected| definition.refusal(value, origin, expected))
}

/// From the fields of a dashboard's form, by the settings' names. A field that was left empty is not set.
pub fn live_settings(typed: &Flags) -> Result<LiveSettings> {
    let mut values = BTreeMap::new();
    for definition in definitions() {
        let Some(value) = typed
            .get(definition.name)
            .map(|text| RawValue::from(text.as_str()))
            .filter(|value| !value.is_blank())
        else {
            continue;
        };
        (definition.validate)(&value)
            .map_err(|expected| definition.refusal(&value, "this form", expected))?;
        values.insert(definition.name, value);
    }
    let terms = RunSettings::parse(|name| values.get(name));
    Ok(LiveSettings {
        jobs: ControllerSettings::parse(|name| values.get(name)).jobs.unwrap_or_else(automatic_workers),
        budget: terms.budget(),
        agent: terms
            .agent
            .as_ref()
            .and_then(AgentSpec::built_in_name)
            .cloned()
            .ok_or_else(|| Problem::new("no agent is named", "Name one."))?,
        model: terms.model.unwrap_or_default(),
    })
}

/// Workers mostly wait for their model, so even one core carries two.
fn automatic_workers() -> usize {
    std::thread::available_parallelism().map_or(2, usize::from).clamp(2, 4)
}

fn known_agent(layers: &Layers, name: &'static str, settings: &ControllerSettings) -> Result<KnownAgent> {
    let variable = |suffix: &str| {
        Some(layers.strongest(&format!("{}_{suffix}", name.to_uppercase()))?.value.to_string())
    };
    let program =
        variable("BIN").map_or_else(|| BuiltInAgent::named(AgentName::of(name)).program, PathBuf::from);
    // Agents start in a workspace, where a relative path would mean something else.
    let program = if program.components().count() > 1 {
        std::path::absolute(&program).unwrap_or(program)
    } else {
        program
    };
    let is_found = which::which(&program).is_ok();
    let refusal = |text: &str, expected| {
        Problem::new(format!("CODEX_YOLO cannot be {text:?}"), format!("Give {expected}."))
    };
    let is_unconfined = variable("YOLO")
        .map(|text| switch(text.trim()).map_err(|expected| refusal(&text, expected)))
        .transpose()?;
    Ok(KnownAgent {
        is_present: is_found || variable("BIN").is_some(),
        // Only a call can tell what a runner's node has.
        is_usable: is_found || settings.runner.is_some(),
        smart: (name == "codex").then(|| {
            (
                variable("SMART_MODEL").unwrap_or(SMART_MODEL.into()),
                variable("SMART_REASONING_EFFORT").unwrap_or(SMART_EFFORT.into()),
            )
        }),
        agent: BuiltInAgent {
            name: AgentName::of(name),
            program,
            model: variable("MODEL"),
            effort: variable("REASONING_EFFORT"),
            sandboxed: is_unconfined == Some(false),
        },
    })
}
