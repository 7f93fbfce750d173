//! The plugins that live inside the binary: two to install, and two to start from.

use anyhow::{Context, Result, ensure};
use postern_plugin::manifest::is_valid_id;
use std::fs;
use std::path::Path;

macro_rules! files {
    ($($folder:literal / $name:literal),+) => {
        &[$(($name, include_str!(concat!("../../plugins/", $folder, "/", $name)))),+]
    };
}

type Files = &'static [(&'static str, &'static str)];

const NOTES: Files = files!("notes" / "postern-plugin.json", "notes" / "main.mjs", "notes" / "postern-plugin.mjs");
const BOARD: Files = files!("board" / "postern-plugin.json", "board" / "main.py", "board" / "postern_plugin.py");
const NODE: Files = files!("new-node" / "postern-plugin.json", "new-node" / "main.mjs", "notes" / "postern-plugin.mjs");
const PYTHON: Files =
    files!("new-python" / "postern-plugin.json", "new-python" / "main.py", "board" / "postern_plugin.py");

fn write(files: Files, folder: &Path, id: &str) -> Result<()> {
    fs::create_dir(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    Ok(files.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text.replace("my-plugin", id)))?)
}

/// Returns whether a plugin of that name comes with Postern.
pub fn write_shipped(name: &str, folder: &Path) -> Result<bool> {
    let shipped = [("notes", NOTES), ("board", BOARD)].into_iter().find(|(known, _)| *known == name);
    shipped.map_or(Ok(false), |(_, files)| write(files, folder, name).map(|()| true))
}

/// Under the name of a plugin that comes with Postern, it is a copy of that one.
pub fn new(folder: &Path, python: bool) -> Result<()> {
    let id = folder.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    ensure!(is_valid_id(id), "a plugin's name is 2 to 40 of a-z, 0-9 and -, with no - at either end");
    if python || !write_shipped(id, folder)? {
        write(if python { PYTHON } else { NODE }, folder, id)?;
    }
    let path = folder.to_string_lossy();
    let is_plain = path.chars().all(|ch| ch.is_alphanumeric() || "/._-".contains(ch));
    let word = if is_plain { path.to_string() } else { format!("'{}'", path.replace('\'', r"'\''")) };
    say!("Made {path}. Run it with `postern plugin dev {word}`, then find it in the palette.");
    Ok(())
}
