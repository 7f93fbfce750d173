//! Being the one server for this state, and staying reachable whatever happens to the socket folder.

use super::source::{Source, Sources};
use super::{Chore, Server};
use crate::paths::{GUEST_SOCKET, OWNER_SOCKET, Paths, make_private};
use anyhow::{Context, Result, bail};
use mio::Interest;
use postern_os::{files, socket};
use postern_plugin::tree::Tone;
use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::time::{Duration, Instant};

const RETRY: Duration = Duration::from_secs(1);
/// How long a server that is stopping is waited for.
const PATIENCE: Duration = Duration::from_secs(15);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Door {
    Owner,
    Guests,
}

/// Tells a file from a later one with its name.
type FileId = (u64, u64);

fn id_at(path: &Path) -> Option<FileId> {
    path.symlink_metadata().ok().map(|file| (file.dev(), file.ino()))
}

/// A lock that lasts while the file is open, and shuts others out while that file has its name.
struct Lock(File);

impl Lock {
    fn is_at(&self, path: &Path) -> bool {
        self.0.metadata().is_ok_and(|file| id_at(path) == Some((file.dev(), file.ino())))
    }

    /// `None` if another server has it.
    fn socket_folder(paths: &Paths) -> Result<Option<Self>> {
        paths.prepare_run()?;
        let folder = File::open(&paths.run)?;
        Ok(folder.try_lock().is_ok().then_some(Self(folder)))
    }

    /// `None` if another server has it. An error means that the state cannot be written, and so needs no guarding.
    fn state(paths: &Paths) -> Result<Option<Self>> {
        make_private(&paths.state)?;
        let file = File::options().append(true).create(true).mode(0o600).open(paths.server_lock())?;
        Ok(files::try_lock_alone(&file)?.then_some(Self(file)))
    }
}

struct Listener {
    socket: UnixListener,
    file: Option<FileId>,
}

impl Listener {
    fn bind(paths: &Paths, name: &str, sources: &Sources) -> Result<Self> {
        let socket =
            socket::listen(&paths.run, name).with_context(|| format!("cannot listen in {}", paths.run.display()))?;
        sources.add(&socket, Source::Listeners, Interest::READABLE)?;
        Ok(Self { socket, file: id_at(&paths.run.join(name)) })
    }

    fn is_at(&self, path: &Path) -> bool {
        self.file.is_some() && self.file == id_at(path)
    }
}

pub(super) struct Listening {
    socket_folder: Lock,
    state: Option<Lock>,
    guests: Listener,
    owner: Listener,
    is_failing: bool,
}

/// Makes the folder that puts `postern` on every pane's `PATH`.
fn link_program(paths: &Paths) -> Result<()> {
    let link = paths.run.join("bin/postern");
    if link.read_link().is_ok_and(|target| target == paths.program) {
        return Ok(());
    }
    make_private(&paths.run.join("bin"))?;
    let _ = fs::remove_file(&link);
    std::os::unix::fs::symlink(&paths.program, link).context("cannot put postern on the panes' PATH")
}

impl Listening {
    /// `None` if another server is running.
    pub fn begin(paths: &Paths, sources: &Sources) -> Result<Option<Self>> {
        let deadline = Instant::now() + PATIENCE;
        let (socket_folder, state) = loop {
            if let Some(socket_folder) = Lock::socket_folder(paths)? {
                match Lock::state(paths) {
                    Ok(None) => {}
                    state => break (socket_folder, state.unwrap_or_default()),
                }
            }
            if socket::connect(&paths.run, OWNER_SOCKET).is_ok() {
                return Ok(None);
            }
            if Instant::now() >= deadline {
                bail!("another server holds {} but does not listen in {}", paths.state.display(), paths.run.display());
            }
            std::thread::sleep(Duration::from_millis(2));
        };
        link_program(paths)?;
        // The owner's comes last: whoever finds it finds both.
        let guests = Listener::bind(paths, GUEST_SOCKET, sources)?;
        let owner = Listener::bind(paths, OWNER_SOCKET, sources)?;
        Ok(Some(Self { socket_folder, state, guests, owner, is_failing: false }))
    }

    pub fn listener(&self, door: Door) -> &UnixListener {
        if door == Door::Owner { &self.owner.socket } else { &self.guests.socket }
    }

    /// Puts back whatever has been deleted. Returns whether the socket folder itself had been.
    fn repair(&mut self, paths: &Paths, sources: &Sources) -> Result<bool> {
        if !self.state.as_ref().is_some_and(|lock| lock.is_at(&paths.server_lock())) {
            // Until there is a new one the old file stays open, as clients find us by it.
            if let Ok(Some(lock)) = Lock::state(paths) {
                self.state = Some(lock);
            }
        }
        let was_deleted = !self.socket_folder.is_at(&paths.run);
        if was_deleted {
            self.socket_folder = Lock::socket_folder(paths)?.context("another server has taken the socket folder")?;
        }
        link_program(paths)?;
        for (listener, name) in [(&mut self.guests, GUEST_SOCKET), (&mut self.owner, OWNER_SOCKET)] {
            if !listener.is_at(&paths.run.join(name)) {
                *listener = Listener::bind(paths, name, sources)?;
            }
        }
        Ok(was_deleted)
    }

    /// Removes the sockets, unless they are another server's by now.
    pub fn end(&self, paths: &Paths) {
        for (listener, name) in [(&self.owner, OWNER_SOCKET), (&self.guests, GUEST_SOCKET)] {
            if listener.is_at(&paths.run.join(name)) {
                let _ = fs::remove_file(paths.run.join(name));
            }
        }
    }
}

impl Server {
    /// For when something in the socket folder has changed, or a client has found nothing there.
    pub(super) fn keep_listening(&mut self) {
        let repaired = self.listening.repair(&self.paths, &self.sources);
        let was_failing = std::mem::replace(&mut self.listening.is_failing, repaired.is_err());
        match repaired {
            Ok(true) => {
                self.link_ssh_agent();
                self.watch_own_folders();
            }
            Ok(false) => self.link_ssh_agent(),
            Err(error) => {
                if !was_failing {
                    self.host.notify("", &format!("no command can reach this server: {error:#}"), Tone::Error);
                }
                self.schedule(Chore::Listen, RETRY);
            }
        }
    }
}
