//! Keeping some file descriptors free for the owner, and closing the rest in a child.
//!
//! The kernel always hands out the lowest free number. So if nothing that lasts is allowed to keep one of the highest
//! numbers, those are a reserve, and nothing needs counting.

use rustix::fs::{Mode, OFlags, RawDir};
use rustix::process::{Resource, getrlimit};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd};

/// The size of the reserve, where the limit is large enough to spare it.
const RESERVE: u64 = 32;

/// How many descriptors were free when one was opened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Room {
    /// Only those needed to serve the connections that are open.
    None,
    /// Only the reserve, which is for the owner's short commands.
    Reserve,
    Little,
    /// More than half, so some may go to a cache.
    Plenty,
}

pub fn room_at(descriptor: impl AsFd) -> Room {
    let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    let reserve = RESERVE.min(limit / 3);
    let above = limit.saturating_sub(descriptor.as_fd().as_raw_fd() as u64);
    if above <= reserve / 2 {
        Room::None
    } else if above <= reserve {
        Room::Reserve
    } else if above <= limit / 2 {
        Room::Little
    } else {
        Room::Plenty
    }
}

/// The room for the next descriptor. `any` is one that is open.
pub fn room(any: impl AsFd) -> Room {
    rustix::io::fcntl_dupfd_cloexec(any, 0).map_or(Room::None, room_at)
}

/// Fails as the kernel would if a descriptor that is to last lies in the reserve.
pub fn check_may_last(descriptor: impl AsFd) -> io::Result<()> {
    if room_at(descriptor) > Room::Reserve { Ok(()) } else { Err(rustix::io::Errno::MFILE.into()) }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Close {
    Now,
    OnExec,
}

/// Closes every descriptor from `first` up. It allocates nothing.
///
/// # Safety
///
/// For a child between fork and exec, which uses none of those descriptors again.
pub(crate) unsafe fn close_from(first: i32, when: Close) -> io::Result<()> {
    let flags = if when == Close::OnExec { libc::CLOSE_RANGE_CLOEXEC } else { 0 };
    // SAFETY: the caller gives the descriptors up.
    if unsafe { libc::syscall(libc::SYS_close_range, first, u32::MAX, flags) } == 0 {
        return Ok(());
    }
    // Linux has had the flag since 5.11, and some containers refuse the call.
    let folder = rustix::fs::open(c"/proc/self/fd", OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty())?;
    let mut buffer = [MaybeUninit::uninit(); 4096];
    let mut entries = RawDir::new(&folder, &mut buffer);
    while let Some(entry) = entries.next() {
        let Some(number) = entry?.file_name().to_str().ok().and_then(|name| name.parse::<i32>().ok()) else { continue };
        if number >= first && number != folder.as_raw_fd() {
            // SAFETY: as above.
            match when {
                Close::Now => unsafe { libc::close(number) },
                Close::OnExec => unsafe { libc::fcntl(number, libc::F_SETFD, libc::FD_CLOEXEC) },
            };
        }
    }
    Ok(())
}
