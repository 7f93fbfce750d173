//! TCP connections: to the program's own listeners, to an address, or to a name.

use super::tracking::Use;
use crate::serve::{Attempt, Outcome, obey};
use postern_confine::network::{self, is_local, want_address, want_host};
use postern_confine::{Verdict, Want, agents};
use postern_os::inspect;
use postern_os::sandbox::Profile;
use postern_trust::{Permission, is_public_address};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{self, OFlags};
use rustix::io::{Errno, Result};
use rustix::net::{self, AddressFamily, SocketFlags, SocketType, sockopt};
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::os::fd::OwnedFd;

/// How long one of a name's addresses is given while another is still to be tried.
const PATIENCE: Timespec = Timespec { tv_sec: 3, tv_nsec: 0 };

pub(super) fn connect(attempt: &Attempt<'_>, number: i32, socket: &OwnedFd, address: SocketAddr) -> Outcome<()> {
    let connect = || attempt.caller.patiently(|| net::connect(socket, &address));
    if attempt.warden.plan.profile() == Profile::PluginWithNetwork {
        return Ok(connect()?);
    }
    if let IpAddr::V4(v4) = address.ip().to_canonical()
        && let Some(name) = attempt.warden.net.lookups.name_at(v4)
    {
        return connect_to_name(attempt, number, socket, &name, address.port());
    }
    let want = want_address(address, None);
    if is_local(address.ip()) && !attempt.policy().has(&want.permission, &attempt.rights) {
        let listeners = listeners_for(address)?;
        // A test that waits for its server tries before that listens, which is nothing to ask about.
        if listeners.is_empty() {
            return Err(Errno::CONNREFUSED.into());
        }
        if listeners.iter().all(|inode| attempt.warden.net.sockets.is_listener(*inode)) {
            return Ok(connect()?);
        }
    }
    let needs = vec![allowed(attempt, want)?];
    connect_under(attempt, socket, needs, connect)
}

fn allowed(attempt: &Attempt<'_>, want: Want) -> Outcome<Permission> {
    let permission = want.permission.clone();
    obey(attempt.policy().judge(want, &attempt.rights)).map(|()| permission)
}

/// The socket is noted first, and the user's answers are looked at again afterwards, so that no revoke can miss it.
pub(super) fn connect_under(
    attempt: &Attempt<'_>,
    socket: &OwnedFd,
    needs: Vec<Permission>,
    connect: impl FnOnce() -> Result<()>,
) -> Outcome<()> {
    attempt.warden.net.sockets.add(socket, Use::Connection(needs.clone()))?;
    let connected = connect();
    let rights = attempt.warden.link.rights();
    if !needs.iter().all(|permission| attempt.policy().has(permission, &rights)) {
        let _ = net::connect_unspec(socket);
        let _ = net::shutdown(socket, net::Shutdown::Both);
        return Err(Errno::ACCESS.into());
    }
    Ok(connected?)
}

/// The inodes of all that might take a connection to this address of this computer.
fn listeners_for(address: SocketAddr) -> Result<Vec<u64>> {
    let wanted = address.ip().to_canonical();
    let might_take = |own: SocketAddr| {
        let bound = own.ip().to_canonical();
        let takes_any = bound.is_unspecified() && (bound.is_ipv6() || wanted.is_ipv4());
        own.port() == address.port() && (takes_any || bound == wanted || wanted.is_unspecified())
    };
    let all = inspect::tcp_listeners().map_err(|_| Errno::ACCESS)?;
    Ok(all.into_iter().filter(|(own, _)| might_take(*own)).map(|(_, inode)| inode).collect())
}

