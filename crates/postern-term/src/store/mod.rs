//! What Postern keeps on disk. The server and the command line both change it through here.
//!
//! Each file carries its format's version, is replaced in one step, and is changed under a lock. One that cannot be
//! read, or that a newer release wrote, is reported and never overwritten.

pub mod audit;
pub mod links;
pub mod plugins;
pub mod storage;

use crate::paths::{Paths, make_private};
use anyhow::{Context, Result, anyhow, ensure};
use postern_plugin::without_bom;
use postern_trust::{GrantChange, SavedGrants};
use postern_ui::Config;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::io::{ErrorKind, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

/// Every format is at its first version.
const VERSION: u32 = 1;
/// Enough to write a file of a few hundred grants again.
const RESERVE_BYTES: u64 = 64 << 10;

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    content: T,
}

/// A missing file reads as an empty one.
fn read_text(file: &Path) -> Result<String> {
    match fs::read_to_string(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
        text => text.with_context(|| format!("cannot read {}", file.display())),
    }
}

pub fn load<T: DeserializeOwned + Default>(file: &Path) -> Result<T> {
    let text = read_text(file)?;
    let text = without_bom(&text);
    if text.trim().is_empty() {
        return Ok(T::default());
    }
    let name = file.file_name().unwrap_or_default().display();
    let damaged = |error| anyhow!("{name} is damaged and is ignored: {error}. Repair or remove {}", file.display());
    let Versioned { version, content: () } = serde_json::from_str(text).map_err(damaged)?;
    ensure!(
        version <= VERSION,
        "{name} is from a newer Postern (format {version}) and is ignored. Upgrade, or move {}",
        file.display()
    );
    serde_json::from_str(text).map_err(damaged)
}

pub fn save<T: Serialize>(file: &Path, content: &T) -> Result<()> {
    replace(file, format!("{}\n", serde_json::to_string_pretty(&Versioned { version: VERSION, content })?).as_bytes())
}

/// Writes a new file, for this user alone, and moves it over the old. A symlink in its place is not followed.
pub fn replace(file: &Path, bytes: &[u8]) -> Result<()> {
    let folder = file.parent().context("a file has a folder")?;
    make_private(folder)?;
    let write = || -> std::io::Result<()> {
        let mut new = tempfile::NamedTempFile::new_in(folder)?;
        new.as_file_mut().write_all(bytes)?;
        new.as_file().sync_data()?;
        new.persist(file)?;
        File::open(folder)?.sync_all()
    };
    write().with_context(|| format!("cannot write {}", file.display()))
}

/// Held until dropped.
fn lock(paths: &Paths) -> Result<File> {
    make_private(&paths.state)?;
    let folder = File::open(&paths.state)?;
    folder.lock().with_context(|| format!("cannot lock {}", paths.state.display())).map(|()| folder)
}

/// Saves a file of the user's decisions. One that takes something away must get through even on a full disk, so some
/// room is held in a file of its own, and given up for it.
fn save_decisions<T: Serialize>(paths: &Paths, file: &Path, content: &T, takes_away: bool) -> Result<()> {
    let is_full = |error: &anyhow::Error| {
        let kind = error.downcast_ref::<std::io::Error>().map(std::io::Error::kind);
        matches!(kind, Some(ErrorKind::StorageFull | ErrorKind::QuotaExceeded))
    };
    let mut saved = save(file, content);
    if takes_away && saved.as_ref().is_err_and(is_full) && fs::remove_file(paths.reserve_file()).is_ok() {
        saved = save(file, content);
    }
    hold_reserve(paths);
    saved
}

/// Takes as much of it as there is room for.
pub fn hold_reserve(paths: &Paths) {
    let file = File::options().append(true).create(true).mode(0o600).open(paths.reserve_file());
    let _ = file.and_then(|mut file| {
        let missing = RESERVE_BYTES.saturating_sub(file.metadata()?.len());
        std::io::copy(&mut std::io::repeat(b'.').take(missing), &mut file)
    });
}

/// Applies the changes, and returns what is then saved.
pub fn grants(paths: &Paths, changes: &[GrantChange]) -> Result<SavedGrants> {
    if changes.is_empty() {
        return load(&paths.grants_file());
    }
    let _lock = lock(paths)?;
    let mut grants: SavedGrants = load(&paths.grants_file())?;
    for change in changes {
        grants.apply(change);
    }
    save_decisions(paths, &paths.grants_file(), &grants, changes.iter().any(GrantChange::takes_away))?;
    Ok(grants)
}

pub fn config(paths: &Paths) -> Result<Config> {
    Config::parse(&read_text(&paths.config_file())?).map_err(|problem| anyhow!("config.toml, {problem}"))
}

/// An error with its causes, as the host takes it.
pub fn explained<T>(result: Result<T>) -> Result<T, String> {
    result.map_err(|error| format!("{error:#}"))
}
