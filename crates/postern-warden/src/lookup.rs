//! Finding the file that a path means to the caller.
//!
//! The kernel would read `/proc/self` as the warden, so links are followed here, one at a time. What is found is held
//! open, and its real path is the kernel's word for what is held.

use crate::caller::Caller;
use crate::plan::Plan;
use crate::serve::Attempt;
use postern_os::sandbox::{File, Mark, PathAt};
use rustix::fs::{self, AtFlags, CWD, FileType, Mode, OFlags, ResolveFlags, Stat};
use rustix::io::{Errno, Result};
use std::ffi::{OsStr, OsString};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// How many symlinks one path may pass through, as in the kernel.
pub(crate) const LINK_LIMIT: usize = 40;
const PATH_ONLY: OFlags = OFlags::PATH.union(OFlags::CLOEXEC);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum LastLink {
    Follow,
    Keep,
}

/// A file that is held open, for nothing but to stand for it.
pub(crate) struct Node {
    pub descriptor: OwnedFd,
    pub stat: Stat,
}

/// A name in a folder, which may be free.
pub(crate) struct Entry {
    pub folder: OwnedFd,
    pub name: OsString,
}

pub(crate) struct Found {
    /// `None` for a pipe, a socket, or a file whose name has been removed.
    pub path: Option<PathBuf>,
    pub node: Option<Node>,
    /// `None` where the path ends in `.` or `..`, or is a descriptor.
    pub entry: Option<Entry>,
    /// If it is one of the caller's descriptors, how that is open.
    pub open_as: Option<OFlags>,
    /// The path ended in a slash.
    pub must_be_folder: bool,
    /// The kernel would find another file for the same path.
    pub is_stand_in: bool,
}

/// The path by which the warden reaches one of its own descriptors.
pub(crate) fn by_descriptor(descriptor: &impl AsFd) -> String {
    format!("/proc/self/fd/{}", descriptor.as_fd().as_raw_fd())
}

/// Opens the very file that a descriptor stands for.
pub(crate) fn reopen(descriptor: &impl AsFd, flags: OFlags) -> Result<OwnedFd> {
    let number = rustix::path::DecInt::from_fd(descriptor);
    fs::openat(own_descriptors()?, number, flags | OFlags::CLOEXEC | OFlags::NOCTTY, Mode::empty())
}

fn own_descriptors() -> Result<&'static OwnedFd> {
    static FOLDER: LazyLock<Result<OwnedFd>> = LazyLock::new(|| fs::open("/proc/self/fd", PATH_ONLY, Mode::empty()));
    FOLDER.as_ref().map_err(|error| *error)
}

pub(crate) fn real_path(descriptor: &impl AsFd) -> Result<PathBuf> {
    let path = fs::readlinkat(own_descriptors()?, rustix::path::DecInt::from_fd(descriptor), Vec::new())?;
    Ok(OsString::from_vec(path.into_bytes()).into())
}

/// For `/proc/PID` and what is below it: that number, and the rest of the path.
pub(crate) fn in_process(path: &Path) -> Option<(i32, &Path)> {
    let mut parts = path.strip_prefix("/proc").ok()?.components();
    Some((parts.next()?.as_os_str().to_str()?.parse().ok()?, parts.as_path()))
}

impl Node {
    pub fn of(descriptor: OwnedFd) -> Result<Self> {
        Ok(Self { stat: fs::fstat(&descriptor)?, descriptor })
    }

    pub fn kind(&self) -> FileType {
        FileType::from_raw_mode(self.stat.st_mode)
    }

    pub fn identity(&self) -> (u64, u64) {
        (self.stat.st_dev, self.stat.st_ino)
    }

    pub fn is_in_proc(&self) -> bool {
        // Only file systems with no disk have a device number this low.
        fs::major(self.stat.st_dev) == 0 && is_in_proc(&self.descriptor)
    }
}

fn is_in_proc(descriptor: impl AsFd) -> bool {
    fs::fstatfs(descriptor).is_ok_and(|system| system.f_type == fs::PROC_SUPER_MAGIC)
}

impl Found {
    fn of(descriptor: OwnedFd) -> Result<Self> {
        let node = Node::of(descriptor)?;
        let path = real_path(&node.descriptor)?;
        let is_still_there = || fs::lstat(&path).is_ok_and(|there| (there.st_dev, there.st_ino) == node.identity());
        let has_name =
            path.is_absolute() && (!path.as_os_str().as_bytes().ends_with(b" (deleted)") || is_still_there());
        let path = has_name.then_some(path);
        Ok(Self { path, node: Some(node), entry: None, open_as: None, must_be_folder: false, is_stand_in: false })
    }

