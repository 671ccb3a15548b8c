//! Collects each setting's value as text, with where it came from.

use std::collections::BTreeMap;
use std::fmt;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::definitions::{DEFINITIONS, Definition, Kind, agent_variables};
use crate::model::secrets::MASK;
use crate::model::{Context, Price, Problem, Result, SETTINGS_FILE, text};

/// The settings that were given on the command line, by name.
pub type Flags = BTreeMap<&'static str, String>;

/// From the weakest to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Default,
    UserFile,
    ProjectFile,
    Environment,
    Flag,
}

#[derive(Clone, Debug)]
pub struct Given {
    pub text: String,
    pub rank: Rank,
    /// The flag, variable or file.
    pub origin: String,
}

#[derive(Debug, Default)]
pub struct Layers {
    given: BTreeMap<String, Given>,
    /// The names of the built-in agents.
    pub(super) agents: Vec<&'static str>,
    pub(super) prices: BTreeMap<String, Price>,
}

impl Layers {
    pub fn load(project: &Path, flags: &Flags, agents: Vec<&'static str>) -> Result<Self> {
        let mut layers = Self { agents, ..Self::defaults() };
        if let Some(file) = users_file() {
            layers.add_file(&file, Rank::UserFile)?;
        }
        layers.add_file(&project.join(SETTINGS_FILE), Rank::ProjectFile)?;
        for definition in DEFINITIONS {
            if let Some((variable, text)) =
                definition.variables().find_map(|name| Some((name.clone(), variable(&name)?)))
            {
                layers.set(definition.name, text, Rank::Environment, variable);
            }
            if let Some(text) = flags.get(definition.name) {
                layers.set(definition.name, text.clone(), Rank::Flag, format!("--{}", definition.flag()));
            }
        }
        for name in agent_variables(&layers.agents) {
            if let Some(text) = variable(&name) {
                layers.set(&name, text, Rank::Environment, name.clone());
            }
        }
        Ok(layers)
    }

    /// Only the project's own file, so that no setting of the user's can bring in a real agent.
    pub fn of_project_alone(project: &Path) -> Result<Self> {
        let mut layers = Self::defaults();
        layers.add_file(&project.join(SETTINGS_FILE), Rank::ProjectFile)?;
        Ok(layers)
    }

    /// A project in a monorepo keeps what the top's file says of these, unless it says otherwise itself.
    pub fn inherit_defences(&mut self, top: &Self) {
        for name in ["sandbox", "sandbox_writable", "check_network", "hide_env", "keep_env"] {
            let is_weaker = |given: &Given| given.rank < Rank::ProjectFile;
            if let Some(given) =
                top.get(name).filter(|given| !is_weaker(given) && self.get(name).is_none_or(is_weaker))
            {
                self.given.insert(name.into(), given.clone());
            }
        }
    }

    /// A field that was left empty is not set.
    pub(super) fn of_form(fields: &Flags) -> Self {
        let mut layers = Self::default();
        for (name, text) in fields.iter().filter(|(_, text)| !text.trim().is_empty()) {
            layers.set(name, text.trim().into(), Rank::Flag, "this form".into());
        }
        layers
    }

    pub(super) fn defaults() -> Self {
        let mut layers = Self::default();
        for definition in DEFINITIONS {
            if let Some(default) = definition.default {
                layers.set(definition.name, default.into(), Rank::Default, "default".into());
            }
        }
        layers
    }

    pub(super) fn set(&mut self, name: &str, text: String, rank: Rank, origin: String) {
        self.given.insert(name.to_owned(), Given { text, rank, origin });
    }

