//! What the host asks of the world.

use crate::{AgentQuery, AuditRecord, CallerId, Host, SavedLayout};
use postern_plugin::fetch::Fetch;
use postern_plugin::manifest::Manifest;
use postern_plugin::registry::{Installed, PluginChange};
use postern_plugin::rpc::{Error, Outcome};
use postern_plugin::storage::Operation;
use postern_trust::{GrantChange, GrantKey, HostIdentity, PaneId, PaneProcesses, ProcessId, SavedGrants};
use postern_vt::Size;
use std::path::{Path, PathBuf};
use std::rc::Rc;

pub enum Effect {
    Spawn(Spawn, Then<Result<Started, StartError>>),
    Write {
        pane: PaneId,
        bytes: Vec<u8>,
        writer: Writer,
    },
    Resize {
        pane: PaneId,
        size: Size,
    },
    Close(PaneId),
    /// Call [`Host::look_at_processes`] when any of these ends. They replace those that the pane had.
    WatchRelays {
        pane: PaneId,
        processes: Vec<ProcessId>,
    },
    /// Call [`Host::pane_drained`] when a read next finds the pane's output empty.
    Drain(PaneId),
    StartPlugin {
        caller: CallerId,
        plugin: Box<Installed>,
    },
    SignalPlugin {
        caller: CallerId,
        signal: Signal,
    },
    /// One line for a plugin's input or a socket, or the raw text that a line announced.
    Send {
        caller: CallerId,
        line: Vec<u8>,
    },
    /// Close a socket, once what was sent has been written.
    Disconnect(CallerId),
    Job(Job),
    Audit(AuditRecord),
    /// Text for the user's clipboard, in base64.
    Copy(Vec<u8>),
    /// Tell the user through their terminal, unless they are looking at the pane.
    Alert {
        pane: Option<PaneId>,
        text: String,
    },
    Bell,
    /// A link leads to the Plugins page, at this plugin.
    ShowPlugins(Option<String>),
    /// The host was told to stop, and has saved what it could.
    Exit,
}

pub struct Spawn {
    pub pane: PaneId,
    /// Empty for the user's shell.
    pub command: Vec<String>,
    pub folder: PathBuf,
    pub if_folder_fails: FolderFailure,
    /// The caller whose environment the command gets, in place of the server's.
    pub environment_of: Option<ProcessId>,
    pub size: Size,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FolderFailure {
    #[default]
    StartNothing,
    /// For a shell that the user wants, wherever it may be.
    StartAtHome,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Started {
    AsAsked,
    /// In this other folder, because of this problem with the one asked for.
    Elsewhere(PathBuf, String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StartError {
    Folder(String),
    Program(String),
    /// There is no place for the pane.
    Refused(String),
}

impl std::fmt::Display for StartError {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Folder(cause) => write!(formatter, "cwd: cannot enter the folder: {cause}"),
            Self::Program(cause) => write!(formatter, "cannot start the pane's program: {cause}"),
            Self::Refused(reason) => formatter.write_str(reason),
        }
    }
}

impl From<StartError> for Error {
    fn from(error: StartError) -> Self {
        match error {
            StartError::Folder(_) => Self::invalid(error.to_string()),
            StartError::Program(_) | StartError::Refused(_) => Self::unavailable(error.to_string()),
        }
    }
}

/// A path that exists, with its symlinks resolved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Resolved {
    Folder(PathBuf),
    File(PathBuf),
}

impl Resolved {
    pub fn path(&self) -> &Path {
        let (Self::Folder(path) | Self::File(path)) = self;
        path
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writer {
    /// Keys and pastes. They are never dropped below the input limit.
    User,
    /// An answer to the program. It is dropped if the program has stopped reading.
    Reply,
    /// An answer that only this process group may read. What is unwritten when it leaves the foreground is dropped.
    ReplyTo(i32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    Terminate,
    Kill,
}

/// Work that may block, to be done off the event loop.
pub enum Job {
    /// The keys are those of the grants that are not yet bound to all of their host's keys. An error says, to follow
    /// the word "Unidentified", why the host is not known.
    ResolveSsh(ProcessId, Vec<GrantKey>, Then<Result<RemoteHost, String>>),
    /// The top of the repository or worktree that a folder is in.
    FindRepository(PathBuf, Then<Option<PathBuf>>),
    /// Gives one answer for each path, in order.
    Resolve(Vec<PathBuf>, Then<Result<Vec<Option<Resolved>>, String>>),
    /// Applies the changes to what is on disk, and reads the result.
    Grants(Vec<GrantChange>, Then<Result<SavedGrants, String>>),
    /// The same for plugins. What is `owed` could not be saved earlier, and may have been since.
    Plugins {
        owed: Vec<PluginChange>,
        change: Option<PluginChange>,
        then: Then<Result<Vec<Installed>, String>>,
    },
    /// Records that a link has just reached this plugin, for the next server to know.
    NoteLink(String, Then<Result<(), String>>),
    ReadManifest(PathBuf, Then<Result<Manifest, String>>),
    SaveLayout(SavedLayout, Then<Result<(), String>>),
    SaveLog {
        plugin: String,
        text: String,
    },
    Storage {
        data_dir: PathBuf,
        operation: Operation,
        then: Then<Outcome>,
    },
    Fetch(Box<Fetch>, Then<Outcome>),
    SessionId(AgentQuery, Then<Option<String>>),
    /// Gives `{sessionId, cwd, turnCount, turns}` with that many of the last turns.
    Transcript(AgentQuery, usize, Then<Outcome>),
    ListAgents(Then<Outcome>),
    /// Keeps a long prompt in a private file, and gives its path.
    SavePrompt(String, Then<Result<PathBuf, String>>),
    /// Reads the file that a `prompt` link names.
    ReadLinkedFile(PathBuf, Then<Result<String, String>>),
    /// Hands a URL or a folder to the desktop.
    Open(String, Then<Result<(), String>>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RemoteHost {
    pub identity: HostIdentity,
    /// The escape character of the ssh that leads there.
    pub escape: char,
    /// It no longer offers the first of its known keys, so a grant that names only that one is not its own.
    pub has_lost_first_key: bool,
}

/// What to do with the result of an effect. It may cross threads.
pub struct Then<T>(Continuation<T>);

type Continuation<T> = Box<dyn FnOnce(&mut Host, T) + Send>;

/// A result on its way back, for [`Host::complete`].
pub struct Completion(pub(crate) Box<dyn FnOnce(&mut Host) + Send>);

impl<T: Send + 'static> Then<T> {
    pub(crate) fn new(action: impl FnOnce(&mut Host, T) + Send + 'static) -> Self {
        Self(Box::new(action))
    }

    pub fn with(self, result: T) -> Completion {
        Completion(Box::new(move |host| (self.0)(host, result)))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TtyState {
    /// The kernel is editing lines, so no program is reading keys or pastes itself.
    pub line_mode: bool,
    /// Input has been written that the program has not read.
    pub unread_input: bool,
}

/// Questions about the system that a decision cannot wait for. Each answers in microseconds, and touches no mount.
pub trait Probe {
    /// The same `Rc` comes back for as long as nothing has changed.
    fn processes(&mut self, pane: PaneId) -> Rc<PaneProcesses>;
    fn tty_state(&mut self, pane: PaneId) -> TtyState;
    fn working_folder(&mut self, pid: i32) -> Option<PathBuf>;
    fn random(&mut self) -> [u8; 16];
}
