//! The values that the user has given a run, and the rules by which a later command changes them.
//!
//! A flag is always a new value. A variable or a key in a file is new only if it differs from what the run saw there
//! last, so an unchanged `looper.toml` never takes back a flag of an earlier start.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::settings::formats::switch;
use crate::model::{
    AgentChoice, AgentName, Budget, CheckoutId, Definition, Layer, Offer, RawValue, RunSettings, Sharing,
    Term, text,
};

/// Each pair is two ways to fill one role, so a new value for one replaces the other.
const RIVALS: [[&str; 2]; 2] = [["agent", "agent_cmd"], ["review_agent", "review_agent_cmd"]];
const REMEMBERED_LAYERS: [Layer; 3] = [Layer::UserFile, Layer::ProjectFile, Layer::Environment];

#[derive(Clone, Debug, PartialEq)]
pub struct TermValues {
    /// By the setting's name.
    pub given: BTreeMap<String, Term>,
    /// For each setting and layer, hashes of the values that are not new. No entry means that the layer had no value.
    pub seen: BTreeMap<String, BTreeMap<Layer, BTreeSet<String>>>,
    /// The repository in which they were last used. In any other, the run is a fetched one.
    pub repository: CheckoutId,
    /// The repository in which the run was opened, once it has been fetched into another.
    pub origin: Option<CheckoutId>,
    /// As in [`Offer::place`].
    pub place: String,
}

/// One term that has changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TermChange {
    pub name: String,
    /// Null for the default. A secret is masked.
    pub from: Option<String>,
    pub to: Option<String>,
    /// Where the new value was given.
    pub layer: Layer,
}

impl TermValues {
    pub fn empty(repository: CheckoutId) -> Self {
        Self { given: BTreeMap::new(), seen: BTreeMap::new(), repository, origin: None, place: String::new() }
    }

    /// Takes the new values that `offer` has for the settings that are `wanted`.
    pub fn amend(&mut self, offer: &Offer, wanted: impl Fn(&Definition) -> bool) {
        let doubtful = self.doubtful_settings(offer);
        self.origin = self.origin_after(offer).cloned();
        let mut offer = offer.clone();
        for name in doubtful {
            offer.values.entry(name.to_owned()).or_default().retain(|term| term.layer != Layer::ProjectFile);
        }
        let offer = &offer;
        let worker_before = RIVALS[0].map(|name| self.given.get(name).map(|term| term.shown().clone()));
        let (has_moved, is_fetched) =
            (self.place != offer.place && !self.place.is_empty(), self.repository != offer.repository);
        for definition in RunSettings::DEFINITIONS {
            let name = definition.name;
            if has_moved {
                self.mark_as_seen(name, Layer::ProjectFile, offer.shared.get(name));
            }
            if is_fetched {
                self.mark_as_seen(name, Layer::UserFile, offer.in_layer(name, Layer::UserFile));
            }
            self.refill_secret(name, offer);
            let is_changed = wanted(definition) && self.take_new_value(name, offer);
            if is_fetched && !is_changed {
                self.limit_to_this_machine(definition, offer.strongest(name));
            }
            if wanted(definition) {
                self.remember(name, offer, has_moved);
            }
        }
        // The model of one agent means nothing to another.
        let worker = RIVALS[0].map(|name| self.given.get(name).map(|term| term.shown().clone()));
        if worker != worker_before {
            self.given.remove("model");
            self.given.extend(offer.strongest("model").map(|model| ("model".to_owned(), model.clone())));
        }
        (self.repository, self.place) = (offer.repository.clone(), offer.place.clone());
    }

