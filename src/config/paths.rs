//! Rewrites the paths in a setting so that they mean the same from any folder, and at any later start.

use std::path::{Path, PathBuf};

use super::layers::{Given, Layers};
use crate::model::{Definition, Layer, ProjectPath, RawValue, Syntax};

pub fn anchored(layers: &Layers, definition: &Definition, given: &Given) -> RawValue {
    let (project, value) = (&layers.project, &given.value);
    let absolute = |text: &str| {
        let path = match (Path::new(text).strip_prefix("~").ok(), std::env::home_dir()) {
            (Some(rest), Some(home)) => home.join(rest),
            _ if given.layer == Layer::ProjectFile => {
                project.root.join(project.folder.as_ref().map_or("", AsRef::as_ref)).join(text)
            }
            _ => PathBuf::from(text),
        };
        std::path::absolute(&path).unwrap_or(path)
    };
    let as_text = |path: &Path| path.to_string_lossy().into_owned();
    match definition.syntax {
        Syntax::Patterns => {
            let own = value
                .items()
                .into_iter()
                .map(|pattern| pattern_from_top(project.folder.as_ref(), pattern.trim_start_matches("./")));
            RawValue::List(
                own.chain(
                    layers.protected_by_top.iter().map(|pattern| pattern.trim_start_matches("./").into()),
                )
                .collect(),
            )
        }
        _ if value.is_blank() => value.clone(),
        Syntax::Program if !value.to_string().contains('/') => value.clone(),
        Syntax::Path(_) | Syntax::Program => value.map(|text| as_text(&absolute(text))),
        Syntax::Paths => RawValue::List(value.items()).map(|text| as_text(&absolute(text))),
        Syntax::ProjectFile => value.map(|text| {
            let path = absolute(text);
            as_text(
                path.canonicalize().as_deref().unwrap_or(&path).strip_prefix(&project.root).unwrap_or(&path),
            )
        }),
        _ => value.clone(),
    }
}

/// What a `.gitignore` in `folder` would mean by `pattern`, as the one at the top has to say it.
fn pattern_from_top(folder: Option<&ProjectPath>, pattern: &str) -> String {
    let Some(folder) = folder else { return pattern.to_owned() };
    let (negation, pattern) = pattern.strip_prefix('!').map_or(("", pattern), |rest| ("!", rest));
    let depth = if pattern.trim_end_matches('/').contains('/') { "" } else { "**/" };
    format!("{negation}/{}/{depth}{}", folder.as_pattern(), pattern.trim_start_matches('/'))
}
