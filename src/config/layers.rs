//! Collects each setting's values as they were written, with where each came from.

use std::collections::BTreeMap;
use std::fmt;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::as_typed::toml_text;
use crate::model::secrets::MASK;
use crate::model::settings::formats::switch;
use crate::model::{
    Context, Definition, Layer, Price, Problem, ProjectPath, RawValue, Result, Sharing, Syntax, Term,
    definitions, text,
};

/// The settings that were given on the command line, by name.
pub type Flags = BTreeMap<&'static str, String>;

#[derive(Clone, Debug)]
pub struct ProjectFolders {
    /// The top of the checkout.
    pub root: PathBuf,
    /// Where the project is, in a repository that holds several.
    pub folder: Option<ProjectPath>,
}

#[derive(Clone, Debug)]
pub struct Given {
    pub value: RawValue,
    pub layer: Layer,
    /// The flag, variable or file.
    pub origin: String,
}

#[derive(Debug)]
pub struct Layers {
    /// By name, with the weakest layer first.
    pub(super) given: BTreeMap<String, Vec<Given>>,
    /// `protect` in the file at the top of a repository, which holds for every project in it.
    pub(super) protected_by_top: Vec<String>,
    pub(super) project: ProjectFolders,
    /// The names of the built-in agents.
    pub(super) agents: Vec<&'static str>,
    pub(super) prices: BTreeMap<String, Price>,
}

impl Layers {
    pub fn empty(project: ProjectFolders, agents: Vec<&'static str>) -> Self {
        Self {
            given: BTreeMap::new(),
            protected_by_top: Vec::new(),
            project,
            agents,
            prices: BTreeMap::new(),
        }
    }

    pub fn load(project: ProjectFolders, flags: &Flags, agents: Vec<&'static str>) -> Result<Self> {
        let mut layers = Self::empty(project, agents);
        if let Some(path) = users_file() {
            layers.add_file(&path, read_if_present(&path)?, Layer::UserFile)?;
        }
        let root = layers.project.root.clone();
        layers = layers.with_project_files(|path| read_if_present(&root.join(path.as_ref())))?;
        let variable =
            |name: String| Some((std::env::var(&name).ok().filter(|text| !text.is_empty())?, name));
        for definition in definitions() {
            if let Some((text, name)) = definition.variables().find_map(variable) {
                layers.add(definition.name, text.as_str().into(), Layer::Environment, name);
            }
            if let Some(text) = flags.get(definition.name) {
                layers.add(
                    definition.name,
                    text.as_str().into(),
                    Layer::Flag,
                    format!("--{}", definition.flag()),
                );
            }
        }
        for (text, name) in agent_variables(&layers.agents).into_iter().filter_map(variable) {
            layers.add(&name.clone(), text.as_str().into(), Layer::Environment, name);
        }
        Ok(layers)
    }

    /// Adds the project's `looper.toml`. A project in a larger repository also keeps the isolation that the file at the
    /// top asks for, unless its own says otherwise. `read` gets paths from the top.
    pub fn with_project_files(
        mut self,
        read: impl Fn(&ProjectPath) -> Result<Option<Vec<u8>>>,
    ) -> Result<Self> {
        let (name, root) = (ProjectPath::settings_file(), self.project.root.clone());
        let own = name.inside(self.project.folder.as_ref());
        if self.project.folder.is_some() {
            let mut top = Self::empty(self.project.clone(), Vec::new());
            top.add_file(&root.join(name.as_ref()), read(&name)?, Layer::ProjectFile)?;
            self.protected_by_top = top
                .given
                .remove("protect")
                .into_iter()
                .flatten()
                .flat_map(|given| given.value.items())
                .collect();
            for definition in definitions()
                .filter(|setting| matches!(setting.sharing, Sharing::Restriction | Sharing::Permission))
            {
                self.given
                    .entry(definition.name.into())
                    .or_default()
                    .extend(top.strongest(definition.name).cloned());
            }
        }
        self.add_file(&root.join(own.as_ref()), read(&own)?, Layer::ProjectFile)?;
        Ok(self)
    }

    /// For display: puts the terms that a run has kept from earlier starts in the place of the values that they beat.
    pub fn with_kept_terms(mut self, kept: impl IntoIterator<Item = (String, Term)>) -> Self {
        for (name, term) in kept {
            self.add(
                &name,
                term.shown().clone(),
                term.layer,
                format!("kept by the run, from {}", term.layer),
            );
        }
        self
    }

    pub(super) fn add(&mut self, name: &str, value: RawValue, layer: Layer, origin: String) {
        self.given.entry(name.to_owned()).or_default().push(Given { value, layer, origin });
    }

    /// Whether any layer gives this setting a value.
    pub fn has(&self, name: &str) -> bool {
        self.strongest(name).is_some()
    }

    pub(super) fn strongest(&self, name: &str) -> Option<&Given> {
        self.given.get(name)?.last()
    }

