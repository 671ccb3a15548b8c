//! A file or a folder that may hold a plan.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use jsonc_parser::ast;
use regex::Regex;
use serde_json::Value;

use crate::backlog::{json_text, limits};
use crate::model::text::constant_regex;
use crate::model::{Problem, Result, is_markdown};

pub struct Input {
    pub path: PathBuf,
    /// As messages name it.
    pub name: String,
    /// Empty for a folder.
    pub text: String,
    /// Absent unless it is a JSON or a YAML file.
    pub data: Option<Value>,
    /// Which of Task Master's lists is wanted.
    pub tag: Option<String>,
}

/// Where tools keep their plan, from the folder that a user would name.
const PLAN_FILES: &[&str] =
    &["issues.jsonl", "tasks/tasks.json", "tasks.json", "tasks.md", "prd.json", "tasks.yaml"];

/// The plan's own file or folder if `path` is a folder that has one, and otherwise `path`.
pub fn plan_in(path: &Path) -> PathBuf {
    let file = PLAN_FILES.iter().map(|name| path.join(name)).find(|file| file.is_file());
    file.or(Some(path.join("tasks")).filter(|folder| folder.is_dir())).unwrap_or_else(|| path.to_owned())
}

impl Input {
    pub fn read(path: &Path, name: &str, tag: Option<&str>) -> Result<Self> {
        let text = if path.is_dir() { String::new() } else { read_text(path, name)? };
        let mut input = Self {
            path: path.to_owned(),
            name: name.to_owned(),
            text,
            data: None,
            tag: tag.map(String::from),
        };
        if input.has_extension(&["yaml", "yml"]) {
            let invalid =
                |why| Problem::new(format!("{name}: invalid YAML: {why}"), "Correct the YAML there.");
            input.data = Some(yaml(&input.text).map_err(invalid)?);
        } else if input.is_json() {
            let json = json_text::without_fence(&input.text);
            input.data = Some(json_text::parse(name, &json)?.map(as_written).unwrap_or_default());
        }
        Ok(input)
    }

    pub fn has_extension(&self, extensions: &[&str]) -> bool {
        let extension = self.path.extension().unwrap_or_default();
        extensions.iter().any(|one| extension.eq_ignore_ascii_case(one))
    }

    fn is_json(&self) -> bool {
        let start = self.text.trim_start();
        let looks_so = start.strip_prefix('[').unwrap_or(start).trim_start().starts_with('{');
        self.has_extension(&["json", "jsonc", "json5"])
            || (looks_so && !is_markdown(&self.name) && !self.has_extension(&["jsonl"]))
    }
}

pub fn read_text(path: &Path, name: &str) -> Result<String> {
    let unreadable = |error| Problem::new(format!("cannot read {name}: {error}"), "Check the name.");
    limits::decode(name, &limits::read(path).map_err(unreadable)?)
}

pub fn yaml(text: &str) -> Result<Value, String> {
    // The id `1.10` is not the number 1.1.
    static ID: LazyLock<Regex> = LazyLock::new(|| {
        constant_regex(r"(?mR)((?:\bid:|^\s*-|[\[,])[ \t]*)(\d+\.\d*[1-9]0+)([ \t]*(?:$|[,\]}]))")
    });
    serde_saphyr::from_str(&ID.replace_all(text, "$1'$2'$3"))
        .map_err(|error| error.without_snippet().to_string())
}

/// A number with a point becomes text, since the id `1.10` is not `1.1`.
fn as_written(value: ast::Value) -> Value {
    match value {
        ast::Value::NumberLit(number) if number.value.contains('.') => {
            number.value.trim_end_matches(".0").into()
        }
        ast::Value::Array(array) => array.elements.into_iter().map(as_written).collect(),
        ast::Value::Object(object) => object
            .properties
            .into_iter()
            .map(|field| (field.name.into_string(), as_written(field.value)))
            .collect(),
        other => other.into(),
    }
}
