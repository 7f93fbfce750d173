//! Who may do what. This crate has no I/O and no clock, and knows nothing else of Postern, so another terminal
//! could embed it.
//!
//! A host tells the [`Broker`] who is asking and for what, shows the user the requests that it cannot decide, and
//! gets a [`Proof`] from it for every call.

mod access;
mod actor;
mod broker;
mod capability;
mod command_name;
mod entered;
mod gate;
mod limits;
mod need;
mod origin;
mod pane_processes;
mod permission;
mod principal;
mod process;
mod program;
mod proof;
mod saved;
mod shell_words;
mod ssh_arguments;
pub mod to;

pub use access::{PaneAccess, Rights};
pub use actor::{Actor, PromptJob};
pub use broker::{Answer, Broker, Decision, LiveGrant, Request, RequestId, WAITING_LIMIT};
pub use capability::{Capability, Caps};
pub use entered::{Entered, Unfinished};
pub use gate::{ConsentGate, TypingSpell};
pub use limits::{LinkGuard, MessageWindow, Throttle};
pub use need::{Need, Reach};
pub use origin::{Asker, Confined, HostIdentity, HostKey, Origin, ProcessId, is_valid_name};
pub use pane_processes::{PaneProcesses, Relay};
pub use permission::{Permission, Permissions, Scope};
pub use postern_base::{
    Confinement, Extras, PaneId, Place, TabId, Time, counted, cut, is_public_address, visible, visible_json,
};
pub use principal::{Principal, Who};
pub use process::{Code, Process, Stdio, names_relay};
pub use program::{Program, Unnamed};
pub use proof::{Proof, Refusal, Target, Turn};
pub use saved::{Allowance, GrantChange, GrantKey, SavedGrant, SavedGrants};
pub use ssh_arguments::SshArguments;
