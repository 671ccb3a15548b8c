//! Reads and builds commits, trees and blobs with gix.

use std::collections::HashMap;
use std::path::Path;

use bstr::{BStr, BString, ByteSlice};
use gix::ObjectId;
use gix::diff::tree::recorder;
use gix::error::ResultExt;
pub use gix::objs::tree::EntryKind;
use gix::objs::{FindExt, Kind, WriteTo, tree};
use jiff::Timestamp;

use super::database::Database;
use super::pack_file::PackContent;
use crate::model::{CommitId, Context, Problem, ProjectPath, Result, TreeId};

const SMALL_ADDITION_OBJECTS: usize = 300;
const SMALL_ADDITION_BYTES: u64 = 1 << 20;

/// Open one for each piece of work: it has room for only so many packs that appear later.
pub struct Objects {
    pub(in crate::git) database: Database,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Entry {
    pub kind: EntryKind,
    id: ObjectId,
}

#[derive(Clone, Debug)]
pub struct Commit {
    pub id: CommitId,
    pub tree: TreeId,
    pub parents: Vec<CommitId>,
    pub message: String,
    pub time: Timestamp,
    /// Looper made it, and not the user.
    pub is_loopers: bool,
}

/// One file that differs between two trees.
#[derive(Clone, Debug)]
pub struct Change {
    pub path: BString,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

/// Sets a path of a tree, or removes it.
pub type TreeEdit = (BString, Option<Entry>);

impl Objects {
    /// What `tip` adds to the `known` commits, if it stands right on them and that is little enough for memory.
    pub(in crate::git) fn small_addition(&self, tip: &CommitId, known: &[CommitId]) -> Option<PackContent> {
        let commit =
            self.commit(tip).ok().filter(|commit| commit.parents.iter().all(|id| known.contains(id)))?;
        let root = |tree: &TreeId| Some(Entry { kind: EntryKind::Tree, id: parse(tree).ok()? });
        let known_roots = known.iter().map(|id| root(&self.tree_of(id).ok()?)).collect::<Option<Vec<_>>>()?;
        let (mut pending, mut ids) = (vec![(root(&commit.tree)?, known_roots)], vec![parse(tip).ok()?]);
        let mut room = SMALL_ADDITION_BYTES;
        while let Some((entry, counterparts)) = pending.pop() {
            if entry.kind == EntryKind::Commit || counterparts.iter().any(|known| known.id == entry.id) {
                continue;
            }
            ids.push(entry.id);
            if entry.kind != EntryKind::Tree {
                room = room.checked_sub(self.database.header_of(&entry.id)?.size)?;
            }
            (ids.len() <= SMALL_ADDITION_OBJECTS).then_some(())?;
            let by_name = |known: &Entry| self.children(*known).map(HashMap::<_, _>::from_iter).ok();
            let folders = counterparts.iter().map(by_name).collect::<Option<Vec<_>>>()?;
            for (name, child) in self.children(entry).ok()? {
                pending
                    .push((child, folders.iter().filter_map(|folder| folder.get(&name).copied()).collect()));
            }
        }
        let read = |id: ObjectId| {
            let mut content = Vec::new();
            let found = self.database.find(&id, &mut content).ok()?;
            // Only git can say what is wrong with a damaged one.
            (gix::objs::compute_hash(self.database.hash, found.kind, found.data).ok()? == id)
                .then(|| (id, (found.kind, found.data.to_vec())))
        };
        ids.into_iter().map(read).collect()
    }

    pub fn commit(&self, id: &CommitId) -> Result<Commit> {
        let mut buffer = Vec::new();
        let commit =
            self.database.find_commit(&parse(id)?, &mut buffer).cannot(&format!("read commit {id}"))?;
        Ok(Commit {
            id: id.clone(),
            tree: name(commit.tree())?,
            parents: commit.parents().map(name).collect::<Result<_>>()?,
            message: commit.message.to_string(),
            is_loopers: commit
                .committer()
                .is_ok_and(|who| who.name == "Looper" && who.email == "looper@localhost"),
            time: commit
                .time()
                .ok()
                .and_then(|time| Timestamp::from_second(time.seconds).ok())
                .unwrap_or_default(),
        })
    }

    pub fn tree_of(&self, id: &CommitId) -> Result<TreeId> {
        Ok(self.commit(id)?.tree)
    }

    pub fn entry(&self, tree: &TreeId, path: impl AsRef<[u8]>) -> Result<Option<Entry>> {
        let mut found = Entry { kind: EntryKind::Tree, id: parse(tree)? };
        for part in path.as_ref().split_str("/") {
            match self.children(found)?.into_iter().find(|(name, _)| name == part) {
                Some((_, child)) => found = child,
                None => return Ok(None),
            }
        }
        Ok(Some(found))
    }

