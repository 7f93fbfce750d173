//! Who may do what. This crate has no I/O and no clock, and knows nothing else of Postern, so another terminal
//! could embed it.
//!
//! A host tells the [`Broker`] who is asking and for what, shows the user the requests that it cannot decide, and
//! gets a [`Proof`] from it for every call.

mod actor;
mod broker;
mod capability;
mod command_name;
mod entered;
mod gate;
mod limits;
mod origin;
mod pane_processes;
mod process;
mod program;
mod proof;
mod saved;
mod shell_words;
mod ssh_arguments;
mod text;

pub use actor::{Actor, PromptJob};
pub use broker::{Answer, Broker, Decision, LiveGrant, Request, RequestId, WAITING_LIMIT};
pub use capability::{Capability, Caps};
pub use entered::{Entered, Unfinished};
pub use gate::{ConsentGate, Typing};
pub use limits::{LinkGuard, MessageWindow, Throttle};
pub use origin::{Asker, HostIdentity, HostKey, Origin, PaneId, Place, ProcessId, TabId, is_valid_name};
pub use pane_processes::{PaneProcesses, Relay};
pub use process::{Code, Process, Stdio, names_relay};
pub use program::{Program, Unnamed};
pub use proof::{Need, Principal, Proof, Refusal, Turn};
pub use saved::{Allowance, GrantChange, GrantKey, SavedGrant, SavedGrants};
pub use ssh_arguments::SshArguments;
pub use text::{counted, cut, visible, visible_json};

/// The time since any fixed moment, on a clock that never goes back.
pub type Time = std::time::Duration;
