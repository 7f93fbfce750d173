//! Questions about paths that callers name.

use postern_core::Resolved;
use std::path::{Path, PathBuf};

pub(super) fn resolve(path: &Path) -> Option<Resolved> {
    let real = path.canonicalize().ok()?;
    Some(if real.is_dir() { Resolved::Folder(real) } else { Resolved::File(real) })
}

/// The top of the repository or worktree that a folder is in. Some keep their whole home in git, but that is no project.
pub(super) fn repository(folder: &Path) -> Option<PathBuf> {
    let home = crate::paths::home();
    let home = home.canonicalize().unwrap_or(home);
    let mut candidates = folder.ancestors().take_while(|candidate| !home.starts_with(candidate));
    candidates.find(|candidate| candidate.join(".git").exists()).map(Path::to_owned)
}
