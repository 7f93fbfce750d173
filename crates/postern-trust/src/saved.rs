//! The answers that outlive a tab: Always and Never.

use crate::{Caps, Origin, is_valid_name};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;

/// `fuzzball:NAME`, or `ssh:USER@HOST:PORT SHA256:…/NAME`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct GrantKey(String);

impl GrantKey {
    /// An unidentified origin has no key: nothing is ever saved for it.
    pub fn new(origin: &Origin, name: &str) -> Option<Self> {
        match origin {
            Origin::Local => Some(Self::local(name)),
            Origin::Remote(host) => Some(Self(match &host.fingerprint {
                Some(fingerprint) => format!("ssh:{} {fingerprint}/{name}", host.address),
                None => format!("ssh:{}/{name}", host.address),
            })),
            Origin::Unidentified { .. } => None,
        }
    }

    pub fn local(name: &str) -> Self {
        Self(format!("fuzzball:{name}"))
    }

    pub fn name(&self) -> &str {
        self.0.rsplit([':', '/']).next().unwrap_or_default()
    }

    /// `USER@HOST:PORT`, for a key of another host.
    pub fn host(&self) -> Option<&str> {
        self.0.strip_prefix("ssh:")?.rsplit_once('/')?.0.split(" SHA256:").next()
    }
}

impl TryFrom<String> for GrantKey {
    type Error = String;

    fn try_from(key: String) -> Result<Self, String> {
        let name = key.strip_prefix("fuzzball:").or_else(|| Some(key.strip_prefix("ssh:")?.rsplit_once('/')?.1));
        match name {
            Some(name) if is_valid_name(name) => Ok(Self(key)),
            _ => Err(format!(
                "{key:?} is not a grant's key: those are fuzzball:NAME and ssh:USER@HOST:PORT SHA256:…/NAME"
            )),
        }
    }
}

impl fmt::Display for GrantKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Allowance {
    /// The local program that this was given to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub program: Option<String>,
    pub caps: Caps,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SavedGrant {
    Never,
    Always(Vec<Allowance>),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum GrantChange {
    Always(GrantKey, Allowance),
    /// Forgets the key, and refuses its name from every origin.
    Never(GrantKey),
    /// Takes these capabilities away; with `None`, forgets the key, a Never too.
    Revoke(GrantKey, Option<Caps>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SavedGrants {
    pub grants: BTreeMap<GrantKey, SavedGrant>,
}

impl SavedGrants {
    /// A local Never holds for the name from every origin.
    pub fn blocks(&self, origin: &Origin, name: &str) -> bool {
        let keys = [Some(GrantKey::local(name)), GrantKey::new(origin, name)];
        keys.iter().flatten().any(|key| self.grants.get(key) == Some(&SavedGrant::Never))
    }

    pub fn allowances(&self, origin: &Origin, name: &str) -> &[Allowance] {
        match GrantKey::new(origin, name).and_then(|key| self.grants.get(&key)) {
            Some(SavedGrant::Always(allowances)) => allowances,
            Some(SavedGrant::Never) | None => &[],
        }
    }

    pub fn apply(&mut self, change: &GrantChange) {
        match change {
            GrantChange::Never(key) => {
                self.grants.remove(key);
                self.grants.insert(GrantKey::local(key.name()), SavedGrant::Never);
            }
            GrantChange::Revoke(key, None) => drop(self.grants.remove(key)),
            GrantChange::Revoke(key, Some(caps)) => {
                if let Some(SavedGrant::Always(allowances)) = self.grants.get_mut(key) {
                    allowances.iter_mut().for_each(|allowance| allowance.caps = allowance.caps.without(*caps));
                    allowances.retain(|allowance| allowance.caps != Caps::NONE);
                    if allowances.is_empty() {
                        self.grants.remove(key);
                    }
                }
            }
            GrantChange::Always(key, new) => {
                // A Never that another writer saved in the meantime stands.
                let grant = self.grants.entry(key.clone()).or_insert(SavedGrant::Always(Vec::new()));
                let SavedGrant::Always(allowances) = grant else { return };
                match allowances.iter_mut().find(|old| old.program == new.program) {
                    Some(old) => old.caps = old.caps.with(new.caps),
                    None => allowances.push(new.clone()),
                }
            }
        }
    }
}
