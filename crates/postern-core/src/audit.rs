//! The record of what was decided and done.

use crate::{Effect, Host};
use postern_plugin::registry::PluginChange;
use postern_trust::{Caps, GrantChange, PaneId};
use serde::{Deserialize, Serialize};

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
    fn new((who, origin): (String, String), action: &str, caps: Caps, pane: Option<PaneId>, allowed: bool) -> Self {
        let capabilities = caps.names().into_iter().map(String::from).collect();
        Self { who, origin, action: action.into(), capabilities, pane, allowed }
    }

    pub fn of_grant_change(change: &GrantChange) -> Self {
        let (key, action, caps) = match change {
            GrantChange::Always(key, allowance) => (key, "always", allowance.caps),
            GrantChange::Never(key) => (key, "never", Caps::NONE),
            GrantChange::Revoke(key, caps) => (key, "revoke", caps.unwrap_or_default()),
        };
        Self::new((key.to_string(), "user".into()), action, caps, None, action == "always")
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
            PluginChange::SetRevoked { caps, .. } => ("set revoked permissions", *caps),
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
