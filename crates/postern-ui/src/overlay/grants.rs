//! The subjects of the Plugins page: installed plugins and grants, what each shows, and what can be done to it.

use super::{AuditEntry, Deed, Entry, Overlay, Picker, Prompt, project};
use crate::Ui;
use crate::card::{capability, card};
use crate::dialog::access::short_path;
use crate::dialog::program_name;
use crate::text::{Lines, labelled, paragraph};
use crate::theme::{BOLD, PLAIN, Theme};
use postern_core::{Host, Invocation, Plugin, PluginKey};
use postern_plugin::registry::PluginChange;
use postern_plugin::tree::Tone;
use postern_trust::{Allowance, Caps, GrantChange, GrantKey, Permission, Permissions, SavedGrant, Who, cut};
use ratatui::text::Line;
use serde_json::json;
use std::collections::BTreeSet;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Subject {
    Plugin(String),
    Grant(GrantKey),
    /// What the confined panes of the project at this path may reach.
    Project(String),
    Everything,
}

/// A button: its key, its label, and what it does.
pub(super) type Button = (char, &'static str, Deed);

fn plugin<'a>(host: &'a Host, id: &str) -> Option<&'a Plugin> {
    host.plugins().get(id).ok()
}

/// Each allowance under a key, after the words for how long it lasts.
fn allowances<'a>(host: &'a Host, key: &GrantKey) -> Vec<(String, &'a Allowance)> {
    let saved = if let Some(SavedGrant::Always(all)) = host.consent().broker().saved().grants.get(key) {
        &all[..]
    } else {
        &[]
    };
    let live = host.consent().broker().live().iter().filter(|grant| grant.key() == *key).map(|grant| {
        let mux = host.mux();
        let tab = grant.tab.and_then(|tab| mux.tab(tab).ok());
        let tab = tab.and_then(|tab| {
            Some(format!(" in tab {} of {}", mux.tab_number(tab), mux.workspace(tab.workspace()).ok()?.name()))
        });
        (format!("Live{}, {}", tab.unwrap_or_default(), grant.origin), &grant.allowance)
    });
    saved.iter().map(|allowance| ("Saved".into(), allowance)).chain(live).collect()
}

impl Subject {
    pub fn all(host: &Host) -> Vec<Self> {
        let live = host.consent().broker().live().iter().map(postern_trust::LiveGrant::key);
        let confined = host.consent().broker().confined_panes().values().map(postern_trust::PaneAccess::key);
        let keys: BTreeSet<GrantKey> =
            host.consent().broker().saved().grants.keys().cloned().chain(live).chain(confined).collect();
        let subject = |key: GrantKey| key.project().map_or(Self::Grant(key.clone()), |path| Self::Project(path.into()));
        let plugins = host.plugins().installed().map(|plugin| Self::Plugin(plugin.installed().id.clone()));
        let (projects, others): (Vec<_>, Vec<_>) = keys.into_iter().partition(|key| key.project().is_some());
        plugins.chain(others.into_iter().chain(projects).map(subject)).chain([Self::Everything]).collect()
    }

    /// Its name in the list, and its state in a word.
    pub fn summary(&self, host: &Host) -> (String, String) {
        match self {
            Self::Plugin(id) => plugin(host, id).map_or_else(Default::default, |plugin| {
                (plugin.installed().name().into(), plugin.state().split(':').next().unwrap_or_default().into())
            }),
            Self::Grant(key) => {
                let state = match host.consent().broker().saved().grants.get(key) {
                    Some(SavedGrant::Never) => "never",
                    Some(SavedGrant::Always(_)) => "always",
                    None => "this tab",
                };
                (key.host().map_or(key.name().into(), |host| format!("{} {host}", key.name())), state.into())
            }
            Self::Project(path) => (postern_trust::visible(GrantKey::of_project(path).name()), "confined".into()),
            Self::Everything => ("Audit log".into(), String::new()),
        }
    }

