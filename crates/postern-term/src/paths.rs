//! Where Postern keeps things.

use anyhow::{Context, Result, bail, ensure};
use postern_os::{ancestry, inspect};
use std::ffi::OsString;
use std::fs::{self, DirBuilder, Permissions};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

pub const OWNER_SOCKET: &str = "owner.sock";
pub const GUEST_SOCKET: &str = "guest.sock";

#[derive(Clone, Debug)]
pub struct Paths {
    pub config: PathBuf,
    pub state: PathBuf,
    /// The sockets. It is not under `XDG_RUNTIME_DIR`, which a logout deletes.
    pub run: PathBuf,
    /// Our executable, found at the start: once an upgrade has replaced it, the kernel gives another name.
    pub program: PathBuf,
    /// They were taken from an ancestor, as our own environment said nothing.
    runs_in_server: bool,
}

fn as_path(value: Option<OsString>) -> Option<PathBuf> {
    value.filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn variable(name: &str) -> Option<PathBuf> {
    as_path(std::env::var_os(name))
}

fn usual_run() -> PathBuf {
    format!("/tmp/postern-{}", postern_os::user::id()).into()
}

/// Whether this process is in a confined pane, or is a confined plugin's.
pub fn is_confined() -> bool {
    postern_os::sandbox::Mark::on(0).is_some()
}

pub fn home() -> PathBuf {
    std::env::home_dir().unwrap_or("/".into())
}

/// A folder of the XDG specification, which says to ignore a relative one.
fn xdg_from(value: Option<PathBuf>, default: &str) -> PathBuf {
    value.filter(|path| path.is_absolute()).unwrap_or_else(|| home().join(default))
}

pub fn xdg(name: &str, default: &str) -> PathBuf {
    xdg_from(variable(name), default)
}

/// Creates the folder and those above it, for this user alone.
pub fn make_private(folder: &Path) -> Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder)
        .with_context(|| format!("cannot create {}", folder.display()))
}

impl Paths {
    pub fn find() -> Result<Self> {
        let program = std::env::current_exe()?;
        // An agent may start us with next to no environment. The server that it runs in is still the one meant.
        let has_hints = variable("POSTERN_HOME").is_some() || variable("POSTERN_SOCKET").is_some();
        let server = if has_hints || is_confined() { None } else { ancestry::nearest_server() };
        let variable = |name| match server {
            Some(server) => as_path(inspect::variable(server, name)),
            None => variable(name),
        };
        let runs_in_server = server.is_some();
        if let Some(root) = variable("POSTERN_HOME") {
            let root = std::path::absolute(root)?;
            return Ok(Self { config: root.clone(), run: root.join("run"), state: root, program, runs_in_server });
        }
        Ok(Self {
            config: xdg_from(variable("XDG_CONFIG_HOME"), ".config").join("postern"),
            state: xdg_from(variable("XDG_STATE_HOME"), ".local/state").join("postern"),
            run: usual_run(),
            program,
            runs_in_server,
        })
    }

    /// The value of `POSTERN_HOME` that gives these paths, if they are not the usual ones.
    pub fn custom_home(&self) -> Option<&Path> {
        self.run.starts_with(&self.state).then_some(&self.state)
    }

    /// Anyone can create a folder in `/tmp` first, so it is checked as well as made. One of the user's own is made
    /// private, unless others may have put something in it.
    pub fn prepare_run(&self) -> Result<()> {
        make_private(&self.run)?;
        let folder = self.run.symlink_metadata()?;
        let run = self.run.display();
        ensure!(
            folder.is_dir() && folder.uid() == postern_os::user::id(),
            "{run} must be a folder that only you can use; remove it, or set POSTERN_HOME"
        );
        if folder.mode() & 0o777 == 0o700 {
            return Ok(());
        }
        let set_mode = |mode| {
            fs::set_permissions(&self.run, Permissions::from_mode(mode))
                .with_context(|| format!("cannot set the mode of {run}, which must be 700"))
        };
        // It is closed before it is looked into, so that nothing can be added afterwards.
        set_mode(0o700)?;
        let others_could_write = folder.mode() & 0o022 != 0;
        if others_could_write && self.run.read_dir()?.next().is_some() {
            set_mode(folder.mode())?;
            bail!(
                "{run} must be a folder that only you can use, but has mode {:o} and files that others may have put \
                 there; remove it, or set POSTERN_HOME",
                folder.mode() & 0o777
            );
        }
        Ok(())
    }

    /// Whether this process runs in a pane of this very server. It only picks a socket; the server decides.
    pub fn is_in_pane(&self) -> bool {
        self.runs_in_server
            || is_confined()
            || variable("POSTERN_SOCKET").is_some_and(|socket| socket == self.run.join(GUEST_SOCKET))
    }

    /// What no confined program may touch: our files, and those that a server with the usual paths would have.
    pub fn protected(&self) -> Vec<OsString> {
        let usual = [
            xdg("XDG_CONFIG_HOME", ".config").join("postern"),
            xdg("XDG_STATE_HOME", ".local/state").join("postern"),
            usual_run(),
        ];
        let ours = [self.config.clone(), self.config_file(), self.state.clone(), self.run.clone()];
        ours.into_iter().chain(usual).map(Into::into).collect()
    }

    /// It has a folder for each project, with the caches and agents' state of its confined panes.
    pub fn confined(&self) -> PathBuf {
        self.state.join(postern_confine::places::STORES)
    }

    pub fn config_file(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    pub fn grants_file(&self) -> PathBuf {
        self.state.join("grants.json")
    }

    pub fn registry_file(&self) -> PathBuf {
        self.state.join("plugins.json")
    }

    pub fn layout_file(&self) -> PathBuf {
        self.state.join("layout.json")
    }

    /// Locked by the one server for this state.
    pub fn server_lock(&self) -> PathBuf {
        self.state.join("server.lock")
    }

    pub fn reserve_file(&self) -> PathBuf {
        self.state.join("reserve")
    }

    pub fn links(&self) -> PathBuf {
        self.state.join("links")
    }

    pub fn plugins(&self) -> PathBuf {
        self.state.join("plugins")
    }

    /// Where a plugin is put together before it is moved into place.
    pub fn staging(&self) -> PathBuf {
        self.state.join("staging")
    }

    pub fn plugin_data(&self, id: &str) -> PathBuf {
        self.state.join(postern_confine::places::PLUGIN_DATA).join(id)
    }

    pub fn plugin_log(&self, id: &str) -> PathBuf {
        self.state.join("logs").join(format!("{id}.log"))
    }
}
