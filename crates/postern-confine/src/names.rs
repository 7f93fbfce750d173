//! Answering a confined program's name look-ups, with no packet sent.
//!
//! Each name gets a stand-in address. When the program connects to that, the warden knows which name it means, and
//! looks the name up only once the user has allowed it. So this works for programs that know nothing of proxies.

use postern_trust::Scope;
use std::collections::HashMap;
use std::net::Ipv4Addr;

/// The start of 198.18.0.0/15, which RFC 2544 keeps for tests and no host has.
const FIRST_ADDRESS: u32 = Ipv4Addr::new(198, 18, 0, 1).to_bits();
const NAME_LIMIT: usize = 65_000;
const NAME_BYTES: usize = 253;

/// Of RFC 1035.
const HEADER_BYTES: usize = 12;
const ADDRESS_QUESTION: [u8; 4] = [0, 1, 0, 1];
const SERVER_FAILURE: u8 = 2;
const NO_SUCH_NAME: u8 = 3;

/// What a confined program reads in `/etc/resolv.conf`. With no search list, it asks for names as they were written.
pub const RESOLVER_SETTINGS: &str = "nameserver 127.0.0.1\nsearch .\noptions ndots:0\n";

/// What it reads in `/etc/hosts`. Other names are left out, so that the user is asked about those by name too.
pub fn hosts_file(own_name: &str) -> String {
    format!("127.0.0.1 localhost {own_name}\n::1 localhost ip6-localhost ip6-loopback\n")
}

#[derive(Default)]
pub struct Names {
    in_order: Vec<String>,
    positions: HashMap<String, usize>,
}

impl Names {
    pub fn name_at(&self, address: Ipv4Addr) -> Option<&str> {
        self.in_order.get(address.to_bits().checked_sub(FIRST_ADDRESS)? as usize).map(String::as_str)
    }

    fn address_of(&mut self, name: &str) -> Result<Ipv4Addr, u8> {
        if name == "localhost" || name.ends_with(".localhost") {
            return Ok(Ipv4Addr::LOCALHOST);
        }
        let is_host_name = Scope::host(name) == Some(Scope::Host { name: name.into(), port: None });
        if !is_host_name || name.len() > NAME_BYTES || name.starts_with('[') {
            return Err(NO_SUCH_NAME);
        }
        if !self.positions.contains_key(name) {
            if self.in_order.len() == NAME_LIMIT {
                return Err(SERVER_FAILURE);
            }
            self.positions.insert(name.into(), self.in_order.len());
            self.in_order.push(name.into());
        }
        Ok(Ipv4Addr::from_bits(FIRST_ADDRESS + self.positions[name] as u32))
    }

    /// The reply to a DNS query, which has a record only if an IPv4 address was asked for. `None` for any other packet.
    pub fn answer(&mut self, query: &[u8]) -> Option<Vec<u8>> {
        let [id_high, id_low, flags, _, 0, 1, ..] = *query.get(..HEADER_BYTES)? else { return None };
        let mut labels = Vec::new();
        let mut end = HEADER_BYTES;
        loop {
            let length = usize::from(*query.get(end).filter(|length| **length < 64)?);
            end += 1 + length;
            if length == 0 {
                break;
            }
            labels.push(String::from_utf8_lossy(query.get(end - length..end)?).to_ascii_lowercase());
        }
        let wants_address = query.get(end..end + 4)? == ADDRESS_QUESTION;
        let found = self.address_of(&labels.join("."));
        let address = found.ok().filter(|_| wants_address);
        let is_reply_with_recursion = [0x80 | flags & 1, 0x80 | found.err().unwrap_or(0)];
        let mut reply = vec![id_high, id_low];
        reply.extend(is_reply_with_recursion);
        reply.extend([0, 1, 0, u8::from(address.is_some()), 0, 0, 0, 0]);
        reply.extend(&query[HEADER_BYTES..end + 4]);
        if let Some(address) = address {
            let (same_name, an_hour, four_bytes) = ([0xc0, HEADER_BYTES as u8], 3600u32.to_be_bytes(), [0, 4]);
            reply.extend([&same_name[..], &ADDRESS_QUESTION, &an_hour, &four_bytes, &address.octets()].concat());
        }
        Some(reply)
    }
}
