//! A permission is a capability and, where that applies, the path or host that it is limited to.

use crate::{Capability, Caps};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::fmt;
use std::path::{Component, Path};

/// How many limited permissions one set may have, and how long each one's scope may be.
pub(crate) const COUNT_LIMIT: usize = 1024;
const SCOPE_BYTES: usize = 4096;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Everywhere,
    /// An absolute path, which may be a socket's, and all below it.
    Path(String),
    /// A name in lower case, or an address. With no port, it is any.
    Host {
        name: String,
        port: Option<u16>,
    },
    /// Just this one: an agent, or `@` and the name of an abstract socket.
    Name(String),
}

impl Scope {
    pub fn covers(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Everywhere, _) => true,
            (Self::Path(ours), Self::Path(theirs)) => Path::new(theirs).starts_with(ours),
            (Self::Host { name, port }, Self::Host { name: their_name, port: their_port }) => {
                name == their_name && (port.is_none() || port == their_port)
            }
            (Self::Name(ours), Self::Name(theirs)) => ours == theirs,
            _ => false,
        }
    }

    fn path(text: &str) -> Option<Self> {
        let path = Path::new(text);
        let is_plain = path.is_absolute() && path.components().all(|part| part != Component::ParentDir);
        is_plain.then(|| Self::Path(text.into()))
    }

    /// From `HOST` or `HOST:PORT`.
    pub fn host(text: &str) -> Option<Self> {
        let (name, port) = match text.rsplit_once(':') {
            Some((name, port)) if !text.ends_with(']') => (name, Some(port.parse().ok()?)),
            _ => (text, None),
        };
        let is_valid = match name.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            Some(address) => address.parse::<std::net::Ipv6Addr>().is_ok(),
            None => !name.is_empty() && name.chars().all(|ch| ch.is_ascii_alphanumeric() || ".-_".contains(ch)),
        };
        is_valid.then(|| Self::Host { name: name.to_ascii_lowercase(), port })
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Everywhere => formatter.write_str("everywhere"),
            Self::Path(text) | Self::Name(text) | Self::Host { name: text, port: None } => formatter.write_str(text),
            Self::Host { name, port: Some(port) } => write!(formatter, "{name}:{port}"),
        }
    }
}

/// Written `net.request`, `net.request@example.com:443` or `files.read@/srv`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Permission {
    pub capability: Capability,
    pub scope: Scope,
}

impl Permission {
    pub fn parse(text: &str) -> Option<Self> {
        let Some((name, scope)) = text.split_once('@') else { return Some(Capability::parse(text)?.0.into()) };
        let capability = Capability::parse(name)?.0;
        let scope = match capability {
            _ if scope.len() > SCOPE_BYTES => None,
            Capability::NetRequest => Scope::host(scope),
            Capability::SocketConnect if scope.starts_with('@') => Some(Scope::Name(scope.into())),
            Capability::AgentUse if crate::is_valid_name(scope) => Some(Scope::Name(scope.into())),
            Capability::FilesRead
            | Capability::FilesWrite
            | Capability::SecretsRead
            | Capability::GuardedWrite
            | Capability::SocketConnect => Scope::path(scope),
            _ => None,
        };
        Some(Self { capability, scope: scope? })
    }

    /// What it allows, in the user's words.
    pub fn meaning(&self) -> String {
        match &self.scope {
            Scope::Everywhere => self.capability.meaning().into(),
            Scope::Host { .. } => format!("{}, only to {}", self.capability.meaning(), self.scope),
            Scope::Path(path) => format!("{}, only in {}", self.capability.meaning(), crate::visible(path)),
            Scope::Name(name) => format!("{}, only {}", self.capability.meaning(), crate::visible(name)),
        }
    }

    pub fn covers(&self, other: &Self) -> bool {
        match (self.capability, &self.scope) {
            _ if self.capability != other.capability => false,
            // A secret or a guarded path may lie inside another, and then needs a permission of its own.
            (Capability::SecretsRead | Capability::GuardedWrite, Scope::Path(_)) => self.scope == other.scope,
            _ => self.scope.covers(&other.scope),
        }
    }
}

impl TryFrom<String> for Permission {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::parse(&text).ok_or_else(|| format!("{text:?} is not a permission"))
    }
}

impl From<Permission> for String {
    fn from(permission: Permission) -> Self {
        permission.to_string()
    }
}

