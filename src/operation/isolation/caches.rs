//! Download caches. Tools trust what is in these, and run it, so a confined child never writes to the user's. Agents,
//! checks and hidden checks each have their own, which stay between operations.

use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use walkdir::WalkDir;

use super::user_home::{UserHome, has_no_link_above, resolved};
use crate::model::{Backend, SessionId};
use crate::process::{Launch, Policy, remove_tree};
use crate::runtime::SharedFolder;

/// From the home folder. Cargo's lock files are among them, since all who share its cache must share those.
pub const KEPT: &[&str] = &[
    ".cache/",
    "Library/Caches/",
    ".cargo/registry/",
    ".cargo/git/",
    ".cargo/.package-cache",
    ".cargo/.package-cache-mutate",
    ".cargo/.global-cache",
    ".npm/",
    ".yarn/berry/",
    ".bun/install/cache/",
    ".local/share/pnpm/store/",
    ".local/share/pnpm/.tools/",
    ".local/share/uv/python/",
    "go/pkg/",
    ".m2/repository/",
    ".m2/wrapper/",
    ".gradle/caches/",
    ".gradle/wrapper/",
    ".ivy2/",
    ".nuget/packages/",
    ".hex/packages/",
    ".pub-cache/",
    ".ccache/",
];

/// What the user has downloaded and no tool rewrites, each with the depth at which its entries get a link. Browsers and
/// interpreters are installed there, and Cargo needs its part to work offline.
const BORROWED: &[(&str, usize)] = &[
    (".cache/ms-playwright", 1),
    ("Library/Caches/ms-playwright", 1),
    (".cache/puppeteer", 2),
    (".cache/Cypress", 1),
    (".cache/selenium", 3),
    (".cache/node/corepack", 3),
    (".local/share/uv/python", 1),
    (".cargo/registry/cache", 2),
    (".cargo/registry/index", 5),
];

/// Each names a cache that may be outside the home folder.
const VARIABLES: &[&str] = &[
    "npm_config_cache",
    "NPM_CONFIG_CACHE",
    "YARN_CACHE_FOLDER",
    "BUN_INSTALL_CACHE_DIR",
    "DENO_DIR",
    "PIP_CACHE_DIR",
    "UV_CACHE_DIR",
    "POETRY_CACHE_DIR",
    "PRE_COMMIT_HOME",
    "GOCACHE",
    "GOMODCACHE",
    "CCACHE_DIR",
    "COMPOSER_CACHE_DIR",
    "NUGET_PACKAGES",
];

/// Links to the user's downloads, and to the `listed` paths that lie in one of their caches. It is done once in a session,
/// before any child uses these caches.
pub fn borrow(
    downloads: &SharedFolder,
    session: &SessionId,
    user: &UserHome,
    listed: &[&PathBuf],
) -> io::Result<()> {
    let (kept, record) = (downloads.home(), downloads.path.join("borrowed"));
    let lock = File::create(downloads.path.join("borrowed.lock"))?;
    lock.lock()?;
    let earlier = fs::read(&record).unwrap_or_default();
    let mut earlier = earlier.split_str("\0");
    if earlier.next() == Some(session.as_ref().as_bytes()) {
        return Ok(());
    }
    fs::create_dir_all(&kept)?;
    // The links of an earlier start are made anew, since the user may have deleted what they lead to.
    for link in
        earlier.map(ByteSlice::to_path_lossy).filter(|link| link.is_symlink() && has_no_link_above(link))
    {
        fs::remove_file(link)?;
    }

    let downloaded = BORROWED.iter().flat_map(|&(name, depth)| {
        let entries = WalkDir::new(user.locate(name)).min_depth(1).max_depth(depth).into_iter().flatten();
        let is_bookkeeping = |entry: &walkdir::DirEntry| entry.file_name().as_bytes().starts_with(b".");
        let wanted = entries.filter(move |entry| {
            (entry.depth() == depth || entry.file_type().is_file()) && !is_bookkeeping(entry)
        });
        wanted.map(|entry| (entry.into_path(), false))
    });
    let mut links = vec![PathBuf::from(session.as_ref())];
    for (real, replaces) in listed.iter().map(|path| (path.to_path_buf(), true)).chain(downloaded) {
        let is_inside_a_cache = |name: &PathBuf| {
            KEPT.iter().any(|cache| name.parent().is_some_and(|folder| folder.starts_with(cache)))
        };
        let Some(link) = user.name_of(&real).filter(is_inside_a_cache).map(|name| kept.join(name)) else {
            continue;
        };
        if has_no_link_above(&link) && (replaces || link.symlink_metadata().is_err()) {
            remove_tree(&link)?;
            fs::create_dir_all(link.parent().unwrap_or(&kept))?;
            symlink(real, &link)?;
            links.push(link);
        }
    }
    fs::write(record, bstr::join("\0", links.iter().map(|link| link.as_os_str().as_bytes())))
}

pub fn set_variables(launch: &mut Launch, policy: &Policy, home: &Path) {
    for name in VARIABLES {
        if launch
            .variable(name)
            .map(Path::new)
            .is_some_and(|path| path.is_absolute() && !policy.can_write(&resolved(path)))
        {
            launch.set(name, home.join(".cache").join(name.to_lowercase()));
        }
    }
    // No hard link can join two of bubblewrap's mounts. pnpm would then put its store in the project, and uv would warn.
    let project = Path::new(&launch.directory);
    if project.ancestors().take(8).any(|folder| folder.join("pnpm-lock.yaml").exists()) {
        for name in ["npm_config_store_dir", "pnpm_config_store_dir"] {
            launch.set(name, home.join(".local/share/pnpm/store"));
        }
    }
    if policy.backend == Backend::Bubblewrap {
        launch.set("UV_LINK_MODE", "copy");
    }
}