    pub fn is_behind(&self, entry: &AuditEntry) -> bool {
        let (who, origin) = (&entry.record.who, entry.record.origin.as_str());
        match self {
            Self::Plugin(id) => who == id && matches!(origin, "installed" | "user" | "link"),
            Self::Grant(key) if *who == key.to_string() => true,
            Self::Grant(key) => {
                who == key.name()
                    && origin.strip_prefix("ssh ") == key.host()
                    && !matches!(origin, "installed" | "owner")
            }
            Self::Project(path) => {
                *who == GrantKey::of_project(path).to_string() || origin == Who::confined_origin(path)
            }
            Self::Everything => true,
        }
    }

    pub fn details(&self, host: &Host, audit: &[AuditEntry], theme: &Theme, width: usize) -> Lines {
        let mut lines = Vec::new();
        match self {
            Self::Plugin(id) => {
                let Some(plugin) = plugin(host, id) else { return lines };
                let (state, problem) = (plugin.state(), host.settings().sandbox_problem.as_deref());
                let tone =
                    if state.contains(':') || plugin.installed().needs_consent() { Tone::Error } else { Tone::Info };
                lines.extend(paragraph(&format!("Status: {}", cut(&state, 500)), theme.tone(tone).bold(), width));
                lines.push(Line::default());
                lines.extend(
                    plugin.installed().manifest.iter().flat_map(|manifest| {
                        card(manifest, plugin.installed().consent.as_ref(), problem, theme, width)
                    }),
                );
            }
            Self::Grant(key) => {
                lines.extend(paragraph(key.name(), BOLD, width));
                lines.extend(paragraph(&format!("Grant key: {key}"), theme.muted(), width));
                if host.consent().broker().saved().grants.get(key) == Some(&SavedGrant::Never) {
                    lines.extend(paragraph("\nNever: every request under this name is refused.", PLAIN, width));
                }
                for (lasts, allowance) in allowances(host, key) {
                    lines.extend(paragraph(&format!("\n{lasts}"), theme.tone(Tone::Info), width));
                    lines.extend(
                        allowance
                            .program
                            .iter()
                            .flat_map(|program| paragraph(&program_name(program, host), theme.muted(), width)),
                    );
                    if let Some(project) = &allowance.confined_to {
                        lines.extend(paragraph(
                            &format!("Confined to {}", short_path(project, host)),
                            theme.muted(),
                            width,
                        ));
                    }
                    for key in &allowance.host_keys {
                        lines.extend(paragraph(&format!("Host key {key}"), theme.muted(), width));
                    }
                    lines.extend(
                        allowance.caps.iter().flat_map(|one| capability(one.capability, &one.meaning(), theme, width)),
                    );
                }
            }
            Self::Project(path) => return project::details(path, host, theme, width),
            Self::Everything => return lines,
        }
        let calls = |name: &str| -> u64 {
            let uses = |entry: &&AuditEntry| {
                entry.record.allowed && entry.record.action.contains('/') && entry.record.capabilities == [name]
            };
            audit.iter().filter(|entry| self.is_behind(entry)).filter(uses).map(|entry| entry.count).sum()
        };
        let used: Vec<String> = Caps::ALL
            .names()
            .into_iter()
            .map(|name| (name, calls(name)))
            .filter(|used| used.1 > 0)
            .map(|(name, count)| format!("{name} ×{count}"))
            .collect();
        lines.push(Line::default());
        lines.extend(labelled(
            "Recently used: ".into(),
            &if used.is_empty() { "nothing".into() } else { used.join(", ") },
            theme.muted(),
            width,
        ));
        lines
    }

