//! Following the links in a path that someone names, and knowing which those were.

use crate::lookup::LINK_LIMIT;
use std::io;
use std::path::{Component, Path, PathBuf};

pub(super) struct Traced {
    /// Where it leads, or would if what is missing were made.
    pub real: PathBuf,
    pub links: Vec<PathBuf>,
    pub problem: Option<io::Error>,
}

/// `start` is a real path.
pub(super) fn trace(start: &Path, path: &Path) -> Traced {
    let mut traced = Traced { real: start.into(), links: Vec::new(), problem: None };
    let mut rest = path.to_owned();
    loop {
        let mut parts = rest.components();
        let part = parts.next();
        match part {
            None => return traced,
            Some(Component::ParentDir) => drop(traced.real.pop()),
            Some(Component::CurDir) => {}
            Some(part) => traced.real.push(part),
        }
        let may_be_link = matches!(part, Some(Component::Normal(_))) && traced.problem.is_none();
        rest = parts.as_path().into();
        match may_be_link.then(|| traced.real.read_link()) {
            Some(Ok(_)) if traced.links.len() == LINK_LIMIT => traced.problem = Some(rustix::io::Errno::LOOP.into()),
            Some(Ok(target)) => {
                traced.links.push(traced.real.clone());
                traced.real.pop();
                rest = target.join(rest);
            }
            Some(Err(error)) if error.kind() != io::ErrorKind::InvalidInput => traced.problem = Some(error),
            _ => {}
        }
    }
}

impl Traced {
    /// A link in a folder that a confined program can write, or once could, may be that program's.
    pub fn suspect_link(&self, changeable: &[PathBuf]) -> Option<&PathBuf> {
        self.links.iter().find(|link| postern_confine::is_in_any(link, changeable))
    }
}

/// The real path of what exists, reached by no link in a `changeable` folder. The error says which link that would take.
pub fn resolve(path: &Path, changeable: &[PathBuf]) -> io::Result<PathBuf> {
    let traced = trace("/".as_ref(), &std::path::absolute(path)?);
    let changeable: Vec<PathBuf> = changeable.iter().filter_map(|folder| folder.canonicalize().ok()).collect();
    if let Some(link) = traced.suspect_link(&changeable) {
        let (link, target) = (link.display(), traced.real.display());
        return Err(io::Error::other(format!(
            "{link} is a link that a confined program may have made; if you mean {target}, name that"
        )));
    }
    traced.problem.map_or(Ok(traced.real), Err)
}

/// The symlinks that lie directly in a folder.
pub(super) fn links_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink())).map(|entry| entry.path())
}
