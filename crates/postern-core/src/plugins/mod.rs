//! Plugins as the user meets them: those that are installed, and what any plugin shows or offers.

mod installed;
mod presence;
mod tool_result;
mod tools;

pub use installed::Plugin;
pub(crate) use presence::Taken;
pub use presence::{PaletteEntry, PanelView, UiEvent};

use crate::CallerId;
use postern_plugin::registry::Installed;
use postern_trust::{LinkGuard, Origin, Principal, Time, cut};
use presence::Presence;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// On the wire, an id or a number.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a plugin's id")]
pub enum PluginKey {
    Installed(String),
    InBand(CallerId),
}

impl From<&str> for PluginKey {
    fn from(id: &str) -> Self {
        Self::Installed(id.into())
    }
}

impl std::fmt::Display for PluginKey {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Installed(id) => formatter.write_str(id),
            Self::InBand(caller) => write!(formatter, "in-band plugin {}", caller.0),
        }
    }
}

#[derive(Default)]
pub struct Plugins {
    installed: BTreeMap<String, Plugin>,
    /// Of each plugin that is running, installed or in-band.
    present: BTreeMap<CallerId, Presence>,
    /// By id. A guard outlasts its plugin's runs, and its being installed again.
    link_guards: BTreeMap<String, LinkGuard>,
    tool_calls: Vec<tools::ToolCall>,
}

fn not_installed() -> String {
    "no such plugin is installed; see `postern plugin list`".into()
}

impl Plugins {
    pub fn installed(&self) -> impl Iterator<Item = &Plugin> {
        self.installed.values()
    }

    pub fn get(&self, id: &str) -> Result<&Plugin, String> {
        self.installed.get(id).ok_or_else(not_installed)
    }

    /// Its running instance.
    pub fn run_of(&self, plugin: &PluginKey) -> Option<CallerId> {
        match plugin {
            PluginKey::Installed(id) => self.get(id).ok()?.run(),
            PluginKey::InBand(caller) => self.present.contains_key(caller).then_some(*caller),
        }
    }

    pub(crate) fn get_mut(&mut self, id: &str) -> Result<&mut Plugin, String> {
        self.installed.get_mut(id).ok_or_else(not_installed)
    }

    pub(crate) fn ids(&self) -> Vec<String> {
        self.installed.keys().cloned().collect()
    }

    /// A plugin that is known already keeps its log and its run.
    pub(crate) fn insert(&mut self, installed: Installed) {
        match self.installed.get_mut(&installed.id) {
            Some(plugin) => plugin.update(installed),
            None => drop(self.installed.insert(installed.id.clone(), Plugin::new(installed))),
        }
    }

    pub(crate) fn remove(&mut self, id: &str) {
        self.installed.remove(id);
    }

    /// The name that the user sees. Only an installed plugin's stands without an origin.
    pub(crate) fn label(&self, principal: &Principal) -> String {
        match principal {
            Principal::Owner => "postern command".into(),
            Principal::Plugin(id) => cut(self.get(id).map_or(id, |plugin| plugin.installed().name()), 40).into(),
            Principal::Guest { asker, .. } => match (&asker.origin, asker.place) {
                (Origin::Local, Some(place)) => format!("{} (pane {})", asker.name, place.pane.0),
                (Origin::Remote(host), _) => format!("{} ({})", asker.name, host.address),
                _ => format!("{} (unidentified)", asker.name),
            },
        }
    }

    /// For a link that reached the plugin `age` ago, perhaps under an earlier server.
    pub(crate) fn arm_link_guard(&mut self, id: &str, age: Time, now: Time) {
        self.link_guards.entry(id.into()).or_default().arm(now, age);
    }

    pub(crate) fn is_link_guarded(&self, principal: &Principal, now: Time) -> bool {
        let Principal::Plugin(id) = principal else { return false };
        self.link_guards.get(id).is_some_and(|guard| guard.is_armed(now))
    }
}
