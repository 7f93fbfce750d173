//! What the user has accepted for each installed plugin.

use crate::manifest::{Access, Manifest, Runtime};
use postern_trust::Caps;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Registry {
    pub plugins: BTreeMap<String, Consent>,
    /// Every path that a plugin was ever given to write. The symlinks that it left there outlast it.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub once_writable: BTreeSet<String>,
}

impl Registry {
    /// Adds what the plugins can write now to [`Registry::once_writable`].
    pub fn note_writable(&mut self) {
        let writes =
            self.plugins.values().flat_map(|consent| consent.sandbox.write.iter().chain(&consent.allowed.write));
        self.once_writable.extend(writes.cloned());
    }
}

/// A plugin runs only while this covers its manifest, so changing its files gains it nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Consent {
    pub enabled: bool,
    pub permissions: Caps,
    /// Accepted once, then taken away singly.
    pub revoked: Caps,
    /// What the manifest asked for.
    pub sandbox: Access,
    /// What the user added with `postern plugin allow`.
    pub allowed: Access,
    pub full_access: bool,
    /// The card said that it is WebAssembly, which reaches less than any process.
    #[serde(default)]
    pub wasm_only: bool,
    /// The folder of a plugin that runs where it is being written.
    pub linked: Option<PathBuf>,
}

impl Consent {
    pub fn new(manifest: &Manifest, full_access: bool) -> Self {
        Self {
            enabled: true,
            permissions: manifest.caps(),
            revoked: Caps::NONE,
            sandbox: manifest.sandbox.clone(),
            allowed: Access::default(),
            full_access: full_access && manifest.runtime != Runtime::Wasm,
            wasm_only: manifest.runtime == Runtime::Wasm,
            linked: None,
        }
    }

    /// The manifest as its card should show it: with all that an update inherits from `old`.
    pub fn as_updated(old: Option<&Self>, manifest: &Manifest) -> Manifest {
        let mut shown = manifest.clone();
        shown.sandbox = old.map_or(shown.sandbox, |old| old.access(manifest));
        shown
    }

    pub fn covers(&self, manifest: &Manifest) -> bool {
        self.permissions.covers(manifest.caps())
            && (self.full_access || self.sandbox.covers(&manifest.sandbox))
            && (!self.wasm_only || manifest.runtime == Runtime::Wasm)
    }

    pub fn caps(&self, manifest: &Manifest) -> Caps {
        manifest.caps().within(self.permissions).without(self.revoked)
    }

    pub fn access(&self, manifest: &Manifest) -> Access {
        manifest.sandbox.with(&self.allowed)
    }
}

/// A plugin as found on disk.
#[derive(Clone, Debug, PartialEq)]
pub struct Installed {
    pub id: String,
    pub dir: PathBuf,
    pub data_dir: PathBuf,
    pub manifest: Result<Manifest, String>,
    pub consent: Option<Consent>,
}

impl Installed {
    /// The manifest and the consent that lets it run, or why it may not.
    pub fn runnable(&self) -> Result<(&Manifest, &Consent), &'static str> {
        match (&self.manifest, &self.consent) {
            (Err(_), _) => Err("broken"),
            (Ok(manifest), Some(consent)) if consent.covers(manifest) && consent.enabled => Ok((manifest, consent)),
            (Ok(manifest), Some(consent)) if consent.covers(manifest) => Err("disabled"),
            (Ok(_), _) => Err("not accepted"),
        }
    }

    /// Its state in a word or two, when it is not running.
    pub fn resting_state(&self) -> String {
        match (&self.manifest, self.runnable()) {
            (Err(problem), _) => format!("broken: {problem}"),
            (_, runnable) => runnable.err().unwrap_or("stopped").into(),
        }
    }

    /// Where it may write, if it is confined.
    pub fn confined_writes(&self, home: &Path) -> Vec<PathBuf> {
        let Some((manifest, consent)) = self.runnable().ok().filter(|(_, consent)| !consent.full_access) else {
            return Vec::new();
        };
        consent
            .access(manifest)
            .write
            .iter()
            .map(|path| Access::expand(path, home))
            .chain([self.data_dir.clone()])
            .collect()
    }

    pub fn needs_consent(&self) -> bool {
        self.manifest
            .as_ref()
            .is_ok_and(|manifest| !self.consent.as_ref().is_some_and(|consent| consent.covers(manifest)))
    }

    pub fn name(&self) -> &str {
        self.manifest.as_ref().map_or(&self.id, |manifest| &manifest.name)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum PluginChange {
    /// Records the consent, first moving `staged` into place if there is such a folder.
    Accept {
        id: String,
        staged: Option<PathBuf>,
        consent: Consent,
    },
    Enable {
        id: String,
        enabled: bool,
    },
    Uninstall {
        id: String,
    },
    /// Adds to what the user allowed; with `None`, takes all of that back.
    Allow {
        id: String,
        access: Option<Access>,
    },
    /// Takes these permissions away.
    Revoke {
        id: String,
        caps: Caps,
    },
    /// Gives back permissions that were taken away.
    GiveBack {
        id: String,
        caps: Caps,
    },
}

impl PluginChange {
    pub fn id(&self) -> &str {
        let (Self::Accept { id, .. }
        | Self::Enable { id, .. }
        | Self::Uninstall { id }
        | Self::Allow { id, .. }
        | Self::Revoke { id, .. }
        | Self::GiveBack { id, .. }) = self;
        id
    }

    pub fn takes_away(&self) -> bool {
        matches!(
            self,
            Self::Enable { enabled: false, .. }
                | Self::Uninstall { .. }
                | Self::Allow { access: None, .. }
                | Self::Revoke { .. }
        )
    }

    /// The plugin's consent after this change. An update keeps what the user had allowed, revoked or disabled.
    pub fn applied_to(&self, old: Option<Consent>) -> Option<Consent> {
        match (self, old) {
            (Self::Accept { consent, .. }, None) => Some(consent.clone()),
            (Self::Accept { consent, staged, .. }, Some(Consent { allowed, revoked, enabled, .. })) => {
                Some(Consent { allowed, revoked, enabled: enabled || staged.is_none(), ..consent.clone() })
            }
            (Self::Uninstall { .. }, _) | (_, None) => None,
            (Self::Enable { enabled, .. }, Some(old)) => Some(Consent { enabled: *enabled, ..old }),
            (Self::Allow { access, .. }, Some(old)) => {
                Some(Consent { allowed: access.as_ref().map(|more| old.allowed.with(more)).unwrap_or_default(), ..old })
            }
            (Self::Revoke { caps, .. }, Some(old)) => Some(Consent { revoked: old.revoked.with(*caps), ..old }),
            (Self::GiveBack { caps, .. }, Some(old)) => Some(Consent { revoked: old.revoked.without(*caps), ..old }),
        }
    }
}
