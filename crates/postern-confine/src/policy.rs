//! Which files a confined program may read, change and move. Every path here is a real one: absolute, with no link and
//! no `..` in it.

use crate::guard::{self, Ground, Kind};
use crate::places;
use crate::verdict::on_path;
use crate::{Verdict, Want};
use postern_trust::Capability::{self, FilesRead, FilesWrite, GuardedWrite, SecretsRead};
use postern_trust::{Permission, Rights, Scope};
use std::path::{Path, PathBuf};

const HOME_SETTINGS: &str = "Programs keep their settings here, and may run what those name, unconfined.";
const LINKED_PLUGIN: &str = "This is a linked plugin. Postern runs what is in it, with that plugin's permissions.";
const HOLDS_GUARDED: &str = "A folder or link here decides what is in files that other programs run, unconfined.";

/// What a decision needs to know of the disk.
pub trait Disk {
    /// Whether there is anything but a folder.
    fn has_file(&self, path: &Path) -> bool;
    /// Whether every user of this computer could read it.
    fn is_public(&self, path: &Path) -> bool;
}

/// Where things are for one confined program. It is worked out once, before the program starts.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub home: PathBuf,
    pub project: Option<PathBuf>,
    /// The project's `.git`. Without it, the next pane's project would be whatever repository lies round this one.
    pub repository_mark: Option<PathBuf>,
    /// Nothing unconfined runs what is in these, so nothing in them is guarded.
    pub own: Vec<PathBuf>,
    /// Read and never changed: Postern's binary, or a plugin's code.
    pub own_code: Vec<PathBuf>,
    /// Postern's files, apart from the two kinds above.
    pub protected: Vec<PathBuf>,
    /// Programs, libraries and ordinary settings.
    pub readable: Vec<PathBuf>,
    /// Each with what it holds. Only a permission for the secret itself reads it.
    pub secrets: Vec<(PathBuf, &'static str)>,
    pub anchors: Vec<Anchor>,
    /// Folders that only a yes opens, even where one is the project: those of linked plugins.
    pub always_guarded: Vec<PathBuf>,
    /// How the paths start that programs reach for of their own accord, and do as well without.
    pub quietly_refused: Vec<PathBuf>,
    /// The project, and what the command line, the config or a plugin's card gave. None can be revoked while it runs.
    pub given: Vec<Permission>,
}

