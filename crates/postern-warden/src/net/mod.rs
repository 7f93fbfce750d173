//! Connecting and listening for a confined program.
//!
//! The warden takes a copy of the program's own socket and connects that. So it has no part in what follows, and data
//! flows at full speed.

mod address;
mod datagrams;
mod hosts;
mod tracking;
mod unix;

pub(crate) use datagrams::{make_datagram_pair, make_datagram_socket, receive_from, receive_message, send_to};

use crate::serve::{Attempt, DONE, Outcome};
use address::Destination;
use postern_confine::Policy;
use postern_confine::network::permission_to_serve;
use postern_os::sandbox::{self, Address, Profile};
use postern_trust::Rights;
use rustix::io::Errno;
use rustix::net::{self, AddressFamily, sockopt};
use std::net::SocketAddr;
use tracking::{Sockets, Use};

pub(crate) struct Net {
    sockets: Sockets,
    lookups: datagrams::Lookups,
}

impl Net {
    pub fn new() -> rustix::io::Result<Self> {
        Ok(Self { sockets: Sockets::new()?, lookups: Default::default() })
    }

    /// Ends the connections that the user no longer allows. Returns false if one could not be found, and so is still open.
    pub fn end_revoked(&self, policy: &Policy, rights: &Rights) -> bool {
        self.sockets.end_unless(|permission| policy.has(permission, rights))
    }
}

pub(crate) fn connect(attempt: &Attempt<'_>, number: i32, address: Address, length: u32) -> Outcome {
    let socket = attempt.caller.descriptor(number)?;
    let destination = Destination::read(&attempt.caller, address, length)?;
    if attempt.warden.net.lookups.is_stand_in(&socket) {
        return attempt.warden.net.lookups.address(&socket, &destination).and(DONE);
    }
    attempt.may_block()?;
    match (sockopt::socket_domain(&socket)?, destination) {
        (_, Destination::Nowhere) => net::connect_unspec(&socket)?,
        (AddressFamily::INET | AddressFamily::INET6, Destination::Host(host)) => {
            hosts::connect(attempt, number, &socket, host)?
        }
        (AddressFamily::UNIX, Destination::Path(path)) => unix::connect_path(attempt, &socket, path)?,
        (AddressFamily::UNIX, Destination::Abstract(name)) => unix::connect_abstract(attempt, &socket, &name)?,
        _ => return Err(Errno::AFNOSUPPORT.into()),
    }
    DONE
}

pub(crate) fn bind(attempt: &Attempt<'_>, number: i32, address: Address, length: u32) -> Outcome {
    let socket = attempt.caller.descriptor(number)?;
    let destination = Destination::read(&attempt.caller, address, length)?;
    if attempt.warden.net.lookups.is_stand_in(&socket) {
        // A resolver binds to any port. A server's port would hear nothing.
        return if matches!(destination, Destination::Host(host) if host.port() == 0) {
            DONE
        } else {
            Err(Errno::ACCESS.into())
        };
    }
    match (sockopt::socket_domain(&socket)?, destination) {
        (AddressFamily::INET | AddressFamily::INET6, Destination::Host(host)) => net::bind(&socket, &host)?,
        (AddressFamily::UNIX, Destination::Path(path)) => unix::bind_path(attempt, &socket, path)?,
        (AddressFamily::UNIX, Destination::Abstract(name)) => unix::bind_abstract(attempt, &socket, name)?,
        (AddressFamily::NETLINK, Destination::Kernel(kernel)) => net::bind(&socket, &kernel)?,
        _ => return Err(Errno::AFNOSUPPORT.into()),
    }
    DONE
}

/// Whoever connects gets data out with no question, so other computers can only if the user has given the port.
pub(crate) fn listen(attempt: &Attempt<'_>, number: i32, backlog: i32) -> Outcome {
    let socket = attempt.caller.descriptor(number)?;
    if let Ok(own) = SocketAddr::try_from(net::getsockname(&socket)?) {
        let is_for_all = attempt.warden.plan.profile() == Profile::PluginWithNetwork
            || attempt.policy().has(&permission_to_serve(own.port()), &Rights::default());
        if !is_for_all {
            sandbox::set_loopback_only(&socket)?;
        }
        attempt.warden.net.sockets.add(&socket, Use::Listener)?;
    }
    net::listen(&socket, backlog)?;
    DONE
}