impl From<Capability> for Permission {
    fn from(capability: Capability) -> Self {
        Self { capability, scope: Scope::Everywhere }
    }
}

impl fmt::Display for Permission {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.scope {
            Scope::Everywhere => formatter.write_str(self.capability.name()),
            scope => write!(formatter, "{}@{scope}", self.capability.name()),
        }
    }
}

/// A set of permissions, none of which covers another. It is stored as a list of their names.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Vec<String>", into = "Vec<String>")]
pub struct Permissions {
    everywhere: Caps,
    limited: BTreeSet<Permission>,
}

impl Permissions {
    /// The capabilities that have no limit.
    pub fn everywhere(&self) -> Caps {
        self.everywhere
    }

    /// The capabilities that are held anywhere at all.
    pub fn capabilities(&self) -> Caps {
        self.everywhere.with(self.limited.iter().map(|permission| permission.capability).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.capabilities() == Caps::NONE
    }

    pub fn iter(&self) -> impl Iterator<Item = Permission> {
        self.everywhere.iter().map(Permission::from).chain(self.limited.iter().cloned())
    }

    pub fn names(&self) -> Vec<String> {
        self.iter().map(|permission| permission.to_string()).collect()
    }

    pub fn allows(&self, wanted: &Permission) -> bool {
        self.everywhere.has(wanted.capability) || self.limited.iter().any(|held| held.covers(wanted))
    }

    pub fn covers(&self, other: &Self) -> bool {
        self.everywhere.covers(other.everywhere) && other.limited.iter().all(|wanted| self.allows(wanted))
    }

    pub fn with(&self, other: &Self) -> Self {
        let mut both = Self { everywhere: self.everywhere.with(other.everywhere), limited: BTreeSet::new() };
        both.extend(self.limited.iter().chain(&other.limited).cloned());
        both
    }

    /// What both allow.
    pub fn within(&self, other: &Self) -> Self {
        let mut shared = Self::from(self.everywhere.within(other.everywhere));
        shared.extend(self.limited.iter().filter(|ours| other.allows(ours)).cloned());
        shared.extend(other.limited.iter().filter(|theirs| self.allows(theirs)).cloned());
        shared
    }

    /// Each permission that overlaps one of `other` goes whole, as no scope can have a hole in it.
    pub fn without(&self, other: &Self) -> Self {
        let overlaps = |ours: &Permission| other.iter().any(|theirs| ours.covers(&theirs) || theirs.covers(ours));
        self.iter().filter(|ours| !overlaps(ours)).collect()
    }
}

impl Extend<Permission> for Permissions {
    fn extend<I: IntoIterator<Item = Permission>>(&mut self, permissions: I) {
        for permission in permissions {
            if self.allows(&permission) {
                continue;
            }
            self.limited.retain(|held| !permission.covers(held));
            if permission.scope == Scope::Everywhere {
                self.everywhere = self.everywhere.with(permission.capability.into());
            } else {
                self.limited.insert(permission);
            }
        }
    }
}

impl FromIterator<Permission> for Permissions {
    fn from_iter<I: IntoIterator<Item = Permission>>(permissions: I) -> Self {
        let mut set = Self::default();
        set.extend(permissions);
        set
    }
}

impl From<Caps> for Permissions {
    fn from(everywhere: Caps) -> Self {
        Self { everywhere, limited: BTreeSet::new() }
    }
}

impl From<Capability> for Permissions {
    fn from(capability: Capability) -> Self {
        Caps::from(capability).into()
    }
}

impl From<Permissions> for Vec<String> {
    fn from(permissions: Permissions) -> Self {
        permissions.names()
    }
}

impl TryFrom<Vec<String>> for Permissions {
    type Error = String;

    fn try_from(names: Vec<String>) -> Result<Self, String> {
        if names.len() > COUNT_LIMIT {
            return Err(format!("a grant has at most {COUNT_LIMIT} permissions"));
        }
        let unknown = |name: &String| {
            let known = Caps::ALL.names().join(", ");
            format!(
                "{name:?} is not a capability; they are {known}. net.request takes @HOST[:PORT], and files.read and files.write take @/PATH"
            )
        };
        names.iter().map(|name| Permission::parse(name).ok_or_else(|| unknown(name))).collect()
    }
}

impl fmt::Debug for Permissions {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.names().fmt(formatter)
    }
}
