//! Codex applies a project's `.codex` folder only where the user has trusted its path, and a workspace has another path.

use std::path::{Path, PathBuf};

use toml::{Table, Value};

/// The argument for `-c` that trusts or distrusts the folders of `workspace` as `config` does those of the checkout.
/// The first of `checkouts` that has an entry for a folder decides.
pub fn as_in_checkout(config: &str, checkouts: &[PathBuf], workspace: &Path) -> Option<String> {
    let config: Table = config.parse().ok()?;
    let mut projects = Table::new();
    for checkout in checkouts {
        for (folder, entry) in config.get("projects")?.as_table()? {
            let folder = Path::new(folder).canonicalize().unwrap_or_else(|_| folder.into());
            let (Ok(inside), Some(level)) = (folder.strip_prefix(checkout), entry.get("trust_level")) else {
                continue;
            };
            let in_workspace: PathBuf = workspace.iter().chain(inside).collect();
            let entry = Table::from_iter([("trust_level".to_owned(), level.clone())]);
            projects.entry(in_workspace.to_str()?).or_insert(entry.into());
        }
    }
    // As one table, since Codex would split a dotted key at each dot of the path.
    (!projects.is_empty()).then(|| format!("projects={}", Value::from(projects)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_workspace_has_the_trust_of_its_checkout_and_no_more() {
        let config = r#"
            projects."/no/main".trust_level = "trusted"
            projects."/no/main/vendor".trust_level = "untrusted"
            projects."/no/linked".trust_level = "untrusted"
        "#;
        let levels = |checkouts: &[&str]| {
            let checkouts: Vec<_> = checkouts.iter().map(PathBuf::from).collect();
            let argument: Table = as_in_checkout(config, &checkouts, "/w.1".as_ref())?.parse().unwrap();
            let projects = argument["projects"].as_table().unwrap().iter();
            Some(Vec::from_iter(projects.map(|(path, entry)| format!("{path} {}", entry["trust_level"]))))
        };
        assert_eq!(levels(&["/no/main"]).unwrap(), [r#"/w.1 "trusted""#, r#"/w.1/vendor "untrusted""#]);
        assert_eq!(levels(&["/no/other", "/no/main"]), levels(&["/no/main"]));
        assert_eq!(levels(&["/no/linked", "/no/main"]).unwrap()[0], r#"/w.1 "untrusted""#);
        assert_eq!([levels(&["/no/mai"]), levels(&["/no/main/inner"])], [None, None]);
    }
}
