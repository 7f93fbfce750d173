//! Opening a file, and watching one.

use super::{RealDisk, check_content, check_entry, obey_if_possible};
use crate::lookup::{self, Found, LastLink, Node, by_descriptor, in_process, reopen};
use crate::serve::{Attempt, Outcome, Stop};
use postern_confine::{Change, Disk, Verdict, places};
use postern_os::sandbox::{self, Mark, PathAt, Reply};
use postern_trust::{Capability, Permission, Scope};
use rustix::fs::inotify::{self, WatchFlags};
use rustix::fs::{self, Access, CWD, FileType, MemfdFlags, Mode, OFlags, ResolveFlags};
use rustix::io::Errno;
use std::ffi::OsStr;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path};

/// The major and minor numbers of `/dev/ptmx`.
const NEW_TERMINAL: (u32, u32) = (5, 2);
/// The flags that act on the name, which has been dealt with by the time that the file is opened.
const OF_THE_NAME: OFlags = OFlags::CREATE.union(OFlags::NOFOLLOW);

fn writes(flags: OFlags) -> bool {
    flags & OFlags::ACCMODE != OFlags::RDONLY || flags.contains(OFlags::TRUNC)
}

fn is_terminal(node: &Node) -> bool {
    // Consoles, serial lines, pseudo-terminals and the screens of consoles, as the kernel's devices.txt numbers them.
    let major = fs::major(node.stat.st_rdev);
    node.kind() == FileType::CharacterDevice && matches!(major, 2..=5 | 7 | 128..=143 | 204 | 229)
}

fn never(capability: Capability, path: &Path) -> Stop {
    Stop::Never(Permission { capability, scope: Scope::Path(path.to_string_lossy().into()) })
}

pub(crate) fn open(attempt: &Attempt<'_>, at: PathAt, flags: OFlags, mode: u32) -> Outcome {
    if writes(flags) || flags.contains(OFlags::CREATE) {
        return find_and_open(attempt, at.folder, attempt.caller.path(at.path)?, flags, mode);
    }
    // Landlock decides these rightly whatever the path becomes, so a hint is enough to let one proceed.
    let hint = attempt.caller.path_as_hint(at.path);
    let files = &attempt.warden.files;
    if files.is_left_to_kernel(&hint) {
        return Ok(Reply::Proceed);
    }
    let outcome = match is_plainly_readable(attempt, at.folder, &hint, flags) {
        true => Ok(Reply::Proceed),
        false => find_and_open(attempt, at.folder, attempt.caller.path(at.path)?, flags, mode),
    };
    // A build opens the same few hundred headers and libraries again and again, and the system's links do not change.
    let is_the_systems = || places::SYSTEM.iter().any(|system| Path::new(OsStr::from_bytes(&hint)).starts_with(system));
    let needed_nothing = matches!(outcome, Ok(Reply::Proceed) | Err(Stop::Fails(Errno::NOENT)));
    if needed_nothing && !flags.contains(OFlags::NOFOLLOW) && is_the_systems() {
        files.leave_to_kernel(hint);
    }
    outcome
}

fn find_and_open(attempt: &Attempt<'_>, start: i32, path: Vec<u8>, flags: OFlags, mode: u32) -> Outcome {
    let is_plain_read = !writes(flags) && !flags.contains(OFlags::CREATE);
    // Landlock does not check an open that is for neither reading nor writing.
    if flags & OFlags::ACCMODE == OFlags::ACCMODE {
        return Err(Errno::INVAL.into());
    }
    let must_be_new = flags.contains(OFlags::CREATE | OFlags::EXCL);
    let last_link = if flags.contains(OFlags::NOFOLLOW) || must_be_new { LastLink::Keep } else { LastLink::Follow };
    let turn = if is_plain_read { None } else { Some(attempt.warden.files.take_turn()?) };
    let found = lookup::find(attempt, start, path, last_link)?;
    if found.path.as_deref().is_some_and(|path| attempt.warden.plan.is_discarded(path)) {
        return if writes(flags) { Ok(Reply::Descriptor(file_with(b"")?, flags)) } else { Err(Errno::NOENT.into()) };
    }
    let (own_flags, mode) = (flags | OFlags::CLOEXEC | OFlags::NOCTTY, Mode::from_raw_mode(mode & 0o1777));
    let opened = match (&turn, &found.node) {
        (Some(turn), Some(folder)) if flags.contains(OFlags::TMPFILE) => {
            let inside = found.path()?.join("#");
            obey_if_possible(
                attempt.policy().change(&inside, Change::Content, &attempt.rights, &RealDisk),
                &folder.descriptor,
                Access::WRITE_OK,
            )?;
            turn.use_callers_umask(attempt)?;
            fs::openat(&folder.descriptor, ".", own_flags, mode)?
        }
        (Some(turn), None) if flags.contains(OFlags::CREATE) => {
            if found.must_be_folder {
                return Err(Errno::ISDIR.into());
            }
            check_entry(attempt, &found, Change::Content)?;
            turn.use_callers_umask(attempt)?;
            let entry = found.entry()?;
            fs::openat(&entry.folder, &entry.name, own_flags | OFlags::EXCL, mode)?
        }
        (_, Some(_)) if must_be_new => return Err(Errno::EXIST.into()),
        _ => {
            drop(turn);
            return open_existing(attempt, &found, flags);
        }
    };
    Ok(Reply::Descriptor(opened, flags))
}