    /// The settings with which an uncommitted `looper.toml` would loosen this machine's isolation. They do not count for a
    /// fetched run, since that brings its files with it.
    pub fn doubtful_settings(&self, offer: &Offer) -> Vec<&'static str> {
        let is_doubtful = |definition: &&Definition| {
            let Some(term) = offer.in_layer(definition.name, Layer::ProjectFile) else { return false };
            let loosens = match (definition.sharing, definition.is_list()) {
                (Sharing::Permission, true) => true,
                (Sharing::Permission, false) => !is_off(term),
                (Sharing::Restriction, false) => is_off(term),
                _ => false,
            };
            loosens && offer.committed.get(definition.name) != Some(term)
        };
        let is_away = self.origin_after(offer).is_some_and(|origin| *origin != offer.repository);
        RunSettings::DEFINITIONS
            .iter()
            .filter(|_| is_away)
            .filter(is_doubtful)
            .map(|definition| definition.name)
            .collect()
    }

    fn origin_after(&self, offer: &Offer) -> Option<&CheckoutId> {
        self.origin.as_ref().or((self.repository != offer.repository).then_some(&self.repository))
    }

    /// For an objective: takes what the controller that works on it has, where that is stricter or from a stronger layer.
    pub fn inherit(&mut self, controller: &Self) {
        let has_own_worker = RIVALS[0].iter().any(|name| {
            self.given.get(*name).is_some_and(|own| {
                own.layer == Layer::Flag
                    && controller.given.get(*name).is_none_or(|theirs| theirs.value != own.value)
            })
        });
        for definition in RunSettings::DEFINITIONS {
            let (name, Some(theirs)) = (definition.name, controller.given.get(definition.name)) else {
                continue;
            };
            let own_layer = [name]
                .into_iter()
                .chain(rival_of(name))
                .filter_map(|name| Some(self.given.get(name)?.layer))
                .max();
            match definition.sharing {
                Sharing::Own => {}
                _ if theirs.is_missing() || (name == "model" && has_own_worker) => {}
                Sharing::Restriction if !definition.is_list() && is_off(theirs) => {}
                Sharing::Restriction => self.take_stricter(definition, theirs),
                Sharing::Permission if !definition.is_list() => self.take_stricter(definition, theirs),
                _ if own_layer < Some(theirs.layer) => self.set(name, theirs.clone()),
                _ => {}
            }
        }
    }

    pub fn set(&mut self, name: &str, term: Term) {
        if let Some(rival) = rival_of(name).filter(|_| !term.value.is_blank()) {
            self.given.remove(rival);
        }
        self.given.insert(name.to_owned(), term);
    }

    /// The user's own command stays among the choices, so that they can come back to it.
    pub fn choose_worker(&mut self, agent: &AgentName, model: &str) {
        self.given.insert("model".into(), Term::flag(model));
        // `acp` stands for the command that the setting has already.
        if !agent.is_acp() {
            self.given.insert("agent".into(), Term::flag(agent.as_ref()));
        }
        if let Some(command) = self.given.get_mut("agent_cmd") {
            command.layer = command.layer.min(Layer::Environment);
            if AgentChoice::Command(String::new()).name() == *agent {
                self.given.retain(|name, _| name != "agent" && name != "model");
            }
        }
    }

    pub fn change_budget(&mut self, old: &Budget, new: &Budget) {
        let as_text = |Budget { cost_usd, tokens, runtime }: &Budget| {
            [
                cost_usd.unwrap_or(0.0).to_string(),
                tokens.unwrap_or(0).to_string(),
                format!("{}s", runtime.unwrap_or_default().as_secs_f64()),
            ]
        };
        for (name, (old, new)) in ["max_cost", "max_tokens", "max_runtime"]
            .into_iter()
            .zip(as_text(old).into_iter().zip(as_text(new)))
        {
            if old != new {
                self.set(name, Term::flag(&new));
            }
        }
    }

    pub fn changes_since(&self, earlier: &Self) -> Vec<TermChange> {
        let change = |definition: &Definition| {
            let [old, new] = [earlier, self].map(|values| values.given.get(definition.name));
            let [from, to] = [old, new].map(|term| term.map(|term| term.shown().to_string()));
            let layer = new.map_or(Layer::Default, |term| term.layer);
            (from != to).then(|| TermChange { name: definition.name.to_owned(), from, to, layer })
        };
        RunSettings::DEFINITIONS.iter().filter_map(change).collect()
    }

    /// A secret stays out of the journal even if this process does not know that it is one.
    fn refill_secret(&mut self, name: &str, offer: &Offer) {
        if let Some((own, offered)) = self.given.get_mut(name).zip(offer.strongest(name))
            && own.is_given_again_by(offered)
        {
            own.value = offered.value.clone();
        }
    }

    /// Returns whether the user has changed the setting on purpose.
    fn take_new_value(&mut self, name: &str, offer: &Offer) -> bool {
        let is_new = |layer| {
            layer <= offer.strongest_layer && !self.has_seen(name, layer, offer.in_layer(name, layer))
        };
        let own = self.given.get(name);
        let held = own.or_else(|| self.given.get(rival_of(name)?));
        let offered = offer.strongest(name).filter(|offered| !is_outranked(name, offered, offer));
        // The user's own file is for all projects, so an edit of it does not override what was given for this one.
        let is_given = offered.is_some_and(|offered| match offered.layer {
            Layer::Flag => true,
            Layer::UserFile if held.is_some_and(|held| held.layer > Layer::UserFile) => false,
            layer => is_new(layer),
        });
        let is_taken_back = own.is_some_and(|own| {
            matches!(own.layer, Layer::UserFile | Layer::ProjectFile)
                && offer.in_layer(name, own.layer).is_none()
                && is_new(own.layer)
        });
        match offered {
            Some(offered) if own.is_some_and(|own| own.is_given_again_by(offered)) => {}
            Some(offered) if is_given || is_taken_back || held.is_none() => self.set(name, offered.clone()),
            None if is_taken_back => drop(self.given.remove(name)),
            _ => {}
        }
        is_given || is_taken_back
    }

    fn limit_to_this_machine(&mut self, definition: &Definition, local: Option<&Term>) {
        match (definition.sharing, local) {
            (Sharing::Permission, Some(local)) if definition.is_list() => {
                self.set(definition.name, local.clone())
            }
            (Sharing::Permission, None) if definition.is_list() => drop(self.given.remove(definition.name)),
            // The default is on.
            (Sharing::Restriction, None)
                if !definition.is_list() && self.given.get(definition.name).is_some_and(is_off) =>
            {
                self.given.remove(definition.name);
            }
            (Sharing::Permission | Sharing::Restriction, Some(local)) => {
                self.take_stricter(definition, local)
            }
            _ => {}
        }
    }

    fn take_stricter(&mut self, definition: &Definition, other: &Term) {
        let Some(own) = self.given.get_mut(definition.name) else {
            return self.set(definition.name, other.clone());
        };
        if definition.is_list() {
            // The other's items come last, since in a list of patterns a later one can take back an earlier one.
            let (mut items, others) = (own.value.items(), other.value.items());
            if !items.ends_with(&others) {
                items.retain(|item| !others.contains(item));
                own.value = RawValue::List([items, others].concat());
            }
        } else if is_off(other) == (definition.sharing == Sharing::Permission) {
            *own = Term { layer: own.layer.max(other.layer), ..other.clone() };
        }
    }

    fn has_seen(&self, name: &str, layer: Layer, term: Option<&Term>) -> bool {
        let known = self.seen.get(name).and_then(|layers| layers.get(&layer));
        known.map_or(term.is_none(), |known| known.contains(&hash_of(term)))
    }

    fn mark_as_seen(&mut self, name: &str, layer: Layer, term: Option<&Term>) {
        if !self.has_seen(name, layer, term) {
            let known = self.seen.entry(name.to_owned()).or_default().entry(layer);
            known.or_insert_with(|| [hash_of(None)].into()).insert(hash_of(term));
        }
    }

    /// After a move the old values stay known, since the run is about to bring its own `looper.toml` here.
    fn remember(&mut self, name: &str, offer: &Offer, has_moved: bool) {
        for layer in REMEMBERED_LAYERS.into_iter().filter(|layer| *layer <= offer.strongest_layer) {
            let term = offer.in_layer(name, layer);
            if has_moved && layer == Layer::ProjectFile {
                self.mark_as_seen(name, layer, term);
                continue;
            }
            let layers = self.seen.entry(name.to_owned()).or_default();
            layers.remove(&layer);
            layers.extend(term.map(|term| (layer, [hash_of(Some(term))].into())));
        }
        self.seen.retain(|_, layers| !layers.is_empty());
    }
}

