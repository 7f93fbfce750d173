//! The record of what was decided and done.

use postern_plugin::registry::PluginChange;
use postern_trust::{Caps, GrantChange, PaneId, Permissions, SavedGrant, SavedGrants, Who};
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

    pub(crate) fn allowed(who: Who, action: &str) -> Self {
        let Who { name, origin } = who;
        Self { who: name, origin, action: action.into(), capabilities: Vec::new(), pane: None, allowed: true }
    }

    pub(crate) fn only_if(self, allowed: bool) -> Self {
        Self { allowed, ..self }
    }

    pub(crate) fn using(self, permissions: impl Into<Permissions>) -> Self {
        Self { capabilities: permissions.into().names(), ..self }
    }

    pub(crate) fn on(self, pane: Option<PaneId>) -> Self {
        Self { pane, ..self }
    }

    /// `saved` is what was saved before the change.
    pub fn of_grant_change(change: &GrantChange, saved: &SavedGrants) -> Self {
        let by_user = |key: &dyn ToString, action| Self::allowed(Who::new(&key.to_string(), "user"), action);
        match change {
            GrantChange::Always(key, allowance) => by_user(key, "always").using(allowance.caps.clone()),
            GrantChange::Bind(key, _) => by_user(key, "bind to the host's keys").only_if(false),
            GrantChange::Never(key) => by_user(key, "never").only_if(false),
            GrantChange::Revoke(key, None) if saved.grants.get(key) == Some(&SavedGrant::Never) => {
                by_user(key, "lift never")
            }
            GrantChange::Revoke(key, caps) => {
                by_user(key, "revoke").using(caps.clone().unwrap_or_default()).only_if(false)
            }
        }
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
        Self::allowed(Who::new(change.id(), "user"), action).using(caps).only_if(!change.takes_away())
    }
}

impl From<AuditRecord> for crate::Effect {
    fn from(record: AuditRecord) -> Self {
        Self::Audit(record)
    }
}
