//! Recognises folders of installed dependencies and caches, which belong in `.gitignore` and not in a result.

use std::path::Path;

use bstr::ByteSlice;

use crate::model::text::constant_regex;
use crate::workspace::paths::on_disk;
use regex::bytes::Regex;
use std::sync::LazyLock;

/// Names that only a tool gives to a folder. `build`, `dist` and `vendor` are often committed on purpose.
const NAMES: &[&str] = &[
    "node_modules",
    "bower_components",
    ".pnpm-store",
    ".next",
    ".nuxt",
    ".svelte-kit",
    ".turbo",
    ".parcel-cache",
    "__pycache__",
    ".tox",
    ".nox",
    ".gradle",
    ".terraform",
    ".dart_tool",
    ".stack-work",
    ".zig-cache",
];
/// What marks a Python or conda environment, and a cache such as Cargo's `target`, whatever its name.
const MARKERS: &[&str] = &["pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"];
/// A test may need a small one as its input.
const TEST_DATA: &[&str] = &["fixtures", "__fixtures__", "testdata"];

pub fn is_generated(top: &Path, folder: &[u8]) -> bool {
    let is_one_of = |names: &[&str], part: &[u8]| names.iter().any(|name| name.as_bytes() == part);
    let mut parts = folder.rsplit_str("/");
    let has_the_name = parts.next().is_some_and(|name| is_one_of(NAMES, name));
    !parts.any(|part| is_one_of(TEST_DATA, part))
        && (has_the_name || MARKERS.iter().any(|marker| on_disk(top, folder).join(marker).exists()))
}

/// For a path that git ignores already, so that a weaker sign will do.
pub fn is_by_product(path: &[u8]) -> bool {
    static SIGNS: LazyLock<Regex> = LazyLock::new(|| {
        constant_regex(
            r"(?-u)(^|/)(\.[^/]*|dist|build|out|target|bin|obj|coverage|htmlcov|tmp|logs?)/$|(^|/)\.(coverage|DS_Store)$|\.(log|py[co]|[oa]|so|class|tmp|tsbuildinfo|egg-info/)$",
        )
    });
    SIGNS.is_match(path)
}
