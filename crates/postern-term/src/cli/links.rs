//! Registering Postern with the desktop as the handler of its links.

use crate::paths::xdg;
use anyhow::{Context, Result, ensure};
use std::process::Command;

const ENTRY: &str = "postern-links.desktop";
const TYPES: [&str; 2] = ["x-scheme-handler/postern", "x-scheme-handler/agentty"];

/// One word of an `Exec` line. It is unescaped twice: as a string, and then as an argument.
fn quoted(word: &str) -> String {
    if word.chars().all(|ch| ch.is_alphanumeric() || "/._-=".contains(ch)) {
        return word.into();
    }
    let argument: String =
        word.chars().flat_map(|ch| "\"`$\\".contains(ch).then_some('\\').into_iter().chain([ch])).collect();
    format!("\"{}\"", argument.replace('\\', "\\\\").replace('\n', "\\n").replace('%', "%%"))
}

pub fn register() -> Result<()> {
    let home = std::env::var_os("POSTERN_HOME").map(std::path::absolute).transpose()?;
    let home =
        home.map_or(String::new(), |home| format!("env {} ", quoted(&format!("POSTERN_HOME={}", home.display()))));
    let program = quoted(&std::env::current_exe()?.to_string_lossy());
    let entry = format!(
        "[Desktop Entry]\nType=Application\nName=Postern\nExec={home}{program} open -- %u\nNoDisplay=true\nMimeType={};\n",
        TYPES.join(";")
    );
    let file = xdg("XDG_DATA_HOME", ".local/share").join("applications").join(ENTRY);
    crate::store::replace(&file, entry.as_bytes())?;
    // xdg-mime writes there, but does not make the folder.
    crate::paths::make_private(&xdg("XDG_CONFIG_HOME", ".config"))?;
    let status = Command::new("xdg-mime").args(["default", ENTRY]).args(TYPES).status();
    ensure!(
        status.context("cannot run xdg-mime; install xdg-utils")?.success(),
        "xdg-mime could not register {}",
        file.display()
    );
    say!("Postern now opens postern:// and agentty:// links. To undo this, remove {}.", file.display());
    Ok(())
}
