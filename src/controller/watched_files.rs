//! Looks at the files that jobs watch.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::engine::{Engine, Input};
use crate::git::Repository;
use crate::model::{ProjectPath, Schedule, ScheduleId, Standing, Trigger, text};
use crate::process::FileStamp;

const SHORTEST_PAUSE: Duration = Duration::from_millis(400);
/// A large folder is looked at less often, so that watching takes this small a part of a core.
const PAUSE_FOR_EACH_LOOK: u32 = 50;
/// Files that never hold still are reported all the same.
const LOOKS_TO_SETTLE: u32 = 10;

/// By their path from the top of the repository.
#[derive(Default)]
pub struct Listing(BTreeMap<PathBuf, FileStamp>);

impl Listing {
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
    listing: Listing,
    unreported: BTreeSet<String>,
    restless_looks: u32,
}

pub struct WatchedFiles {
    repository: Repository,
    own: Vec<PathBuf>,
    seen: BTreeMap<ScheduleId, Seen>,
    next_look: Instant,
}

impl WatchedFiles {
    pub fn new(repository: Repository, own: Vec<PathBuf>) -> Self {
        Self { repository, own, seen: BTreeMap::new(), next_look: Instant::now() }
    }

    /// While files are being published, nobody could tell whose a change is. So it waits for `has_published`.
    pub fn news(&mut self, engine: &Engine, has_published: bool) -> Vec<Input> {
        let started = Instant::now();
        let is_publishing = engine.run().is_some_and(|run| run.publication.is_some());
        let watching: Vec<_> = engine.schedules().filter_map(|job| Some((job, watched_by(job)?))).collect();
        self.seen
            .retain(|id, seen| watching.iter().any(|(job, paths)| job.id == *id && **paths == seen.paths));
        let is_due = started >= self.next_look || self.seen.len() < watching.len();
        if !has_published && (is_publishing || !is_due) {
            return Vec::new();
        }
        let mut news = Vec::new();
        for (job, paths) in watching {
            let listing = Listing::of(&self.repository.root, paths, &self.own);
            let (schedule, digest, published) = (job.id, listing.digest(), self.published_by(job.id, engine));
            let Some(seen) = self.seen.get_mut(&schedule) else {
                self.seen.insert(
                    schedule,
                    Seen { paths: paths.clone(), listing, unreported: BTreeSet::new(), restless_looks: 0 },
                );
                news.push(Input::Watched {
                    schedule,
                    digest,
                    changed: (!published.is_empty()).then(Vec::new),
                });
                continue;
            };
            let changed: Vec<_> =
                listing.differences(&seen.listing).filter(|path| !published.contains(path)).collect();
            let has_settled = changed.is_empty() || seen.restless_looks >= LOOKS_TO_SETTLE;
            (seen.listing, seen.restless_looks) =
                (listing, if has_settled { 0 } else { seen.restless_looks + 1 });
            seen.unreported.extend(changed);
            if has_published || (has_settled && !seen.unreported.is_empty()) {
                news.push(Input::Watched {
                    schedule,
                    digest,
                    changed: Some(Vec::from_iter(std::mem::take(&mut seen.unreported))),
                });
            }
        }
        self.next_look = Instant::now() + SHORTEST_PAUSE.max(started.elapsed() * PAUSE_FOR_EACH_LOOK);
        news
    }

    /// The paths that the publication under way writes for this job.
    fn published_by(&self, id: ScheduleId, engine: &Engine) -> BTreeSet<String> {
        let Some((run, publication)) = engine.run().and_then(|run| Some((run, run.publication.as_ref()?)))
        else {
            return BTreeSet::new();
        };
        let receipts = publication.results.iter().map(|(_, receipt)| receipt);
        let own = receipts.filter(|receipt| {
            run.tasks
                .get(&receipt.task)
                .and_then(|task| task.occurrence.as_ref())
                .is_some_and(|own| own.schedule == id)
        });
        let changes = own.filter_map(|receipt| {
            let objects = self.repository.objects();
            objects.diff(&objects.tree_of(&receipt.base).ok()?, &receipt.tree).ok()
        });
        changes.flatten().map(|change| change.path.to_string()).collect()
    }
}

fn watched_by(job: &Schedule) -> Option<&Vec<ProjectPath>> {
    match (&job.routine.trigger, &job.standing) {
        (_, Standing::Ended { .. }) => None,
        (Trigger::Watch { paths }, _) => Some(paths),
        _ => None,
    }
}
