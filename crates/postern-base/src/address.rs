//! Telling the Internet from this computer and its private networks.

use std::net::IpAddr;

pub fn is_public_address(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(v4) => {
            let is_reserved =
                matches!(v4.octets(), [0 | 224.., ..] | [100, 64..128, ..] | [192, 0, 0, _] | [198, 18 | 19, ..]);
            !(is_reserved || v4.is_private() || v4.is_loopback() || v4.is_link_local())
        }
        // Global unicast, less the 6to4 and Teredo ranges, which embed IPv4 addresses.
        IpAddr::V6(v6) => {
            matches!(v6.segments(), [0x2000..0x4000, ..]) && !matches!(v6.segments(), [0x2002, ..] | [0x2001, 0, ..])
        }
    }
}
