//! What plugins show: commands, a badge and a panel, and the user acting on them.

use super::PluginKey;
use crate::caller::{Holder, Link};
use crate::methods::ToolCall;
use crate::{CallerId, Host};
use postern_plugin::manifest::Contributions;
use postern_plugin::tree::Node;
use postern_trust::{Capability, Throttle, Time};
use serde::Serialize;
use serde_json::{Value, json};
use std::rc::Rc;

const REDRAW_INTERVAL: Time = Time::from_millis(50);
/// How long after the user acts on a plugin it may open a URL or copy text unasked.
const GESTURE: Time = Time::from_secs(10);

#[derive(Default)]
pub(crate) struct Presence {
    /// What an in-band plugin registered.
    pub registered: Contributions,
    pub badge: String,
    pub tool_calls: Vec<ToolCall>,
    tree: Option<Rc<Node>>,
    /// A tree that came too soon after the last, and takes its place shortly.
    next_tree: Option<Rc<Node>>,
    redraws: Throttle,
    /// When the user last acted on the plugin.
    gesture: Option<Time>,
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

impl Host {
    pub(crate) fn presence(&mut self, caller: CallerId) -> Option<&mut Presence> {
        self.callers.get_mut(&caller).map(|caller| &mut caller.presence)
    }

    /// Every plugin that can be used now, and what it contributes.
    pub(crate) fn contributors(&self) -> impl Iterator<Item = (PluginKey, Holder, &Contributions)> {
        let installed = self.plugins.iter().filter_map(|(id, plugin)| {
            Some((
                PluginKey::Installed(id.clone()),
                Holder::Plugin(id.clone()),
                &plugin.installed.runnable().ok()?.0.contributes,
            ))
        });
        let inband = self.callers.iter().filter(|(_, caller)| matches!(caller.link, Link::InBand(_)));
        installed.chain(
            inband.map(|(id, caller)| (PluginKey::InBand(*id), caller.holder.clone(), &caller.presence.registered)),
        )
    }

    pub fn palette_entries(&self) -> Vec<PaletteEntry> {
        let mut entries = Vec::new();
        for (plugin, holder, contributions) in self.contributors() {
            let owner = self.label(&holder);
            // The palette puts the plugin's name first, and many plugins' titles do so too.
            let without_owner = |title: &str| title.strip_prefix(&format!("{owner}: ")).unwrap_or(title).to_owned();
            let commands = contributions.commands.iter().filter(|command| command.palette != Some(false));
            let commands = commands.map(|command| (without_owner(&command.title), Some(command.id.clone())));
            let open = |title: &str| if title == owner { "Open panel".into() } else { format!("Open panel {title}") };
            let panel = contributions.panel.iter().map(|panel| (open(&panel.title), None));
            let entry =
                |(title, command)| PaletteEntry { plugin: plugin.clone(), owner: owner.clone(), title, command };
            entries.extend(panel.chain(commands).map(entry));
        }
        entries
    }

    /// Each badge, after the name of the plugin that set it.
    pub fn badges(&self) -> impl Iterator<Item = (String, &str)> {
        let badged = self.callers.values().filter(|caller| !caller.presence.badge.is_empty());
        badged.map(|caller| (caller.holder.who().0, caller.presence.badge.as_str()))
    }

    pub(crate) fn running(&mut self, plugin: &PluginKey) -> Result<CallerId, String> {
        match plugin {
            PluginKey::Installed(id) => self.start_plugin(id, true),
            PluginKey::InBand(caller) if self.is_live(*caller) => Ok(*caller),
            PluginKey::InBand(_) => Err("the plugin has gone".into()),
        }
    }

    pub fn run_command(&mut self, plugin: &PluginKey, command: &str) -> Result<(), String> {
        if let Some((.., contributions)) = self.contributors().find(|(key, ..)| key == plugin) {
            let known: Vec<&str> = contributions.commands.iter().map(|command| command.id.as_str()).collect();
            if !known.contains(&command) {
                return Err(format!("the plugin has no command {command:?}; it has {known:?}"));
            }
        }
        let caller = self.running(plugin)?;
        self.note_gesture(caller);
        self.send_event(caller, "command/execute", json!({"command": command, "args": {}}));
        Ok(())
    }

