//! What the server and a warden say to each other: one line of JSON for each message.
//!
//! First come three bytes, each perhaps with a pipe that is to be the program's input, output or errors. Then the
//! server sends the [`Orders`], and then the pane's [`postern_trust::Rights`] whenever those change. The warden sends
//! [`Report`]s. When the server closes the connection, or dies, the warden ends every program that it holds.

use crate::Want;
use postern_trust::{Confinement, Extras, Permission};
use serde::{Deserialize, Serialize};
use std::ffi::OsString;

/// Paths and arguments need not be UTF-8.
pub type Variables = Vec<(OsString, OsString)>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Orders {
    /// The first that starts is run.
    pub commands: Vec<Vec<OsString>>,
    pub folder: OsString,
    pub environment: Variables,
    pub home: OsString,
    /// Postern's own files, and its binary.
    pub protected: Vec<OsString>,
    pub binary: OsString,
    pub subject: Subject,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Subject {
    Pane(Box<PaneOrders>),
    Plugin(PluginOrders),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PaneOrders {
    pub confinement: Confinement,
    /// Whether it starts in its project if it cannot in its folder.
    pub may_start_in_project: bool,
    /// What the config gives every confined pane.
    pub configured: Extras,
    /// Where a confined program chose the command and its environment, this is the environment that its own pane was
    /// opened with. Only that has a say in what may be reached.
    pub users_environment: Option<Variables>,
    /// What Always has let any project write. A link there may be a confined program's.
    pub saved_writable: Vec<String>,
    /// The folders of plugins that are installed by link. Postern runs what is in them again whenever it changes.
    pub linked_plugins: Vec<OsString>,
    /// It holds each project's caches and agents' state.
    pub stores: OsString,
    pub guest_socket: OsString,
    /// The folder that puts `postern` on `PATH`.
    pub tools: OsString,
}

/// Every path here is a real one. Nothing is ever asked for a plugin.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PluginOrders {
    pub code: Option<OsString>,
    pub data: OsString,
    pub read: Vec<OsString>,
    pub write: Vec<OsString>,
    pub has_network: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Report {
    /// What the pane is held to, with its project settled. Nothing confined has run yet.
    Confined(Confinement),
    /// If it had to start in its project, this is why it could not in the folder asked for.
    Started(Option<String>),
    BadFolder(String),
    NotStarted(String),
    /// At least one call waits for this, until it is withdrawn.
    Wants {
        program: String,
        want: Want,
    },
    Withdraws(Permission),
    /// It was refused with no question. Each permission is reported once.
    Refused {
        program: String,
        permission: Permission,
    },
}

/// How a warden names its end of a connection to the guest socket, so that the server knows whose it is.
pub const CALLER_PREFIX: &str = "postern-caller-";
/// The abstract address at which a confined program finds its server's guest socket, whatever its environment.
pub const GUEST_ADDRESS: &str = "postern-guest";
