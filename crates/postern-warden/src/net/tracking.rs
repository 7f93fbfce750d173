//! Remembering a program's sockets without keeping them open.
//!
//! A copy would keep a connection from ending when the program closes it. An epoll set holds no reference, drops a socket
//! when its last holder does, and lists those that are left in `/proc`.

use crate::lock;
use postern_os::sandbox::Mark;
use postern_trust::Permission;
use rustix::event::epoll;
use rustix::io::{Errno, Result};
use rustix::net::SocketType;
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};
use std::collections::{HashMap, HashSet};
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::Mutex;
use std::time::Duration;

/// Closed sockets are forgotten whenever this many more have been added.
const TIDY_EVERY: usize = 1024;
/// How often a revoked connection is looked for, as it may be in a call or in passage between two processes.
const SEARCHES: usize = 20;

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Use {
    Listener,
    /// It is bound to this abstract name. Each type of socket has names of its own.
    Named(SocketType, Vec<u8>),
    /// It lasts while the user allows all of these.
    Connection(Vec<Permission>),
}

#[derive(Default)]
struct Known {
    /// By inode.
    uses: HashMap<u64, Use>,
    added: usize,
}

pub(super) struct Sockets {
    open: OwnedFd,
    known: Mutex<Known>,
}

pub(super) fn inode_of(socket: &OwnedFd) -> Result<u64> {
    Ok(rustix::fs::fstat(socket)?.st_ino)
}

impl Sockets {
    pub fn new() -> Result<Self> {
        Ok(Self { open: epoll::create(epoll::CreateFlags::CLOEXEC)?, known: Mutex::default() })
    }

    fn forget_closed(&self, known: &mut Known) {
        let Ok(list) = std::fs::read_to_string(format!("/proc/self/fdinfo/{}", self.open.as_raw_fd())) else { return };
        let inode = |line: &str| u64::from_str_radix(line.split_once("data:")?.1.split_whitespace().next()?, 16).ok();
        let open: HashSet<u64> = list.lines().filter_map(inode).collect();
        known.uses.retain(|inode, _| open.contains(inode));
    }

    pub fn add(&self, socket: &OwnedFd, how: Use) -> Result<()> {
        let (inode, mut known) = (inode_of(socket)?, lock(&self.known));
        match epoll::add(&self.open, socket, epoll::EventData::new_u64(inode), epoll::EventFlags::empty()) {
            Ok(()) | Err(Errno::EXIST) => {}
            Err(error) => return Err(error),
        }
        // A second try at connecting may fail and leave the first connection as it is, so no permission is dropped.
        match (known.uses.get_mut(&inode), how) {
            (Some(Use::Connection(earlier)), Use::Connection(more)) => {
                earlier.retain(|permission| !more.contains(permission));
                earlier.extend(more);
            }
            (Some(Use::Connection(_)), _) => return Err(Errno::INVAL),
            (_, how) => drop(known.uses.insert(inode, how)),
        }
        known.added += 1;
        if known.added.is_multiple_of(TIDY_EVERY) {
            self.forget_closed(&mut known);
        }
        Ok(())
    }

    pub fn is_listener(&self, inode: u64) -> bool {
        lock(&self.known).uses.get(&inode) == Some(&Use::Listener)
    }

    pub fn has_name(&self, kind: SocketType, name: &[u8]) -> bool {
        let mut known = lock(&self.known);
        self.forget_closed(&mut known);
        known.uses.values().any(|how| matches!(how, Use::Named(own_kind, own) if *own_kind == kind && own == name))
    }

    /// Returns whether all the others have ended.
    pub fn end_unless(&self, is_allowed: impl Fn(&Permission) -> bool) -> bool {
        let is_revoked = |how: &Use| matches!(how, Use::Connection(needs) if !needs.iter().all(&is_allowed));
        for _ in 0..SEARCHES {
            let mut known = lock(&self.known);
            if known.uses.values().any(is_revoked) {
                self.forget_closed(&mut known);
            }
            if !known.uses.values().any(is_revoked) {
                return true;
            }
            for socket in Mark::of_this_warden().processes().into_iter().flat_map(sockets_of) {
                if let Some(inode) =
                    inode_of(&socket).ok().filter(|inode| known.uses.get(inode).is_some_and(is_revoked))
                {
                    // The first resets a TCP connection, with what it had yet to send. The second is for the rest.
                    let _ = rustix::net::connect_unspec(&socket);
                    let _ = rustix::net::shutdown(&socket, rustix::net::Shutdown::Both);
                    known.uses.remove(&inode);
                }
            }
            drop(known);
            std::thread::sleep(Duration::from_millis(10));
        }
        false
    }
}

fn sockets_of(pid: i32) -> impl Iterator<Item = OwnedFd> {
    let process = Pid::from_raw(pid).and_then(|pid| pidfd_open(pid, PidfdFlags::empty()).ok());
    std::fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten().filter_map(move |entry| {
        std::fs::read_link(entry.path()).ok()?.to_str()?.strip_prefix("socket:")?;
        pidfd_getfd(process.as_ref()?, entry.file_name().to_str()?.parse().ok()?, PidfdGetfdFlags::empty()).ok()
    })
}