    /// Everything in a tree but its folders, by path.
    pub fn files(&self, tree: &TreeId) -> Result<Vec<(BString, Entry)>> {
        let (mut folders, mut files) =
            (vec![(Vec::new(), Entry { kind: EntryKind::Tree, id: parse(tree)? })], Vec::new());
        while let Some((prefix, folder)) = folders.pop() {
            for (name, entry) in self.children(folder)? {
                if entry.kind == EntryKind::Tree {
                    folders.push(([&prefix, name.as_slice(), b"/"].concat(), entry));
                } else {
                    files.push(([&prefix, name.as_slice()].concat().into(), entry));
                }
            }
        }
        Ok(files)
    }

    /// Empty for anything but a tree.
    pub fn children(&self, parent: Entry) -> Result<Vec<(BString, Entry)>> {
        if parent.kind != EntryKind::Tree {
            return Ok(Vec::new());
        }
        let entries = self.tree(parent.id)?.entries.into_iter();
        Ok(entries.map(|entry| (entry.filename, Entry { kind: entry.mode.kind(), id: entry.oid })).collect())
    }

    /// Without reading it. Absent if it is missing, or is no blob.
    pub fn blob_size(&self, entry: Entry) -> Option<u64> {
        self.database.header_of(&entry.id).filter(|header| header.kind.is_blob()).map(|header| header.size)
    }

    pub fn blob(&self, entry: Entry) -> Result<Vec<u8>> {
        let mut buffer = Vec::new();
        Ok(self
            .database
            .find_blob(&entry.id, &mut buffer)
            .cannot(&format!("read blob {}", entry.id))?
            .data
            .to_vec())
    }

