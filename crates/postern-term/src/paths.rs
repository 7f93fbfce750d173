//! Where Postern keeps things.

use anyhow::{Context, Result, ensure};
use std::fs::DirBuilder;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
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
}

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

pub fn home() -> PathBuf {
    std::env::home_dir().unwrap_or("/".into())
}

/// A folder of the XDG specification, which says to ignore a relative one.
pub fn xdg(name: &str, default: &str) -> PathBuf {
    variable(name).filter(|path| path.is_absolute()).unwrap_or_else(|| home().join(default))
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
        if let Some(root) = variable("POSTERN_HOME") {
            let root = std::path::absolute(root)?;
            return Ok(Self { config: root.clone(), run: root.join("run"), state: root, program });
        }
        Ok(Self {
            config: xdg("XDG_CONFIG_HOME", ".config").join("postern"),
            state: xdg("XDG_STATE_HOME", ".local/state").join("postern"),
            run: format!("/tmp/postern-{}", postern_os::user::id()).into(),
            program,
        })
    }

    /// Anyone can create a folder in `/tmp` first, so it is checked as well as made.
    pub fn prepare_run(&self) -> Result<()> {
        make_private(&self.run)?;
        let folder = self.run.symlink_metadata()?;
        let private = folder.is_dir() && folder.uid() == postern_os::user::id() && folder.mode() & 0o077 == 0;
        ensure!(
            private,
            "{} must be a folder that only you can use; remove it, or set POSTERN_HOME",
            self.run.display()
        );
        Ok(())
    }

    /// Whether this process runs in a pane of this very server. It only picks a socket; the server decides.
    pub fn is_in_pane(&self) -> bool {
        variable("POSTERN_SOCKET").is_some_and(|socket| socket == self.run.join(GUEST_SOCKET))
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

    pub fn plugins(&self) -> PathBuf {
        self.state.join("plugins")
    }

    /// Where a plugin is put together before it is moved into place.
    pub fn staging(&self) -> PathBuf {
        self.state.join("staging")
    }

    pub fn plugin_data(&self, id: &str) -> PathBuf {
        self.state.join("plugin-data").join(id)
    }

    pub fn plugin_log(&self, id: &str) -> PathBuf {
        self.state.join("logs").join(format!("{id}.log"))
    }
}
