//! The answers that outlive a tab: Always and Never.

use crate::process::names_shell;
use crate::{Asker, Capability, HostIdentity, Origin, Permissions, Program, is_valid_name};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;

/// `fuzzball:NAME`, or `ssh:USER@HOST:PORT SHA256:…/NAME` with the first of the host's keys. What the confined panes
/// of a project may reach is under `project:PATH`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct GrantKey(String);

impl GrantKey {
    /// An unidentified origin has no key: nothing is ever saved for it.
    pub fn new(origin: &Origin, name: &str) -> Option<Self> {
        match origin {
            Origin::Local => Some(Self::local(name)),
            Origin::Remote(host) => Some(Self(match host.keys.first() {
                Some(key) => format!("ssh:{} {}/{name}", host.address, key.fingerprint),
                None => format!("ssh:{}/{name}", host.address),
            })),
            Origin::Unidentified { .. } => None,
        }
    }

    pub fn local(name: &str) -> Self {
        Self(format!("fuzzball:{name}"))
    }

    pub fn of_project(path: &str) -> Self {
        Self(format!("project:{path}"))
    }

    pub fn project(&self) -> Option<&str> {
        self.0.strip_prefix("project:")
    }

    pub fn name(&self) -> &str {
        self.0.rsplit([':', '/']).next().unwrap_or_default()
    }

    /// `USER@HOST:PORT`, for a key of another host.
    pub fn host(&self) -> Option<&str> {
        self.0.strip_prefix("ssh:")?.rsplit_once('/')?.0.split(" SHA256:").next()
    }

    fn has_fingerprint(&self) -> bool {
        self.host().is_some() && self.0.contains(" SHA256:")
    }
}

impl TryFrom<String> for GrantKey {
    type Error = String;

    fn try_from(key: String) -> Result<Self, String> {
        let name = key.strip_prefix("fuzzball:").or_else(|| Some(key.strip_prefix("ssh:")?.rsplit_once('/')?.1));
        match name {
            Some(name) if is_valid_name(name) => Ok(Self(key)),
            _ if key.starts_with("project:/") => Ok(Self(key)),
            _ => Err(format!(
                "{key:?} is not a grant's key: those are fuzzball:NAME, project:PATH and ssh:USER@HOST:PORT SHA256:…/NAME"
            )),
        }
    }
}

impl fmt::Display for GrantKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0)
    }
}

/// Capabilities, and whom under a key they were given to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "StoredAllowance", into = "StoredAllowance")]
pub struct Allowance {
    /// On this computer. With none, it covers only requests that give no power.
    pub program: Option<Program>,
    /// On another host: the fingerprints of all the keys that ssh accepted from it.
    pub host_keys: Vec<String>,
    /// The project that the holder is confined to. The same program, unconfined or elsewhere, is another holder.
    pub confined_to: Option<String>,
    pub caps: Permissions,
}

impl Allowance {
    pub fn new(asker: &Asker, caps: Permissions) -> Self {
        let host_keys = if let Origin::Remote(host) = &asker.origin { host.fingerprints() } else { Vec::new() };
        Self { program: asker.program.clone(), host_keys, confined_to: asker.confined_to().map(String::from), caps }
    }

    /// For everything in the confined panes of the project that its key names.
    pub fn for_project(caps: Permissions) -> Self {
        Self { program: None, host_keys: Vec::new(), confined_to: None, caps }
    }

    /// Whom it was given to, in words.
    pub fn holder(&self) -> Option<String> {
        let program = self.program.as_ref()?;
        Some(match &self.confined_to {
            Some(project) => format!("{program}, confined to {project}"),
            None => program.to_string(),
        })
    }

    pub(crate) fn has_same_holder(&self, other: &Self) -> bool {
        self.program == other.program && self.host_keys == other.host_keys && self.confined_to == other.confined_to
    }

