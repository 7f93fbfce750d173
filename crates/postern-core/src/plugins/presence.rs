//! What plugins show: commands, a badge and a panel, and the user acting on them.

use super::{PluginKey, Plugins};
use crate::CallerId;
use crate::agenda::{Agenda, News, Timer};
use postern_plugin::manifest::Contributions;
use postern_plugin::tree::Node;
use postern_trust::{Principal, Throttle, Time};
use serde::Serialize;
use serde_json::Value;
use std::rc::Rc;

const REDRAW_INTERVAL: Time = Time::from_millis(50);
/// How long after the user acts on a plugin it may open a URL or copy text unasked.
const GESTURE: Time = Time::from_secs(10);

pub(super) struct Presence {
    principal: Principal,
    /// What an in-band plugin registered.
    registered: Contributions,
    badge: String,
    tree: Option<Rc<Node>>,
    /// A tree that came too soon after the last, and takes its place shortly.
    next_tree: Option<Rc<Node>>,
    redraws: Throttle,
    /// When the user last acted on the plugin.
    gesture: Option<Time>,
}

/// What of a plugin's is taken down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Taken {
    /// Its commands, badge and panel.
    Ui,
    Tools,
}

pub struct PanelView<'a> {
    pub caller: CallerId,
    /// Who it belongs to, in Postern's words.
    pub owner: String,
    pub title: &'a str,
    pub tree: Option<&'a Rc<Node>>,
}

pub struct PaletteEntry {
    pub plugin: PluginKey,
    pub owner: String,
    pub title: String,
    /// `None` opens the panel.
    pub command: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct UiEvent {
    pub element: String,
    pub event: &'static str,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub value: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub item: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action: Option<String>,
}

impl Plugins {
    pub(crate) fn arrive(&mut self, caller: CallerId, principal: Principal) {
        let presence = Presence {
            principal,
            registered: Contributions::default(),
            badge: String::new(),
            tree: None,
            next_tree: None,
            redraws: Throttle::default(),
            gesture: None,
        };
        self.present.insert(caller, presence);
    }

    pub(crate) fn leave(&mut self, caller: CallerId) {
        self.present.remove(&caller);
    }

    /// Every plugin that can be used now, and what it contributes.
    pub(super) fn contributors(&self) -> impl Iterator<Item = (PluginKey, Principal, &Contributions)> {
        let installed = self.installed.iter().filter_map(|(id, plugin)| {
            let (manifest, _) = plugin.installed().runnable().ok()?;
            Some((PluginKey::Installed(id.clone()), Principal::Plugin(id.clone()), &manifest.contributes))
        });
        let in_band = self.present.iter().filter(|(_, presence)| presence.principal.asker().is_some());
        installed.chain(
            in_band.map(|(id, presence)| (PluginKey::InBand(*id), presence.principal.clone(), &presence.registered)),
        )
    }

    /// `None` for a plugin that cannot be used now.
    pub(crate) fn commands_of(&self, plugin: &PluginKey) -> Option<Vec<&str>> {
        let (.., contributions) = self.contributors().find(|(key, ..)| key == plugin)?;
        Some(contributions.commands.iter().map(|command| command.id.as_str()).collect())
    }

    pub fn palette_entries(&self) -> Vec<PaletteEntry> {
        let mut entries = Vec::new();
        for (plugin, principal, contributions) in self.contributors() {
            let owner = self.label(&principal);
            let mut add = |title: String, command| {
                entries.push(PaletteEntry { plugin: plugin.clone(), owner: owner.clone(), title, command });
            };
            match &contributions.panel {
                Some(panel) if panel.title == owner => add("Open panel".into(), None),
                Some(panel) => add(format!("Open panel {}", panel.title), None),
                None => {}
            }
            for command in contributions.commands.iter().filter(|command| command.palette != Some(false)) {
                // The palette puts the plugin's name first, and many plugins' titles do so too.
                let title = command.title.strip_prefix(&format!("{owner}: ")).unwrap_or(&command.title);
                add(title.into(), Some(command.id.clone()));
            }
        }
        entries
    }

