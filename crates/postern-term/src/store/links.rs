//! When a link last reached each plugin: the time of an empty file, which the next server reads to keep up the guard.

use crate::paths::{Paths, make_private};
use anyhow::{Context, Result};
use postern_trust::LinkGuard;
use std::fs::{self, File};
use std::time::{Duration, SystemTime};

pub fn note(paths: &Paths, plugin: &str) -> Result<()> {
    make_private(&paths.links())?;
    let noted = File::create(paths.links().join(plugin)).and_then(|file| file.set_modified(SystemTime::now()));
    noted.with_context(|| format!("the link was not followed, as it cannot be noted in {}", paths.links().display()))
}

/// Each plugin that is still guarded, and how long ago its link came. Older notes are removed.
pub fn recent(paths: &Paths) -> Vec<(String, Duration)> {
    let mut recent = Vec::new();
    for entry in fs::read_dir(paths.links()).into_iter().flatten().flatten() {
        // If the clock has gone back, the minute starts again.
        let age = entry.metadata().ok().and_then(|file| file.modified().ok()?.elapsed().ok()).unwrap_or_default();
        if age < LinkGuard::LASTS {
            recent.push((entry.file_name().to_string_lossy().into_owned(), age));
        } else {
            let _ = fs::remove_file(entry.path());
        }
    }
    recent
}
