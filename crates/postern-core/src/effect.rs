//! What the host asks of the world.

use crate::{AgentQuery, AuditRecord, CallerId};
use postern_mux::{SavedLayout, ViewId};
use postern_plugin::fetch::Fetch;
use postern_plugin::manifest::Manifest;
use postern_plugin::registry::{Installed, PluginChange};
use postern_plugin::rpc::Error;
use postern_plugin::storage::Operation;
use postern_trust::{
    Confinement, GrantChange, GrantKey, HostIdentity, PaneId, PaneProcesses, ProcessId, Rights, SavedGrants,
};
use postern_vt::Size;
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::rc::Rc;

pub enum Effect {
    /// Call `Host::pane_started` when it is known how that went, unless the pane is closed first.
    Spawn(Spawn),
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
    /// Set the pane's program aside, with no more input, for the one that is spawned next.
    Cover(PaneId),
    /// Close that one, and take up the earlier again.
    Uncover(PaneId),
    /// For the warden of a confined pane.
    SetRights(PaneId, Rights),
    /// Call `Host::look_at_processes` when any of these ends. They replace those that the pane had.
    WatchRelays {
        pane: PaneId,
        processes: Vec<ProcessId>,
    },
    /// Call `Host::pane_drained` when a read next finds the pane's output empty.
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
    /// Call `Host::job_ended` with its result.
    Job(JobId, Job),
    /// The answer to the `Host::attach` that had this ticket.
    Attached(u32, Result<ViewId, Error>),
    Audit(AuditRecord),
    /// Text for the user's clipboard, in base64.
    Copy(Vec<u8>),
    /// Tell the user through their terminal.
    Alert(String),
    Bell,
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
    pub confining: Option<Confining>,
}

/// How a program is to be confined. Call `Host::pane_confined` before any of its output is read.
#[derive(Clone, Debug, Default)]
pub struct Confining {
    pub confinement: Confinement,
    /// The confined pane whose program chose the command. Nothing that it chose has a say in what may be reached.
    pub inherited_from: Option<PaneId>,
    /// The caller, and its descriptors for pipes that are to be the program's input, output and errors.
    pub pipes: Option<(ProcessId, [Option<u16>; 3])>,
}

impl Confining {
    /// To the project of the folder that it starts in.
    pub(crate) fn with(extras: postern_trust::Extras) -> Self {
        Self { confinement: Confinement { extras, ..Confinement::default() }, ..Self::default() }
    }

    /// Whatever a confined caller starts is confined as it is.
    pub(crate) fn as_that_of(principal: &postern_trust::Principal) -> Option<Self> {
        let confined = principal.confined()?;
        Some(Self { confinement: (*confined.confinement).clone(), inherited_from: Some(confined.pane), pipes: None })
    }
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
}

impl std::fmt::Display for StartError {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Folder(cause) => write!(formatter, "cwd: cannot enter the folder: {cause}"),
            Self::Program(cause) => write!(formatter, "cannot start the pane's program: {cause}"),
        }
    }
}

impl From<StartError> for Error {
    fn from(error: StartError) -> Self {
        match error {
            StartError::Folder(_) => Self::invalid(error.to_string()),
            StartError::Program(_) => Self::unavailable(error.to_string()),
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct JobId(pub(crate) u64);

/// Work that may block, to be done off the event loop. Each names what it finds, if anything.
pub enum Job {
    /// `Host`. The keys are those of the grants that are not yet bound to all of their host's keys. An error says, to
    /// follow the word "Unidentified", why the host is not known.
    ResolveSsh(ProcessId, Vec<GrantKey>),
    /// `Path`: the top of the repository or worktree that a folder is in, if it is in one.
    FindRepository(PathBuf),
    /// `Paths`, one for each of these.
    Resolve(Vec<PathBuf>),
    /// `Grants`, once these changes have been made on disk.
    Grants(Vec<GrantChange>),
    /// `Plugins`, likewise. What is `owed` could not be saved earlier, and may have been since.
    Plugins {
        owed: Vec<PluginChange>,
        change: Option<PluginChange>,
    },
    /// Records that a link has just reached this plugin, for the next server to know.
    NoteLink(String),
    /// `Manifest`.
    ReadManifest(PathBuf),
    SaveLayout(SavedLayout),
    SaveLog {
        plugin: String,
        text: String,
    },
    /// `Json`.
    Storage {
        data_dir: PathBuf,
        operation: Operation,
    },
    /// `Json`.
    Fetch(Box<Fetch>),
    /// `Text`.
    SessionId(AgentQuery),
    /// `Json`: `{sessionId, cwd, turnCount, turns}`, with that many of the last turns.
    Transcript(AgentQuery, usize),
    /// `Json`.
    ListAgents,
    /// `Path`: the private file in which a long prompt is now kept.
    SavePrompt(String),
    /// `Text`: that of the file that a `prompt` link names.
    ReadLinkedFile(PathBuf),
    /// Hands a URL or a folder to the desktop.
    Open(String),
}

#[derive(Clone, Debug)]
pub enum Found {
    Nothing,
    Host(RemoteHost),
    Path(PathBuf),
    /// With `None` for one that leads nowhere.
    Paths(Vec<Option<Resolved>>),
    Grants(SavedGrants),
    Plugins(Vec<Installed>),
    Manifest(Box<Manifest>),
    Json(Value),
    Text(String),
}

pub type JobResult = Result<Found, Error>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RemoteHost {
    pub identity: HostIdentity,
    /// The escape character of the ssh that leads there.
    pub escape: char,
    /// It no longer offers the first of its known keys, so a grant that names only that one is not its own.
    pub has_lost_first_key: bool,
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
    fn processes(&self, pane: PaneId) -> Rc<PaneProcesses>;
    fn tty_state(&self, pane: PaneId) -> TtyState;
    fn working_folder(&self, pid: i32) -> Option<PathBuf>;
    /// Whether the process may be in a sandbox of someone else's making.
    fn may_be_sandboxed(&self, pid: i32) -> bool;
    fn random(&self) -> [u8; 16];
}
