//! Changing files' modes and times for a confined plugin.
//!
//! Landlock does not see those calls, and copying a file makes them. So seccomp holds each one and hands it to a thread
//! here, which opens the file itself, checks where that open file is, and makes the change on it. The plugin's own
//! call never runs, so it gains nothing by changing a path or an argument meanwhile.

use libc::{AT_FDCWD, AT_SYMLINK_NOFOLLOW, seccomp_notif, seccomp_notif_resp};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{AtFlags, CWD, Mode, OFlags, ResolveFlags, Timespec, Timestamps};
use rustix::io::{Errno, Result, retry_on_intr};
use std::ffi::CStr;
use std::fs::File;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

#[cfg(target_arch = "x86_64")]
pub(super) const CALLS: &[i64] = &[libc::SYS_fchmod, libc::SYS_fchmodat, libc::SYS_utimensat, libc::SYS_chmod];
#[cfg(not(target_arch = "x86_64"))]
pub(super) const CALLS: &[i64] = &[libc::SYS_fchmod, libc::SYS_fchmodat, libc::SYS_utimensat];

const PATH_ONLY: OFlags = OFlags::PATH.union(OFlags::CLOEXEC);

/// Answers calls until the plugin's last process has ended. `writable` holds real paths.
pub(super) fn serve(listener: &OwnedFd, writable: &[PathBuf]) {
    loop {
        let mut polled = [PollFd::new(listener, PollFlags::IN)];
        if retry_on_intr(|| poll(&mut polled, None)).is_err() || !polled[0].revents().contains(PollFlags::IN) {
            return;
        }
        // SAFETY: all zeroes is a valid `seccomp_notif`, and the kernel insists on it.
        let mut call: seccomp_notif = unsafe { std::mem::zeroed() };
        // SAFETY: here and below, each request gets a live value of the type that it is defined with.
        if unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut call) } == 0 {
            let error = carry_out(listener, &call, writable).err().map_or(0, |error| -error.raw_os_error());
            let mut answer = seccomp_notif_resp { id: call.id, val: 0, error, flags: 0 };
            // SAFETY: as above. It fails if the caller has gone, and then nobody is left to tell.
            unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &raw mut answer) };
        }
    }
}

fn carry_out(listener: &OwnedFd, call: &seccomp_notif, writable: &[PathBuf]) -> Result<()> {
    let (caller, [first, second, third, fourth, ..]) = (Caller(call.pid), call.data.args);
    let (file, mode, times) = match i64::from(call.data.nr) {
        libc::SYS_fchmod => (caller.descriptor(first as i32)?, second, None),
        libc::SYS_fchmodat => (caller.open(first as i32, second, true)?, third, None),
        libc::SYS_utimensat if second == 0 => (caller.descriptor(first as i32)?, 0, Some(caller.times(third)?)),
        libc::SYS_utimensat => {
            let follow = fourth as i32 & AT_SYMLINK_NOFOLLOW == 0;
            (caller.open(first as i32, second, follow)?, 0, Some(caller.times(third)?))
        }
        _ => (caller.open(AT_FDCWD, first, true)?, second, None),
    };
    // SAFETY: the request takes a pointer to the call's id. It shows that the process number was still the caller's.
    let still_waiting = unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &call.id) } == 0;
    let opened = format!("/proc/self/fd/{}", file.as_raw_fd());
    let inside = std::fs::read_link(&opened).is_ok_and(|real| writable.iter().any(|root| real.starts_with(root)));
    // The server may be root, and the plugin has none of root's powers.
    if !still_waiting || !inside || rustix::fs::fstat(&file)?.st_uid != crate::user::id() {
        return Err(Errno::PERM);
    }
    match times {
        Some(times) => rustix::fs::utimensat(CWD, opened, &times, AtFlags::empty()),
        // Never set-user-ID or set-group-ID.
        None => rustix::fs::chmod(opened, Mode::from_raw_mode(mode as u32 & 0o1777)),
    }
}

/// The thread that made a call. What the system does not let us see of it is refused.
struct Caller(u32);

impl Caller {
    fn descriptor(&self, number: i32) -> Result<OwnedFd> {
        let name = if number == AT_FDCWD { "cwd".into() } else { format!("fd/{number}") };
        rustix::fs::open(format!("/proc/{}/{name}", self.0), PATH_ONLY, Mode::empty()).map_err(|_| Errno::PERM)
    }

    /// Returns how much there was to read.
    fn read(&self, address: u64, buffer: &mut [u8]) -> Result<usize> {
        File::open(format!("/proc/{}/mem", self.0))
            .map_err(|_| Errno::PERM)?
            .read_at(buffer, address)
            .map_err(|_| Errno::FAULT)
    }

    /// Other links in `/proc` are not followed, as they would lead to our own files.
    fn open(&self, folder: i32, path: u64, follow: bool) -> Result<OwnedFd> {
        let mut buffer = [0; libc::PATH_MAX as usize];
        let count = self.read(path, &mut buffer)?;
        let path = CStr::from_bytes_until_nul(&buffer[..count]).map_err(|_| Errno::NAMETOOLONG)?;
        // This is how the C library changes a mode without following a link.
        let number = path.to_str().ok().and_then(|path| path.strip_prefix("/proc/self/fd/")?.parse::<u16>().ok());
        if let Some(number) = number.filter(|_| follow) {
            return self.descriptor(number.into());
        }
        let flags = if follow { PATH_ONLY } else { PATH_ONLY | OFlags::NOFOLLOW };
        rustix::fs::openat2(self.descriptor(folder)?, path, flags, Mode::empty(), ResolveFlags::NO_MAGICLINKS)
    }

    fn times(&self, address: u64) -> Result<Timestamps> {
        let mut words = [0, libc::UTIME_NOW, 0, libc::UTIME_NOW].map(i64::to_ne_bytes);
        if address != 0 && self.read(address, words.as_flattened_mut())? < size_of_val(&words) {
            return Err(Errno::FAULT);
        }
        let time =
            |at: usize| Timespec { tv_sec: i64::from_ne_bytes(words[at]), tv_nsec: i64::from_ne_bytes(words[at + 1]) };
        Ok(Timestamps { last_access: time(0), last_modification: time(2) })
    }
}