    pub(crate) fn is_for_program_of(&self, asker: &Asker) -> bool {
        self.program == asker.program && self.confined_to.as_deref() == asker.confined_to()
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct StoredAllowance {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    program: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    agent: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    project: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    host_keys: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    confined_to: Option<String>,
    caps: Permissions,
}

/// A shell's path, with no script or option after it.
fn is_bare_shell(command: &str) -> bool {
    !command.contains(" /") && !command.contains(" -") && names_shell(command)
}

impl From<StoredAllowance> for Allowance {
    fn from(stored: StoredAllowance) -> Self {
        let program = stored.program.map(|command| match (stored.agent, stored.project) {
            (Some(title), Some(project)) => Program::Agent { title, command, project },
            _ if command == Program::USER || is_bare_shell(&command) => Program::User,
            _ => Program::Command(command),
        });
        Self { program, host_keys: stored.host_keys, confined_to: stored.confined_to, caps: stored.caps }
    }
}

impl From<Allowance> for StoredAllowance {
    fn from(Allowance { program, host_keys, confined_to, caps }: Allowance) -> Self {
        let stored = Self { program: None, agent: None, project: None, host_keys, confined_to, caps };
        match program {
            Some(Program::User) => Self { program: Some(Program::USER.into()), ..stored },
            Some(Program::Command(command)) => Self { program: Some(command), ..stored },
            Some(Program::Agent { title, command, project }) => {
                Self { program: Some(command), agent: Some(title), project: Some(project), ..stored }
            }
            Some(Program::Unnamed(_)) | None => stored,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SavedGrant {
    Never,
    Always(Vec<Allowance>),
}

impl SavedGrant {
    pub fn allowances(&self) -> &[Allowance] {
        if let Self::Always(allowances) = self { allowances } else { &[] }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum GrantChange {
    Always(GrantKey, Allowance),
    /// Forgets the key, and refuses its name from every origin.
    Never(GrantKey),
    /// Takes these capabilities away; with `None`, forgets the key, a Never too.
    Revoke(GrantKey, Option<Permissions>),
    /// Records all of the host's keys in a grant that names only the first.
    Bind(GrantKey, Vec<String>),
}

impl GrantChange {
    /// Whether losing this change would leave someone with more than the user wants.
    pub fn takes_away(&self) -> bool {
        matches!(self, Self::Never(_) | Self::Revoke(..))
    }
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

    /// What the confined panes of this project may always reach.
    pub fn of_project(&self, project: &str) -> Permissions {
        let allowances = self.grants.get(&GrantKey::of_project(project)).map_or(&[][..], SavedGrant::allowances);
        allowances.iter().flat_map(|allowance| allowance.caps.iter()).collect()
    }

    /// The paths that the confined panes of any project may always change.
    pub fn writable_by_projects(&self) -> Vec<String> {
        let permissions = self
            .grants
            .keys()
            .filter_map(GrantKey::project)
            .flat_map(|project| self.of_project(project).iter().collect::<Vec<_>>());
        let writes =
            permissions.filter(|one| matches!(one.capability, Capability::FilesWrite | Capability::GuardedWrite));
        writes.map(|one| one.scope.to_string()).collect()
    }

    /// Grants that name only the first of their host's keys. They cover nothing until they are bound to all of them.
    pub fn unbound(&self) -> impl Iterator<Item = &GrantKey> {
        let is_unbound = |grant: &SavedGrant| match grant {
            SavedGrant::Always(allowances) => allowances.iter().any(|allowance| allowance.host_keys.is_empty()),
            SavedGrant::Never => false,
        };
        self.grants.iter().filter(move |(key, grant)| key.has_fingerprint() && is_unbound(grant)).map(|(key, _)| key)
    }

    /// The changes that bind this host's unbound grants to the keys that it has now.
    pub fn bindings(&self, host: &HostIdentity) -> Vec<GrantChange> {
        let origin = Origin::Remote(host.clone());
        let is_for_host = |key: &&GrantKey| GrantKey::new(&origin, key.name()).as_ref() == Some(key);
        self.unbound().filter(is_for_host).map(|key| GrantChange::Bind(key.clone(), host.fingerprints())).collect()
    }

    pub fn apply(&mut self, change: &GrantChange) {
        match change {
            GrantChange::Bind(key, host_keys) => {
                if let Some(SavedGrant::Always(allowances)) = self.grants.get_mut(key) {
                    for allowance in allowances.iter_mut().filter(|allowance| allowance.host_keys.is_empty()) {
                        allowance.host_keys.clone_from(host_keys);
                    }
                }
            }
            GrantChange::Never(key) => {
                self.grants.remove(key);
                if key.project().is_none() {
                    self.grants.insert(GrantKey::local(key.name()), SavedGrant::Never);
                }
            }
            GrantChange::Revoke(key, None) => drop(self.grants.remove(key)),
            GrantChange::Revoke(key, Some(caps)) => {
                if let Some(SavedGrant::Always(allowances)) = self.grants.get_mut(key) {
                    for allowance in allowances.iter_mut() {
                        allowance.caps = allowance.caps.without(caps);
                    }
                    allowances.retain(|allowance| !allowance.caps.is_empty());
                    if allowances.is_empty() {
                        self.grants.remove(key);
                    }
                }
            }
            GrantChange::Always(key, new) => {
                // A Never that another writer saved in the meantime stands.
                let grant = self.grants.entry(key.clone()).or_insert(SavedGrant::Always(Vec::new()));
                let SavedGrant::Always(allowances) = grant else { return };
                match allowances.iter_mut().find(|old| old.has_same_holder(new)) {
                    Some(old) => old.caps = old.caps.with(&new.caps),
                    None => allowances.push(new.clone()),
                }
            }
        }
    }
}