    /// Each badge, after the name of the plugin that set it.
    pub fn badges(&self) -> impl Iterator<Item = (String, &str)> {
        let badged = self.present.values().filter(|presence| !presence.badge.is_empty());
        badged.map(|presence| (presence.principal.who().name, presence.badge.as_str()))
    }

    pub fn panel(&self, caller: CallerId) -> Option<PanelView<'_>> {
        let presence = self.present.get(&caller)?;
        let contributions = match &presence.principal {
            Principal::Plugin(id) => &self.get(id).ok()?.installed().manifest.as_ref().ok()?.contributes,
            _ => &presence.registered,
        };
        let title = contributions.panel.as_ref().map_or("", |panel| &panel.title);
        Some(PanelView { caller, owner: self.label(&presence.principal), title, tree: presence.tree.as_ref() })
    }

    pub(crate) fn register(&mut self, caller: CallerId, contributions: Contributions, agenda: &mut Agenda) {
        if let Some(presence) = self.present.get_mut(&caller) {
            presence.registered = contributions;
            agenda.post(News::ToolsChanged);
            agenda.redraw();
        }
    }

    /// The earlier runs of this plugin in its pane.
    pub(crate) fn earlier_runs(&self, caller: CallerId, principal: &Principal) -> Vec<CallerId> {
        let is_same = |other: &Principal| other.is_same_as(principal) && other.own_pane() == principal.own_pane();
        self.present
            .iter()
            .filter(|(id, other)| **id != caller && is_same(&other.principal))
            .map(|(id, _)| *id)
            .collect()
    }

    pub(crate) fn set_badge(&mut self, caller: CallerId, badge: String, agenda: &mut Agenda) {
        if let Some(presence) = self.present.get_mut(&caller) {
            presence.badge = badge;
            agenda.redraw();
        }
    }

    pub(crate) fn note_gesture(&mut self, caller: CallerId, now: Time) {
        if let Some(presence) = self.present.get_mut(&caller) {
            presence.gesture = Some(now);
        }
    }

    /// When the user acted on the plugin, if they have just done so.
    pub(crate) fn recent_gesture(&self, caller: CallerId, now: Time) -> Option<Time> {
        self.present.get(&caller)?.gesture.filter(|gesture| now < *gesture + GESTURE)
    }

    /// At most one redraw per 50 ms; the latest tree wins. Returns whether it is the plugin's tree already.
    pub(crate) fn set_tree(&mut self, caller: CallerId, tree: Rc<Node>, agenda: &mut Agenda) -> bool {
        let Some(presence) = self.present.get_mut(&caller) else { return false };
        if presence.next_tree.is_none() && presence.redraws.admit(agenda.now(), REDRAW_INTERVAL) {
            presence.tree = Some(tree);
            return true;
        }
        if presence.next_tree.replace(tree).is_none() {
            agenda.after(presence.redraws.next() - agenda.now(), Timer::RedrawPanel(caller));
        }
        false
    }

    pub(crate) fn take_next_tree(&mut self, caller: CallerId) -> Option<Rc<Node>> {
        self.present.get_mut(&caller)?.next_tree.take()
    }

    pub(crate) fn take_down(&mut self, caller: CallerId, taken: Taken, agenda: &mut Agenda) {
        let Some(presence) = self.present.get_mut(&caller) else { return };
        if taken == Taken::Tools {
            if !std::mem::take(&mut presence.registered.tools).is_empty() {
                agenda.post(News::ToolsChanged);
            }
            return self.fail_tool_calls(caller, agenda);
        }
        if !std::mem::take(&mut presence.badge).is_empty() {
            agenda.redraw();
        }
        presence.tree = None;
        presence.next_tree = None;
        presence.registered.panel = None;
        presence.registered.commands.clear();
    }
}
