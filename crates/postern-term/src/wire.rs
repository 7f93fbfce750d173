//! What is said on the sockets before and beside the plugin API. Every line is a JSON-RPC message.
//!
//! A connection begins with the request `hello`. An attached client then sends the notifications `resize` and
//! `detach`, and is sent `exit` with a `reason`. Only `pane/read` with `postern:raw` is answered with more than a line:
//! its result is a length, and that many bytes of text follow.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The error code that sends a command from the owner's socket to the guests'.
pub const NOT_THE_OWNER: i64 = -32010;

/// Variables that belong to a login, and so follow the latest client into new panes.
pub const LOGIN_VARIABLES: [&str; 7] = [
    "SSH_AUTH_SOCK",
    "SSH_CONNECTION",
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "XAUTHORITY",
    "DBUS_SESSION_BUS_ADDRESS",
    "KRB5CCNAME",
];

/// `version` keeps its name and place in every release, so that any two can tell each other apart.
#[derive(Debug, Serialize, Deserialize)]
pub struct Hello {
    pub version: String,
    pub role: Role,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Role {
    Command,
    Mcp,
    /// The terminal's descriptor comes with this message.
    Attach(Attach),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attach {
    pub workspace: Option<String>,
    pub command: Vec<String>,
    pub folder: Option<String>,
    pub term: String,
    pub colorterm: String,
    pub login: BTreeMap<String, String>,
}
