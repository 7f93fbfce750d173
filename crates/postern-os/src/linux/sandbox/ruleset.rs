//! What Landlock lets a confined program do by itself: read and run some paths, and use a few devices.

use super::Profile;
use landlock::{
    ABI, Access, AccessFs, AccessNet, BitFlags, PathBeneath, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope,
};
use rustix::fs::{CWD, FileType, Mode, OFlags, ResolveFlags};
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

/// The newest rights that have been tested. An older kernel enforces those that it has, and seccomp the rest.
const NEWEST: i64 = 6;

pub(super) fn build(abi: i64, profile: Profile, readable: &[PathBuf], devices: &[&str]) -> io::Result<OwnedFd> {
    let abi = ABI::from(abi.min(NEWEST) as i32);
    let reads = readable.iter().filter_map(|path| rule(path, AccessFs::from_read(abi)));
    let uses = devices.iter().filter_map(|path| rule(path.as_ref(), AccessFs::ReadFile | AccessFs::WriteFile));
    let build = || {
        // Seccomp decides which ioctls there are, on every kernel.
        let mut ruleset = Ruleset::default().handle_access(AccessFs::from_all(abi) & !AccessFs::IoctlDev)?;
        if abi >= ABI::V4 && profile != Profile::PluginWithNetwork {
            ruleset = ruleset.handle_access(AccessNet::from_all(abi))?;
        }
        if abi >= ABI::V6 {
            ruleset = ruleset.scope(Scope::from_all(abi))?;
        }
        ruleset.create()?.add_rules(reads.chain(uses).map(Ok::<_, landlock::RulesetError>))
    };
    Option::from(build().map_err(io::Error::other)?).ok_or(io::Error::other("Landlock is not available"))
}

/// `None` for a path that is missing, or has a symlink in it, which would grant what that points to.
fn rule(path: &Path, rights: BitFlags<AccessFs>) -> Option<PathBeneath<OwnedFd>> {
    let flags = OFlags::PATH | OFlags::CLOEXEC;
    let opened = rustix::fs::openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS).ok()?;
    match FileType::from_raw_mode(rustix::fs::fstat(&opened).ok()?.st_mode) {
        FileType::Directory => Some(PathBeneath::new(opened, rights)),
        _ => Some(PathBeneath::new(opened, rights & !AccessFs::ReadDir)),
    }
}