    pub fn buttons(&self, host: &Host) -> Vec<Button> {
        match self {
            Self::Plugin(id) => plugin(host, id).map(plugin_buttons).unwrap_or_default(),
            Self::Grant(key) => {
                let change = |change: GrantChange| {
                    move |ui: &mut Ui, host: &mut Host| {
                        ui.invoke(host, Invocation::of("grants/change", json!({"change": change})))
                    }
                };
                let held = allowances(host, key)
                    .iter()
                    .fold(Permissions::default(), |all, (_, allowance)| all.with(&allowance.caps));
                let entry = |one: Permission| {
                    let revoke = GrantChange::Revoke(key.clone(), Some([one.clone()].into_iter().collect()));
                    Entry::new(one.meaning(), one.capability.name(), change(revoke))
                };
                let mut buttons = Vec::from_iter(permissions_button(held.iter().map(entry).collect()));
                buttons.push(('f', "Forget", Box::new(change(GrantChange::Revoke(key.clone(), None)))));
                if !held.is_empty() {
                    buttons.push(('n', "Never", Box::new(change(GrantChange::Never(key.clone())))));
                }
                buttons
            }
            Self::Project(path) => project::buttons(path, host),
            Self::Everything => Vec::new(),
        }
    }
}

pub(super) fn permissions_button(entries: Vec<Entry>) -> Option<Button> {
    let any = !entries.is_empty();
    let open = move |ui: &mut Ui, _: &mut Host| {
        ui.overlays.push(Overlay::Picker(Picker::new("Revoke one permission", entries)))
    };
    any.then(|| ('x', "Revoke…", Box::new(open) as Deed))
}

fn plugin_buttons(plugin: &Plugin) -> Vec<Button> {
    let change = |change: PluginChange| {
        move |ui: &mut Ui, host: &mut Host| ui.invoke(host, Invocation::of("plugin/change", json!({"change": change})))
    };
    let (id, mut buttons) = (|| plugin.installed().id.clone(), Vec::<Button>::new());
    let with_id = |deed: fn(&mut Ui, &mut Host, String)| -> Deed {
        let id = id();
        Box::new(move |ui, host| deed(ui, host, id))
    };
    if plugin.installed().needs_consent() {
        buttons.push(('i', "Review and accept", with_id(|ui, host, id| ui.review(host, &id))));
    }
    if let (Ok(manifest), Some(consent), false) =
        (&plugin.installed().manifest, &plugin.installed().consent, plugin.installed().needs_consent())
    {
        let (key, label) = if consent.enabled { ('d', "Disable") } else { ('e', "Enable") };
        buttons.push((key, label, Box::new(change(PluginChange::Enable { id: id(), enabled: !consent.enabled }))));
        if consent.enabled {
            buttons.push((
                'r',
                "Restart",
                with_id(|ui, host, id| ui.invoke(host, Invocation::of("plugin/restart", json!({"plugin": id})))),
            ));
        }
        if consent.enabled && manifest.contributes.panel.is_some() {
            let open = |ui: &mut Ui, host: &mut Host, id| {
                ui.overlays.clear();
                ui.enter_panel(host, &PluginKey::Installed(id));
            };
            buttons.push(('o', "Open", with_id(open)));
        }
        let entry = |one: postern_trust::Capability| match consent.revoked.has(one) {
            true => Entry::new(
                format!("Give back: {}", one.meaning()),
                one.name(),
                change(PluginChange::GiveBack { id: id(), caps: one.into() }),
            ),
            false => Entry::new(one.meaning(), one.name(), change(PluginChange::Revoke { id: id(), caps: one.into() })),
        };
        buttons.extend(permissions_button(manifest.caps().iter().map(entry).collect()));
    }
    let confirm = Prompt::yes_or_no(
        format!("Uninstall {}? Its data folder stays.", id()),
        change(PluginChange::Uninstall { id: id() }),
    );
    buttons.push(('u', "Uninstall", Box::new(|ui, _| ui.overlays.push(Overlay::Prompt(confirm)))));
    buttons
}

impl Ui {
    fn review(&mut self, host: &mut Host, id: &str) {
        self.typing = postern_trust::TypingSpell::default();
        host.offer_card(id);
    }
}