    fn add_file(&mut self, path: &Path, rank: Rank) -> Result<()> {
        let bytes = match std::fs::read(path) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                return Ok(());
            }
            read => read.cannot_at("read", path)?,
        };
        let origin = path.display().to_string();
        let table: toml::Table =
            encoding_rs::UTF_8.decode(&bytes).0.parse().map_err(|error: toml::de::Error| {
                Problem::new(format!("{origin}: {}", error.to_string().trim_end()), "Correct that line.")
            })?;
        for (key, value) in table {
            if key == "prices" {
                self.prices.extend(prices(value, &origin)?);
                continue;
            }
            let definition = definition_of(&key)
                .map_err(|problem| Problem { cause: format!("{origin}: {problem}"), ..problem })?;
            let text = as_text(&value, definition.kind).ok_or_else(|| {
                let shape = if definition.kind == Kind::List { "a list of paths" } else { "one value" };
                Problem::new(
                    format!("{origin}: {key} cannot be this {}", value.type_str()),
                    format!("Give it {shape}."),
                )
            })?;
            self.set(definition.name, text, rank, origin.clone());
        }
        Ok(())
    }

    /// Every setting, and those of the agents' own variables that are set.
    pub fn all(&self) -> Vec<(String, Option<Given>)> {
        let variables = agent_variables(&self.agents).into_iter().filter(|name| self.get(name).is_some());
        let names = DEFINITIONS.iter().map(|definition| definition.name.to_owned()).chain(variables);
        let shown = |name: &str| {
            let given = self.get(name)?.clone();
            let is_secret = definition_of(name).is_ok_and(|setting| setting.is_secret(&given.text));
            Some(if is_secret { Given { text: MASK.into(), ..given } } else { given })
        };
        names.map(|name| (name.clone(), shown(&name))).collect()
    }

    pub(super) fn get(&self, name: &str) -> Option<&Given> {
        self.given.get(name)
    }

    /// Reads a setting with `parse`, which says what it expected when it fails.
    pub(super) fn read<T, E: fmt::Display>(
        &self,
        name: &str,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> Result<Option<T>> {
        let Some(Given { text, origin, .. }) = self.get(name) else { return Ok(None) };
        parse(text.trim()).map(Some).map_err(|expected| {
            Problem::new(format!("{name} cannot be {text:?} (from {origin})"), format!("Give {expected}."))
        })
    }
}

/// One line for each setting, with its origin.
impl fmt::Display for Layers {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.all().iter().try_for_each(|(name, given)| match given {
            Some(given) => writeln!(
                f,
                "  {name:<21} {} ({})",
                text::one_line(&given.text),
                text::one_line(&given.origin)
            ),
            None => writeln!(f, "  {name:<21} not set"),
        })
    }
}

pub fn definition_of(name: &str) -> Result<&'static Definition> {
    DEFINITIONS.iter().find(|definition| definition.name == name).ok_or_else(|| {
        let remedy = match text::nearest(name, DEFINITIONS.iter().map(|definition| definition.name)) {
            Some(name) => format!("Did you mean \"{name}\"?"),
            None => "`looper --help` lists the settings.".to_owned(),
        };
        Problem::new(format!("unknown setting {name:?}"), remedy)
    })
}

pub fn users_file() -> Option<PathBuf> {
    xdg_dir("XDG_CONFIG_HOME", ".config").map(|folder| folder.join("looper/config.toml"))
}

fn prices(table: toml::Value, origin: &str) -> Result<BTreeMap<String, Price>> {
    let refuse = |why: &str| {
        Problem::new(
            format!("{origin}: cannot read prices: {}", text::headline(why)),
            "Give each model a table [prices.\"MODEL\"] with input and output, and perhaps cache_read and \
             cache_write, in dollars for a million tokens.",
        )
    };
    let prices: BTreeMap<String, Price> = table.try_into().map_err(|error| refuse(&error.to_string()))?;
    for (model, price) in &prices {
        let figures = [Some(price.input), Some(price.output), price.cache_read, price.cache_write];
        if figures.into_iter().flatten().any(|dollars| !(0.0..1e9).contains(&dollars)) {
            return Err(refuse(&format!("a price of {model} is out of range")));
        }
    }
    Ok(prices)
}

fn as_text(value: &toml::Value, kind: Kind) -> Option<String> {
    match value {
        toml::Value::String(text) => Some(text.clone()),
        toml::Value::Integer(number) => Some(number.to_string()),
        toml::Value::Float(number) => Some(number.to_string()),
        toml::Value::Boolean(switch) => Some(switch.to_string()),
        toml::Value::Array(items) if kind == Kind::List => {
            Some(items.iter().map(toml::Value::as_str).collect::<Option<Vec<_>>>()?.join(","))
        }
        _ => None,
    }
}

/// An empty variable counts as unset.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|text| !text.is_empty())
}

pub fn xdg_dir(variable: &str, under_home: &str) -> Option<PathBuf> {
    let given = std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    given.or_else(|| Some(std::env::home_dir()?.join(under_home)))
}
