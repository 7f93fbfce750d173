//! How a confined process is told from all others, in one system call.
//!
//! The limit on file locks has had no effect since Linux 2.4. So it carries the number of the process's warden. Children
//! inherit it, seccomp refuses to change it, and it stays when the warden has gone.

use crate::inspect;
use std::io;

/// Above the process's number. It is small enough for any limit that a system sets.
const TAG: u64 = 0x17;
const PID_BITS: u32 = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark {
    warden: i32,
}

impl Mark {
    pub fn of_warden(warden: i32) -> Self {
        Self { warden }
    }

    pub fn of_this_warden() -> Self {
        Self { warden: std::process::id() as i32 }
    }

    /// For a process or a thread; 0 is this one.
    pub fn on(pid: i32) -> Option<Self> {
        let mut limit = libc::rlimit64 { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: with no new limit, the call only writes the old one.
        let is_read = unsafe { libc::prlimit64(pid, libc::RLIMIT_LOCKS, std::ptr::null(), &mut limit) } == 0;
        let warden = (limit.rlim_max & ((1 << PID_BITS) - 1)) as i32;
        (is_read && limit.rlim_max >> PID_BITS == TAG).then_some(Self { warden })
    }

    pub fn is_on(self, pid: i32) -> bool {
        pid > 0 && Self::on(pid) == Some(self)
    }

    pub(super) fn apply(self) -> io::Result<()> {
        let value = Some(TAG << PID_BITS | self.warden as u64);
        let limit = rustix::process::Rlimit { current: value, maximum: value };
        Ok(rustix::process::setrlimit(rustix::process::Resource::Locks, limit)?)
    }

    /// The marked children of this process, and all that descends from them.
    pub fn processes(self) -> Vec<i32> {
        let mut found = inspect::children(std::process::id() as i32).unwrap_or_default();
        found.retain(|pid| self.is_on(*pid));
        let mut next = 0;
        while let Some(pid) = found.get(next) {
            found.extend(inspect::children(*pid).unwrap_or_default());
            next += 1;
        }
        found
    }

    /// Sends the signal to the group of each of those, which also reaches a child that is being forked. Returns how many
    /// processes there were.
    pub fn signal_all(self, signal: i32) -> usize {
        let processes = self.processes();
        for pid in &processes {
            // SAFETY: neither call touches memory. A marked process is in no outsider's group.
            unsafe {
                let group = libc::getpgid(*pid);
                if group > 1 && self.is_on(*pid) {
                    libc::kill(-group, signal);
                }
            }
        }
        processes.len()
    }
}