    pub fn open_panel(&mut self, plugin: &PluginKey) -> Result<(), String> {
        self.running(plugin).map(|caller| self.show_panel(caller))
    }

    pub(crate) fn show_panel(&mut self, caller: CallerId) {
        if self.panel != Some(caller) {
            self.close_panel();
            self.panel = Some(caller);
            self.send_event(caller, "panel/open", json!({}));
        }
    }

    pub fn close_panel(&mut self) {
        self.panel.take().into_iter().for_each(|caller| self.send_event(caller, "panel/close", json!({})));
        self.changed();
    }

    pub fn panel(&self) -> Option<PanelView<'_>> {
        let (id, caller) = self.callers.get_key_value(&self.panel?)?;
        let contributions = match &caller.holder {
            Holder::Plugin(plugin) => &self.plugins.get(plugin)?.installed.manifest.as_ref().ok()?.contributes,
            _ => &caller.presence.registered,
        };
        let title = contributions.panel.as_ref().map_or("", |panel| &panel.title);
        Some(PanelView { caller: *id, owner: self.label(&caller.holder), title, tree: caller.presence.tree.as_ref() })
    }

    /// The user did something in the open panel.
    pub fn panel_event(&mut self, event: UiEvent) {
        let Some(caller) = self.panel else { return };
        if event.event != "change" || event.value.is_boolean() {
            self.note_gesture(caller);
        }
        self.send_event(caller, "ui/event", json!(event));
    }

    fn note_gesture(&mut self, caller: CallerId) {
        if let Some(caller) = self.callers.get_mut(&caller) {
            caller.presence.gesture = Some(self.now);
        }
    }

    /// When the user acted on the plugin, if they have just done so.
    pub(crate) fn recent_gesture(&self, caller: CallerId) -> Option<Time> {
        self.callers.get(&caller)?.presence.gesture.filter(|gesture| self.now < *gesture + GESTURE)
    }

    /// At most one redraw per 50 ms; the latest tree wins.
    pub(crate) fn set_tree(&mut self, caller: CallerId, tree: Rc<Node>) {
        let now = self.now;
        let Some(presence) = self.presence(caller) else { return };
        if presence.next_tree.is_none() && presence.redraws.admit(now, REDRAW_INTERVAL) {
            presence.tree = Some(tree);
            if self.panel == Some(caller) {
                self.changed();
            }
        } else if presence.next_tree.replace(tree).is_none() {
            let delay = presence.redraws.next() - now;
            self.after(delay, move |host| {
                if let Some(tree) = host.presence(caller).and_then(|presence| presence.next_tree.take()) {
                    host.set_tree(caller, tree);
                }
            });
        }
    }

    pub(crate) fn clear_presence(&mut self, caller: CallerId) {
        self.take_down(caller, true, true);
    }

    /// Takes down what the caller's permissions no longer cover.
    pub(crate) fn trim_presence(&mut self, caller: CallerId) {
        let held = self.caps(caller);
        self.take_down(caller, !held.has(Capability::Ui), !held.has(Capability::McpTools));
    }

    fn take_down(&mut self, caller: CallerId, ui: bool, tools: bool) {
        let had_panel = self.panel.take_if(|open| ui && *open == caller).is_some();
        let Some(presence) = self.presence(caller) else { return };
        let mut changed = had_panel;
        if ui {
            changed |= !std::mem::take(&mut presence.badge).is_empty();
            (presence.tree, presence.next_tree, presence.registered.panel) = (None, None, None);
            presence.registered.commands.clear();
        }
        if tools {
            let had_tools = !std::mem::take(&mut presence.registered.tools).is_empty();
            self.fail_tool_calls(caller);
            if had_tools {
                self.tools_changed();
            }
        }
        if changed {
            self.changed();
        }
    }
}
