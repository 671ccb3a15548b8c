//! Carries requests to a live controller. The sender repeats one until the journal answers it, so nothing
//! here has to be durable.

use std::fs;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use crate::model::Request;

pub struct Inbox(PathBuf);

impl Inbox {
    pub fn of(runtime: &Path) -> Self {
        Self(runtime.join("inbox"))
    }

    pub fn send(&self, request: &Request) -> std::io::Result<()> {
        // The runtime directory may have been deleted.
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.0)?;
        let draft = self.0.join(request.id.as_ref());
        fs::write(&draft, serde_json::to_vec(request)?)?;
        fs::rename(&draft, draft.with_extension("json"))
    }

    pub fn take_all(&self) -> Vec<Request> {
        let files = fs::read_dir(&self.0).into_iter().flatten().flatten().map(|entry| entry.path());
        let take = |path: PathBuf| {
            let content = fs::read(&path).ok();
            let _ = fs::remove_file(&path);
            serde_json::from_slice(&content?).ok()
        };
        files
            .filter(|path| path.extension().is_some_and(|extension| extension == "json"))
            .filter_map(take)
            .collect()
    }
}
