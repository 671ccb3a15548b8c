//! Keeps the tables in `docs/reference/configuration.md` equal to the declarations. `LOOPER_UPDATE_DOCS=1 cargo test` rewrites them.

use crate::model::{ControllerSettings, Definition, RunSettings};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/reference/configuration.md");
const HEADER: &str = "| Setting | Default | Meaning |\n|---|---|---|\n";

fn table(definitions: &[Definition]) -> String {
    let row = |setting: &Definition| {
        let name = setting
            .page
            .map_or(format!("`{}`", setting.name), |page| format!("[`{}`]({page})", setting.name));
        let default = setting.default.map(|value| format!("`{value}` ")).unwrap_or_default();
        let also = setting.other_variable.map(|variable| format!(". Also `{variable}`")).unwrap_or_default();
        format!("| {name} | {default}| {}{also} |\n", setting.help().replace('*', "\\*"))
    };
    HEADER.to_owned() + &definitions.iter().map(row).collect::<String>()
}

#[test]
fn the_manual_lists_every_setting_as_it_is_declared() {
    let page = std::fs::read_to_string(PAGE).unwrap();
    let mut parts = page.split(HEADER);
    let mut expected = parts.next().unwrap().to_owned();
    for definitions in [RunSettings::DEFINITIONS, ControllerSettings::DEFINITIONS] {
        let (_, after_the_table) =
            parts.next().expect("the page has two tables of settings").split_once("\n\n").unwrap();
        expected += &format!("{}\n{after_the_table}", table(definitions));
    }
    if std::env::var_os("LOOPER_UPDATE_DOCS").is_some() {
        std::fs::write(PAGE, &expected).unwrap();
    } else {
        assert!(
            page == expected,
            "docs/reference/configuration.md is out of date; run LOOPER_UPDATE_DOCS=1 cargo test --lib reference"
        );
    }
}