fn is_off(term: &Term) -> bool {
    switch(term.value.to_string().trim()) == Ok(false)
}

fn rival_of(name: &str) -> Option<&'static str> {
    RIVALS.iter().find(|pair| pair.contains(&name))?.iter().copied().find(|other| *other != name)
}

/// Between a name and a command in one layer, the command wins.
fn is_outranked(name: &str, term: &Term, offer: &Offer) -> bool {
    let rival =
        rival_of(name).and_then(|rival| offer.strongest(rival)).filter(|rival| !rival.value.is_blank());
    let is_command = name.ends_with("_cmd");
    rival.is_some_and(|rival| (rival.layer, !is_command) > (term.layer, is_command))
}

/// Of the masked value, since a hash could give a weak secret away.
fn hash_of(term: Option<&Term>) -> String {
    term.map(|term| text::digest(term.shown().to_string().as_bytes())).unwrap_or_default()
}

impl fmt::Display for TermChange {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { name, from, to, layer } = self;
        match to {
            Some(to) if to.is_empty() => write!(f, "{name} is now empty, from {layer}")?,
            Some(to) => write!(f, "{name} is now `{}`, from {layer}", text::headline(to))?,
            None => write!(f, "{name} is back to its default")?,
        }
        from.iter().try_for_each(|from| write!(f, " (it was `{}`)", text::headline(from)))
    }
}
