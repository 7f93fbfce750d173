//! Finding a folder's project, and that project's git folder, without running git.

use super::links::trace;
use postern_confine::git_config::{self, Entry};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

/// The most that is read of one of git's files.
const FILE_BYTES: u64 = 1 << 20;

/// The top of the repository or worktree that a folder is in. Some keep their whole home in git, but that is no project.
/// Both paths are real ones.
pub fn repository(folder: &Path, home: &Path) -> Option<PathBuf> {
    // Anyone can put a `.git` in a folder such as `/tmp`.
    let is_shared = |folder: &Path| {
        folder.metadata().is_ok_and(|found| std::os::unix::fs::MetadataExt::mode(&found) & 0o1002 == 0o1002)
    };
    let mut candidates =
        folder.ancestors().take_while(|candidate| !home.starts_with(candidate) && !is_shared(candidate));
    candidates.find(|candidate| candidate.join(".git").exists()).map(Path::to_owned)
}

/// Empty for what is not a file of text. A pipe in its place does not block.
fn text_of(file: &Path) -> String {
    let opened = postern_os::files::open_regular(file);
    opened.and_then(|file| std::io::read_to_string(file.take(FILE_BYTES))).unwrap_or_default()
}

/// A missing file is empty. Any other that cannot be read is an error, as it may name paths that need guarding.
pub(super) fn config_in(file: &Path) -> io::Result<Vec<Entry>> {
    let failure = |cause: &dyn std::fmt::Display| io::Error::other(format!("cannot read {}: {cause}", file.display()));
    let mut bytes = Vec::new();
    match postern_os::files::open_regular(file).and_then(|file| file.take(FILE_BYTES).read_to_end(&mut bytes)) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(Vec::new()),
        Err(_) if file.canonicalize().is_ok_and(|real| real == Path::new("/dev/null")) => Ok(Vec::new()),
        Err(error) => Err(failure(&error)),
        Ok(count) if count as u64 == FILE_BYTES => Err(failure(&"it is over 1 MiB")),
        Ok(_) => {
            git_config::parse(&String::from_utf8_lossy(&bytes)).ok_or_else(|| failure(&"it is not a valid git config"))
        }
    }
}

/// For a linked worktree or a submodule, the git folder outside it that a commit writes in.
///
/// The project's `.git` file says where that is, but nothing in a project can give it more. So the folder counts only if
/// it names the project in turn.
pub(super) fn outer_git_folder(project: &Path) -> Option<PathBuf> {
    let pointer = text_of(&project.join(".git"));
    let own = trace(project, pointer.strip_prefix("gitdir:")?.trim().as_ref()).real;
    if own.starts_with(project) {
        return None;
    }
    let leads_to = |path: &str, wanted: &Path| !path.is_empty() && trace(&own, path.trim().as_ref()).real == wanted;
    let worktrees = own.parent()?;
    let common = worktrees.parent()?;
    if worktrees.ends_with("worktrees")
        && common.join("HEAD").is_file()
        && leads_to(&text_of(&own.join("gitdir")), &project.join(".git"))
    {
        return Some(common.into());
    }
    let names_project =
        |entry: &Entry| entry.key == "core.worktree" && leads_to(entry.value.as_deref().unwrap_or_default(), project);
    (own.join("HEAD").is_file() && config_in(&own.join("config")).ok()?.iter().any(names_project)).then_some(own)
}
