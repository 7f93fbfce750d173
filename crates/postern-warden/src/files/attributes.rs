//! Changing a file's length, mode, owner and times. Landlock sees little or none of this.

use super::{RealDisk, check_content, check_other_names};
use crate::lookup::{self, Found, Node, by_descriptor, reopen};
use crate::serve::{Attempt, DONE, Outcome, obey};
use postern_confine::Change;
use postern_os::sandbox::{Address, File};
use rustix::fs::{self, AtFlags, CWD, FileType, Gid, Mode, OFlags, Timespec, Timestamps, Uid};
use rustix::io::Errno;

pub(crate) fn truncate(attempt: &Attempt<'_>, file: File, length: u64) -> Outcome {
    let found = lookup::file(attempt, file)?;
    check_content(attempt, &found)?;
    let node = found.node()?;
    if node.kind() != FileType::RegularFile {
        return Err(Errno::INVAL.into());
    }
    fs::ftruncate(reopen(&node.descriptor, OFlags::WRONLY)?, length)?;
    DONE
}

fn check<'a>(attempt: &Attempt<'_>, found: &'a Found, change: Change) -> Outcome<&'a Node> {
    let node = found.node()?;
    if node.kind() == FileType::CharacterDevice {
        return if attempt.warden.files.is_own(node) { Ok(node) } else { Err(Errno::PERM.into()) };
    }
    match &found.path {
        _ if node.is_in_proc() => return Err(Errno::PERM.into()),
        Some(path) => obey(attempt.policy().change(path, change, &attempt.rights, &RealDisk))?,
        None if node.stat.st_nlink == 0 || found.is_already_open_for(OFlags::WRONLY) => {}
        None => return Err(Errno::PERM.into()),
    }
    Ok(node)
}

/// No file becomes set-user-ID or set-group-ID.
pub(crate) fn set_mode(attempt: &Attempt<'_>, file: File, mode: u32) -> Outcome {
    let found = lookup::file(attempt, file)?;
    let node = found.node()?;
    let mode = mode & if node.kind() == FileType::Directory { 0o3777 } else { 0o1777 };
    if node.kind() == FileType::Symlink {
        return Err(Errno::OPNOTSUPP.into());
    }
    // The same mode again changes only the time of the last change.
    let is_new = node.stat.st_mode & 0o7777 != mode;
    check(attempt, &found, if is_new { Change::Mode } else { Change::Times })?;
    if !is_new {
        return DONE;
    }
    if found.path.is_some() {
        check_other_names(attempt, &found)?;
    }
    fs::chmod(by_descriptor(&node.descriptor), Mode::from_raw_mode(mode))?;
    DONE
}

/// With no capability, the kernel allows no more than a choice among the user's groups.
pub(crate) fn set_owner(attempt: &Attempt<'_>, file: File, user: u32, group: u32) -> Outcome {
    const UNCHANGED: u32 = u32::MAX;
    let found = lookup::file(attempt, file)?;
    let stat = &found.node()?.stat;
    let user = (user != UNCHANGED && user != stat.st_uid).then(|| Uid::from_raw(user));
    let group = (group != UNCHANGED && group != stat.st_gid).then(|| Gid::from_raw(group));
    if user.is_some() || group.is_some() {
        let node = check(attempt, &found, Change::Mode)?;
        check_other_names(attempt, &found)?;
        fs::chownat(&node.descriptor, "", user, group, AtFlags::EMPTY_PATH)?;
    }
    DONE
}

pub(crate) fn set_times(attempt: &Attempt<'_>, file: File, times: Address) -> Outcome {
    let mut words = [0, libc::UTIME_NOW, 0, libc::UTIME_NOW];
    if times != Address(0) {
        let bytes = attempt.caller.bytes(times, size_of_val(&words))?;
        for (word, bytes) in words.iter_mut().zip(bytes.as_chunks().0) {
            *word = i64::from_ne_bytes(*bytes);
        }
    }
    let time = |at: usize| Timespec { tv_sec: words[at], tv_nsec: words[at + 1] };
    let times = Timestamps { last_access: time(0), last_modification: time(2) };
    // Unpacking does this for every file. One that the caller can write to has its times in the caller's hands already.
    if let File::Descriptor(number) = file {
        let descriptor = attempt.caller.descriptor(number)?;
        if fs::fcntl_getfl(&descriptor)?.intersects(OFlags::ACCMODE) {
            fs::futimens(descriptor, &times)?;
            return DONE;
        }
    }
    let found = lookup::file(attempt, file)?;
    let node = check(attempt, &found, Change::Times)?;
    fs::utimensat(CWD, by_descriptor(&node.descriptor), &times, AtFlags::empty())?;
    DONE
}
