//! What the host asks of the world.

use crate::{AgentQuery, AuditRecord, CallerId, Host, SavedLayout};
use postern_plugin::fetch::Fetch;
use postern_plugin::manifest::Manifest;
use postern_plugin::registry::{Installed, PluginChange};
use postern_plugin::rpc::Outcome;
use postern_plugin::storage::Operation;
use postern_trust::{GrantChange, HostIdentity, PaneId, PaneProcesses, ProcessId, SavedGrants};
use postern_vt::Size;
use std::path::{Path, PathBuf};
use std::rc::Rc;

pub enum Effect {
    /// An empty `command` means the user's shell.
    Spawn {
        pane: PaneId,
        command: Vec<String>,
        folder: Option<PathBuf>,
        size: Size,
        then: Then<Result<(), String>>,
    },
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
    /// Call [`Host::look_at_processes`] when this process ends.
    WatchRelay {
        pane: PaneId,
        process: ProcessId,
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
    /// The workspace has emptied, or the user said stop.
    Exit,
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
    ResolveSsh(ProcessId, Then<Option<RemoteHost>>),
    /// Applies a change, if any, to what is on disk, and reads the result.
    Grants(Option<GrantChange>, Then<Result<SavedGrants, String>>),
    Plugins(Option<PluginChange>, Then<Result<Vec<Installed>, String>>),
    ReadManifest(PathBuf, Then<Result<Manifest, String>>),
    SaveLayout(SavedLayout),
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

/// Questions about the system that a decision cannot wait for. Each answers in microseconds.
pub trait Probe {
    /// The same `Rc` comes back for as long as nothing has changed.
    fn processes(&mut self, pane: PaneId) -> Rc<PaneProcesses>;
    fn tty_state(&mut self, pane: PaneId) -> TtyState;
    fn working_folder(&mut self, pid: i32) -> Option<PathBuf>;
    /// The path with symlinks resolved, and whether it is a folder.
    fn resolve(&mut self, path: &Path) -> Option<(PathBuf, bool)>;
    fn random(&mut self) -> [u8; 16];
}
