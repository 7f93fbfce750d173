//! Opening, changing and running files for a confined program.

mod attributes;
mod execute;
mod names;
mod open;
mod rename;

pub(crate) use attributes::{set_mode, set_owner, set_times, truncate};
pub(crate) use execute::execute;
pub(crate) use names::{link, make_folder, make_node, make_symlink, remove};
pub(crate) use open::{open, open_peer, watch};
pub(crate) use rename::rename;

use crate::lock;
use crate::lookup::{Found, Node};
use crate::serve::{Attempt, Outcome, obey};
use postern_confine::{Change, Disk, Verdict};
use rustix::fs::{self, Access, AtFlags, CWD, FileType, FlockOperation};
use rustix::io::Errno;
use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Mutex, MutexGuard};

/// How many of its terminals and sockets, and of its hard links, are remembered. Older ones count as strangers'.
const OWN_NODE_LIMIT: usize = 512;
const OWN_LINK_LIMIT: usize = 1 << 18;
/// How many of the system's paths are remembered as needing no look.
const LEFT_TO_KERNEL_LIMIT: usize = 8192;

pub(crate) struct Files {
    /// A folder that all the wardens of one project lock in turn.
    turns: Mutex<OwnedFd>,
    /// The terminals and sockets that it made. Each is held, so that no other file can get its number.
    own_nodes: Mutex<Vec<Node>>,
    /// The files all of whose names it made.
    own_links: Mutex<HashSet<(u64, u64)>>,
    left_to_kernel: Mutex<HashSet<Vec<u8>>>,
}

/// While this lives, no confined program of the project changes any name, so what was looked up stays true.
pub(crate) struct Turn<'a>(MutexGuard<'a, OwnedFd>);

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let _ = fs::flock(&*self.0, FlockOperation::Unlock);
    }
}

impl Turn<'_> {
    /// The umask is the whole process's, so it is set only in a turn.
    pub fn use_callers_umask(&self, attempt: &Attempt<'_>) -> Outcome<()> {
        rustix::process::umask(attempt.caller.umask()?);
        Ok(())
    }
}

impl Files {
    pub fn new(turns: OwnedFd) -> Self {
        Self {
            turns: Mutex::new(turns),
            own_nodes: Mutex::default(),
            own_links: Mutex::default(),
            left_to_kernel: Mutex::default(),
        }
    }

    pub fn take_turn(&self) -> Outcome<Turn<'_>> {
        let folder = lock(&self.turns);
        rustix::io::retry_on_intr(|| fs::flock(&*folder, FlockOperation::LockExclusive))?;
        Ok(Turn(folder))
    }

    pub fn add_own(&self, node: Node) {
        let mut own = lock(&self.own_nodes);
        own.retain(has_name);
        if own.len() == OWN_NODE_LIMIT {
            own.remove(0);
        }
        own.push(node);
    }

    /// A terminal's number comes round again, but by then the one that is held has lost its name.
    pub fn is_own(&self, node: &Node) -> bool {
        lock(&self.own_nodes).iter().any(|own| own.identity() == node.identity() && has_name(own))
    }

    fn is_left_to_kernel(&self, path: &[u8]) -> bool {
        path.starts_with(b"/") && lock(&self.left_to_kernel).contains(path)
    }

    fn leave_to_kernel(&self, path: Vec<u8>) {
        let mut known = lock(&self.left_to_kernel);
        if known.len() == LEFT_TO_KERNEL_LIMIT {
            known.clear();
        }
        known.insert(path);
    }

    fn add_own_link(&self, node: &Node) {
        let mut own = lock(&self.own_links);
        if own.len() == OWN_LINK_LIMIT {
            own.clear();
        }
        own.insert(node.identity());
    }

    /// For a file that is given a name which the program may not always change.
    fn forget_own_link(&self, node: &Node) {
        lock(&self.own_links).remove(&node.identity());
    }

    fn has_strange_name(&self, node: &Node) -> bool {
        node.kind() != FileType::Directory
            && node.stat.st_nlink > 1
            && !lock(&self.own_links).contains(&node.identity())
    }
}

fn has_name(node: &Node) -> bool {
    fs::fstat(&node.descriptor).is_ok_and(|stat| stat.st_nlink > 0)
}

pub(crate) struct RealDisk;

impl Disk for RealDisk {
    fn has_file(&self, path: &Path) -> bool {
        path.symlink_metadata().is_ok_and(|found| !found.is_dir())
    }

    fn is_public(&self, path: &Path) -> bool {
        let others_may = |path: &Path, bits: u32| path.symlink_metadata().is_ok_and(|file| file.mode() & bits != 0);
        others_may(path, 0o004) && path.ancestors().skip(1).all(|folder| others_may(folder, 0o001))
    }
}

/// The user is not asked for what their yes could not give.
fn obey_if_possible(verdict: Verdict, descriptor: &impl AsFd, access: Access) -> Outcome<()> {
    if matches!(verdict, Verdict::Ask(_)) {
        fs::accessat(CWD, crate::lookup::by_descriptor(descriptor), access, AtFlags::EACCESS)?;
    }
    obey(verdict)
}

/// For making, removing or replacing the entry that was found.
pub(crate) fn check_entry(attempt: &Attempt<'_>, found: &Found, change: Change) -> Outcome<()> {
    let verdict = attempt.policy().change(found.path()?, change, &attempt.rights, &RealDisk);
    obey_if_possible(verdict, &found.entry()?.folder, Access::WRITE_OK)
}

/// For putting a link with this text where the entry is.
fn check_link(attempt: &Attempt<'_>, found: &Found, target: &[u8]) -> Outcome<()> {
    let target = Path::new(OsStr::from_bytes(target));
    let verdict = attempt.policy().place_link(found.path()?, target, &attempt.rights, &RealDisk);
    obey_if_possible(verdict, &found.entry()?.folder, Access::WRITE_OK)
}

/// For giving a file or a link that exists the name of this entry.
fn check_new_name(attempt: &Attempt<'_>, node: &Node, new: &Found) -> Outcome<()> {
    if node.kind() == FileType::Symlink {
        return check_link(attempt, new, fs::readlinkat(&node.descriptor, "", Vec::new())?.as_bytes());
    }
    check_entry(attempt, new, Change::Content)
}

/// Whether the program can change a file at this path whatever the user says or takes back.
fn is_always_changeable(attempt: &Attempt<'_>, path: &Path) -> bool {
    attempt.policy().change(path, Change::Content, &Default::default(), &RealDisk) == Verdict::Allow
}

/// For changing what is in a file that exists, by this name or by any other that it has.
fn check_content(attempt: &Attempt<'_>, found: &Found) -> Outcome<()> {
    let node = found.node()?;
    if node.kind() == FileType::Directory {
        return Err(Errno::ISDIR.into());
    }
    let verdict = attempt.policy().change(found.path()?, Change::Content, &attempt.rights, &RealDisk);
    obey_if_possible(verdict, &node.descriptor, Access::WRITE_OK)?;
    check_other_names(attempt, found)
}

fn check_other_names(attempt: &Attempt<'_>, found: &Found) -> Outcome<()> {
    if attempt.warden.files.has_strange_name(found.node()?) {
        obey(attempt.policy().change_linked(found.path()?, &attempt.rights))?;
    }
    Ok(())
}