    fn of_callers(descriptor: OwnedFd) -> Result<Self> {
        let open_as = Some(fs::fcntl_getfl(&descriptor)?);
        Ok(Self { open_as, ..Self::of(descriptor)? })
    }

    pub fn node(&self) -> Result<&Node> {
        let node = self.node.as_ref().ok_or(Errno::NOENT)?;
        if self.must_be_folder && node.kind() != FileType::Directory { Err(Errno::NOTDIR) } else { Ok(node) }
    }

    pub fn path(&self) -> Result<&Path> {
        self.path.as_deref().ok_or(Errno::ACCESS)
    }

    pub fn entry(&self) -> Result<&Entry> {
        self.entry.as_ref().ok_or(Errno::INVAL)
    }

    /// The entry, which must be free.
    pub fn new_entry(&self) -> Result<&Entry> {
        if self.node.is_some() { Err(Errno::EXIST) } else { self.entry() }
    }

    /// Whether the caller has it open already, for all that these flags ask.
    pub fn is_already_open_for(&self, wanted: OFlags) -> bool {
        let Some(open_as) = self.open_as.filter(|open_as| !open_as.contains(OFlags::PATH)) else { return false };
        let (held, access) = (open_as & OFlags::ACCMODE, wanted & OFlags::ACCMODE);
        let is_plain_read = held == OFlags::RDONLY && access == held && !wanted.contains(OFlags::TRUNC);
        held == OFlags::RDWR || held == OFlags::WRONLY && access == held || is_plain_read
    }
}

pub(crate) fn path_at(attempt: &Attempt<'_>, at: PathAt, last_link: LastLink) -> Result<Found> {
    find(attempt, at.folder, attempt.caller.path(at.path)?, last_link)
}

pub(crate) fn file(attempt: &Attempt<'_>, file: File) -> Result<Found> {
    let (at, flags) = match file {
        File::Descriptor(number) => return Found::of_callers(attempt.caller.descriptor(number)?),
        File::Path(at, flags) => (at, flags),
    };
    let path = attempt.caller.path(at.path)?;
    if path.is_empty() && flags.contains(AtFlags::EMPTY_PATH) {
        return Found::of_callers(attempt.caller.folder(at.folder)?);
    }
    let last_link = if flags.contains(AtFlags::SYMLINK_NOFOLLOW) { LastLink::Keep } else { LastLink::Follow };
    find(attempt, at.folder, path, last_link)
}

/// `start` is the caller's descriptor for the folder that a relative path starts in.
pub(crate) fn find(attempt: &Attempt<'_>, start: i32, path: Vec<u8>, last_link: LastLink) -> Result<Found> {
    let folder = match path.first() {
        None => return Err(Errno::NOENT),
        Some(b'/') => None,
        Some(_) => Some(attempt.caller.folder(start)?),
    };
    let must_be_folder = path.ends_with(b"/");
    let mut walk = Walk { caller: &attempt.caller, plan: &attempt.warden.plan, folder, links: 0, is_stand_in: false };
    let found = walk.follow_to_end(path, last_link)?;
    Ok(Found { must_be_folder, is_stand_in: walk.is_stand_in, ..found })
}

struct Walk<'a> {
    caller: &'a Caller<'a>,
    plan: &'a Plan,
    /// Where the rest of the path starts. There is none before the first step of an absolute one.
    folder: Option<OwnedFd>,
    links: usize,
    is_stand_in: bool,
}

enum Link {
    To(Vec<u8>),
    /// One of `/proc`'s, which lead to an open file and not to a path.
    Straight(Box<Found>),
}

fn joined(first: &[u8], second: &[u8]) -> Vec<u8> {
    [first, b"/", second].concat()
}

