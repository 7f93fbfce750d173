//! The kernel's part in confining a program. It needs no root, no namespace and no helper program.
//!
//! Landlock lets the program read a fixed set of folders, and write nothing. Seccomp refuses what Landlock does not see,
//! and holds each call that could reach further until the program's parent, the *warden*, has answered it. Children
//! inherit both. What the warden then decides and does is in `postern-warden`.

mod assembler;
mod listener;
mod mark;
mod redirect;
mod request;
mod ruleset;
mod syscalls;

pub use listener::{Call, Listener, Reply, open_peer, set_loopback_only};
pub use mark::Mark;
pub use redirect::{program_to_load, redirect_execution};
pub use request::{Address, File, PathAt, Request};
pub use syscalls::Profile;

use rustix::process::{self, Signal};
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

/// The descriptor on which a warden is started with its connection to the server.
pub const CHANNEL: i32 = 4;
/// Makes Postern use no more of Landlock than this version has, as on an older kernel.
const OLDER_LANDLOCK: &str = "POSTERN_LANDLOCK_ABI";

/// Built ahead of the fork, after which nothing may allocate.
pub struct Sandbox {
    ruleset: OwnedFd,
    filter: Vec<libc::sock_filter>,
    filter_flags: libc::c_ulong,
    mark: Mark,
}

fn landlock_abi() -> i64 {
    const VERSION: u32 = 1;
    // SAFETY: with this flag the call takes no ruleset, and only reports a number.
    let kernels = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, std::ptr::null::<u8>(), 0, VERSION) };
    std::env::var(OLDER_LANDLOCK).ok().and_then(|older| older.parse().ok()).unwrap_or(kernels).min(kernels)
}

/// The version of Landlock that is used, or why this system cannot confine.
pub fn support() -> Result<i64, String> {
    // SAFETY: this option only reads the thread's state.
    let has_seccomp = unsafe { libc::prctl(libc::PR_GET_SECCOMP) } >= 0;
    let yama = std::fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
    let can_take_descriptors = || {
        let ourselves = process::pidfd_open(process::getpid(), process::PidfdFlags::empty())?;
        process::pidfd_getfd(&ourselves, ourselves.as_raw_fd(), process::PidfdGetfdFlags::empty())
    };
    let problem = match landlock_abi() {
        ..1 => "this kernel has no Landlock, or has it turned off",
        _ if rustix::system::uname().release().to_bytes().starts_with(b"5.13.") => "it takes Linux 5.14 or later",
        _ if !has_seccomp => "this kernel has no seccomp",
        _ if syscalls::ARCHITECTURE.is_none() => "Postern has no system call list for this processor",
        _ if yama.starts_with(['2', '3']) => {
            "kernel.yama.ptrace_scope is above 1, so Postern cannot see its children's calls"
        }
        _ if can_take_descriptors().is_err() => {
            "this container refuses pidfd_getfd; start it with --cap-add SYS_PTRACE"
        }
        abi => return Ok(abi),
    };
    Err(problem.into())
}

/// Makes this process a warden: with none of root's powers, and the parent of its descendants' orphans. Returns its
/// connection to the server. Call it once, before starting any thread.
pub fn become_warden() -> io::Result<UnixStream> {
    static IS_TAKEN: AtomicBool = AtomicBool::new(false);
    let channel = take_inherited(CHANNEL, &IS_TAKEN).ok_or(io::ErrorKind::NotConnected)?;
    const VERSION_3: u32 = 0x2008_0522;
    let (header, no_capabilities) = ([VERSION_3, 0], [0u32; 6]);
    // SAFETY: version 3 takes a header of two words and two sets of three. The name is a C string.
    let has_failed = unsafe {
        libc::syscall(libc::SYS_capset, header.as_ptr(), no_capabilities.as_ptr()) != 0
            || libc::prctl(libc::PR_SET_NAME, c"postern-warden".as_ptr()) != 0
    };
    if has_failed {
        return Err(io::Error::last_os_error());
    }
    crate::children::become_server()?;
    Ok(channel.into())
}

/// Has the command, which starts a warden, given its end of the connection. Call it after `start_clean`.
pub fn give_channel(command: &mut Command, channel: UnixStream) {
    let give = move || {
        // SAFETY: both calls take plain numbers.
        let has_failed =
            unsafe { libc::dup2(channel.as_raw_fd(), CHANNEL) < 0 || libc::fcntl(CHANNEL, libc::F_SETFD, 0) < 0 };
        if has_failed { Err(io::Error::last_os_error()) } else { Ok(()) }
    };
    // SAFETY: the closure makes only system calls, and allocates nothing.
    unsafe { command.pre_exec(give) };
}

impl Sandbox {
    /// `readable` and `devices` hold real paths.
    pub fn new(profile: Profile, readable: &[PathBuf], devices: &[&str]) -> io::Result<Self> {
        let abi = support().map_err(io::Error::other)?;
        let ruleset = ruleset::build(abi, profile, readable, devices)?;
        // From Linux 5.19, which brought Landlock's second version, no signal interrupts a call that is being carried out.
        let uninterrupted = if abi >= 2 { libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV } else { 0 };
        let filter_flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | uninterrupted;
        Ok(Self { ruleset, filter: syscalls::filter(profile, abi), filter_flags, mark: Mark::of_this_warden() })
    }

    /// The program leads a session of its own, so no group that it can join holds an outsider. Its listener is sent on
    /// `to_warden` just before its first call is held. If any part cannot be applied, it does not start.
    pub fn apply_to(self, command: &mut Command, terminal: Option<OwnedFd>, to_warden: UnixStream) {
        crate::children::start_clean(command);
        let confine = move || {
            if let Some(terminal) = &terminal {
                process::ioctl_tiocsctty(terminal)?;
            }
            process::set_parent_process_death_signal(Some(Signal::KILL))?;
            self.mark.apply()?;
            // SAFETY: both calls take plain numbers, and the descriptor is open.
            let is_refused = unsafe {
                libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0
                    || libc::syscall(libc::SYS_landlock_restrict_self, self.ruleset.as_raw_fd(), 0) != 0
            };
            if is_refused {
                return Err(io::Error::last_os_error());
            }
            let listener = install(&self.filter, self.filter_flags)?;
            // SAFETY: the listener stays open until the exec, which closes it.
            crate::socket::send_with_descriptor(&to_warden, &[0], unsafe { BorrowedFd::borrow_raw(listener) }).map(drop)
        };
        // SAFETY: the closure makes only system calls, and allocates nothing.
        unsafe { command.pre_exec(confine) };
    }
}

/// Returns the listener. A process has at most one, and fails with `EBUSY` where something else has taken that place.
fn install(filter: &[libc::sock_filter], flags: libc::c_ulong) -> io::Result<i32> {
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut() };
    // SAFETY: the kernel only reads the program.
    let listener = unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program) };
    if listener >= 0 { Ok(listener as i32) } else { Err(io::Error::last_os_error()) }
}

/// For a descriptor that this process was started with. Only the first call gets it, and only if it is open.
fn take_inherited(number: i32, is_taken: &AtomicBool) -> Option<OwnedFd> {
    // SAFETY: it is open, and nothing else in this process takes it.
    unsafe {
        let is_ours =
            !is_taken.swap(true, Ordering::SeqCst) && libc::fcntl(number, libc::F_SETFD, libc::FD_CLOEXEC) == 0;
        is_ours.then(|| std::os::fd::FromRawFd::from_raw_fd(number))
    }
}
