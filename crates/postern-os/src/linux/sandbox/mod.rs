//! Confining a plugin, with no root and no helper program.
//!
//! Landlock decides which files it may touch. Seccomp closes what Landlock does not see: sockets, changes to files'
//! modes and times, tty ioctls, io_uring, and every system call that we have not listed. Children inherit both.

mod attributes;
mod paths;
mod syscalls;

pub use paths::resolve;

use seccompiler::BpfProgram;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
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
    /// Where this or any plugin can write, or once could. A symlink there may be a plugin's, and is not followed.
    pub changeable: Vec<PathBuf>,
    pub network: bool,
}

/// Built ahead of the fork, after which nothing may allocate.
pub struct Confinement {
    ruleset: OwnedFd,
    filters: syscalls::Filters,
    /// Carries the seccomp listener from the new process to the thread that serves it.
    to_server: UnixStream,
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
        let ((ruleset, writable), (to_server, from_child)) = (paths::ruleset(policy)?, UnixStream::pair()?);
        std::thread::Builder::new().name("attributes".into()).spawn(move || {
            let mut listener = None;
            // Our signal handlers restart the call. If it fails, the plugin's calls fail too.
            let _ = crate::socket::receive(&from_child, &mut [0], &mut listener);
            drop(from_child);
            listener.inspect(|listener| attributes::serve(listener, &writable));
        })?;
        Ok(Self { ruleset, filters, to_server })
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
                || !hand_over(&self.filters.hand_over, &self.to_server)
                    && seccompiler::apply_filter(&self.filters.or_refuse).is_err()
                || self.filters.rest.iter().any(|filter| seccompiler::apply_filter(filter).is_err())
            {
                return Err(io::Error::last_os_error());
            }
            Ok(())
        };
        // SAFETY: the closure makes only system calls, and allocates nothing.
        unsafe { command.pre_exec(confine) };
    }
}

/// A process has at most one listener, and in some containers that place is taken.
fn hand_over(filter: &BpfProgram, to_server: &UnixStream) -> bool {
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut().cast() };
    // SAFETY: the kernel only reads the program, whose steps are laid out as its own. The descriptor that it returns
    // stays open until the exec, which closes it.
    unsafe {
        let install = |flags: libc::c_ulong| {
            let flags = flags | libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
            Some(libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program) as i32)
                .filter(|listener| *listener >= 0)
        };
        // From Linux 5.19, a signal need not interrupt a call that is being carried out.
        install(libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV).or_else(|| install(0)).is_some_and(|listener| {
            crate::socket::send_with_descriptor(to_server, &[0], BorrowedFd::borrow_raw(listener)).is_ok()
        })
    }
}

/// A root user's plugin gets none of root's powers. With no new privileges, exec does not give them back.
fn drop_capabilities() -> bool {
    const VERSION_3: u32 = 0x2008_0522;
    let (header, none) = ([VERSION_3, 0], [0u32; 6]);
    // SAFETY: version 3 takes a header of two words and two sets of three.
    unsafe { libc::syscall(libc::SYS_capset, header.as_ptr(), none.as_ptr()) == 0 }
}
