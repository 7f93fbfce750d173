//! Stand-ins for datagram sockets.
//!
//! A program that asks for a UDP socket gets one end of a connected pair, which cannot send anywhere else. The warden
//! answers DNS queries at the other. The calls here only keep up that appearance, so it is safe to let each proceed.

use super::address::{Destination, bytes_of};
use super::tracking::inode_of;
use crate::lock;
use crate::serve::{Attempt, DONE, Outcome};
use postern_confine::names::Names;
use postern_os::sandbox::{Address, Reply};
use rustix::fs::OFlags;
use rustix::io::{Errno, Result};
use rustix::net::{self, AddressFamily, SendFlags, SocketFlags, SocketType};
use std::collections::HashMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::os::fd::OwnedFd;
use std::sync::Mutex;

const DNS_PORT: u16 = 53;
const QUERY_BYTES: usize = 1024;

#[derive(Default)]
pub(super) struct Lookups {
    names: Mutex<Names>,
    /// By the inode of the program's end, the server that it takes itself to be asking.
    servers: Mutex<HashMap<u64, SocketAddr>>,
}

impl Lookups {
    pub fn name_at(&self, address: Ipv4Addr) -> Option<String> {
        lock(&self.names).name_at(address).map(String::from)
    }

    fn server_of(&self, socket: &OwnedFd) -> Option<SocketAddr> {
        lock(&self.servers).get(&inode_of(socket).ok()?).copied()
    }

    pub fn is_stand_in(&self, socket: &OwnedFd) -> bool {
        self.server_of(socket).is_some()
    }

    /// For a stand-in that is connected or sent to this destination.
    pub fn address(&self, socket: &OwnedFd, destination: &Destination) -> Outcome<()> {
        match destination {
            Destination::Host(server) if server.port() == DNS_PORT => {
                lock(&self.servers).entry(inode_of(socket)?).and_modify(|known| *known = *server);
                Ok(())
            }
            Destination::Nowhere => Ok(()),
            _ => Err(Errno::NETUNREACH.into()),
        }
    }

    /// Until the program closes its end, or sends something else.
    fn answer(&self, ours: &OwnedFd) {
        let mut query = [0; QUERY_BYTES];
        while let Ok(count) = rustix::io::retry_on_intr(|| rustix::io::read(ours, &mut query)) {
            let Some(reply) = lock(&self.names).answer(&query[..count]) else { return };
            let _ = net::send(ours, &reply, SendFlags::DONTWAIT | SendFlags::NOSIGNAL);
        }
    }
}

/// Unlike a datagram pair, it takes no notice of an address.
fn pair(flags: SocketFlags) -> Result<(OwnedFd, OwnedFd)> {
    net::socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, flags | SocketFlags::CLOEXEC, None)
}

/// A socket's flags have the values of a file's.
fn file_flags(flags: i32) -> OFlags {
    OFlags::from_bits_retain(flags as u32) & (OFlags::CLOEXEC | OFlags::NONBLOCK)
}

pub(crate) fn make_datagram_socket(attempt: &Attempt<'_>, flags: i32) -> Outcome {
    let (theirs, ours) = pair(SocketFlags::empty())?;
    rustix::fs::fcntl_setfl(&theirs, file_flags(flags) & OFlags::NONBLOCK)?;
    let (inode, warden) = (inode_of(&theirs)?, attempt.warden.clone());
    let servers = &attempt.warden.net.lookups.servers;
    lock(servers).insert(inode, (Ipv4Addr::LOCALHOST, DNS_PORT).into());
    let answer = move || {
        warden.net.lookups.answer(&ours);
        lock(&warden.net.lookups.servers).remove(&inode);
    };
    if !attempt.warden.spawn(answer) {
        lock(servers).remove(&inode);
        return Err(Errno::NOBUFS.into());
    }
    Ok(Reply::Descriptor(theirs, file_flags(flags)))
}

pub(crate) fn make_datagram_pair(attempt: &Attempt<'_>, flags: i32, descriptors: Address) -> Outcome {
    let (first, second) = pair(SocketFlags::from_bits_retain(file_flags(flags).bits()))?;
    let give = |end: &OwnedFd| attempt.caller.give(end, file_flags(flags), None).map(i32::to_ne_bytes);
    attempt.caller.write(descriptors, &[give(&first)?, give(&second)?].concat())?;
    DONE
}

pub(crate) fn send_to(attempt: &Attempt<'_>, socket: i32, address: Address, length: u32) -> Outcome {
    let (socket, lookups) = (attempt.caller.descriptor(socket)?, &attempt.warden.net.lookups);
    if lookups.is_stand_in(&socket) {
        lookups.address(&socket, &Destination::read(&attempt.caller, address, length)?)?;
    }
    Ok(Reply::Proceed)
}

pub(crate) fn receive_from(attempt: &Attempt<'_>, socket: i32, address: Address, length: Address) -> Outcome {
    name_sender(attempt, socket, || Ok((address, length)))
}

pub(crate) fn receive_message(attempt: &Attempt<'_>, socket: i32, header: Address) -> Outcome {
    // A `msghdr` starts with the place for the address, and then its length.
    name_sender(attempt, socket, || Ok((Address(attempt.caller.word(header)?), Address(header.0.wrapping_add(8)))))
}

/// Resolvers check that an answer came from their server. The kernel writes no sender for a pair, so this one stands.
fn name_sender(attempt: &Attempt<'_>, socket: i32, places: impl FnOnce() -> Result<(Address, Address)>) -> Outcome {
    let lookups = &attempt.warden.net.lookups;
    if !lock(&lookups.servers).is_empty()
        && let Some(server) = lookups.server_of(&attempt.caller.descriptor(socket)?)
        && let (address @ Address(1..), length) = places()?
    {
        let room = u32::from_ne_bytes(attempt.caller.bytes(length, 4)?.try_into().or(Err(Errno::FAULT))?);
        let sender = bytes_of(server);
        attempt.caller.write(address, &sender[..sender.len().min(room as usize)])?;
    }
    Ok(Reply::Proceed)
}
