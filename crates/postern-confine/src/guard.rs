//! The paths that are guarded for their names, at any depth.
//!
//! A path is read one name at a time, and all that is carried from one name to the next is the [`Ground`]. So whatever
//! lies below two folders of the same ground is guarded alike, and a folder can move between them unseen.

use crate::Disk;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// Files that shells, editors, agents and hook managers run when the user only enters or opens their folder.
#[rustfmt::skip]
pub(crate) const FILES: &[&str] = &[
    ".envrc", ".mcp.json", "opencode.json", "opencode.jsonc", ".aider.conf.yml", ".pre-commit-config.yaml",
    "lefthook.yml", "lefthook.yaml", ".lefthook.yml", "lefthook-local.yml", ".exrc", ".vimrc", ".nvimrc", ".nvim.lua",
    ".lazy.lua", ".dir-locals.el", ".dir-locals-2.el", "mise.toml", ".mise.toml", "mise.local.toml", ".gitconfig",
    ".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".bash_aliases", ".profile", ".zshenv", ".zprofile",
    ".zshrc", ".zlogin", ".zlogout",
];

/// Folders of settings, and the entries in each that name commands. With none listed, all of it is guarded.
#[rustfmt::skip]
pub(crate) const FOLDERS: &[(&str, &[&str])] = &[
    (".vscode", &["tasks.json", "settings.json", "launch.json", "mcp.json"]),
    (".claude", &["settings.json", "settings.local.json", "hooks", "commands", "agents", "skills"]),
    (".cursor", &["mcp.json", "hooks.json", "environment.json", "cli.json"]),
    (".hg", &["hgrc"]),
    (".codex", &[]), (".gemini", &[]), (".opencode", &[]), (".zed", &[]), (".idea", &[]), (".husky", &[]),
    (".devcontainer", &[]), (".direnv", &[]),
];

/// The entries of a git folder that matter here. Any folder with a `HEAD` in it may be taken for one by git.
#[rustfmt::skip]
const IN_GIT_FOLDER: &[&str] = &[
    "hooks", "config", "config.worktree", "commondir", "gitdir", "remotes", "branches", "modules", "worktrees", "refs", "logs",
];

/// What kind of folder a path is, were it a folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ground {
    Plain,
    /// At or below `node_modules`. Packages ship their authors' editor settings, and nobody opens them as projects.
    Packages,
    /// One of [`FOLDERS`], with its guarded entries.
    Settings(&'static [&'static str]),
    Git,
    /// At or below a git folder's `modules` or `worktrees`, where any folder may be another git folder.
    NestedGit,
    /// At or below a git folder's `refs` or `logs`, where a branch may have any name and `HEAD`s come and go.
    Refs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Hook,
    GitConfig,
    /// It tells git where a repository is, with its hooks and config.
    GitPointer,
    /// With this and a `HEAD`, a folder of refs would pass for a repository.
    GitObjects,
    Settings,
}

/// The innermost guarded entry that a path is, or lies in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Guard {
    pub root: PathBuf,
    pub kind: Kind,
}

impl Ground {
    /// Whether a link or a whole folder put here would decide what a guarded path holds.
    pub fn holds_guarded_entries(self) -> bool {
        matches!(self, Self::Settings(_) | Self::Git | Self::NestedGit)
    }

    /// Both names are in lower case, as some file systems ignore the case of ASCII letters.
    fn enter(self, name: &str, parent: &str) -> (Self, Option<Kind>) {
        let guarded = |kind| (Self::Plain, Some(kind));
        match (self, name) {
            (_, ".git") => (Self::Git, None),
            (Self::Git | Self::NestedGit, "hooks") => guarded(Kind::Hook),
            (Self::Git | Self::NestedGit, "config" | "config.worktree") => guarded(Kind::GitConfig),
            (Self::Git | Self::NestedGit, "commondir" | "gitdir") => guarded(Kind::GitPointer),
            // Git's older way to name a remote.
            (Self::Git | Self::NestedGit, "remotes" | "branches") if parent != "refs" => guarded(Kind::GitPointer),
            (Self::Git, "modules" | "worktrees") => (Self::NestedGit, None),
            (Self::Git, "refs" | "logs") => (Self::Refs, None),
            (Self::Refs, "objects" | "commondir") => guarded(Kind::GitObjects),
            (Self::Settings(entries), _) if entries.contains(&name) => guarded(Kind::Settings),
            (Self::Packages, _) | (Self::Plain | Self::Settings(_), "node_modules") => (Self::Packages, None),
            _ => match FOLDERS.iter().find(|(folder, _)| *folder == name) {
                Some((_, [])) => guarded(Kind::Settings),
                Some(_) if self.is_in_git_folder() => guarded(Kind::Settings),
                Some((_, entries)) => (Self::Settings(entries), None),
                None if FILES.contains(&name) || name.ends_with(".code-workspace") => guarded(Kind::Settings),
                None if matches!(self, Self::NestedGit | Self::Refs) => (self, None),
                None => (Self::Plain, None),
            },
        }
    }

    fn is_in_git_folder(self) -> bool {
        matches!(self, Self::Git | Self::NestedGit | Self::Refs)
    }
}

/// Whether this is a `HEAD` that would make a git folder of a folder that is not known as one.
pub(crate) fn is_loose_head(path: &Path, disk: &dyn Disk) -> bool {
    let is_outside_git = |folder: &Path| !read(folder, disk).0.is_in_git_folder();
    path.file_name().is_some_and(|name| name == "HEAD") && path.parent().is_some_and(is_outside_git)
}

pub(crate) fn read(path: &Path, disk: &dyn Disk) -> (Ground, Option<Guard>) {
    let whole = path.as_os_str().as_bytes();
    let up_to = |end: usize| Path::new(OsStr::from_bytes(&whole[..end]));
    // Each name keeps its length, so places in this are places in the path.
    let lowered: String =
        whole.iter().map(|byte| if byte.is_ascii() { byte.to_ascii_lowercase().into() } else { '?' }).collect();
    let mut ground = Ground::Plain;
    let mut guard = None;
    let mut parent = "";
    let mut start = 0;
    for name in lowered.split('/') {
        if !ground.is_in_git_folder() && IN_GIT_FOLDER.contains(&name) && disk.has_file(&up_to(start).join("HEAD")) {
            ground = Ground::Git;
        }
        let (next, kind) = ground.enter(name, parent);
        if let Some(kind) = kind {
            guard = Some(Guard { root: up_to(start + name.len()).into(), kind });
        }
        ground = next;
        parent = name;
        start += name.len() + 1;
    }
    (ground, guard)
}

impl Kind {
    pub fn caution(self) -> &'static str {
        match self {
            Self::Hook => "Git runs hooks unconfined when you use it here.",
            Self::GitConfig => "Git's config can name commands, which git runs unconfined when you use it here.",
            Self::GitPointer | Self::GitObjects => {
                "This tells git where to find hooks and config, which it runs unconfined."
            }
            Self::Settings => "This can name commands that your shell, editor or agent runs unconfined.",
        }
    }
}
