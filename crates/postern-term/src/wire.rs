//! What is said on the sockets before and beside the plugin API. Every line is a JSON-RPC message.
//!
//! A connection begins with the request `hello`. An attached client then sends the notifications `resize` and
//! `detach`, and is sent `exit` with a `reason`. Only a read with `postern:raw` is answered with more than a line:
//! its result is a length, and that many bytes of text follow. The notification `cancel`, with a request's `id`, ends
//! that request with no answer, as closing the connection ends them all.
//!
//! So that any release can stop any other, three things never change: `protocol` and `version` in a hello and in its
//! answer, the role `"Command"`, and that a server saves all and ends on SIGTERM.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// It grows whenever a client and a server from two releases could misunderstand each other.
pub const PROTOCOL: u32 = 3;

/// The error code that sends a command from the owner's socket to the guests'.
pub const NOT_THE_OWNER: i64 = -32010;

/// Variables that belong to a login, and so follow the latest client into new panes.
#[rustfmt::skip]
pub const LOGIN_VARIABLES: [&str; 26] = [
    "SSH_AUTH_SOCK", "SSH_AGENT_PID", "SSH_ASKPASS", "SSH_CONNECTION", "SSH_CLIENT", "SSH_TTY", "KRB5CCNAME",
    "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS", "SESSION_MANAGER", "DESKTOP_SESSION",
    "XDG_RUNTIME_DIR", "XDG_SESSION_ID", "XDG_SESSION_TYPE", "XDG_SESSION_CLASS", "XDG_SESSION_DESKTOP",
    "XDG_CURRENT_DESKTOP", "XDG_SEAT", "XDG_VTNR", "SWAYSOCK", "I3SOCK", "HYPRLAND_INSTANCE_SIGNATURE", "NIRI_SOCKET",
    "WSL_INTEROP",
];

#[derive(Debug, Serialize, Deserialize)]
pub struct Hello {
    /// A client that leaves it out takes whichever the server speaks.
    pub protocol: Option<u32>,
    pub version: String,
    pub role: Role,
}

/// The answer to a hello.
#[derive(Debug, Serialize, Deserialize)]
pub struct Welcome {
    pub protocol: u32,
    pub version: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Role {
    Command,
    Mcp,
    /// The terminal's descriptor comes with this message.
    Attach(Box<Attach>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attach {
    pub workspace: Option<String>,
    pub command: Vec<String>,
    pub confined: Option<postern_trust::Extras>,
    pub folder: Option<String>,
    pub term: String,
    pub colorterm: String,
    pub login: BTreeMap<String, String>,
}
