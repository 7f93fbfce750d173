//! The files that a confined plugin may touch, as a Landlock ruleset.

use super::Policy;
use landlock::{ABI, Access, AccessFs, BitFlags, PathBeneath, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope};
use rustix::fs::{CWD, FileType, Mode, OFlags, ResolveFlags};
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Component, Path, PathBuf};

/// The newest rights that have been tested. An older kernel enforces those that it has, and seccomp the rest.
const RIGHTS: ABI = ABI::V6;

/// What any program needs in order to start. None of it is private to a user.
#[rustfmt::skip]
const SYSTEM: [&str; 24] = [
    "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/etc/alternatives", "/etc/ld.so.cache",
    "/etc/localtime", "/etc/nsswitch.conf", "/etc/passwd", "/etc/group", "/etc/mime.types", "/etc/os-release",
    "/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/openssl.cnf", "/etc/pki/tls/openssl.cnf", "/etc/crypto-policies",
    "/dev/urandom", "/dev/random", "/dev/zero", "/sys/devices/system/cpu",
];
const NETWORK: [&str; 7] = [
    "/etc/resolv.conf",
    "/etc/hosts",
    "/etc/host.conf",
    "/etc/gai.conf",
    "/etc/services",
    "/etc/pki/ca-trust",
    "/etc/ca-certificates",
];
/// These lead to other processes and to terminals, so no grant includes them.
const NEVER: [&str; 3] = ["/proc", "/dev", "/sys"];

/// How many symlinks one path may pass through, as in the kernel.
const LINK_LIMIT: usize = 40;

/// The real path, reached by no symlink in a `changeable` folder. The error says which link that would take.
pub fn resolve(path: &Path, changeable: &[PathBuf]) -> io::Result<PathBuf> {
    let (mut real, mut rest, mut links) = (PathBuf::new(), std::path::absolute(path)?, 0);
    loop {
        let mut parts = rest.components();
        match parts.next() {
            None => return Ok(real),
            Some(Component::ParentDir) => _ = real.pop(),
            Some(part) => real.push(part),
        }
        rest = parts.as_path().into();
        if !real.symlink_metadata()?.is_symlink() {
            continue;
        }
        let target = real.read_link()?;
        if changeable.iter().filter_map(|root| root.canonicalize().ok()).any(|root| real.starts_with(root)) {
            let (link, target) = (real.display(), target.display());
            return Err(io::Error::other(format!(
                "{link} is a link that a plugin may have made; if you mean {target}, name that"
            )));
        }
        links += 1;
        if links > LINK_LIMIT {
            return Err(rustix::io::Errno::LOOP.into());
        }
        real.pop();
        rest = target.join(rest);
    }
}

/// The ruleset, and the real paths that it lets the plugin write.
pub(super) fn ruleset(policy: &Policy) -> io::Result<(OwnedFd, Vec<PathBuf>)> {
    let read = AccessFs::from_read(RIGHTS);
    let special = AccessFs::MakeChar | AccessFs::MakeBlock | AccessFs::MakeSock | AccessFs::IoctlDev;
    let write = AccessFs::from_all(RIGHTS) & !special;
    let real = |path: &PathBuf| path.canonicalize().ok();
    let protected: Vec<PathBuf> = policy.protected.iter().filter_map(real).chain(NEVER.map(PathBuf::from)).collect();
    let granted = |paths: &[PathBuf]| -> Vec<PathBuf> {
        let real = paths.iter().filter_map(|path| resolve(path, &policy.changeable).ok());
        real.flat_map(|path| around(path, &protected)).collect()
    };
    let system = SYSTEM.iter().chain(NETWORK.iter().filter(|_| policy.network)).map(PathBuf::from);
    let (devices, system): (Vec<_>, Vec<_>) =
        system.partition(|path| NEVER.iter().any(|never| path.starts_with(never)));
    let own = |paths: &[PathBuf]| paths.iter().filter_map(real).collect::<Vec<_>>();
    let readable = [devices, granted(&system), own(&policy.own_read), granted(&policy.read)].concat();
    let writable = [own(&policy.own_write), granted(&policy.write)].concat();
    let writes =
        writable.iter().map(PathBuf::as_path).chain(["/dev/null".as_ref()]).filter_map(|path| rule(path, write));
    let rules = readable.iter().filter_map(|path| rule(path, read)).chain(writes);
    let build = || {
        let ruleset = Ruleset::default().handle_access(AccessFs::from_all(RIGHTS))?.scope(Scope::from_all(RIGHTS))?;
        ruleset.create()?.add_rules(rules.map(Ok::<_, landlock::RulesetError>))
    };
    let ruleset =
        Option::from(build().map_err(io::Error::other)?).ok_or(io::Error::other("Landlock is not available"))?;
    Ok((ruleset, writable))
}

/// Landlock can only allow. So a folder above a protected one is replaced by its other entries, level by level.
fn around(path: PathBuf, protected: &[PathBuf]) -> Vec<PathBuf> {
    if protected.iter().any(|protected| path.starts_with(protected)) {
        Vec::new()
    } else if protected.iter().any(|protected| protected.starts_with(&path)) {
        path.read_dir().into_iter().flatten().flatten().flat_map(|entry| around(entry.path(), protected)).collect()
    } else {
        vec![path]
    }
}

/// `None` for a path that is missing, or has a symlink in it, which would grant what that points to.
fn rule(path: &Path, rights: BitFlags<AccessFs>) -> Option<PathBeneath<OwnedFd>> {
    let opened =
        rustix::fs::openat2(CWD, path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty(), ResolveFlags::NO_SYMLINKS)
            .ok()?;
    match FileType::from_raw_mode(rustix::fs::fstat(&opened).ok()?.st_mode) {
        FileType::Directory => Some(PathBeneath::new(opened, rights)),
        _ => Some(PathBeneath::new(opened, rights & AccessFs::from_file(RIGHTS))),
    }
}