/// A quick way to tell the usual case: a path with no link in it, in a folder that Landlock lets the caller read.
fn is_plainly_readable(attempt: &Attempt<'_>, start: i32, path: &[u8], flags: OFlags) -> bool {
    if path.is_empty() {
        return false;
    }
    let path = Path::new(OsStr::from_bytes(path));
    let Some(folder) = (if path.is_absolute() { Some(Default::default()) } else { attempt.caller.folder_path(start) })
    else {
        return false;
    };
    let mut whole = folder.clone();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(whole.pop()),
            Component::CurDir => {}
            _ => whole.push(part),
        }
    }
    let can_have_link = !flags.contains(OFlags::NOFOLLOW) || path.as_os_str().as_bytes().contains(&b'/');
    let has_link = || {
        let opened = fs::openat2(
            CWD,
            folder.join(path),
            OFlags::PATH | OFlags::CLOEXEC,
            Mode::empty(),
            ResolveFlags::NO_SYMLINKS,
        );
        opened.is_err_and(|error| error == Errno::LOOP)
    };
    attempt.warden.plan.kernel_reads(&whole) && !(can_have_link && has_link())
}

fn open_existing(attempt: &Attempt<'_>, found: &Found, flags: OFlags) -> Outcome {
    let plan = &attempt.warden.plan;
    if !writes(flags)
        && let Some(text) = found.path.as_deref().and_then(|path| plan.text_in_place_of(path))
    {
        return Ok(Reply::Descriptor(file_with(text.as_bytes())?, flags));
    }
    let node = found.node()?;
    if node.kind() == FileType::Symlink {
        return Err(if flags.contains(OFlags::DIRECTORY) { Errno::NOTDIR } else { Errno::LOOP }.into());
    }
    if flags.contains(OFlags::DIRECTORY) && node.kind() != FileType::Directory {
        return Err(Errno::NOTDIR.into());
    }
    let is_usual_device =
        found.path.as_deref().is_some_and(|path| places::DEVICES.iter().any(|device| path == *device));
    let kernel_reads = !writes(flags) && found.path.as_deref().is_some_and(|path| plan.kernel_reads(path));
    // Before its third version, Landlock lets a file that is opened for reading be truncated.
    let truncates_unchecked = flags & OFlags::ACCMODE == OFlags::RDONLY && flags.contains(OFlags::TRUNC);
    if (is_usual_device || kernel_reads) && !found.is_stand_in {
        return if truncates_unchecked { Err(Errno::INVAL.into()) } else { Ok(Reply::Proceed) };
    }
    let is_new_terminal =
        is_terminal(node) && (fs::major(node.stat.st_rdev), fs::minor(node.stat.st_rdev)) == NEW_TERMINAL;
    if !is_new_terminal && !found.is_already_open_for(flags) {
        check_open(attempt, found, flags)?;
    }
    if is_new_terminal {
        return Ok(Reply::Descriptor(new_terminal(attempt, flags)?, flags));
    }
    let open = || reopen(&node.descriptor, flags - OF_THE_NAME);
    if matches!(node.kind(), FileType::RegularFile | FileType::Directory) {
        return Ok(Reply::Descriptor(open()?, flags));
    }
    attempt.may_block()?;
    Ok(Reply::Descriptor(attempt.caller.patiently(open)?, flags))
}

