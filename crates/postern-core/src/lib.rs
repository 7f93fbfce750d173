//! Postern as a state machine: events in, [`Effect`]s out, and no I/O.
//!
//! The [`Host`] routes between parts that each own their state:
//!
//! | Part | Owns |
//! |---|---|
//! | `desk` | The mux, the `programs` in its panes, and the `agents` among those |
//! | `callers` | Connections, and the calls in flight |
//! | `consent` | The broker and the dialogs |
//! | `confined` | What confined panes wait for, and the questions about that |
//! | `typing` | What the user and callers type |
//! | `plugins` | Installed plugins, and what any plugin shows |
//! | `screens` | Each view's notices and panel |
//! | `saving` | What is still to be written to disk |
//! | `waits`, `subscribers` | Who waits to hear of what |
//! | `agenda` | The time, timers, jobs, and the parts' news for each other |
//!
//! A *caller* is a connection. A *principal* is whose permissions it uses. A *call* is one use of a *command*, which is
//! a file in `commands` and a row of the one table. `ways` turns messages into calls, and `command` runs them.

mod agenda;
mod agents;
mod callers;
mod command;
mod commands;
mod confined;
mod consent;
mod covering;
mod describe;
mod desk;
mod desktop;
mod effect;
mod fault;
mod host;
mod keyboard;
mod launch;
mod log;
mod output;
mod panels;
mod plugins;
mod programs;
mod prompts;
mod saving;
mod screens;
mod subscribers;
mod turns;
mod typing;
mod waits;
mod ways;

pub use agents::{Agent, AgentQuery, FinishedTurn, Status, Transcript};
pub use callers::CallerId;
pub use command::{
    Action, Asks, Context, Input, Invocation, Kind, Outcome, Output, PaneFor, PaneRef, Parameter, Row, Stop, Tool,
    actions, aligned, cell, command_line, find_row, rows, table_text,
};
pub use confined::AccessQuestion;
pub use consent::{AuditRecord, Consent, Destination, Dialog, DialogId, Question, Verdict};
pub use desk::{Attention, Desk, PaneInfo};
pub use effect::{
    Confining, Effect, FolderFailure, Found, Job, JobId, JobResult, Probe, RemoteHost, Resolved, Signal, Spawn,
    StartError, Started, TtyState, Writer,
};
pub use fault::fault_point;
pub use host::{Attach, Host, Settings};
pub use plugins::{PaletteEntry, PanelView, Plugin, PluginKey, Plugins, UiEvent};
pub use programs::Exit;
pub use prompts::Prompt;
pub use screens::{Client, Notice, Page, ScreenRequest, Screens};
pub use subscribers::EVENTS;
pub use turns::{SourceKind, Turns};
pub use ways::{NOT_IN_A_PANE, Peer, SocketRole, Stream, initialize_params};

/// The version that plugins are told.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
