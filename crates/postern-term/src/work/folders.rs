//! Questions about paths that callers name.

use postern_core::Resolved;
use std::path::{Path, PathBuf};

pub(super) fn resolve(path: &Path) -> Option<Resolved> {
    let real = path.canonicalize().ok()?;
    Some(if real.is_dir() { Resolved::Folder(real) } else { Resolved::File(real) })
}

/// The top of the repository or worktree that a folder is in.
pub(super) fn repository(folder: &Path) -> Option<PathBuf> {
    let home = crate::paths::home();
    postern_warden::repository(folder, &home.canonicalize().unwrap_or(home))
}
