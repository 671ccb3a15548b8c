//! Changes one setting in a file, and keeps its comments and layout.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use toml_edit::{DocumentMut, Item, Value};

use super::layers::{Layers, Rank};
use super::resolve::{items, resolve, switch};
use super::{Definition, Kind};
use crate::model::{Context, Problem, Result};

/// By itself, so that a mistake in another setting can still be mended.
pub fn require_valid(
    project: &Path,
    setting: &Definition,
    text: &str,
    agents: Vec<&'static str>,
) -> Result<()> {
    let mut layers = Layers::defaults();
    layers.agents = agents;
    // Without it, `check_network` could never be turned off.
    layers.set("sandbox", "on".into(), Rank::Default, String::new());
    layers.set(setting.name, text.into(), Rank::ProjectFile, "the command line".into());
    resolve(&layers, project).map(drop)
}

/// With no `text`, the setting is taken out.
pub fn store(path: &Path, setting: &Definition, text: Option<&str>) -> Result<()> {
    let old = match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
        read => read.cannot_at("read", path)?,
    };
    let mut file: DocumentMut = old
        .parse()
        .map_err(|error| Problem::new(format!("{}: {error}", path.display()), "Correct that line."))?;
    match (
        text.map(|text| typed(setting.kind, text)),
        file.get_mut(setting.name).and_then(Item::as_value_mut),
    ) {
        (Some(mut new), Some(old)) => {
            new.decor_mut().clone_from(old.decor());
            *old = new;
        }
        (Some(new), None) => file[setting.name] = new.into(),
        (None, _) => drop(file.remove(setting.name)),
    }
    fs::create_dir_all(path.parent().unwrap_or(path))
        .and_then(|()| fs::write(path, file.to_string()))
        .cannot_at("write", path)
}

fn typed(kind: Kind, text: &str) -> Value {
    match kind {
        Kind::Switch => (switch(text) == Ok(true)).into(),
        Kind::List => items(text).collect(),
        Kind::Value("N") => text.parse::<i64>().map_or(text.into(), Value::from),
        Kind::Value(_) | Kind::SwitchOrSecret => text.into(),
    }
}
