//! Postern as a state machine: events in, [`Effect`]s out, and no I/O.
//!
//! One [`Host`] holds all the state. Its code is grouped by subject:
//!
//! - `workspace`: workspaces, tabs, panes and their layout
//! - `agents`: recognising coding agents, their status and transcripts
//! - `ways`: the three ways in, which all end at `dispatch`
//! - `methods`: the one table of what a plugin can call
//! - `typing`: what the user and callers type in a pane
//! - `saving`: keeping the disk in step, and stopping
//! - `plugins`: what plugins add to the workspace, and links

mod agents;
mod audit;
mod caller;
mod context;
mod dialog;
mod dispatch;
mod effect;
mod fault;
mod host;
mod identity;
mod log;
mod methods;
mod notice;
mod plugins;
mod saving;
mod timers;
mod typing;
mod ways;
mod workspace;

pub use agents::{Agent, AgentQuery, FinishedTurn, Status, Transcript};
pub use audit::AuditRecord;
pub use caller::CallerId;
pub use dialog::{Destination, Dialog, DialogId, Question, Verdict};
pub use effect::{
    Completion, Effect, FolderFailure, Job, Probe, RemoteHost, Resolved, Signal, Spawn, StartError, Started, Then,
    TtyState, Writer,
};
pub use fault::fault_point;
pub use host::{Host, Settings};
pub use methods::{METHODS, Method, Prompt};
pub use notice::Notice;
pub use plugins::{PaletteEntry, PanelView, Plugin, PluginKey, UiEvent};
pub use ways::{NOT_IN_A_PANE, OwnerRequest, Peer, SocketRole, Stream, initialize_params};
pub use workspace::{
    Attention, Command, Direction, Divider, Exit, Pane, Rect, SavedLayout, Tab, Workspace, WorkspaceId,
};

/// The version that plugins are told.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
