//! Who is asking. The host finds all of this out by itself, except the name.

use crate::{Confinement, PaneId, Place, Program, TabId};
use std::fmt;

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
    /// Every key that ssh would accept from the host, the one that it asks for first coming first. ssh does not tell
    /// which it used, so a grant is bound to them all.
    pub keys: Vec<HostKey>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostKey {
    /// Such as `ED25519`.
    pub kind: String,
    /// `SHA256:…`.
    pub fingerprint: String,
    /// It is the key of an authority that signs hosts' keys, and not the host's own.
    pub is_authority: bool,
}

impl HostIdentity {
    /// In an order that does not depend on ssh's settings.
    pub fn fingerprints(&self) -> Vec<String> {
        let mut fingerprints: Vec<String> = self.keys.iter().map(|key| key.fingerprint.clone()).collect();
        fingerprints.sort();
        fingerprints
    }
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
    /// For a local asker.
    pub program: Option<Program>,
    pub place: Option<Place>,
    pub confined: Option<Confined>,
}

/// The confined pane that an asker runs in or speaks through. It is known even where nothing else of the asker is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Confined {
    pub pane: PaneId,
    pub confinement: std::sync::Arc<Confinement>,
}

impl Asker {
    /// The project that it is confined to.
    pub fn confined_to(&self) -> Option<&str> {
        Some(self.confined.as_ref()?.confinement.project.as_deref().unwrap_or_default())
    }

    pub fn tab(&self) -> Option<TabId> {
        self.place.map(|place| place.tab)
    }

    /// The names whose grants are its own. An agent is one asker, whether it runs a command or calls a tool.
    pub(crate) fn names(&self) -> Vec<&str> {
        let on_socket = ["cli", "mcp"];
        match self.program {
            Some(Program::Agent { .. }) if on_socket.contains(&self.name.as_str()) => on_socket.into(),
            _ => vec![&self.name],
        }
    }
}

/// 1 to 64 of `a-z 0-9 - _`.
pub fn is_valid_name(name: &str) -> bool {
    (1..=64).contains(&name.len()) && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_'))
}
