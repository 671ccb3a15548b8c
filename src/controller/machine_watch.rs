//! Notices a disk that fills up, and a machine that was suspended.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use bytesize::ByteSize;

use crate::engine::Input;
use crate::model::{Attention, AttentionKind};
use crate::operation::Machine;

/// The two clocks drift apart by less than this unless one of them stood still.
const SHORTEST_SLEEP: Duration = Duration::from_secs(2);

pub struct MachineWatch {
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
            min_free_space: machine.settings.min_free_space,
            is_full: false,
            last_look: (Instant::now(), SystemTime::now()),
        }
    }

    pub fn changes(&mut self) -> Vec<Input> {
        let (awake, wall) = std::mem::replace(&mut self.last_look, (Instant::now(), SystemTime::now()));
        let slept = wall.elapsed().unwrap_or_default().saturating_sub(awake.elapsed());
        let hold = self.folders.iter().find_map(|folder| self.low_space(folder));
        let has_changed = std::mem::replace(&mut self.is_full, hold.is_some()) != hold.is_some();
        let sleep = (slept > SHORTEST_SLEEP).then_some(Input::Slept(slept));
        sleep.into_iter().chain(has_changed.then_some(Input::DiskSpace(hold))).collect()
    }

    fn low_space(&self, folder: &Path) -> Option<Attention> {
        // Some file systems report no size at all.
        let disk = rustix::fs::statvfs(folder).ok().filter(|disk| disk.f_blocks > 0)?;
        let free = disk.f_bavail.saturating_mul(disk.f_frsize);
        // Without a margin, a disk at the limit would stop and start the run with every file.
        let needed =
            self.min_free_space.saturating_add(if self.is_full { self.min_free_space / 4 } else { 0 });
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
