//! What one command offers to a run: the terms in its flags, its environment and the files of settings.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::model::secrets::{MASK, Masker};
use crate::model::{CheckoutId, Document, Layer, RawValue, Result};

/// One value of one setting.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Term {
    pub value: RawValue,
    pub layer: Layer,
    /// Set if the value holds a secret. Only this copy is stored or shown.
    pub masked: Option<RawValue>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Offer {
    /// By the setting's name, with the weakest layer first.
    pub values: BTreeMap<String, Vec<Term>>,
    /// What `looper.toml` says in `HEAD`.
    pub committed: BTreeMap<String, Term>,
    /// What it says in the last commit that `HEAD` shares with the run. In a new checkout, only a difference from that is
    /// an edit.
    pub shared: BTreeMap<String, Term>,
    /// The strongest layer that was read. What the layers above it said last time is not forgotten.
    pub strongest_layer: Layer,
    pub repository: CheckoutId,
    /// A hash of the checkout and its branch, which together decide which copy of `looper.toml` is on disk.
    pub place: String,
    pub files: TermFiles,
}

/// The files that terms name, as they were read for this command.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TermFiles {
    /// The names of the checks in each `hidden_checks` folder.
    pub hidden_checks: BTreeMap<PathBuf, Result<Vec<String>>>,
    /// The content of each `completion_doc`.
    pub criteria: BTreeMap<PathBuf, Result<Document>>,
}

impl Term {
    pub fn new(value: RawValue, layer: Layer, masker: &Masker) -> Self {
        let masked = Some(value.map(|text| masker.text(text))).filter(|masked| *masked != value);
        Self { value, layer, masked }
    }

    /// For a value that holds no secret, as if it had been given as a flag.
    pub fn flag(value: &str) -> Self {
        Self { value: value.into(), layer: Layer::Flag, masked: None }
    }

    pub fn shown(&self) -> &RawValue {
        self.masked.as_ref().unwrap_or(&self.value)
    }

    /// Whether it held a secret and was read back from the journal, so that its real value is not known.
    pub fn is_missing(&self) -> bool {
        self.masked.as_ref() == Some(&self.value)
    }

    /// Whether `other` is this value again, with its secret.
    pub fn is_given_again_by(&self, other: &Self) -> bool {
        self.masked.is_some() && (other.masked == self.masked || !self.secrets_in(other).is_empty())
    }

    /// The words of `other` that stand where this value is masked. This process may not know them to be secrets, so any
    /// word that could be one will do. The name of a variable cannot.
    pub fn secrets_in(&self, other: &Self) -> Vec<String> {
        let Some(masked) = &self.masked else { return Vec::new() };
        let pattern = regex::escape(&masked.to_string()).replace(&regex::escape(MASK), r#"([^\s$'"]{7,})"#);
        let value = other.value.to_string();
        let found =
            regex::Regex::new(&format!("^{pattern}$")).ok().and_then(|pattern| pattern.captures(&value));
        found
            .iter()
            .flat_map(|found| found.iter().skip(1).flatten())
            .map(|word| word.as_str().to_owned())
            .collect()
    }
}

impl Offer {
    /// An offer of nothing, which changes no term but still keeps a fetched run from loosening this machine's defaults.
    pub fn empty(repository: CheckoutId) -> Self {
        Self {
            values: BTreeMap::new(),
            committed: BTreeMap::new(),
            shared: BTreeMap::new(),
            strongest_layer: Layer::Default,
            repository,
            place: String::new(),
            files: TermFiles::default(),
        }
    }

    pub fn with_flag(mut self, name: &str, value: &str) -> Self {
        self.values.entry(name.to_owned()).or_default().push(Term::flag(value));
        self
    }

    pub fn strongest(&self, name: &str) -> Option<&Term> {
        self.values.get(name)?.last()
    }

    pub fn in_layer(&self, name: &str, layer: Layer) -> Option<&Term> {
        self.values.get(name)?.iter().rfind(|term| term.layer == layer)
    }

    /// Splits off the flags and variables, for a command that uses them for itself alone.
    pub fn split_off_command_line(&mut self) -> BTreeMap<String, Term> {
        self.strongest_layer = Layer::ProjectFile;
        let own = |(name, terms): (&String, &mut Vec<Term>)| {
            Some((name.clone(), terms.extract_if(.., |term| term.layer > Layer::ProjectFile).last()?))
        };
        self.values.iter_mut().filter_map(own).collect()
    }
}
