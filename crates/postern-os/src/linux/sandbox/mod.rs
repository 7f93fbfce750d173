//! Confining a plugin, with no root and no helper program.
//!
//! Landlock decides which files it may touch. Seccomp closes what Landlock does not see: sockets, changes to files'
//! modes and times, tty ioctls, io_uring, and every system call that we have not listed. Children inherit both.

mod paths;
mod syscalls;

use seccompiler::BpfProgram;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

/// All that a confined program may reach, beyond the system's own programs and libraries.
#[derive(Debug, Default)]
pub struct Policy {
    /// Its own folders and its runtime, which are exempt from `protected`.
    pub own_read: Vec<PathBuf>,
    pub own_write: Vec<PathBuf>,
    /// What its manifest or the user added.
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    /// Left out of `read` and `write`, even where those name a folder above them.
    pub protected: Vec<PathBuf>,
    pub network: bool,
}

/// Built ahead of the fork, after which nothing may allocate.
pub struct Confinement {
    ruleset: OwnedFd,
    filters: [BpfProgram; 2],
}

fn landlock_abi() -> i64 {
    const VERSION: u32 = 1;
    // SAFETY: with this flag the call takes no ruleset, and only reports a number.
    unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, std::ptr::null::<u8>(), 0, VERSION) }
}

/// The kernel's Landlock version, or why it cannot confine.
pub fn support() -> Result<i64, String> {
    // SAFETY: this option only reads the thread's state.
    let has_seccomp = unsafe { libc::prctl(libc::PR_GET_SECCOMP) } >= 0;
    match landlock_abi() {
        ..1 => Err("this kernel has no Landlock, or has it turned off".into()),
        _ if !has_seccomp => Err("this kernel has no seccomp".into()),
        _ if !syscalls::KNOWN_ARCHITECTURE => Err("Postern has no system call list for this processor".into()),
        abi => Ok(abi),
    }
}

impl Confinement {
    pub fn new(policy: &Policy) -> io::Result<Self> {
        let abi = support().map_err(io::Error::other)?;
        let filters = syscalls::filters(policy.network, abi).map_err(io::Error::other)?;
        Ok(Self { ruleset: paths::ruleset(policy)?, filters })
    }

    /// If any part cannot be applied, the program does not start.
    pub fn apply_to(self, command: &mut Command) {
        let confine = move || {
            // SAFETY: both calls take plain numbers, and the descriptor is open.
            let refused = unsafe {
                libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0
                    || libc::syscall(libc::SYS_landlock_restrict_self, self.ruleset.as_raw_fd(), 0) != 0
            };
            if refused
                || !drop_capabilities()
                || self.filters.iter().any(|filter| seccompiler::apply_filter(filter).is_err())
            {
                return Err(io::Error::last_os_error());
            }
            Ok(())
        };
        // SAFETY: the closure makes only system calls, and allocates nothing.
        unsafe { command.pre_exec(confine) };
    }
}

/// A root user's plugin gets none of root's powers. With no new privileges, exec does not give them back.
fn drop_capabilities() -> bool {
    const VERSION_3: u32 = 0x2008_0522;
    let (header, none) = ([VERSION_3, 0], [0u32; 6]);
    // SAFETY: version 3 takes a header of two words and two sets of three.
    unsafe { libc::syscall(libc::SYS_capset, header.as_ptr(), none.as_ptr()) == 0 }
}
