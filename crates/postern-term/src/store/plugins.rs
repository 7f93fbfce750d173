//! Installed plugins: their folders, and the registry of what the user accepted.

use super::{explained, load, lock, save_decisions};
use crate::paths::{Paths, make_private};
use anyhow::{Context, Result, anyhow, bail, ensure};
use postern_os::files::{exchange, open_beneath};
use postern_plugin::manifest::{Access, FILE_NAMES, Manifest, is_valid_id};
use postern_plugin::registry::{Installed, PluginChange, Registry};
use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

const MANIFEST_LIMIT: u64 = 2 << 20;

pub fn read_manifest(folder: &Path) -> Result<Manifest> {
    let name = FILE_NAMES.into_iter().find(|name| folder.join(name).symlink_metadata().is_ok());
    let name = name.with_context(|| format!("there is no {} or {} in the folder", FILE_NAMES[0], FILE_NAMES[1]))?;
    let text = open_beneath(folder, name.as_ref())
        .and_then(|file| io::read_to_string(file.take(MANIFEST_LIMIT + 1)))
        .context(name)?;
    ensure!(text.len() as u64 <= MANIFEST_LIMIT, "{name}: it is over 2 MiB");
    let manifest = Manifest::parse(&text).map_err(|problem| anyhow!("{name}: {problem}"))?;
    open_beneath(folder, manifest.main.as_ref())
        .with_context(|| format!("{name}: main: cannot open {:?}", manifest.main))?;
    Ok(manifest)
}

/// Applies a change, if there is one, and returns every plugin that is then on disk.
pub fn change(paths: &Paths, change: Option<&PluginChange>) -> Result<Vec<Installed>> {
    let held = change.map(|_| lock(paths)).transpose()?;
    let mut registry: Registry = load(&paths.registry_file())?;
    if let Some(change) = change {
        apply(paths, &mut registry, change)?;
    }
    // A linked plugin's folder may be slow to answer.
    drop(held);
    let folders = fs::read_dir(paths.plugins()).into_iter().flatten().flatten().filter(|entry| entry.path().is_dir());
    let ids = folders.filter_map(|entry| entry.file_name().into_string().ok()).chain(registry.plugins.keys().cloned());
    let describe = |id: String| {
        let consent = registry.plugins.get(&id).cloned();
        let dir =
            consent.as_ref().and_then(|consent| consent.linked.clone()).unwrap_or_else(|| paths.plugins().join(&id));
        let named = |manifest: Manifest| {
            if manifest.id == id { Ok(manifest) } else { bail!("id: must be {id:?}, as its folder is") }
        };
        Installed {
            manifest: explained(read_manifest(&dir).and_then(named)),
            data_dir: paths.plugin_data(&id),
            id,
            dir,
            consent,
        }
    };
    Ok(ids
        .filter(|id| !id.starts_with('.') && !id.contains('/'))
        .collect::<BTreeSet<_>>()
        .into_iter()
        .map(describe)
        .collect())
}

/// Applies changes that could not be saved when they were made. Those whose plugin has gone since are passed over.
pub fn catch_up(paths: &Paths, owed: &[PluginChange]) -> Result<()> {
    for change in owed {
        let _lock = lock(paths)?;
        let mut registry: Registry = load(&paths.registry_file())?;
        let has_folder = matches!(change, PluginChange::Uninstall { id } if paths.plugins().join(id).is_dir());
        if has_folder || registry.plugins.contains_key(change.id()) {
            apply(paths, &mut registry, change)?;
        }
    }
    Ok(())
}

/// The folders in which a symlink may be a confined plugin's.
pub fn changeable(paths: &Paths) -> Result<Vec<PathBuf>> {
    let mut registry: Registry = load(&paths.registry_file())?;
    registry.note_writable();
    let given = registry.once_writable.iter().map(|path| Access::expand(path, &crate::paths::home()));
    Ok(given.chain([paths.plugin_data("")]).collect())
}

fn apply(paths: &Paths, registry: &mut Registry, change: &PluginChange) -> Result<()> {
    let (id, folder) = (change.id(), paths.plugins().join(change.id()));
    let listed = is_valid_id(id) || !id.is_empty() && !id.starts_with('.') && !id.contains('/') && folder.is_dir();
    registry.note_writable();
    let old = registry.plugins.remove(id);
    match change {
        PluginChange::Accept { consent, .. } if is_valid_id(id) => {
            consent.allowed.validate().map_err(anyhow::Error::msg)?
        }
        _ if !listed || old.is_none() && !folder.is_dir() => {
            bail!("no plugin {id:?} is installed; see `postern plugin list`")
        }
        PluginChange::Uninstall { .. } => {}
        _ if old.is_none() => bail!("{id} has not been accepted; run `postern plugin enable {id}`"),
        PluginChange::Allow { access: Some(access), .. } => access.validate().map_err(anyhow::Error::msg)?,
        _ => {}
    }
    registry.plugins.extend(change.applied_to(old).map(|consent| (id.to_owned(), consent)));
    let record = || save_decisions(paths, &paths.registry_file(), registry, change.takes_away());
    match change {
        PluginChange::Accept { staged: Some(staged), .. } => install(paths, staged, &folder, record),
        PluginChange::Uninstall { .. } => {
            // On a full disk, this makes the room that the record needs.
            let removed = if folder.exists() { fs::remove_dir_all(&folder) } else { Ok(()) };
            record()?;
            removed.with_context(|| format!("cannot remove {}", folder.display()))
        }
        _ => record(),
    }
}

/// Swaps the new files in, and back out if the consent cannot be recorded. After a crash in between, the new files
/// run only if the old consent covers them.
fn install(paths: &Paths, staged: &Path, folder: &Path, record: impl FnOnce() -> Result<()>) -> Result<()> {
    let is_staged =
        staged.symlink_metadata()?.is_dir() && staged.canonicalize()?.starts_with(paths.staging().canonicalize()?);
    ensure!(is_staged, "{} is not a staged plugin", staged.display());
    make_private(&paths.plugins())?;
    let updating = folder.symlink_metadata().is_ok();
    let swap = |from: &Path, to: &Path| if updating { exchange(from, to) } else { fs::rename(from, to) };
    swap(staged, folder).with_context(|| format!("cannot move the plugin to {}", folder.display()))?;
    record().inspect_err(|_| drop(swap(folder, staged)))
}
