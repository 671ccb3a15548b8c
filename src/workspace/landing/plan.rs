//! Chooses what `looper land` commits, and builds the trees.

use std::collections::BTreeSet;

use bstr::BString;

use super::line_merge;
use super::missing::{Head, Work};
use super::series::{PlannedCommit, fold};
use crate::model::{Line, Problem, ProjectPath, Result, Task, TaskId, TreeId, text};
use crate::workspace::history::History;

pub type Landing<'a> = PlannedCommit<Work<'a>>;

/// Why a commit cannot be put on the branch.
struct Conflict {
    index: usize,
    paths: Vec<BString>,
}

impl Work<'_> {
    pub fn id(&self) -> &TaskId {
        &self.integration.receipt.task
    }

    pub fn task(&self) -> Option<&Task> {
        self.run.task(self.id())
    }

    fn is_of_same_task(&self, other: &Self) -> bool {
        self.run.id == other.run.id && self.id() == other.id()
    }

    /// As far as the plan says. A run is built on the whole of the one before it.
    fn needs(&self, other: &Self) -> bool {
        let follows = self.task().zip(other.task()).is_some_and(|(own, other)| own.follows(other));
        self.run.started > other.run.started
            || (self.run.id == other.run.id && (self.id() == other.id() || follows))
    }
}

impl Head<'_> {
    /// One commit for each task among `lacking` that `is_wanted`, and for each that those depend on. `start` is the tree on
    /// which the first is built, and `end` has all the work as it is now.
    pub fn plan<'r>(
        &self,
        lacking: &[Work<'r>],
        start: &TreeId,
        end: &TreeId,
        is_wanted: impl Fn(&Work) -> bool,
    ) -> Result<Vec<Landing<'r>>> {
        let mut chosen: BTreeSet<_> =
            (0..lacking.len()).filter(|&index| is_wanted(&lacking[index])).collect();
        let mut series = loop {
            add_dependencies(lacking, &mut chosen);
            let Conflict { index, paths } = match self.apply(lacking, &chosen, start, end)? {
                Ok(series) => break series,
                Err(conflict) => conflict,
            };
            let Some(earlier) = self.last_to_change(&lacking[..index], &chosen, &paths)? else {
                return Err(Problem::new(
                    format!(
                        "{} changes the same lines as you have, in {}",
                        lacking[index].id(),
                        text::list(paths)
                    ),
                    "Nothing was committed. Commit those files yourself, and run `looper land` for the rest.",
                ));
            };
            chosen.insert(earlier);
        };
        let mut later = 0;
        while let Some(landing) = series.get(later) {
            let is_undo = |work: &Work| work.integration.receipt.undoes.is_some();
            let earlier =
                series[..later].iter().rposition(|earlier| earlier.origin.is_of_same_task(&landing.origin));
            match earlier.filter(|&earlier| !is_undo(&series[earlier].origin) && !is_undo(&landing.origin)) {
                Some(earlier) => fold(self.scratch, &mut series, earlier, later)?,
                None => later += 1,
            }
        }
        let mut before = start.clone();
        series.retain(|landing| std::mem::replace(&mut before, landing.tree.clone()) != landing.tree);
        Ok(series)
    }

    fn apply<'r>(
        &self,
        lacking: &[Work<'r>],
        chosen: &BTreeSet<usize>,
        start: &TreeId,
        end: &TreeId,
    ) -> Result<Result<Vec<Landing<'r>>, Conflict>> {
        let (objects, mut tree, mut series) = (self.scratch.objects(), start.clone(), Vec::new());
        for &index in chosen {
            let work @ Work { commit, before, .. } = &lacking[index];
            let mut own = commit.tree.clone();
            // A file that was committed with this task's work and later work in it is left as it is.
            let mut merge = self.scratch.merge(before, &tree, &own)?;
            if let Some(paths) = merge.conflicts {
                let history = History::of(&objects, &work.run.line)?;
                for path in paths {
                    let committed = objects.entry(&self.tree, &path)?;
                    if committed == objects.entry(&tree, &path)?
                        && history.has_had_since(&commit.id, &path, committed)?
                    {
                        own = objects
                            .write_tree(Some(&own), [(path.clone(), objects.entry(before, &path)?)])?;
                    }
                }
                merge = line_merge::merge(self.scratch, before, &tree, &own, end)?;
            }
            match merge.conflicts {
                Some(paths) if work.is_missing => return Ok(Err(Conflict { index, paths })),
                None if merge.tree != tree => {
                    tree = merge.tree;
                    series.push(PlannedCommit {
                        tree: tree.clone(),
                        ..PlannedCommit::like(commit, work.clone())
                    });
                }
                _ => {}
            }
        }
        Ok(Ok(series))
    }

    /// The latest of `earlier` that is not chosen and changes one of these files.
    fn last_to_change(
        &self,
        earlier: &[Work],
        chosen: &BTreeSet<usize>,
        paths: &[BString],
    ) -> Result<Option<usize>> {
        for (index, work) in earlier.iter().enumerate().rev().filter(|(index, _)| !chosen.contains(index)) {
            if self
                .scratch
                .objects()
                .diff(&work.before, &work.commit.tree)?
                .iter()
                .any(|change| paths.contains(&change.path))
            {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    /// The branch's tree with the uncommitted versions of `requirements` on which `lacking` rests. `line` ends in the
    /// working directory as it is now.
    pub fn with_requirements(
        &self,
        lacking: &[Work],
        line: &Line,
        requirements: &[ProjectPath],
    ) -> Result<TreeId> {
        let objects = self.scratch.objects();
        let (history, mut edits) = (History::of(&objects, line)?, Vec::new());
        for path in requirements.iter().map(|path| BString::from(path.as_ref())) {
            let changes_it =
                |work: &&Work| objects.entry(&work.before, &path) != objects.entry(&work.commit.tree, &path);
            let Some(work) = lacking.iter().find(changes_it).or(lacking.last()) else { continue };
            let (used, committed) = (objects.entry(&work.before, &path)?, objects.entry(&self.tree, &path)?);
            if used.is_some()
                && used != committed
                && !history.has_had_since(&work.commit.id, &path, committed)?
            {
                edits.push((path, used));
            }
        }
        objects.write_tree(Some(&self.tree), edits)
    }
}

fn add_dependencies(lacking: &[Work], chosen: &mut BTreeSet<usize>) {
    let mut pending = Vec::from_iter(chosen.iter().copied());
    while let Some(index) = pending.pop().filter(|_| chosen.len() < lacking.len()) {
        let needed = (0..lacking.len()).filter(|&other| lacking[index].needs(&lacking[other]));
        pending.extend(needed.filter(|&other| chosen.insert(other)));
    }
}