fn connect_to_name(attempt: &Attempt<'_>, number: i32, socket: &OwnedFd, name: &str, port: u16) -> Outcome<()> {
    let want = want_host(name, port);
    let agent = || agents::Profile::named(attempt.caller.executable().file_name()?.to_str()?);
    if !attempt.policy().has(&want.permission, &attempt.rights)
        && agent().is_some_and(|agent| agent.errands.contains(&name))
    {
        return Err(Errno::ACCESS.into());
    }
    let mut needs = vec![allowed(attempt, want)?];
    let found: Vec<SocketAddr> = (name, port).to_socket_addrs().or(Err(Errno::HOSTUNREACH))?.collect();
    // Whoever runs a name chooses its addresses, and could choose one behind the user's firewall.
    let hosts_file = std::fs::read_to_string("/etc/hosts").unwrap_or_default();
    let is_vouched_for = |address: &SocketAddr| {
        is_public_address(address.ip()) || network::is_in_hosts_file(&hosts_file, name, address.ip())
    };
    let (mut addresses, mut private): (Vec<_>, Vec<_>) = found.into_iter().partition(is_vouched_for);
    if addresses.is_empty() {
        // The same one is asked about each time, in whatever order they come.
        private.sort();
        let verdict =
            |address: &SocketAddr| attempt.policy().judge(want_address(*address, Some(name)), &attempt.rights);
        let chosen = private.iter().find(|address| verdict(address) == Verdict::Allow).or(private.first());
        let chosen = *chosen.ok_or(Errno::HOSTUNREACH)?;
        needs.push(allowed(attempt, want_address(chosen, Some(name)))?);
        addresses.push(chosen);
    }
    // The program was given an IPv4 address, so that is what its socket is most likely for.
    addresses.sort_by_key(SocketAddr::is_ipv6);
    let is_v6_socket = sockopt::socket_domain(socket)? == AddressFamily::INET6;
    let mut outcome = Err(Errno::HOSTUNREACH.into());
    for (index, address) in addresses.iter().enumerate() {
        let patience = Some(&PATIENCE).filter(|_| index + 1 < addresses.len());
        outcome = match (address.ip(), is_v6_socket) {
            (IpAddr::V6(_), false) => connect_in_place(attempt, number, socket, needs.clone(), *address),
            (IpAddr::V4(v4), true) => connect_under(attempt, socket, needs.clone(), || {
                try_address(attempt, socket, (v4.to_ipv6_mapped(), port).into(), patience)
            }),
            _ => connect_under(attempt, socket, needs.clone(), || try_address(attempt, socket, *address, patience)),
        };
        if outcome.is_ok() || patience.is_none() {
            break;
        }
    }
    outcome
}

/// With no `patience` it is a plain connect. With some, a socket that fails is left ready for another address.
fn try_address(
    attempt: &Attempt<'_>,
    socket: &OwnedFd,
    address: SocketAddr,
    patience: Option<&Timespec>,
) -> Result<()> {
    if patience.is_none() {
        return attempt.caller.patiently(|| net::connect(socket, &address));
    }
    let flags = fs::fcntl_getfl(socket)?;
    fs::fcntl_setfl(socket, flags | OFlags::NONBLOCK)?;
    let mut outcome = net::connect(socket, &address);
    if outcome == Err(Errno::INPROGRESS) {
        let _ = poll(&mut [PollFd::new(socket, PollFlags::OUT)], patience);
        // A second call says how the first went.
        outcome = net::connect(socket, &address);
    }
    if outcome == Err(Errno::ISCONN) {
        outcome = Ok(());
    }
    if outcome.is_err() {
        let _ = net::connect_unspec(socket);
    }
    fs::fcntl_setfl(socket, flags).and(outcome)
}

/// For a host that has only IPv6. The program's socket is replaced by one that can reach it.
fn connect_in_place(
    attempt: &Attempt<'_>,
    number: i32,
    old: &OwnedFd,
    needs: Vec<Permission>,
    address: SocketAddr,
) -> Outcome<()> {
    let socket = net::socket_with(AddressFamily::INET6, SocketType::STREAM, SocketFlags::CLOEXEC, None)?;
    connect_under(attempt, &socket, needs, || try_address(attempt, &socket, address, Some(&PATIENCE)))?;
    fs::fcntl_setfl(&socket, fs::fcntl_getfl(old)?)?;
    sockopt::set_tcp_nodelay(&socket, sockopt::tcp_nodelay(old)?)?;
    attempt.caller.give(&socket, OFlags::CLOEXEC, Some(number))?;
    Ok(())
}
