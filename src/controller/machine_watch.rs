//! Notices a disk that fills up, a machine that was suspended, and a clock that was set back.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use bytesize::ByteSize;

use crate::engine::Input;
use crate::model::{Attention, AttentionKind};
use crate::operation::Machine;
use crate::process::LogError;
use crate::runtime::{RuntimeDir, UsedWorkspace};

/// The two clocks drift apart by less than this unless one of them stood still or was set.
const SHORTEST_SLEEP: Duration = Duration::from_secs(2);

const LARGEST_MARGIN: u64 = 16 << 20;

pub struct MachineWatch {
    runtime: RuntimeDir,
    folders: [PathBuf; 2],
    min_free_space: u64,
    is_full: bool,
    /// `Instant` does not count the time asleep.
    last_look: (Instant, SystemTime),
}

impl MachineWatch {
    pub fn new(machine: &Machine) -> Self {
        Self {
            folders: [machine.runtime.path.clone(), machine.scratch.repository.common_dir.clone()],
            runtime: machine.runtime.clone(),
            min_free_space: machine.settings.min_free_space,
            is_full: false,
            last_look: (Instant::now(), SystemTime::now()),
        }
    }

    pub fn changes(&mut self) -> Vec<Input> {
        let (awake, wall) = std::mem::replace(&mut self.last_look, (Instant::now(), SystemTime::now()));
        let (expected, now) = (wall + awake.elapsed(), SystemTime::now());
        let jump = match now.duration_since(expected) {
            Ok(slept) => (slept > SHORTEST_SLEEP).then_some(Input::Slept(slept)),
            Err(behind) => {
                (behind.duration() > SHORTEST_SLEEP).then(|| Input::ClockSetBack(behind.duration()))
            }
        };
        if self.low_space(&self.runtime.path).is_some() {
            self.free_idle_workspaces();
        }
        let hold = self.folders.iter().find_map(|folder| self.low_space(folder));
        let has_changed = std::mem::replace(&mut self.is_full, hold.is_some()) != hold.is_some();
        jump.into_iter().chain(has_changed.then_some(Input::DiskSpace(hold))).collect()
    }

    /// They hold nothing but caches. A worker's files are in git before its operation's folder goes.
    fn free_idle_workspaces(&self) {
        let is_idle = |workspace: &&UsedWorkspace| !self.runtime.operations().join(&workspace.owner).exists();
        for workspace in self.runtime.workspaces().iter().filter(is_idle) {
            workspace.move_to_trash().log_error("free a workspace");
        }
        self.runtime.empty_trash().log_error("free the workspaces");
    }

    fn low_space(&self, folder: &Path) -> Option<Attention> {
        // Some file systems report no size at all.
        let disk = rustix::fs::statvfs(folder).ok().filter(|disk| disk.f_blocks > 0)?;
        let free = disk.f_bavail.saturating_mul(disk.f_frsize);
        // Without a margin, a disk at the limit would stop and start the run with every file.
        let needed = self.min_free_space.saturating_add(if self.is_full {
            (self.min_free_space / 4).min(LARGEST_MARGIN)
        } else {
            0
        });
        (free < needed).then(|| {
            let [free, least] = [free, self.min_free_space].map(|bytes| ByteSize(bytes).display().si());
            Attention::new(
                AttentionKind::LowDiskSpace,
                format!("the disk of {} has {free} free, and min_free_space is {least}", folder.display()),
                "Make room. A running Looper then goes on by itself, and no task is charged.",
            )
        })
    }
}
