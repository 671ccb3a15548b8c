//! A setting's value as the user wrote it.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Where a value was given, from the weakest place to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Layer {
    Default,
    UserFile,
    ProjectFile,
    Environment,
    Flag,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum RawValue {
    Text(String),
    /// Already split, so an item may hold a comma.
    List(Vec<String>),
}

impl RawValue {
    /// A text is split at each comma that is neither escaped nor inside the brackets of a glob.
    pub fn items(&self) -> Vec<String> {
        let items = match self {
            Self::List(items) => items.iter().map(String::as_str).collect(),
            Self::Text(text) => {
                let (mut depth, mut is_escaped) = (0_usize, false);
                let is_separator = |c: char| {
                    let was_escaped = std::mem::take(&mut is_escaped);
                    match c {
                        _ if was_escaped => {}
                        '\\' => is_escaped = true,
                        '{' | '[' => depth += 1,
                        '}' | ']' => depth = depth.saturating_sub(1),
                        _ => return c == ',' && depth == 0,
                    }
                    false
                };
                text.split(is_separator).collect::<Vec<_>>()
            }
        };
        items
            .into_iter()
            .map(str::trim)
            .filter(|item| !item.is_empty())
            .map(|item| item.replace("\\,", ","))
            .collect()
    }

    pub fn map(&self, change: impl Fn(&str) -> String) -> Self {
        match self {
            Self::Text(text) => Self::Text(change(text)),
            Self::List(items) => Self::List(items.iter().map(|item| change(item)).collect()),
        }
    }

    pub fn is_blank(&self) -> bool {
        self.to_string().trim().is_empty()
    }
}

impl From<&str> for RawValue {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl fmt::Display for RawValue {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Text(text) => f.write_str(text),
            Self::List(items) => {
                // As a text that `items` would split in the same way.
                let escaped = |item: &String| {
                    if Self::from(item.as_str()).items().len() > 1 {
                        item.replace(',', "\\,")
                    } else {
                        item.clone()
                    }
                };
                f.write_str(&items.iter().map(escaped).collect::<Vec<_>>().join(","))
            }
        }
    }
}

impl fmt::Display for Layer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Default => "the default",
            Self::UserFile => "your config.toml",
            Self::ProjectFile => "looper.toml",
            Self::Environment => "a variable",
            Self::Flag => "a flag",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_comma_in_a_text_separates_items() {
        assert_eq!(
            RawValue::from(r"a, *.{snap,golden},b\,c.csv,[,x]y,").items(),
            ["a", "*.{snap,golden}", "b,c.csv", "[,x]y"]
        );
        assert_eq!(RawValue::List(vec!["a,b.csv".into()]).items(), ["a,b.csv"]);
    }
}
