//! Keeps `docs/schemas` current. `LOOPER_UPDATE_SCHEMAS=1 cargo test --lib schemas` writes them anew.

use std::path::Path;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};

use super::doctor::Checkup;
use crate::model::{Build, Event};
use crate::report::output::activity::LiveEvent;
use crate::report::output::logs::Log;
use crate::report::run::status::StatusReport;
use crate::report::task::changes::Change;
use crate::report::task::inspection::Inspection;

/// A line of `looper events --json`. Only `--follow` adds live ones.
#[derive(JsonSchema)]
#[schemars(untagged)]
#[expect(dead_code, reason = "only its schema is wanted")]
enum EventLine {
    Journalled(Box<Event>),
    Live(Box<LiveEvent>),
}

pub fn of<T: JsonSchema>() -> Schema {
    SchemaSettings::draft2020_12().for_serialize().into_generator().into_root_schema_for::<T>()
}

#[test]
fn the_published_schemas_are_those_of_the_reports() {
    for (name, schema) in [
        ("status", of::<StatusReport>()),
        ("report", of::<crate::report::RunReport>()),
        ("inspect", of::<Inspection>()),
        ("events", of::<EventLine>()),
        ("tail", of::<Log>()),
        ("diff", of::<Vec<Change>>()),
        ("prove", of::<crate::report::ProofReport>()),
        ("doctor", of::<Checkup>()),
        ("version", of::<Build>()),
        ("schedule", of::<Vec<crate::report::run::schedules::ScheduleLine>>()),
    ] {
        require_current(name, &schema);
    }
}

pub fn require_current(name: &str, schema: &Schema) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("docs/schemas/{name}.json"));
    let text = format!("{:#}\n", schema.as_value());
    if std::env::var_os("LOOPER_UPDATE_SCHEMAS").is_some() {
        std::fs::write(&path, &text).unwrap();
    }
    assert!(
        std::fs::read_to_string(&path).unwrap() == text,
        "{name}.json is out of date; see src/report/schemas.rs"
    );
}