impl Walk<'_> {
    fn open(&self, path: &[u8], flags: OFlags) -> Result<OwnedFd> {
        let folder = self.folder.as_ref().map_or(CWD, AsFd::as_fd);
        fs::openat2(folder, OsStr::from_bytes(path), PATH_ONLY | flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)
    }

    fn follow_to_end(&mut self, mut path: Vec<u8>, last_link: LastLink) -> Result<Found> {
        loop {
            while path.len() > 1 && path.ends_with(b"/") {
                path.pop();
            }
            let (folders, name) = path.split_at(path.iter().rposition(|byte| *byte == b'/').map_or(0, |at| at + 1));
            if let Some(rest) = self.enter(folders)? {
                path = joined(&rest, name);
                continue;
            }
            if matches!(name, b"" | b"." | b"..") {
                return Found::of(self.open(if name.is_empty() { b"." } else { name }, OFlags::DIRECTORY)?);
            }
            let folder_path = real_path(self.folder.as_ref().ok_or(Errno::NOENT)?)?;
            let real = folder_path.join(OsStr::from_bytes(name));
            if let Some(other) = self.plan.stand_in_for(&real).filter(|_| !self.is_stand_in) {
                self.is_stand_in = true;
                path = other.into_os_string().into_vec();
                continue;
            }
            let node = match self.open(name, OFlags::NOFOLLOW) {
                Err(Errno::NOENT) => None,
                opened => Some(Node::of(opened?)?),
            };
            if let Some(link) =
                node.as_ref().filter(|node| node.kind() == FileType::Symlink && last_link == LastLink::Follow)
                && !self.plan.is_resolver_file(&real)
            {
                match self.follow(link, name)? {
                    Link::To(target) => path = target,
                    Link::Straight(found) => return Ok(*found),
                }
                continue;
            }
            let entry = self.folder.take().map(|folder| Entry { folder, name: OsStr::from_bytes(name).into() });
            let path = real.is_absolute().then_some(real);
            return Ok(Found { path, node, entry, open_as: None, must_be_folder: false, is_stand_in: false });
        }
    }

    /// Goes down through these folders. At a link it stops, and returns where to go on from there.
    fn enter(&mut self, folders: &[u8]) -> Result<Option<Vec<u8>>> {
        if folders.is_empty() {
            return Ok(None);
        }
        match self.open(folders, OFlags::DIRECTORY) {
            Err(Errno::LOOP) => {}
            opened => {
                self.folder = Some(opened?);
                return Ok(None);
            }
        }
        if folders.starts_with(b"/") {
            self.folder = Some(self.open(b"/", OFlags::DIRECTORY)?);
        }
        let mut names = folders.split(|byte| *byte == b'/').filter(|name| !name.is_empty());
        while let Some(name) = names.next() {
            let node = Node::of(self.open(name, OFlags::NOFOLLOW)?)?;
            if node.kind() != FileType::Symlink {
                self.folder = Some(node.descriptor);
                continue;
            }
            match self.follow(&node, name)? {
                Link::To(target) => return Ok(Some(names.fold(target, |path, name| joined(&path, name)))),
                Link::Straight(found) => self.folder = found.node.map(|node| node.descriptor),
            }
        }
        Ok(None)
    }

    /// `link` is the entry of that name in the current folder.
    fn follow(&mut self, link: &Node, name: &[u8]) -> Result<Link> {
        self.links += 1;
        if self.links > LINK_LIMIT {
            return Err(Errno::LOOP);
        }
        if link.is_in_proc() {
            let (process, thread) = (self.caller.process()?, self.caller.thread());
            let path = real_path(&link.descriptor)?;
            match (name, in_process(&path)) {
                (b"self", None) => return Ok(Link::To(process.to_string().into())),
                (b"thread-self", None) => return Ok(Link::To(format!("{process}/task/{thread}").into())),
                (b"mounts" | b"net", None) => {}
                (_, Some((pid, _))) if Mark::of_this_warden().is_on(pid) => {
                    let is_descriptor = path.parent().is_some_and(|folder| folder.ends_with("fd"));
                    let number = str::from_utf8(name).ok().and_then(|name| name.parse().ok());
                    let found = match (number.filter(|_| is_descriptor && pid == process), &self.folder) {
                        (Some(number), _) => Found::of_callers(self.caller.descriptor(number)?),
                        (None, Some(folder)) => {
                            Found::of(fs::openat(folder, OsStr::from_bytes(name), PATH_ONLY, Mode::empty())?)
                        }
                        (None, None) => Err(Errno::NOENT),
                    };
                    return Ok(Link::Straight(Box::new(found?)));
                }
                _ => return Err(Errno::ACCESS),
            }
        }
        Ok(Link::To(fs::readlinkat(&link.descriptor, "", Vec::new())?.into_bytes()))
    }
}
