//! Who may do what. This crate has no I/O and no clock, and knows nothing else of Postern, so another terminal
//! could embed it.
//!
//! A host tells the [`Broker`] who is asking and for what, shows the user the requests that it cannot decide, and
//! gets a [`Proof`] from it for every call.

mod broker;
mod capability;
mod gate;
mod limits;
mod origin;
mod process;
mod proof;
mod saved;
mod text;

pub use broker::{Answer, Broker, Decision, LiveGrant, Request, RequestId, WAITING_LIMIT};
pub use capability::{Capability, Caps};
pub use gate::{ConsentGate, Typing};
pub use limits::{LinkGuard, MessageWindow, Throttle};
pub use origin::{Asker, HostIdentity, Origin, PaneId, Place, ProcessId, TabId, is_valid_name};
pub use process::{PaneProcesses, Process, Relay, Stdio, program_behind};
pub use proof::{Need, Principal, Proof, Refusal, Turn};
pub use saved::{Allowance, GrantChange, GrantKey, SavedGrant, SavedGrants};
pub use text::{counted, cut, visible, visible_json};

/// The time since any fixed moment, on a clock that never goes back.
pub type Time = std::time::Duration;
