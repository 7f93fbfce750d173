//! Renaming, which changes two names and, for a folder, every path below.

use super::{RealDisk, check_entry, check_new_name, is_always_changeable};
use crate::lookup::{self, Found, LastLink, reopen};
use crate::serve::{Attempt, DONE, Outcome, Stop, obey};
use postern_confine::{Change, Move, Verdict, git_config, places};
use postern_os::sandbox::PathAt;
use rustix::fs::{self, AtFlags, FileType, Mode, OFlags, RenameFlags};
use rustix::io::Errno;
use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

/// A larger git config is not judged by its keys.
const CONFIG_BYTES: u64 = 1 << 20;

pub(crate) fn rename(attempt: &Attempt<'_>, from: PathAt, to: PathAt, flags: RenameFlags) -> Outcome {
    if !(RenameFlags::NOREPLACE | RenameFlags::EXCHANGE).contains(flags) {
        return Err(Errno::INVAL.into());
    }
    let _turn = attempt.warden.files.take_turn()?;
    let old = lookup::path_at(attempt, from, LastLink::Keep)?;
    let new = lookup::path_at(attempt, to, LastLink::Keep)?;
    let (old_entry, new_entry) = (old.entry()?, new.entry()?);
    let is_file = old.node()?.kind() == FileType::RegularFile;
    // `mv` would go on to look for the files where they are not.
    let flags = if old.is_stand_in && new.is_stand_in { flags - RenameFlags::NOREPLACE } else { flags };
    if flags.contains(RenameFlags::NOREPLACE) && new.node.is_some() {
        return Err(Errno::EXIST.into());
    }
    if is_file && flags.is_empty() && attempt.policy().is_git_config(new.path()?, &RealDisk) {
        return replace_git_config(attempt, &old, &new);
    }
    check_move(attempt, &old, &new)?;
    if flags.contains(RenameFlags::EXCHANGE) {
        check_move(attempt, &new, &old)?;
        check_entry(attempt, &old, Change::Removal)?;
        check_entry(attempt, &new, Change::Removal)?;
    }
    fs::renameat_with(&old_entry.folder, &old_entry.name, &new_entry.folder, &new_entry.name, flags)?;
    DONE
}

fn check_move(attempt: &Attempt<'_>, old: &Found, new: &Found) -> Outcome<()> {
    let node = old.node()?;
    if node.kind() == FileType::Directory {
        return match attempt.policy().move_folder(old.path()?, new.path()?, &attempt.rights, &RealDisk) {
            Move::Judged(verdict) => obey(verdict),
            Move::CopyInstead => Err(Errno::XDEV.into()),
        };
    }
    if new.must_be_folder {
        return Err(Errno::NOTDIR.into());
    }
    check_entry(attempt, old, Change::Removal)?;
    check_new_name(attempt, node, new)?;
    if node.stat.st_nlink > 1 && !is_always_changeable(attempt, new.path()?) {
        attempt.warden.files.forget_own_link(node);
    }
    Ok(())
}

/// `None` for what is not a small file of text. A missing one is empty.
fn text_of(found: &Found) -> Option<String> {
    let Some(node) = &found.node else { return Some(String::new()) };
    if node.kind() != FileType::RegularFile {
        return None;
    }
    let mut text = String::new();
    let count = File::from(reopen(&node.descriptor, OFlags::RDONLY).ok()?).take(CONFIG_BYTES).read_to_string(&mut text);
    (count.ok()? < CONFIG_BYTES as usize).then_some(text)
}

/// Git writes its new config beside the old, and renames it into place. The caller may still have that file open, so
/// what is put in place is a new file, with the very text that was judged.
fn replace_git_config(attempt: &Attempt<'_>, draft: &Found, config: &Found) -> Outcome {
    check_entry(attempt, draft, Change::Removal)?;
    let text = text_of(draft).ok_or(Errno::INVAL)?;
    let is_trusted_folder = |remote: &str| is_trusted_folder(attempt, Path::new(remote));
    let judged = match text_of(config) {
        Some(old) => git_config::check_change(&old, &text, &is_trusted_folder),
        None => Err("It would be replaced".into()),
    };
    match (
        check_entry(attempt, config, if judged.is_ok() { Change::CheckedGitConfig } else { Change::Content }),
        judged,
    ) {
        (Err(Stop::Asks(mut want)), Err(change)) => {
            want.caution =
                Some(format!("{} {change}. A yes allows any change to this file.", want.caution.unwrap_or_default()));
            return Err(Stop::Asks(want));
        }
        (checked, _) => checked?,
    }
    let (from, to) = (draft.entry()?, config.entry()?);
    let mode = Mode::from_raw_mode(draft.node()?.stat.st_mode & 0o777);
    fs::unlinkat(&from.folder, &from.name, AtFlags::empty())?;
    let copy =
        fs::openat(&from.folder, &from.name, OFlags::CREATE | OFlags::EXCL | OFlags::WRONLY | OFlags::CLOEXEC, mode)?;
    fs::fchmod(&copy, mode)?;
    File::from(copy).write_all(text.as_bytes()).map_err(|error| Errno::from_io_error(&error).unwrap_or(Errno::IO))?;
    fs::renameat(&from.folder, &from.name, &to.folder, &to.name)?;
    DONE
}

/// A push to a folder runs that folder's hooks. They are guarded, unless it is one of the program's own folders, or the
/// program could put a link to one in its place.
fn is_trusted_folder(attempt: &Attempt<'_>, path: &Path) -> bool {
    let can_replace =
        |folder: &Path| attempt.policy().change(folder, Change::Tree, &attempt.rights, &RealDisk) == Verdict::Allow;
    let is_real = path.canonicalize().is_ok_and(|real| real == path);
    is_real
        && !places::may_lead_to_own_folder(path)
        && !path.parent().is_some_and(|folder| can_replace(&folder.join("#")))
}
