//! Holds whatever JSON a test reads against its published schema.

use std::collections::HashMap;
use std::sync::LazyLock;

use boon::{Compiler, SchemaIndex, Schemas};
use serde_json::Value;

static SCHEMAS: LazyLock<(Schemas, HashMap<String, SchemaIndex>)> = LazyLock::new(|| {
    let (mut schemas, mut by_name) = (Schemas::new(), HashMap::new());
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/schemas")).unwrap() {
        let path = file.unwrap().path();
        let schema = Compiler::new().compile(path.to_str().unwrap(), &mut schemas).unwrap();
        by_name.insert(path.file_stem().unwrap().to_str().unwrap().to_owned(), schema);
    }
    (schemas, by_name)
});

/// Only parses the output of a command that has no schema.
#[track_caller]
pub fn conforming(name: &str, json: &str) -> Value {
    let (value, (schemas, by_name)) = (serde_json::from_str(json).expect(json), &*SCHEMAS);
    if let Some(schema) = by_name.get(name.trim_start_matches('-'))
        && let Err(error) = schemas.validate(&value, *schema)
    {
        panic!("{error:#}\nin {json}");
    }
    value
}
