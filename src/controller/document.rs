//! A file of the user's words, as it goes into a request or a prompt.

use std::path::Path;

use crate::backlog;
use crate::model::secrets::Masker;
use crate::model::{Document, Problem, Result, text};

const LARGEST: usize = 1 << 20;

pub fn read_document(path: &Path, masker: &Masker) -> Result<Document> {
    let unusable = |why: &str| {
        Problem::new(format!("cannot use {}: {why}", path.display()), "Name a text file of at most 1 MB.")
    };
    let bytes = backlog::read(path).map_err(|error| unusable(&error.to_string()))?;
    if bytes.len() > LARGEST {
        return Err(unusable("it is too large"));
    }
    match text::decode(&path.display().to_string(), &bytes)? {
        text if text.contains('\0') => Err(unusable("it is not text in UTF-8")),
        text if text.trim().is_empty() => Err(unusable("it is empty")),
        text => Ok(Document {
            name: path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            text: masker.text(&text),
        }),
    }
}
