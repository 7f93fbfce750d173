//! Unix sockets, by path and by abstract name.

use super::hosts::connect_under;
use super::tracking::Use;
use crate::files::check_entry;
use crate::lookup::{self, LastLink, Node, by_descriptor};
use crate::serve::{Attempt, Outcome, obey};
use postern_confine::orders::{CALLER_PREFIX, GUEST_ADDRESS};
use postern_confine::{Change, network};
use postern_trust::{Capability, Permission, Scope};
use rustix::fs::{self, FileType, Mode, OFlags};
use rustix::io::Errno;
use rustix::net::{self, SocketAddrUnix};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// The very socket that was judged is connected to, whatever has become of its name.
fn address_of(node: &Node) -> rustix::io::Result<SocketAddrUnix> {
    SocketAddrUnix::new(by_descriptor(&node.descriptor))
}

pub(super) fn connect_path(attempt: &Attempt<'_>, socket: &OwnedFd, path: Vec<u8>) -> Outcome<()> {
    let plan = &attempt.warden.plan;
    let found = lookup::find(attempt, libc::AT_FDCWD, path, LastLink::Follow)?;
    let (node, path) = (found.node()?, found.path()?);
    if node.kind() != FileType::Socket {
        return Err(Errno::CONNREFUSED.into());
    }
    if plan.guest_socket() == Some(path) {
        return connect_as_guest(attempt, socket, path);
    }
    if attempt.warden.files.is_own(node) {
        return Ok(attempt.caller.patiently(|| net::connect(socket, &address_of(node)?))?);
    }
    obey(attempt.policy().socket(path, plan.is_ssh_agent(path), &attempt.rights))?;
    let needs = Permission { capability: Capability::SocketConnect, scope: Scope::Path(path.to_string_lossy().into()) };
    connect_under(attempt, socket, vec![needs], || {
        attempt.caller.patiently(|| net::connect(socket, &address_of(node)?))
    })
}

pub(super) fn connect_abstract(attempt: &Attempt<'_>, socket: &OwnedFd, name: &[u8]) -> Outcome<()> {
    if name == GUEST_ADDRESS.as_bytes() {
        return connect_as_guest(attempt, socket, attempt.warden.plan.guest_socket().ok_or(Errno::ACCESS)?);
    }
    let address = SocketAddrUnix::new_abstract_name(name)?;
    if attempt.warden.net.sockets.has_name(net::sockopt::socket_type(socket)?, name) {
        return Ok(net::connect(socket, &address)?);
    }
    if !is_bound(name) {
        return Err(Errno::CONNREFUSED.into());
    }
    let want = network::want_abstract_socket(name);
    let needs = vec![want.permission.clone()];
    obey(attempt.policy().judge(want, &attempt.rights))?;
    connect_under(attempt, socket, needs, || net::connect(socket, &address))
}

/// `/proc` shows each NUL of an abstract name as `@`.
fn is_bound(name: &[u8]) -> bool {
    let shown = name.iter().map(|byte| if *byte == 0 { b'@' } else { *byte });
    let line_end: Vec<u8> = b" @".iter().copied().chain(shown).chain(*b"\n").collect();
    std::fs::read("/proc/net/unix").map_or(true, |all| all.windows(line_end.len()).any(|part| part == line_end))
}

/// The server will see the warden as the one who connected. So the socket is first given a name that says for which
/// process. A socket has only one name, so a program that has chosen its own gets no further.
fn connect_as_guest(attempt: &Attempt<'_>, socket: &OwnedFd, guest_socket: &Path) -> Outcome<()> {
    let unique = u128::from_ne_bytes(postern_os::user::random());
    let name = format!("{CALLER_PREFIX}{}-{unique:x}", attempt.caller.process()?);
    let server = Node::of(fs::open(guest_socket, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?)?;
    net::bind(socket, &SocketAddrUnix::new_abstract_name(name.as_bytes())?)?;
    Ok(net::connect(socket, &address_of(&server)?)?)
}

pub(super) fn bind_path(attempt: &Attempt<'_>, socket: &OwnedFd, path: Vec<u8>) -> Outcome<()> {
    let turn = attempt.warden.files.take_turn()?;
    let found = lookup::find(attempt, libc::AT_FDCWD, path.clone(), LastLink::Keep)?;
    let entry = found.new_entry().or(Err(Errno::ADDRINUSE))?;
    check_entry(attempt, &found, Change::Content)?;
    turn.use_callers_umask(attempt)?;
    // Programs read a socket's name back, so it is the caller's own wherever that is the real path.
    let real = found.path()?;
    let name = if real.as_os_str().as_bytes() == path {
        real.into()
    } else {
        Path::new(&by_descriptor(&entry.folder)).join(&entry.name)
    };
    net::bind(socket, &SocketAddrUnix::new(name)?)?;
    let flags = OFlags::PATH | OFlags::CLOEXEC | OFlags::NOFOLLOW;
    attempt.warden.files.add_own(Node::of(fs::openat(&entry.folder, &entry.name, flags, Mode::empty())?)?);
    Ok(())
}

pub(super) fn bind_abstract(attempt: &Attempt<'_>, socket: &OwnedFd, name: Vec<u8>) -> Outcome<()> {
    // X clients try such a name before the display's real socket, and would take its holder for the display.
    if name.starts_with(b"/") || name.starts_with(CALLER_PREFIX.as_bytes()) {
        return Err(Errno::ACCESS.into());
    }
    net::bind(socket, &SocketAddrUnix::new_abstract_name(&name)?)?;
    Ok(attempt.warden.net.sockets.add(socket, Use::Named(net::sockopt::socket_type(socket)?, name))?)
}