/// For a file that exists.
pub(super) fn check_open(attempt: &Attempt<'_>, found: &Found, flags: OFlags) -> Outcome<()> {
    let (node, path) = (found.node()?, found.path()?);
    if node.is_in_proc() {
        return check_in_proc(path, flags);
    }
    if is_terminal(node) {
        return if attempt.warden.files.is_own(node) { Ok(()) } else { Err(never(Capability::FilesRead, path)) };
    }
    if writes(flags) {
        return check_content(attempt, found);
    }
    match attempt.policy().read(path, &attempt.rights, &RealDisk) {
        Verdict::Ask(_) if attempt.warden.plan.is_ssh_reading_its_settings(path, || attempt.caller.executable()) => {
            Ok(())
        }
        // Its start-up files match patterns there, and that is no reason to ask for the whole home folder.
        Verdict::Ask(_) if path == attempt.policy().layout().home && attempt.caller.executable().ends_with("zsh") => {
            Err(Errno::ACCESS.into())
        }
        verdict => obey_if_possible(verdict, &node.descriptor, Access::READ_OK),
    }
}

/// The file is held, so if its process is ours now, it is ours or gone when the file is opened.
fn check_in_proc(path: &Path, flags: OFlags) -> Outcome<()> {
    let is_one_of = |names: &[&str]| names.iter().any(|name| path.ends_with(name));
    let is_open_to_owner = !writes(flags) || is_one_of(&["mem", "comm", "oom_score_adj"]);
    match in_process(path) {
        Some((pid, _)) if Mark::of_this_warden().is_on(pid) && is_open_to_owner => return Ok(()),
        // `ps` tries the rest of every process, and that would fill the audit log.
        Some(_) if is_open_to_owner && is_one_of(&["mem", "environ"]) => {
            return Err(never(Capability::FilesRead, path));
        }
        Some(_) => {}
        None if !writes(flags) && path.starts_with("/proc") && RealDisk.is_public(path) => return Ok(()),
        None => {}
    }
    Err(Errno::ACCESS.into())
}

fn file_with(content: &[u8]) -> rustix::io::Result<OwnedFd> {
    let file = fs::memfd_create("postern", MemfdFlags::CLOEXEC)?;
    rustix::io::pwrite(&file, content, 0)?;
    Ok(file)
}

fn new_terminal(attempt: &Attempt<'_>, flags: OFlags) -> Outcome<OwnedFd> {
    let master = fs::open("/dev/ptmx", (flags - OF_THE_NAME) | OFlags::CLOEXEC | OFlags::NOCTTY, Mode::empty())?;
    let name = rustix::pty::ptsname(&master, Vec::new())?;
    attempt.warden.files.add_own(Node::of(fs::open(name, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?)?);
    Ok(master)
}

/// Whoever holds a master has its terminal anyway.
pub(crate) fn open_peer(attempt: &Attempt<'_>, master: i32, flags: OFlags) -> Outcome {
    let own_flags = (flags & (OFlags::ACCMODE | OFlags::NONBLOCK)) | OFlags::CLOEXEC | OFlags::NOCTTY;
    Ok(Reply::Descriptor(sandbox::open_peer(attempt.caller.descriptor(master)?, own_flags)?, flags))
}

/// A watch tells the names in a folder. Tools watch folders above their own, so what cannot be read is refused unasked.
pub(crate) fn watch(attempt: &Attempt<'_>, inotify: i32, path: PathAt, mask: u32) -> Outcome {
    let mask = WatchFlags::from_bits_retain(mask);
    let last_link = if mask.contains(WatchFlags::DONT_FOLLOW) { LastLink::Keep } else { LastLink::Follow };
    let found = lookup::path_at(attempt, path, last_link)?;
    match check_open(attempt, &found, OFlags::RDONLY) {
        Err(Stop::Asks(_)) => return Err(Errno::ACCESS.into()),
        checked => checked?,
    }
    let watched = by_descriptor(&found.node()?.descriptor);
    let watch = inotify::add_watch(attempt.caller.descriptor(inotify)?, watched, mask - WatchFlags::DONT_FOLLOW)?;
    Ok(Reply::Value(watch.into()))
}
