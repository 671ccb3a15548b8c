//! Changes one setting in a file, and keeps its comments and layout.

use std::fs;
use std::path::Path;

use toml_edit::{DocumentMut, Item, Value};

use super::as_typed::toml_text;
use super::layers::read_if_present;
use crate::model::settings::formats::switch;
use crate::model::{Context, Definition, Problem, RawValue, Result, Syntax, text};

/// With no `value`, the setting is taken out.
pub fn store(path: &Path, setting: &Definition, value: Option<&str>) -> Result<()> {
    let bytes = read_if_present(path)?.unwrap_or_default();
    let old = toml_text(&path.display().to_string(), &bytes)?;
    let mut file: DocumentMut = old
        .parse()
        .map_err(|error| Problem::new(format!("{}: {error}", path.display()), "Correct that line."))?;
    match (value.map(|text| typed(setting, text)), file.get_mut(setting.name).and_then(Item::as_value_mut)) {
        (Some(mut new), Some(old)) => {
            new.decor_mut().clone_from(old.decor());
            *old = new;
        }
        (Some(new), None) => file[setting.name] = new.into(),
        (None, _) => drop(file.remove(setting.name)),
    }
    fs::create_dir_all(path.parent().unwrap_or(path))
        .and_then(|()| fs::write(path, text::encode_like(&bytes, &file.to_string())))
        .cannot_at("write", path)
}

fn typed(setting: &Definition, text: &str) -> Value {
    match setting.syntax {
        _ if setting.is_list() => RawValue::from(text).items().into_iter().collect(),
        Syntax::Switch => (switch(text) == Ok(true)).into(),
        Syntax::SwitchOrName => switch(text).map_or(text.into(), Value::from),
        Syntax::Number => text.parse::<i64>().map_or(text.into(), Value::from),
        _ => text.into(),
    }
}
