//! Seccomp's user notifications, as in `seccomp_unotify(2)`: the kernel holds a system call until a listener has answered.
//! The only crates that wrap them link to libseccomp, which users would have to install.
#![expect(unsafe_code, reason = "three system calls have no safe wrapper")]

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use seccompiler::sock_filter;

pub struct Listener(OwnedFd);

/// A system call that waits for its answer.
pub struct Call {
    id: u64,
    pub thread: u32,
    pub number: i64,
    pub arguments: [u64; 6],
}

pub enum Answer {
    Proceed,
    Fail(Errno),
    /// It returns 0 and does nothing.
    Skip,
}

impl Listener {
    /// Applies `filter` to this thread and its later children. The thread must have set `no_new_privs`.
    pub fn install(filter: &[sock_filter]) -> io::Result<Self> {
        let length = filter.len().try_into().map_err(io::Error::other)?;
        let program = libc::sock_fprog { len: length, filter: filter.as_ptr().cast_mut().cast() };
        // With the second flag, a signal cannot make a call fail while its answer is on the way.
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
        // SAFETY: `program` describes `filter`, whose items have the kernel's layout. The kernel only reads it.
        let descriptor = unsafe {
            libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program)
        };
        if descriptor < 0 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the call has returned a new descriptor, which nothing else owns.
        Ok(Self(unsafe { OwnedFd::from_raw_fd(descriptor as i32) }))
    }

    /// Absent once no process is left under the filter.
    pub fn receive(&self) -> Option<Call> {
        loop {
            let mut watched = [PollFd::new(&self.0, PollFlags::IN)];
            match poll(&mut watched, None) {
                Err(Errno::INTR) => continue,
                Ok(_) if watched[0].revents().contains(PollFlags::IN) => {}
                _ => return None,
            }
            let data = libc::seccomp_data { nr: 0, arch: 0, instruction_pointer: 0, args: [0; 6] };
            let mut notice = libc::seccomp_notif { id: 0, pid: 0, flags: 0, data };
            // SAFETY: this request fills in one `seccomp_notif`. It fails if the caller has been killed meanwhile.
            if unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut notice) }
                == 0
            {
                let libc::seccomp_notif { id, pid, data, .. } = notice;
                return Some(Call { id, thread: pid, number: data.nr.into(), arguments: data.args });
            }
        }
    }

    /// Does nothing if the caller has been killed meanwhile.
    pub fn answer(&self, call: &Call, answer: Answer) {
        let (error, flags) = match answer {
            Answer::Proceed => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Answer::Fail(error) => (-error.raw_os_error(), 0),
            Answer::Skip => (0, 0),
        };
        let mut response = libc::seccomp_notif_resp { id: call.id, val: 0, error, flags };
        // SAFETY: this request reads one `seccomp_notif_resp`.
        unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &raw mut response) };
    }
}
