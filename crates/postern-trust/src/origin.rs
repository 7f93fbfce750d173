//! Who is asking. The host finds all of this out by itself, except the name.

use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct PaneId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TabId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub tab: TabId,
    pub pane: PaneId,
}

/// The start time tells a process from a later one with its number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ProcessId {
    pub pid: i32,
    pub started: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostIdentity {
    /// `user@hostname:port`.
    pub address: String,
    /// `SHA256:…`, when a key is known for the host.
    pub fingerprint: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    Local,
    Remote(HostIdentity),
    /// Whatever is behind this one process. `via` names it for the user.
    Unidentified {
        process: ProcessId,
        via: String,
    },
}

impl fmt::Display for Origin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Local => formatter.write_str("local"),
            Self::Remote(host) => write!(formatter, "ssh {}", host.address),
            Self::Unidentified { via, .. } => write!(formatter, "unidentified ({via})"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Asker {
    /// What it calls itself; see [`is_valid_name`].
    pub name: String,
    pub origin: Origin,
    /// For a local asker: its executable, and the script if that is an interpreter.
    pub program: Option<String>,
    pub place: Option<Place>,
}

impl Asker {
    pub fn tab(&self) -> Option<TabId> {
        self.place.map(|place| place.tab)
    }
}

/// 1 to 64 of `a-z 0-9 - _`.
pub fn is_valid_name(name: &str) -> bool {
    (1..=64).contains(&name.len()) && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_'))
}
