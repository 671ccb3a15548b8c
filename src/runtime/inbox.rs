//! Carries requests to a live controller, as files in its runtime directory. The answer comes through the journal.
//!
//! The sender repeats a request until it is answered, so nothing here has to be durable. Each session has its own
//! inbox, so no controller finds a copy of a request that another has answered.
//!
//! The controller takes a request by renaming its file, and the sender withdraws one by deleting it. Only one of the
//! two can succeed, so a request that was withdrawn is certain not to be carried out.

use std::fs;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use super::discard::discard_file;
use super::lock::Holder;
use crate::model::{Request, RequestId, SessionId};

pub(super) const FOLDER: &str = "inbox";

// The extensions of a request's file.
const WAITING: &str = "json";
const TAKEN: &str = "taken";
const UNREADABLE: &str = "unreadable";

pub struct Inbox(PathBuf);

/// What has become of a request's file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Delivery {
    Waiting,
    Taken,
    /// The controller could not decode it.
    Unreadable,
    /// The inbox was deleted, or the controller is a version that leaves no receipt. It may have been taken.
    Unknown,
}

/// An empty file that asks the controller to read again the files that it watches. It deletes this file once it has.
pub struct RefreshRequest(PathBuf);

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
        fs::rename(&draft, draft.with_extension(WAITING))
    }

    pub fn is_waiting(&self, request: &RequestId) -> bool {
        self.0.join(request.as_ref()).with_extension(WAITING).exists()
    }

    /// Removes every trace of a request, and returns how far it had got. One that was still waiting is thereby withdrawn.
    pub fn withdraw(&self, request: &RequestId) -> Delivery {
        let path = self.0.join(request.as_ref());
        // In the order in which the controller renames, so that a rename between two tries is not missed.
        let stages =
            [(WAITING, Delivery::Waiting), (TAKEN, Delivery::Taken), (UNREADABLE, Delivery::Unreadable)];
        let found =
            stages.into_iter().find(|(extension, _)| fs::remove_file(path.with_extension(extension)).is_ok());
        found.map_or(Delivery::Unknown, |(_, delivery)| delivery)
    }

    pub fn ask_for_refresh(&self) -> io::Result<RefreshRequest> {
        let path = self.file(&format!("{}.refresh", fastrand::u64(..)))?;
        fs::write(&path, "").map(|()| RefreshRequest(path))
    }

    fn file(&self, name: &str) -> io::Result<PathBuf> {
        // The runtime directory may have been deleted.
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.0)?;
        Ok(self.0.join(name))
    }

    /// Takes the waiting requests, in the order in which they were sent.
    pub fn take_requests(&self) -> Vec<Request> {
        let take = |path: PathBuf| {
            let request = fs::read(&path).ok().and_then(|content| serde_json::from_slice(&content).ok());
            // This fails if the sender has withdrawn it meanwhile.
            fs::rename(&path, path.with_extension(if request.is_some() { TAKEN } else { UNREADABLE }))
                .ok()?;
            request
        };
        let mut files = self.files(WAITING);
        files.sort_by_cached_key(|path| path.metadata().and_then(|file| file.modified()).ok());
        files.into_iter().filter_map(take).collect()
    }

    pub fn refresh_requests(&self) -> Vec<RefreshRequest> {
        self.files("refresh").into_iter().map(RefreshRequest).collect()
    }

    fn files(&self, extension: &str) -> Vec<PathBuf> {
        let files = fs::read_dir(&self.0).into_iter().flatten().flatten().map(|entry| entry.path());
        files.filter(|path| path.extension().is_some_and(|own| own == extension)).collect()
    }
}

impl RefreshRequest {
    pub fn answer(self) {
        discard_file(&self.0);
    }

    pub fn is_answered(&self) -> bool {
        !self.0.exists()
    }
}
