//! Keeps track of whose a process is once its parent has gone.
//!
//! macOS has no subreaper, so an orphan goes to launchd. It also hides the environment of its own programs, such as
//! `/bin/bash` and `/bin/sleep`, so they show no marker. What is left to go by is the session, which a process can
//! leave only for a new one, and what was seen earlier.

use std::collections::{HashMap, HashSet};

/// A living process.
#[derive(Clone, Copy)]
pub struct Seen {
    pub pid: u32,
    /// Tells it from a later process with the same id.
    pub started: u64,
    pub parent: Option<u32>,
    pub session: Option<u32>,
    /// It belongs for a reason of the caller's, such as its marker.
    pub is_known: bool,
}

#[derive(Default)]
pub struct Family {
    /// Each id with its start.
    members: HashMap<u32, u64>,
    /// Only those that a member has opened. A marked process in any other may be in the user's terminal.
    sessions: HashSet<u32>,
}

impl Family {
    /// Returns the members among `all`: the known ones, the earlier ones, their children and those in their sessions.
    pub fn update(&mut self, all: &[Seen]) -> Vec<u32> {
        let earlier = std::mem::take(&mut self.members);
        let was_member = |one: &Seen| earlier.get(&one.pid) == Some(&one.started);
        // The id of a session that has emptied can go to a stranger.
        self.sessions.retain(|&session| {
            all.iter().any(|one| one.session == Some(session))
                && all.iter().all(|one| one.pid != session || was_member(one))
        });
        loop {
            let count = self.members.len();
            for one in all {
                if one.is_known
                    || was_member(one)
                    || one.parent.is_some_and(|parent| self.members.contains_key(&parent))
                    || one.session.is_some_and(|session| self.sessions.contains(&session))
                {
                    self.members.insert(one.pid, one.started);
                    self.sessions.extend(one.session.filter(|&session| session == one.pid));
                }
            }
            if self.members.len() == count {
                return all.iter().map(|one| one.pid).filter(|pid| self.members.contains_key(pid)).collect();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LAUNCHD: u32 = 1;

    fn process(pid: u32, parent: u32, session: u32) -> Seen {
        Seen { pid, started: 0, parent: Some(parent), session: Some(session), is_known: false }
    }

    fn known(pid: u32, parent: u32, session: u32) -> Seen {
        Seen { is_known: true, ..process(pid, parent, session) }
    }

    #[test]
    fn an_orphan_is_found_by_its_session_and_its_child_by_its_parent() {
        let all = [process(5, 12, 5), process(12, LAUNCHD, 10), known(10, 2, 10), process(20, LAUNCHD, 20)];
        assert_eq!(Family::default().update(&all), [5, 12, 10]);
    }

    #[test]
    fn a_session_is_remembered_after_the_process_that_opened_it() {
        let mut family = Family::default();
        family.update(&[known(10, 2, 10), process(11, 10, 11)]);
        assert_eq!(family.update(&[process(12, LAUNCHD, 11)]), [12]);
        assert_eq!(family.update(&[process(12, LAUNCHD, 12)]), [12]);
    }

    #[test]
    fn a_marked_process_does_not_bring_in_a_session_that_is_anothers() {
        let all = [process(30, LAUNCHD, 30), known(31, 30, 30), process(32, 30, 30), process(33, 31, 30)];
        assert_eq!(Family::default().update(&all), [31, 33]);
    }

    #[test]
    fn an_id_that_is_used_again_is_a_strangers() {
        let mut family = Family::default();
        family.update(&[known(10, 2, 10), process(11, 10, 11)]);
        assert!(family.update(&[Seen { started: 9, ..process(10, 2, 10) }, process(13, 10, 10)]).is_empty());
        assert!(family.update(&[process(14, LAUNCHD, 11)]).is_empty());
    }
}
