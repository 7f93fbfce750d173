//! Making and removing names.

use super::{check_content, check_entry, check_link, check_new_name, is_always_changeable};
use crate::lookup::{self, LastLink, by_descriptor};
use crate::serve::{Attempt, DONE, Outcome, Stop};
use postern_confine::Change;
use postern_os::sandbox::{Address, File, PathAt, Profile};
use rustix::fs::{self, AtFlags, CWD, FileType, Mode, OFlags};
use rustix::io::Errno;

pub(crate) fn make_folder(attempt: &Attempt<'_>, at: PathAt, mode: u32) -> Outcome {
    let turn = attempt.warden.files.take_turn()?;
    let found = lookup::path_at(attempt, at, LastLink::Keep)?;
    let entry = found.new_entry()?;
    let is_base = attempt.warden.plan.profile() == Profile::Pane && attempt.policy().is_base_folder(found.path()?);
    if !is_base {
        check_entry(attempt, &found, Change::EmptyFolder)?;
    }
    let mode = if is_base { 0o700 } else { mode };
    turn.use_callers_umask(attempt)?;
    fs::mkdirat(&entry.folder, &entry.name, Mode::from_raw_mode(mode))?;
    DONE
}

pub(crate) fn make_node(attempt: &Attempt<'_>, at: PathAt, mode: u32) -> Outcome {
    let kind = if mode & libc::S_IFMT == 0 { FileType::RegularFile } else { FileType::from_raw_mode(mode) };
    if !matches!(kind, FileType::RegularFile | FileType::Fifo) {
        return Err(Errno::PERM.into());
    }
    let turn = attempt.warden.files.take_turn()?;
    let found = lookup::path_at(attempt, at, LastLink::Keep)?;
    let entry = found.new_entry()?;
    check_entry(attempt, &found, Change::Content)?;
    turn.use_callers_umask(attempt)?;
    fs::mknodat(&entry.folder, &entry.name, kind, Mode::from_raw_mode(mode & 0o777), 0)?;
    DONE
}

pub(crate) fn make_symlink(attempt: &Attempt<'_>, at: PathAt, target: Address) -> Outcome {
    let target = attempt.caller.path(target)?;
    let _turn = attempt.warden.files.take_turn()?;
    let found = lookup::path_at(attempt, at, LastLink::Keep)?;
    let entry = found.new_entry()?;
    check_link(attempt, &found, &target)?;
    fs::symlinkat(target, &entry.folder, &entry.name)?;
    DONE
}

pub(crate) fn remove(attempt: &Attempt<'_>, at: PathAt, flags: AtFlags) -> Outcome {
    let _turn = attempt.warden.files.take_turn()?;
    let found = lookup::path_at(attempt, at, LastLink::Keep)?;
    let change = match (found.node()?.kind() == FileType::Directory, flags.contains(AtFlags::REMOVEDIR)) {
        (true, true) => Change::EmptyFolder,
        (false, false) => Change::Removal,
        (true, false) => return Err(Errno::ISDIR.into()),
        (false, true) => return Err(Errno::NOTDIR.into()),
    };
    let has_entries = || {
        found.node().is_ok_and(|node| {
            std::fs::read_dir(by_descriptor(&node.descriptor)).is_ok_and(|mut all| all.next().is_some())
        })
    };
    match check_entry(attempt, &found, change) {
        // Programs try each folder on their way up, and stop at the first that is not empty.
        Err(Stop::Asks(_)) if change == Change::EmptyFolder && has_entries() => return Err(Errno::NOTEMPTY.into()),
        checked => checked?,
    }
    let entry = found.entry()?;
    fs::unlinkat(&entry.folder, &entry.name, flags)?;
    DONE
}

/// A second name would let the file be changed, so it is given only to a file that can be changed already. For any other
/// the call fails as it does between two disks, and programs then copy.
pub(crate) fn link(attempt: &Attempt<'_>, from: File, to: PathAt) -> Outcome {
    let files = &attempt.warden.files;
    let _turn = files.take_turn()?;
    let old = lookup::file(attempt, from)?;
    let new = lookup::path_at(attempt, to, LastLink::Keep)?;
    let (node, entry) = (old.node()?, new.new_entry()?);
    let is_changeable = match &old.path {
        Some(path) => is_always_changeable(attempt, path),
        None => node.stat.st_nlink == 0 && old.is_already_open_for(OFlags::WRONLY),
    };
    let is_in_same_folder = old.path.as_deref().and_then(|path| path.parent()) == new.path()?.parent();
    if !(is_changeable || is_in_same_folder && check_content(attempt, &old).is_ok()) {
        return Err(Errno::XDEV.into());
    }
    check_new_name(attempt, node, &new)?;
    let is_wholly_own = is_changeable && is_always_changeable(attempt, new.path()?) && !files.has_strange_name(node);
    fs::linkat(CWD, by_descriptor(&node.descriptor), &entry.folder, &entry.name, AtFlags::SYMLINK_FOLLOW)?;
    if is_wholly_own {
        files.add_own_link(node);
    } else {
        files.forget_own_link(node);
    }
    DONE
}
