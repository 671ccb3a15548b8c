//! Finds and writes objects by id. gix lists every pack before its first read, which costs more than the few
//! reads that most steps need. So the latest commits and trees are held in memory, and gix is opened only for the rest.

use std::cell::{OnceCell, RefCell};
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use gix::ObjectId;
use gix::error::ResultExt;
use gix::objs::{Data, Find, FindHeader, Kind, Write};
use gix::odb::pack::cache::Object;
use gix::odb::pack::cache::lru::StaticLinkedList;
use gix::odb::pack::cache::object::MemoryCappedHashmap;
use gix::odb::store::init::{Options, Slots};

use super::pack_file::PackContent;

const RECENT_BYTES: usize = 2 << 20;
const DELTA_BASE_BYTES: usize = 1 << 20;

pub struct RecentObjects(Mutex<MemoryCappedHashmap>);

pub struct Database {
    directory: PathBuf,
    pub hash: gix::hash::Kind,
    recent: Arc<RecentObjects>,
    on_disk: OnceCell<gix::odb::Handle>,
    /// What has been written. Absent if that goes to the directory instead, as loose objects that are not synced.
    buffer: Option<RefCell<PackContent>>,
}

impl Database {
    /// What is written stays in memory, to be stored as a pack.
    pub fn buffered(directory: PathBuf, hash: gix::hash::Kind, recent: Arc<RecentObjects>) -> Self {
        Self { buffer: Some(RefCell::default()), ..Self::unbuffered(directory, hash, recent) }
    }

    /// What is written goes to `directory` and is not synced, so this is only for a scratch directory.
    pub fn unbuffered(directory: PathBuf, hash: gix::hash::Kind, recent: Arc<RecentObjects>) -> Self {
        Self { directory, hash, recent, on_disk: OnceCell::new(), buffer: None }
    }

    /// Without the buffer, for another thread to read many similar files with. Git stores most of those as changes to one
    /// another, so it pays to keep more of them.
    pub fn fork(&self) -> Self {
        let mut on_disk = self.on_disk.clone();
        if let Some(handle) = on_disk.get_mut() {
            handle.set_pack_cache(|| Box::new(StaticLinkedList::<512>::new(2 * DELTA_BASE_BYTES)));
        }
        Self { on_disk, ..Self::unbuffered(self.directory.clone(), self.hash, self.recent.clone()) }
    }

    pub fn into_buffered(self) -> PackContent {
        self.buffer.unwrap_or_default().into_inner()
    }

    pub fn write(&self, kind: Kind, content: Vec<u8>) -> gix::Result<ObjectId> {
        let id = gix::objs::compute_hash(self.hash, kind, &content)?;
        self.remember(id, kind, &content);
        match &self.buffer {
            Some(buffer) => drop(buffer.borrow_mut().insert(id, (kind, content))),
            None => drop(
                gix::odb::loose::Store::at(&self.directory, self.hash)
                    .write_buf_with_known_id(kind, &content, id)?,
            ),
        }
        Ok(id)
    }

    /// Without reading it.
    pub fn header_of(&self, id: &ObjectId) -> Option<gix::objs::Header> {
        self.on_disk().ok()?.try_header(id).ok()?
    }

    fn on_disk(&self) -> gix::Result<&gix::odb::Handle> {
        if let Some(handle) = self.on_disk.get() {
            return Ok(handle);
        }
        let options = Options {
            slots: Slots::AsNeededByDiskState { multiplier: 2.0, minimum: 256 },
            ..Options::default()
        };
        let mut handle = gix::odb::at_opts(&self.directory, self.hash, None, options).or_error()?;
        handle.set_pack_cache(|| Box::new(StaticLinkedList::<64>::new(DELTA_BASE_BYTES)));
        Ok(self.on_disk.get_or_init(|| handle))
    }

    fn remember(&self, id: ObjectId, kind: Kind, content: &[u8]) {
        if kind != Kind::Blob {
            self.recent().put(id, kind, content);
        }
    }

    fn recent(&self) -> MutexGuard<'_, MemoryCappedHashmap> {
        self.recent.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Find for Database {
    fn try_find<'a>(&self, id: &gix::oid, content: &'a mut Vec<u8>) -> gix::Result<Option<Data<'a>>> {
        let buffered = self.buffer.as_ref().and_then(|buffer| {
            buffer.borrow().get(id).map(|(kind, written)| {
                content.clone_from(written);
                *kind
            })
        });
        if let Some(kind) = buffered.or_else(|| self.recent().get(&id.to_owned(), content)) {
            return Ok(Some(Data { kind, object_hash: self.hash, data: content }));
        }
        let found = self.on_disk()?.try_find(id, content)?;
        Ok(found.inspect(|found| self.remember(id.to_owned(), found.kind, found.data)))
    }
}

impl Default for RecentObjects {
    fn default() -> Self {
        Self(Mutex::new(MemoryCappedHashmap::new(RECENT_BYTES)))
    }
}

impl fmt::Debug for RecentObjects {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("RecentObjects")
    }
}
