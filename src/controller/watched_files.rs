//! Scans the files that schedules watch, and reports changes to the engine.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::engine::{Engine, Input};
use crate::git::Repository;
use crate::model::{ProjectPath, Schedule, ScheduleId, ScheduleStatus, Trigger, text};
use crate::process::FileStamp;

const SHORTEST_PAUSE: Duration = Duration::from_millis(400);
/// The pause is this many times as long as the last scan took, so that a large folder costs little processor
/// time.
const PAUSE_PER_SCAN_TIME: u32 = 50;
/// Changes are reported once a scan finds no more, or after this many scans.
const MOST_SCANS_UNREPORTED: u32 = 10;

/// The stamps of the watched files, by their path from the top of the repository.
#[derive(Default)]
pub struct WatchedStamps(BTreeMap<PathBuf, FileStamp>);

impl WatchedStamps {
    /// Inside a folder, what git ignores is left out. So are Looper's `own` files.
    pub fn of(root: &Path, paths: &[ProjectPath], own: &[PathBuf]) -> Self {
        let starts = paths
            .iter()
            .map(|path| root.join(path.as_ref()))
            .chain(paths.is_empty().then(|| root.to_owned()));
        let walk = |start| {
            let is_wanted = |entry: &ignore::DirEntry| {
                entry.file_name() != ".git"
                    && !entry
                        .file_name()
                        .as_encoded_bytes()
                        .starts_with(crate::runtime::TEMPORARY_PREFIX.as_bytes())
            };
            ignore::WalkBuilder::new(start)
                .hidden(false)
                .ignore(false)
                .filter_entry(is_wanted)
                .build()
                .flatten()
        };
        let files = starts
            .flat_map(walk)
            .filter(|entry| !own.iter().any(|own| own == entry.path()))
            .filter_map(|entry| {
                let file = entry.metadata().ok().filter(|file| !file.is_dir())?;
                Some((entry.path().strip_prefix(root).ok()?.to_owned(), FileStamp::from(&file)))
            });
        Self(files.collect())
    }

    pub fn digest(&self) -> String {
        let line = |(path, stamp): (&PathBuf, &FileStamp)| {
            let (size, mtime) = stamp.size_and_mtime();
            format!("{} {size} {mtime}\n", path.display())
        };
        text::digest(self.0.iter().map(line).collect::<String>().as_bytes())
    }

    fn differences<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = String> {
        let version = |listing: &Self, path| listing.0.get::<PathBuf>(path).map(FileStamp::size_and_mtime);
        self.0
            .keys()
            .chain(other.0.keys())
            .filter(move |path| version(self, path) != version(other, path))
            .map(|path| path.display().to_string())
    }
}

struct Seen {
    paths: Vec<ProjectPath>,
    listing: WatchedStamps,
    unreported: BTreeSet<String>,
    scans_with_changes: u32,
}

pub struct WatchedFiles {
    repository: Repository,
    own: Vec<PathBuf>,
    seen: BTreeMap<ScheduleId, Seen>,
    next_scan: Instant,
}

impl WatchedFiles {
    pub fn new(repository: Repository, own: Vec<PathBuf>) -> Self {
        Self { repository, own, seen: BTreeMap::new(), next_scan: Instant::now() }
    }

    /// During a publication, Looper's changes cannot be told from the user's. So no scan is made until
    /// `has_published`.
    pub fn changes(&mut self, engine: &Engine, has_published: bool) -> Vec<Input> {
        let started = Instant::now();
        let is_publishing = engine.state().current_run().is_some_and(|run| run.publication.is_some());
        let watching: Vec<_> =
            engine.schedules().filter_map(|schedule| Some((schedule, watched_by(schedule)?))).collect();
        self.seen.retain(|id, seen| {
            watching.iter().any(|(schedule, paths)| schedule.id == *id && **paths == seen.paths)
        });
        let is_due = started >= self.next_scan || self.seen.len() < watching.len();
        if !has_published && (is_publishing || !is_due) {
            return Vec::new();
        }
        let mut changes = Vec::new();
        for (schedule, paths) in watching {
            let listing = WatchedStamps::of(&self.repository.root, paths, &self.own);
            let (id, digest, published) =
                (schedule.id, listing.digest(), self.published_by(schedule.id, engine));
            let Some(seen) = self.seen.get_mut(&id) else {
                self.seen.insert(
                    id,
                    Seen {
                        paths: paths.clone(),
                        listing,
                        unreported: BTreeSet::new(),
                        scans_with_changes: 0,
                    },
                );
                changes.push(Input::Watched {
                    schedule: id,
                    digest,
                    changed: (!published.is_empty()).then(Vec::new),
                });
                continue;
            };
            let changed: Vec<_> =
                listing.differences(&seen.listing).filter(|path| !published.contains(path)).collect();
            let has_settled = changed.is_empty() || seen.scans_with_changes >= MOST_SCANS_UNREPORTED;
            (seen.listing, seen.scans_with_changes) =
                (listing, if has_settled { 0 } else { seen.scans_with_changes + 1 });
            seen.unreported.extend(changed);
            if has_published || (has_settled && !seen.unreported.is_empty()) {
                changes.push(Input::Watched {
                    schedule: id,
                    digest,
                    changed: Some(Vec::from_iter(std::mem::take(&mut seen.unreported))),
                });
            }
        }
        self.next_scan = Instant::now() + SHORTEST_PAUSE.max(started.elapsed() * PAUSE_PER_SCAN_TIME);
        changes
    }

    /// The paths that the current publication writes for this schedule, which must not trigger it again.
    fn published_by(&self, id: ScheduleId, engine: &Engine) -> BTreeSet<String> {
        let Some((run, publication)) =
            engine.state().current_run().and_then(|run| Some((run, run.publication.as_ref()?)))
        else {
            return BTreeSet::new();
        };
        let receipts = publication.results.iter().map(|(_, receipt)| receipt);
        let own = receipts.filter(|receipt| {
            run.tasks
                .get(&receipt.task)
                .and_then(|task| task.scheduled.as_ref())
                .is_some_and(|own| own.schedule == id)
        });
        let changes = own.filter_map(|receipt| {
            let objects = self.repository.objects();
            objects.diff(&objects.tree_of(&receipt.base).ok()?, &receipt.tree).ok()
        });
        changes.flatten().map(|change| change.path.to_string()).collect()
    }
}

fn watched_by(schedule: &Schedule) -> Option<&Vec<ProjectPath>> {
    match (&schedule.definition.trigger, &schedule.status) {
        (_, ScheduleStatus::Ended { .. }) => None,
        (Trigger::Watch { paths }, _) => Some(paths),
        _ => None,
    }
}
