//! The cache paths of the common tools, so that builds are warm even if the planner names none.

use std::path::Path;

/// `setup` is the command that prepares the project in `folder`.
pub fn usual_caches(folder: &Path, setup: &str) -> Vec<String> {
    let has = |file: &str| folder.join(file).is_file();
    let runs =
        |programs: &[&str]| setup.split(|c: char| !c.is_alphanumeric()).any(|word| programs.contains(&word));
    let caches = [
        ("target", has("Cargo.toml")),
        ("**/node_modules", has("package.json") && runs(&["npm", "pnpm", "yarn", "bun"])),
        (".venv", setup.contains(".venv") || runs(&["uv"])),
    ];
    caches.into_iter().filter(|(_, is_used)| *is_used).map(|(path, _)| path.to_owned()).collect()
}
