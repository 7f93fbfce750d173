//! A socket's address, copied from the caller's memory.

use crate::caller::Caller;
use postern_os::sandbox::Address;
use rustix::io::{Errno, Result};
use rustix::net::netlink::SocketAddrNetlink;
use std::net::{SocketAddr, SocketAddrV6};

const ADDRESS_BYTES: u32 = size_of::<libc::sockaddr_storage>() as u32;

pub(super) enum Destination {
    /// It ends a connection.
    Nowhere,
    Host(SocketAddr),
    Path(Vec<u8>),
    Abstract(Vec<u8>),
    Kernel(SocketAddrNetlink),
}

fn field<const N: usize>(bytes: &[u8], offset: usize) -> Result<[u8; N]> {
    bytes.get(offset..).and_then(<[u8]>::first_chunk).copied().ok_or(Errno::INVAL)
}

impl Destination {
    pub fn read(caller: &Caller<'_>, address: Address, length: u32) -> Result<Self> {
        if length > ADDRESS_BYTES {
            return Err(Errno::INVAL);
        }
        let bytes = caller.bytes(address, length as usize)?;
        let port = field(&bytes, 2).map(u16::from_be_bytes);
        Ok(match i32::from(u16::from_ne_bytes(field(&bytes, 0)?)) {
            libc::AF_UNSPEC => Self::Nowhere,
            libc::AF_INET => Self::Host((field::<4>(&bytes, 4)?, port?).into()),
            libc::AF_INET6 => {
                let interface = field(&bytes, 24).map_or(0, u32::from_ne_bytes);
                Self::Host(SocketAddrV6::new(field::<16>(&bytes, 8)?.into(), port?, 0, interface).into())
            }
            libc::AF_UNIX => match &bytes[2..] {
                [] => return Err(Errno::INVAL),
                [0, name @ ..] => Self::Abstract(name.into()),
                path => Self::Path(path.split(|byte| *byte == 0).next().unwrap_or_default().into()),
            },
            libc::AF_NETLINK => Self::Kernel(SocketAddrNetlink::new(0, u32::from_ne_bytes(field(&bytes, 8)?))),
            _ => return Err(Errno::AFNOSUPPORT),
        })
    }
}

/// As a `sockaddr_in` or a `sockaddr_in6`.
pub(super) fn bytes_of(address: SocketAddr) -> Vec<u8> {
    let start = |family: i32| [(family as u16).to_ne_bytes(), address.port().to_be_bytes()].concat();
    match address {
        SocketAddr::V4(v4) => [&start(libc::AF_INET)[..], &v4.ip().octets(), &[0; 8]].concat(),
        SocketAddr::V6(v6) => [&start(libc::AF_INET6)[..], &[0; 4], &v6.ip().octets(), &[0; 4]].concat(),
    }
}