/// A path that is guarded for where it is, whatever its name.
#[derive(Clone, Debug)]
pub struct Anchor {
    pub path: PathBuf,
    pub depth: Depth,
    pub caution: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    /// The folder and what lies directly in it.
    Entries,
    All,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// Makes or replaces a file, or changes what it holds.
    Content,
    /// The same, for a git config that has been found to name no new command.
    CheckedGitConfig,
    Mode,
    Times,
    /// Makes or removes a folder that is empty.
    EmptyFolder,
    /// Takes a name away from a file.
    Removal,
    /// Puts a symlink or a whole folder here, and so decides every path below.
    Tree,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Move {
    Judged(Verdict),
    /// What it holds was written under fewer guards. It has to be copied, so that each file is judged.
    CopyInstead,
}

/// Why a path is guarded. Only a permission at or below `root` lifts that.
struct Guarded {
    root: PathBuf,
    caution: &'static str,
}

pub struct Policy {
    layout: Layout,
}

/// As `Path::starts_with`, which is several times slower. It is exact for real paths.
fn is_in(path: &Path, folder: &Path) -> bool {
    let folder = folder.as_os_str().as_encoded_bytes();
    let path = path.as_os_str().as_encoded_bytes();
    let ends_a_name = path.len() == folder.len() || path.get(folder.len()) == Some(&b'/') || folder == b"/";
    ends_a_name && path.starts_with(folder)
}

pub fn is_in_any(path: &Path, folders: &[PathBuf]) -> bool {
    folders.iter().any(|folder| is_in(path, folder))
}

impl Policy {
    pub fn new(layout: Layout) -> Self {
        Self { layout }
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    pub fn is_own(&self, path: &Path) -> bool {
        is_in_any(path, &self.layout.own)
    }

    pub fn is_protected(&self, path: &Path) -> bool {
        is_in_any(path, &self.layout.protected) && !self.is_own(path)
    }

    /// Whether one of these capabilities is held for the path, by a permission that lies within `root`.
    fn holds(&self, capabilities: &[Capability], path: &Path, root: &Path, rights: &Rights) -> bool {
        self.layout.given.iter().chain(&rights.allowed).any(|permission| match &permission.scope {
            Scope::Path(held) if capabilities.contains(&permission.capability) => {
                is_in(path, held.as_ref()) && is_in(held.as_ref(), root)
            }
            _ => false,
        })
    }

    fn secret_at(&self, path: &Path) -> Option<&(PathBuf, &'static str)> {
        let holding = self.layout.secrets.iter().filter(|(secret, _)| is_in(path, secret));
        holding.max_by_key(|(secret, _)| secret.as_os_str().len())
    }

    pub fn read(&self, path: &Path, rights: &Rights, disk: &dyn Disk) -> Verdict {
        const READING: [Capability; 4] = [FilesRead, FilesWrite, SecretsRead, GuardedWrite];
        if self.is_own(path) || is_in_any(path, &self.layout.own_code) {
            return Verdict::Allow;
        }
        if self.is_protected(path) {
            return Verdict::Never(on_path(FilesRead, path));
        }
        if let Some((root, holds)) = self.secret_at(path) {
            if self.holds(&READING, path, root, rights) {
                return Verdict::Allow;
            }
            let caution = Some(format!("This is a SECRET: {holds}."));
            return Want { permission: on_path(SecretsRead, path), folder: None, caution }.unless_refused(rights);
        }
        let is_allowed = is_in_any(path, &self.layout.readable)
            || self.holds(&READING, path, "/".as_ref(), rights)
            || places::LISTABLE.iter().any(|folder| path == *folder)
            || self.is_setting_above_project(path)
            || places::PUBLIC.iter().any(|public| is_in(path, public.as_ref())) && disk.is_public(path);
        if is_allowed {
            return Verdict::Allow;
        }
        if self.is_quietly_refused(path) {
            Verdict::Refuse
        } else {
            self.ask(FilesRead, path, None).unless_refused(rights)
        }
    }

    fn is_quietly_refused(&self, path: &Path) -> bool {
        let path = path.as_os_str().as_encoded_bytes();
        self.layout.quietly_refused.iter().any(|start| path.starts_with(start.as_os_str().as_encoded_bytes()))
    }

    /// Tools look for these in each folder from the project up.
    fn is_setting_above_project(&self, path: &Path) -> bool {
        let is_named = path.file_name().is_some_and(|name| places::ABOVE_PROJECT.iter().any(|known| name == *known));
        let is_above = |project: &PathBuf| path.parent().is_some_and(|folder| is_in(project, folder));
        is_named && self.layout.project.as_ref().is_some_and(is_above)
    }

    pub fn change(&self, path: &Path, change: Change, rights: &Rights, disk: &dyn Disk) -> Verdict {
        let layout = &self.layout;
        if self.is_own(path) {
            // The warden writes in these folders too, and must find them as it left them.
            let is_root = layout.own.iter().any(|own| own == path);
            return if is_root && !matches!(change, Change::Mode | Change::Times) {
                Verdict::Refuse
            } else {
                Verdict::Allow
            };
        }
        let is_above = |inner: &PathBuf| change == Change::Tree && is_in(inner, path);
        let mut untouchable = layout.protected.iter().chain(&layout.own_code).chain(&layout.own);
        if untouchable.any(|inner| is_in(path, inner) || is_above(inner)) {
            return if places::is_bytecode(path) { Verdict::Refuse } else { Verdict::Never(on_path(FilesWrite, path)) };
        }
        for folder in layout.always_guarded.iter().filter(|folder| is_in(path, folder) || is_above(folder)) {
            match self.guarded_itself(folder, LINKED_PLUGIN, rights) {
                Verdict::Allow => {}
                other => return other,
            }
        }
        if matches!(change, Change::Removal | Change::EmptyFolder) && layout.repository_mark.as_deref() == Some(path) {
            return self.guarded_itself(path, "This marks the top of the project.", rights);
        }
        let (ground, named) = guard::read(path, disk);
        if change == Change::Tree && (ground.holds_guarded_entries() || self.is_above_anchor(path)) {
            return self.guarded_itself(path, HOLDS_GUARDED, rights);
        }
        let guards = [self.guard_by_name(path, change, ground, named, disk), self.guard_by_place(path, change)];
        let guard = guards.into_iter().flatten().max_by_key(|guard| guard.root.as_os_str().len());
        let root = guard.as_ref().map_or(Path::new("/"), |guard| &guard.root);
        if self.holds(&[FilesWrite, GuardedWrite], path, root, rights) {
            return Verdict::Allow;
        }
        if places::is_bytecode(path) || self.is_quietly_refused(path) {
            return Verdict::Refuse;
        }
        self.ask(if guard.is_some() { GuardedWrite } else { FilesWrite }, path, guard).unless_refused(rights)
    }

    /// Whether the program may make this folder, for the user alone, though it can do nothing in it.
    pub fn is_base_folder(&self, path: &Path) -> bool {
        path.strip_prefix(&self.layout.home).is_ok_and(|below| places::BASE_FOLDERS.iter().any(|base| below == *base))
    }

    /// A link may point anywhere, as what is done through it is judged where it leads. But nothing is guarded in a
    /// program's own folders, and the user might follow a link there.
    pub fn place_link(&self, path: &Path, target: &Path, rights: &Rights, disk: &dyn Disk) -> Verdict {
        match self.change(path, Change::Tree, rights, disk) {
            Verdict::Allow if !self.is_own(path) && places::may_lead_to_own_folder(target) => self.guarded_itself(
                path,
                "This link leads to the pane's own folders, where nothing is guarded.",
                rights,
            ),
            verdict => verdict,
        }
    }

    /// For a file that also has a name somewhere else, which may be any.
    pub fn change_linked(&self, path: &Path, rights: &Rights) -> Verdict {
        self.guarded_itself(path, "This file has another name elsewhere, and would change there too.", rights)
    }

    /// Only a yes to this very path will do.
    fn guarded_itself(&self, path: &Path, caution: &str, rights: &Rights) -> Verdict {
        let permission = on_path(GuardedWrite, path);
        if rights.allowed.contains(&permission) {
            return Verdict::Allow;
        }
        Want { permission, folder: None, caution: Some(caution.into()) }.unless_refused(rights)
    }

    fn is_above_anchor(&self, path: &Path) -> bool {
        let anchors = self.layout.anchors.iter().map(|anchor| &anchor.path);
        let mut all = anchors.chain(self.layout.secrets.iter().map(|(secret, _)| secret)).chain([&self.layout.home]);
        all.any(|anchor| is_in(anchor, path) && (anchor != path || *anchor == self.layout.home))
    }

    fn guard_by_name(
        &self,
        path: &Path,
        change: Change,
        ground: Ground,
        named: Option<guard::Guard>,
        disk: &dyn Disk,
    ) -> Option<Guarded> {
        // A `.git` that is a file points to a git folder. A new `HEAD` makes its folder one, and a lost one unguards it.
        let is_head = guard::is_loose_head(path, disk);
        let is_pointer = match change {
            Change::Content | Change::Tree => ground == Ground::Git || is_head && !disk.has_file(path),
            Change::Removal => is_head,
            _ => false,
        };
        if is_pointer {
            return Some(Guarded { root: path.into(), caution: Kind::GitPointer.caution() });
        }
        let guard::Guard { root, kind } = named?;
        let is_sample = path.parent() == Some(&root) && path.extension().is_some_and(|ending| ending == "sample");
        let runs_nothing = match (kind, change) {
            (_, Change::Tree) => false,
            (_, Change::Times) => true,
            (Kind::Hook, _) if is_sample => true,
            (Kind::GitObjects, _) => false,
            (_, Change::EmptyFolder) => root == path,
            (Kind::GitConfig, Change::CheckedGitConfig) => root == path,
            (Kind::GitConfig | Kind::GitPointer, Change::Removal | Change::Mode) => root == path,
            _ => false,
        };
        if !runs_nothing {
            return Some(Guarded { root, caution: kind.caution() });
        }
        // It may still lie inside another guarded folder.
        let outer = guard::read(root.parent()?, disk).1?;
        Some(Guarded { root: outer.root, caution: outer.kind.caution() })
    }

    fn guard_by_place(&self, path: &Path, change: Change) -> Option<Guarded> {
        let layout = &self.layout;
        let holds_path = |anchor: &&Anchor| match anchor.depth {
            _ if change == Change::CheckedGitConfig && anchor.path == path => false,
            Depth::All => is_in(path, &anchor.path),
            Depth::Entries => is_in(path, &anchor.path) && (anchor.path == path || path.parent() == Some(&anchor.path)),
        };
        let mut guards = Vec::new();
        for anchor in layout.anchors.iter().filter(holds_path) {
            guards.push(Guarded { root: anchor.path.clone(), caution: anchor.caution });
        }
        if let Some((secret, _)) = self.secret_at(path) {
            guards.push(Guarded {
                root: secret.clone(),
                caution: "This is a SECRET, and other programs trust what it says.",
            });
        }
        if let Ok(below_home) = path.strip_prefix(&layout.home)
            && let Some(first) = below_home.iter().next().filter(|first| first.as_encoded_bytes().starts_with(b"."))
        {
            guards.push(Guarded { root: layout.home.join(first), caution: HOME_SETTINGS });
        }
        guards.retain(|guard| change != Change::Times && (change != Change::EmptyFolder || guard.root != path));
        guards.into_iter().rev().max_by_key(|guard| guard.root.as_os_str().len())
    }

    /// Whether a file that is renamed to here is to be judged by [`crate::git_config`].
    pub fn is_git_config(&self, path: &Path, disk: &dyn Disk) -> bool {
        let is_config = |guard: guard::Guard| guard.kind == Kind::GitConfig && guard.root == path;
        !self.is_own(path) && guard::read(path, disk).1.is_some_and(is_config)
    }

    pub fn move_folder(&self, from: &Path, to: &Path, rights: &Rights, disk: &dyn Disk) -> Move {
        let (old_ground, new_ground) = (guard::read(from, disk).0, guard::read(to, disk).0);
        let was_less_guarded = self.is_own(from) || old_ground != new_ground && old_ground != Ground::Plain;
        if was_less_guarded && !self.is_own(to) && !new_ground.holds_guarded_entries() {
            return Move::CopyInstead;
        }
        Move::Judged(match self.change(from, Change::Tree, rights, disk) {
            Verdict::Allow => self.change(to, Change::Tree, rights, disk),
            other => other,
        })
    }

    fn ask(&self, capability: Capability, path: &Path, guard: Option<Guarded>) -> Want {
        let is_sensible = |folder: &&Path| match &guard {
            Some(guard) => {
                is_in(folder, &guard.root) && guard.caution != HOME_SETTINGS && self.secret_at(path).is_none()
            }
            None => !is_in(&self.layout.home, folder) && (folder.iter().count() > 2 || *folder == Path::new("/tmp")),
        };
        Want {
            permission: on_path(capability, path),
            folder: path.parent().filter(is_sensible).map(|folder| on_path(capability, folder)),
            caution: guard.map(|guard| guard.caution.into()),
        }
    }
}