    /// Reads stored files, on several cores if there are many.
    pub fn decode_all<T: Send>(
        &self,
        files: &[(BString, Entry)],
        decode: impl Fn(&BString, &[u8]) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        const FILES_FOR_A_THREAD: usize = 200;
        let read = |objects: &Self, files: &[(BString, Entry)]| {
            files.iter().map(|(name, file)| decode(name, &objects.blob(*file)?)).collect::<Result<Vec<_>>>()
        };
        if files.len() <= FILES_FOR_A_THREAD {
            return read(self, files);
        }
        let share = files.len().div_ceil(std::thread::available_parallelism().map_or(1, usize::from));
        std::thread::scope(|scope| {
            let start = |files| {
                let objects = Self { database: self.database.fork() };
                scope.spawn(move || read(&objects, files))
            };
            let threads: Vec<_> = files.chunks(share.max(FILES_FOR_A_THREAD)).map(start).collect();
            let mut all = Vec::new();
            for thread in threads {
                all.extend(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
            }
            Ok(all)
        })
    }

    /// Absent unless `path` is a regular file.
    pub fn file(&self, tree: &TreeId, path: impl AsRef<[u8]>) -> Result<Option<Vec<u8>>> {
        self.entry(tree, path)?.filter(Entry::is_file).map(|entry| self.blob(entry)).transpose()
    }

    /// Like [`Objects::file`], but follows a link to another file of the tree.
    pub fn resolve_file(&self, tree: &TreeId, path: &ProjectPath) -> Result<Option<Vec<u8>>> {
        let Some(link) = self.entry(tree, path.as_ref())?.filter(|entry| entry.kind == EntryKind::Link)
        else {
            return self.file(tree, path.as_ref());
        };
        let target = Path::new(path.as_ref()).with_file_name(self.blob(link)?.to_os_str_lossy());
        let target = gix::path::normalize(target.into(), Path::new(""));
        target.map_or(Ok(None), |target| self.file(tree, target.as_os_str().as_encoded_bytes()))
    }

    fn tree(&self, id: ObjectId) -> Result<gix::objs::Tree> {
        if id.is_empty_tree() {
            return Ok(gix::objs::Tree::empty());
        }
        Ok(self.database.find_tree(&id, &mut Vec::new()).cannot(&format!("read tree {id}"))?.into())
    }

    /// The files that differ, by path.
    pub fn diff(&self, old: &TreeId, new: &TreeId) -> Result<Vec<Change>> {
        const ACTION: &str = "compare two trees";
        let (mut old_buffer, mut new_buffer) = (Vec::new(), Vec::new());
        let old = self.database.find_tree_iter(&parse(old)?, &mut old_buffer).cannot(ACTION)?;
        let new = self.database.find_tree_iter(&parse(new)?, &mut new_buffer).cannot(ACTION)?;
        let mut recorder = gix::diff::tree::Recorder::default();
        gix::diff::tree(old, new, gix::diff::tree::State::default(), &self.database, &mut recorder)
            .cannot(ACTION)?;
        let file = |mode: tree::EntryMode, id| mode.is_no_tree().then(|| Entry { kind: mode.kind(), id });
        let changes = recorder.records.into_iter().map(|record| match record {
            recorder::Change::Addition { entry_mode, oid, path, .. } => {
                Change { path, old: None, new: file(entry_mode, oid) }
            }
            recorder::Change::Deletion { entry_mode, oid, path, .. } => {
                Change { path, old: file(entry_mode, oid), new: None }
            }
            recorder::Change::Modification { previous_entry_mode, previous_oid, entry_mode, oid, path } => {
                Change { path, old: file(previous_entry_mode, previous_oid), new: file(entry_mode, oid) }
            }
        });
        let mut changes: Vec<_> = changes.filter(|change| change.old != change.new).collect();
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(changes)
    }

    pub fn write_file(&self, content: impl Into<Vec<u8>>) -> Result<Entry> {
        Ok(Entry {
            kind: EntryKind::Blob,
            id: self.database.write(Kind::Blob, content.into()).cannot("write a blob")?,
        })
    }

    fn write(&self, object: &impl WriteTo) -> gix::Result<ObjectId> {
        let mut content = Vec::new();
        object.write_to(&mut content).or_error()?;
        self.database.write(object.kind(), content)
    }

    /// Rewrites only the trees on the way to the edited paths. No `base` means an empty one.
    pub fn write_tree(
        &self,
        base: Option<&TreeId>,
        edits: impl IntoIterator<Item = TreeEdit>,
    ) -> Result<TreeId> {
        const ACTION: &str = "write a tree";
        let root = base.map_or_else(|| Ok(gix::objs::Tree::empty()), |base| self.tree(parse(base)?))?;
        let mut editor = tree::Editor::new(root, &self.database, self.database.hash);
        for (path, entry) in edits {
            let parts = path.split_str("/").map(BStr::new);
            match entry {
                Some(Entry { kind, id }) => editor.upsert(parts, kind, id),
                None => editor.remove(parts),
            }
            .cannot(ACTION)?;
        }
        name(editor.write(|tree| self.write(tree)).cannot(ACTION)?)
    }

    pub fn write_commit(
        &self,
        tree: &TreeId,
        parents: &[&CommitId],
        message: &str,
        time: Timestamp,
    ) -> Result<CommitId> {
        let signature = gix::actor::Signature {
            name: "Looper".into(),
            email: "looper@localhost".into(),
            time: gix::date::Time::new(time.as_second(), 0),
        };
        let commit = gix::objs::Commit {
            tree: parse(tree)?,
            parents: parents.iter().map(parse).collect::<Result<_>>()?,
            author: signature.clone(),
            committer: signature,
            encoding: None,
            message: format!("{}\n", message.trim_end()).into(),
            extra_headers: Vec::new(),
        };
        name(self.write(&commit).cannot("write a commit")?)
    }
}

impl Entry {
    pub(in crate::git) fn from_index(mode: &[u8], id: &[u8]) -> Option<Self> {
        let mode = tree::EntryMode::try_from(u32::from_str_radix(mode.to_str().ok()?, 8).ok()?).ok()?;
        Some(Self { kind: mode.kind(), id: ObjectId::from_hex(id).ok()? })
    }

    /// As `git update-index --index-info` reads it.
    pub(in crate::git) fn index_info(&self) -> String {
        format!("{} {}", self.kind.as_octal_str(), self.id)
    }

    pub(in crate::git) fn hex(&self) -> String {
        self.id.to_string()
    }

    /// For a submodule.
    pub fn commit_id(&self) -> Result<CommitId> {
        name(self.id)
    }

    pub fn with_kind(self, kind: EntryKind) -> Self {
        Self { kind, ..self }
    }

    pub fn is_file(&self) -> bool {
        matches!(self.kind, EntryKind::Blob | EntryKind::BlobExecutable)
    }
}

fn parse(id: &impl AsRef<str>) -> Result<ObjectId> {
    ObjectId::from_hex(id.as_ref().as_bytes()).cannot("read an object id")
}

fn name<T: TryFrom<String, Error = String>>(id: ObjectId) -> Result<T> {
    T::try_from(id.to_string()).map_err(Problem::of_machine)
}
