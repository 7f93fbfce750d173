//! What a confined pane is held to.

use serde::{Deserialize, Serialize};

/// It is fixed for the life of a pane, and passed on to every pane that is opened from inside that one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Confinement {
    /// The real path of the folder that it works in freely. It is `None` until the first program has started, whose
    /// folder and command settle this and `agent`.
    pub project: Option<String>,
    /// The coding agent whose login and hosts it has with no question.
    pub agent: Option<String>,
    /// What the user gave besides, when they opened it.
    pub extras: Extras,
}

/// Paths, hosts and variables that a confined pane has with no question.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Extras {
    pub read: Vec<String>,
    pub write: Vec<String>,
    /// Each is `HOST` or `HOST:PORT`.
    pub hosts: Vec<String>,
    /// The names of variables to keep, though they look like credentials.
    pub env: Vec<String>,
}

impl Extras {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}
