//! The keys that ssh would accept from a host, and those that the host offers.

use super::settings::Settings;
use super::{Doubt, Helpers};
use postern_trust::HostKey;
use std::ffi::OsStr;

/// A public key as the files have it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct PublicKey {
    algorithm: String,
    base64: String,
}

impl PublicKey {
    /// From a line of a known-hosts file or of `ssh-keyscan`: perhaps a marker, then the host, the type and the key.
    fn parse(line: &str) -> Option<Self> {
        let mut words = line.split_whitespace().skip(1 + usize::from(line.trim_start().starts_with('@')));
        Some(Self { algorithm: words.next()?.into(), base64: words.next()?.into() })
    }
}

/// In the order of ssh's preference.
pub(super) struct KnownKeys(Vec<(HostKey, PublicKey)>);

fn is_entry(line: &&str) -> bool {
    !line.starts_with('#')
}

impl KnownKeys {
    pub fn find(helpers: &Helpers, settings: &Settings) -> Result<Self, Doubt> {
        let files = settings.known_hosts_files();
        let mut authorities = Vec::new();
        for name in settings.known_host_names()? {
            let search = |form: &str| -> Result<String, Doubt> {
                let args = |file| [OsStr::new(form), OsStr::new(&name), OsStr::new("-f"), file];
                files.iter().map(|file| helpers.run("ssh-keygen", &args(file.as_os_str()))).collect()
            };
            let described = search("-lF")?;
            if described.is_empty() {
                continue;
            }
            let (found_authorities, own): (Vec<_>, Vec<_>) =
                usable_keys(&described, &search("-F")?)?.into_iter().partition(|(key, _)| key.is_authority);
            if !own.is_empty() {
                return Ok(Self::ordered(own, settings));
            }
            if authorities.is_empty() {
                authorities = found_authorities;
            }
        }
        Ok(Self::ordered(authorities, settings))
    }

    /// Of several keys of one type, the last in the files comes first.
    fn ordered(mut keys: Vec<(HostKey, PublicKey)>, settings: &Settings) -> Self {
        let rank = |key: &HostKey| {
            let is_its_type = |name: &str| name.split('-').any(|part| part.eq_ignore_ascii_case(&key.kind));
            settings.key_algorithms().split(',').position(is_its_type).unwrap_or(usize::MAX)
        };
        keys.reverse();
        keys.sort_by_key(|(key, _)| rank(key));
        let mut seen = std::collections::HashSet::new();
        keys.retain(|(key, _)| seen.insert(key.fingerprint.clone()));
        Self(keys)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Whether the host offers a key of a known type, and each that it offers of such a type is the known one.
    pub fn agree_with(&self, offered: &[PublicKey]) -> bool {
        let known: Vec<&PublicKey> = self.0.iter().map(|(_, public)| public).collect();
        let has_known_type = |key: &&PublicKey| known.iter().any(|known| known.algorithm == key.algorithm);
        let comparable: Vec<&PublicKey> = offered.iter().filter(has_known_type).collect();
        !comparable.is_empty() && comparable.iter().all(|key| known.contains(key))
    }

    /// An authority's key is never offered, so its absence says nothing.
    pub fn first_is_among(&self, offered: &[PublicKey]) -> bool {
        self.0.first().is_some_and(|(key, public)| key.is_authority || offered.contains(public))
    }

    pub fn into_keys(self) -> Vec<HostKey> {
        self.0.into_iter().map(|(key, _)| key).collect()
    }
}

/// Pairs what `ssh-keygen -l -F` and `ssh-keygen -F` printed of the same lines, and leaves out revoked keys.
fn usable_keys(described: &str, lines: &str) -> Result<Vec<(HostKey, PublicKey)>, Doubt> {
    let described: Vec<&str> = described.lines().filter(is_entry).collect();
    let lines: Vec<&str> = lines.lines().filter(is_entry).collect();
    if described.len() != lines.len() {
        return Err(Doubt::CannotTell);
    }
    let mut keys = Vec::new();
    let mut revoked = Vec::new();
    for (description, line) in described.into_iter().zip(lines) {
        let public = PublicKey::parse(line).ok_or(Doubt::CannotTell)?;
        let [_, kind, fingerprint, ..] = description.split(' ').collect::<Vec<_>>()[..] else {
            return Err(Doubt::CannotTell);
        };
        let marker = line.split_whitespace().next();
        if marker == Some("@revoked") {
            revoked.push(public);
        } else {
            let is_authority = marker == Some("@cert-authority");
            keys.push((HostKey { kind: kind.into(), fingerprint: fingerprint.into(), is_authority }, public));
        }
    }
    keys.retain(|(_, public)| !revoked.contains(public));
    Ok(keys)
}

/// Asks the host itself.
pub(super) fn offered(helpers: &Helpers, settings: &Settings) -> Result<Vec<PublicKey>, Doubt> {
    let (host, port) = settings.host_and_port()?;
    let scanned = helpers.run("ssh-keyscan", &["-p", port, "--", host])?;
    Ok(scanned.lines().filter(is_entry).filter_map(PublicKey::parse).collect())
}
