//! The record of what was decided and done.

use crate::{Effect, Host};
use postern_plugin::registry::PluginChange;
use postern_trust::{Caps, GrantChange, PaneId, SavedGrant, SavedGrants};
use serde::{Deserialize, Serialize};

/// The actions, other than methods, that happen with no word from the user.
const ROUTINE_ACTIONS: [&str; 9] = [
    "request: already granted",
    "request: blocked",
    "pane opened",
    "prompt delivered",
    "tool called",
    "call with a bad token",
    "token ended: runaway",
    "link reached the plugin",
    AuditRecord::UNLISTED,
];

/// One decision or privileged call. It never holds what was read, typed or sent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AuditRecord {
    pub who: String,
    pub origin: String,
    pub action: String,
    pub capabilities: Vec<String>,
    pub pane: Option<PaneId>,
    /// False for a refusal, and for a change that takes something away.
    pub allowed: bool,
}

impl AuditRecord {
    /// The action that stands for records that came too fast to list.
    pub const UNLISTED: &str = "more, too many to list";

    fn new((who, origin): (String, String), action: &str, caps: Caps, pane: Option<PaneId>, allowed: bool) -> Self {
        let capabilities = caps.names().into_iter().map(String::from).collect();
        Self { who, origin, action: action.into(), capabilities, pane, allowed }
    }

    /// `saved` is what was saved before the change.
    pub fn of_grant_change(change: &GrantChange, saved: &SavedGrants) -> Self {
        let (key, action, caps, widens) = match change {
            GrantChange::Always(key, allowance) => (key, "always", allowance.caps, true),
            GrantChange::Bind(key, _) => (key, "bind to the host's keys", Caps::NONE, false),
            GrantChange::Never(key) => (key, "never", Caps::NONE, false),
            GrantChange::Revoke(key, None) if saved.grants.get(key) == Some(&SavedGrant::Never) => {
                (key, "lift never", Caps::NONE, true)
            }
            GrantChange::Revoke(key, caps) => (key, "revoke", caps.unwrap_or_default(), false),
        };
        Self::new((key.to_string(), "user".into()), action, caps, None, widens)
    }

    /// Whether the user decided it. A program can cause any number of the other records.
    pub fn is_decision(&self) -> bool {
        !self.action.contains('/') && !ROUTINE_ACTIONS.contains(&self.action.as_str())
    }

    pub fn of_plugin_change(change: &PluginChange) -> Self {
        let (action, caps) = match change {
            PluginChange::Accept { consent, .. } if consent.full_access => {
                ("install with full access", consent.permissions)
            }
            PluginChange::Accept { consent, .. } => ("install", consent.permissions),
            PluginChange::Enable { enabled, .. } => (if *enabled { "enable" } else { "disable" }, Caps::NONE),
            PluginChange::Uninstall { .. } => ("uninstall", Caps::NONE),
            PluginChange::Allow { access, .. } => {
                (if access.is_some() { "widen sandbox" } else { "reset sandbox" }, Caps::NONE)
            }
            PluginChange::Revoke { caps, .. } => ("revoke", *caps),
            PluginChange::GiveBack { caps, .. } => ("give back", *caps),
        };
        Self::new((change.id().into(), "user".into()), action, caps, None, !change.takes_away())
    }
}

impl Host {
    /// `who` is a name and an origin.
    pub(crate) fn audit(
        &mut self,
        who: (String, String),
        action: &str,
        caps: Caps,
        pane: Option<PaneId>,
        allowed: bool,
    ) {
        self.effects.push(Effect::Audit(AuditRecord::new(who, action, caps, pane, allowed)));
    }
}
