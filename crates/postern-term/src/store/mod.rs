//! What Postern keeps on disk. The server and the command line both change it through here.
//!
//! Each file carries its format's version, is replaced in one step, and is changed under a lock. One that cannot be
//! read, or that a newer release wrote, is reported and never overwritten.

pub mod audit;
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
use std::io::{ErrorKind, Write};
use std::path::Path;

/// Every format is at its first version.
const VERSION: u32 = 1;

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

/// Applies a change, if there is one, and returns what is then saved.
pub fn grants(paths: &Paths, change: Option<&GrantChange>) -> Result<SavedGrants> {
    let Some(change) = change else { return load(&paths.grants_file()) };
    let _lock = lock(paths)?;
    let mut grants: SavedGrants = load(&paths.grants_file())?;
    grants.apply(change);
    save(&paths.grants_file(), &grants).map(|()| grants)
}

pub fn config(paths: &Paths) -> Result<Config> {
    Config::parse(&read_text(&paths.config_file())?).map_err(|problem| anyhow!("config.toml, {problem}"))
}

/// An error with its causes, as the host takes it.
pub fn explained<T>(result: Result<T>) -> Result<T, String> {
    result.map_err(|error| format!("{error:#}"))
}