    fn add_file(&mut self, path: &Path, content: Option<Vec<u8>>, layer: Layer) -> Result<()> {
        let (Some(content), origin) = (content, path.display().to_string()) else { return Ok(()) };
        let in_file = |Problem { cause, remedy }| Problem::new(format!("{origin}: {cause}"), remedy);
        let table: toml::Table =
            toml_text(&origin, &content)?.parse().map_err(|error: toml::de::Error| {
                in_file(Problem::new(error.to_string().trim_end(), "Correct that line."))
            })?;
        for (key, value) in table {
            if key == "prices" {
                self.prices.extend(prices(value).map_err(in_file)?);
                continue;
            }
            let definition = definition_of(&key).map_err(in_file)?;
            let Some(raw) = as_raw(&value, definition) else {
                let shape = if definition.is_list() { "a list of paths" } else { "one value" };
                return Err(in_file(Problem::new(
                    format!("{key} cannot be this {}", value.type_str()),
                    format!("Give it {shape}."),
                )));
            };
            self.add(definition.name, raw, layer, origin.clone());
        }
        Ok(())
    }

    /// Every setting with its value and origin, and then those of the agents' own variables that are set.
    pub fn all(&self) -> Vec<(String, Option<(String, String)>)> {
        let shown = |given: &Given| (given.value.to_string(), given.origin.clone());
        let settings = definitions().map(|definition| {
            let value = self
                .strongest(definition.name)
                .map(shown)
                .or(definition.default.map(|text| (text.into(), "default".into())));
            let hidden = |(text, origin): (String, String)| {
                (if is_secret(definition, &text) { MASK.into() } else { text }, origin)
            };
            (definition.name.to_owned(), value.map(hidden))
        });
        let variables = agent_variables(&self.agents)
            .into_iter()
            .filter_map(|name| Some((name.clone(), Some(shown(self.strongest(&name)?)))));
        settings.chain(variables).collect()
    }
}

/// The settings that something has given a value, each with its origin.
impl fmt::Display for Layers {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let given = self.all().into_iter().filter(|(name, _)| self.has(name));
        let given = Vec::from_iter(given.filter_map(|(name, given)| Some((name, given?))));
        let Some(width) = given.iter().map(|(name, _)| name.len()).max() else {
            return f.write_str("Every setting has its default.");
        };
        f.write_str("Settings that are not left to their defaults:")?;
        given.iter().try_for_each(|(name, (value, origin))| {
            write!(f, "\n  {name:width$}  {} ({})", text::one_line(value), text::one_line(origin))
        })
    }
}

pub fn is_secret(definition: &Definition, value: &str) -> bool {
    definition.syntax == Syntax::SwitchOrSecret && switch(value).is_err()
}

pub fn definition_of(name: &str) -> Result<&'static Definition> {
    definitions().find(|definition| definition.name == name).ok_or_else(|| {
        let remedy = match text::nearest(name, definitions().map(|definition| definition.name)) {
            Some(name) => format!("Did you mean \"{name}\"?"),
            None => "`looper help settings` lists them.".to_owned(),
        };
        Problem::new(format!("unknown setting {name:?}"), remedy)
    })
}

pub fn users_file() -> Option<PathBuf> {
    xdg_dir("XDG_CONFIG_HOME", ".config").map(|folder| folder.join("looper/config.toml"))
}

pub fn xdg_dir(variable: &str, under_home: &str) -> Option<PathBuf> {
    let given = std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    given.or_else(|| Some(std::env::home_dir()?.join(under_home)))
}

pub(super) fn read_if_present(path: &Path) -> Result<Option<Vec<u8>>> {
    match std::fs::read(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        read => read.map(Some).cannot_at("read", path),
    }
}

/// The variables that belong to one agent and have no flag.
fn agent_variables(agents: &[&str]) -> Vec<String> {
    const OF_CODEX: [&str; 4] =
        ["CODEX_REASONING_EFFORT", "CODEX_SMART_MODEL", "CODEX_SMART_REASONING_EFFORT", "CODEX_YOLO"];
    let of_each =
        agents.iter().flat_map(|agent| ["BIN", "MODEL"].map(|end| format!("{}_{end}", agent.to_uppercase())));
    of_each.chain(OF_CODEX.map(String::from)).collect()
}

fn prices(table: toml::Value) -> Result<BTreeMap<String, Price>> {
    let refuse = |why: &str| {
        Problem::new(
            format!("cannot read prices: {}", text::headline(why)),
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

fn as_raw(value: &toml::Value, definition: &Definition) -> Option<RawValue> {
    match value {
        toml::Value::String(text) => Some(text.as_str().into()),
        toml::Value::Integer(_) | toml::Value::Float(_) | toml::Value::Boolean(_) => {
            Some(RawValue::Text(value.to_string()))
        }
        toml::Value::Array(items) if definition.is_list() => items
            .iter()
            .map(|item| item.as_str().map(String::from))
            .collect::<Option<_>>()
            .map(RawValue::List),
        _ => None,
    }
}
