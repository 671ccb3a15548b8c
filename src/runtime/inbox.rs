//! Carries requests to a live controller. The sender repeats one until the journal answers it, so nothing
//! here has to be durable. Each session has its own inbox, so none finds a copy of what another answered.

use std::fs;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use super::Holder;
use crate::model::{Request, SessionId};

pub(super) const FOLDER: &str = "inbox";

pub struct Inbox(PathBuf);

/// Asks a controller to catch up with the files that it watches, and changes nothing else.
pub struct Knock(PathBuf);

impl Inbox {
    pub fn new(runtime: &Path, session: &SessionId) -> Self {
        Self(runtime.join(FOLDER).join(session.as_ref()))
    }

    pub fn of(holder: &Holder) -> Self {
        Self::new(Path::new(&holder.runtime), &holder.session)
    }

    pub fn send(&self, request: &Request) -> io::Result<()> {
        let draft = self.file(request.id.as_ref())?;
        fs::write(&draft, serde_json::to_vec(request)?)?;
        fs::rename(&draft, draft.with_extension("json"))
    }

    pub fn knock(&self) -> io::Result<Knock> {
        let path = self.file(&format!("{}.knock", fastrand::u64(..)))?;
        fs::write(&path, "").map(|()| Knock(path))
    }

    fn file(&self, name: &str) -> io::Result<PathBuf> {
        // The runtime directory may have been deleted.
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.0)?;
        Ok(self.0.join(name))
    }

    /// In the order in which they were sent.
    pub fn take_requests(&self) -> Vec<Request> {
        let take = |path: PathBuf| {
            let content = fs::read(&path).ok();
            let _ = fs::remove_file(&path);
            serde_json::from_slice(&content?).ok()
        };
        let mut files = self.files("json");
        files.sort_by_cached_key(|path| path.metadata().and_then(|file| file.modified()).ok());
        files.into_iter().filter_map(take).collect()
    }

    pub fn knocks(&self) -> Vec<Knock> {
        self.files("knock").into_iter().map(Knock).collect()
    }

    fn files(&self, extension: &str) -> Vec<PathBuf> {
        let files = fs::read_dir(&self.0).into_iter().flatten().flatten().map(|entry| entry.path());
        files.filter(|path| path.extension().is_some_and(|own| own == extension)).collect()
    }
}

impl Knock {
    pub fn answer(self) {
        let _ = fs::remove_file(self.0);
    }

    pub fn is_answered(&self) -> bool {
        !self.0.exists()
    }
}
