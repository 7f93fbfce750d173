//! File operations that the standard library lacks.

use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use rustix::fs::{CWD, Mode, OFlags, RenameFlags, ResolveFlags};
use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

/// Opens a regular file in a folder that someone else writes to. No symlink leads out of the folder, and a pipe or
/// device in the file's place cannot block us.
pub fn open_beneath(folder: &Path, relative: &Path) -> io::Result<File> {
    let (flags, resolve) =
        (OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK | OFlags::NOCTTY, ResolveFlags::BENEATH);
    let file = File::from(match rustix::fs::openat2(File::open(folder)?, relative, flags, Mode::empty(), resolve) {
        Err(rustix::io::Errno::XDEV) => return Err(io::Error::other("it is a link that leads out of its folder")),
        opened => opened?,
    });
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("it is not a regular file")) }
}

/// Opens a regular file whose path someone else may have chosen. A pipe or device in its place cannot block us.
pub fn open_regular(path: &Path) -> io::Result<File> {
    let file = File::from(rustix::fs::open(path, OFlags::CLOEXEC | OFlags::NONBLOCK | OFlags::NOCTTY, Mode::empty())?);
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("it is not a regular file")) }
}

/// Swaps two paths in one step, so that neither is ever missing. NFS cannot, and takes three.
pub fn exchange(a: &Path, b: &Path) -> io::Result<()> {
    match rustix::fs::renameat_with(CWD, a, CWD, b, RenameFlags::EXCHANGE) {
        Err(rustix::io::Errno::INVAL) => {
            let aside = a.with_added_extension("aside");
            std::fs::rename(b, &aside)?;
            std::fs::rename(a, b).inspect_err(|_| drop(std::fs::rename(&aside, b)))?;
            std::fs::rename(aside, a)
        }
        swapped => Ok(swapped?),
    }
}

/// Makes this the only process with a lock on the file, until it closes the file or ends. Returns false if another
/// has one.
pub fn try_lock_alone(file: &File) -> io::Result<bool> {
    match rustix::fs::fcntl_lock(file, rustix::fs::FlockOperation::NonBlockingLockExclusive) {
        Ok(()) => Ok(true),
        Err(rustix::io::Errno::AGAIN | rustix::io::Errno::ACCESS) => Ok(false),
        Err(error) => Err(error.into()),
    }
}

/// The other process that holds such a lock, which is 0 if it is in a PID namespace that we cannot see.
pub fn lock_holder(file: &File) -> Option<i32> {
    // SAFETY: all zeroes is a valid `flock` for the whole file, and the call writes only there.
    unsafe {
        let mut lock: libc::flock = std::mem::zeroed();
        lock.l_type = libc::F_WRLCK as _;
        let asked = libc::fcntl(file.as_raw_fd(), libc::F_GETLK, &mut lock) == 0;
        (asked && lock.l_type != libc::F_UNLCK as libc::c_short).then_some(lock.l_pid)
    }
}

/// Becomes readable when something in a watched folder is written, added or removed. Threads may share it.
pub struct Watcher {
    inotify: OwnedFd,
    folders: Mutex<HashMap<i32, PathBuf>>,
}

impl Watcher {
    pub fn new() -> io::Result<Self> {
        Ok(Self { inotify: inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?, folders: Mutex::default() })
    }

    fn folders(&self) -> MutexGuard<'_, HashMap<i32, PathBuf>> {
        self.folders.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    /// This looks the path up, and so may block.
    pub fn watch(&self, folder: &Path) -> io::Result<()> {
        let changes = WatchFlags::CLOSE_WRITE | WatchFlags::MOVE | WatchFlags::CREATE | WatchFlags::DELETE;
        let watch = inotify::add_watch(&self.inotify, folder, changes | WatchFlags::MOVE_SELF)?;
        self.folders().insert(watch, folder.into());
        Ok(())
    }

    /// The paths that changed since the last call, or `None` if there were more than the kernel keeps.
    pub fn take_changes(&self) -> Option<Vec<PathBuf>> {
        let mut buffer = [MaybeUninit::uninit(); 8192];
        let (mut events, mut paths) = (inotify::Reader::new(&self.inotify, &mut buffer), Vec::new());
        let mut complete = true;
        while let Ok(event) = events.next() {
            complete &= !event.events().contains(inotify::ReadFlags::QUEUE_OVERFLOW);
            let name = event.file_name().map(|name| name.to_string_lossy()).unwrap_or_default();
            paths.extend(self.folders().get(&event.wd()).map(|folder| folder.join(&*name)));
        }
        complete.then_some(paths)
    }
}

impl AsFd for Watcher {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.inotify.as_fd()
    }
}
