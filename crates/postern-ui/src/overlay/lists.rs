//! The pickers that keys open: the palette, help, panes, workspaces and notices.

use super::{Entry, Overlay, Picker};
use crate::Ui;
use crate::config::{ACTIONS, ActionRow};
use crate::text::{fit, pad, wrap};
use postern_core::{Attention, Command, Host, PaletteEntry, PluginKey, Status, Workspace, WorkspaceId};
use postern_plugin::tree::Tone;
use postern_trust::PaneId;

fn describe(attention: Attention) -> &'static str {
    match attention {
        Attention::None => "",
        Attention::Working => "working",
        Attention::Finished => "finished",
        Attention::NeedsUser => "needs you",
    }
}

/// An agent goes by its title too, which says what it is working on.
fn pane_entries(host: &Host, except: Option<PaneId>, chosen: fn(&mut Host, PaneId)) -> Vec<Entry> {
    let mut entries = Vec::new();
    for (workspace, tab) in host.workspaces().iter().flat_map(|one| one.tabs.iter().map(move |tab| (one, tab))) {
        for pane in tab.panes().into_iter().filter(|id| Some(*id) != except).filter_map(|id| host.pane(id)) {
            let (id, mut text) =
                (pane.place.pane, format!("{} {}:{}", workspace.name, host.tab_number(tab), host.tab_name(tab)));
            if pane.agent().is_some() && pane.title() != pane.program_name() {
                text += &format!("  {}", fit(pane.title(), 40));
            }
            let status = if pane.status() == Status::Shell { describe(pane.attention()) } else { pane.status().name() };
            let note = format!("{status}  {} · pane {}", pane.program_name(), id.0);
            entries.push(Entry::new(format!("{text}  {}", pane.folder().display()), note, move |_, host| {
                chosen(host, id)
            }));
        }
    }
    entries
}

fn workspace_entry(host: &Host, workspace: &Workspace, chosen: fn(&mut Host, WorkspaceId)) -> Entry {
    let (id, tabs) = (workspace.id, postern_trust::counted(workspace.tabs.len(), "tab"));
    let attention = workspace.tabs.iter().map(|tab| host.tab_attention(tab)).max().map_or("", describe);
    Entry::new(&workspace.name, format!("{attention}  {tabs}"), move |_, host| chosen(host, id))
}

impl Ui {
    pub(crate) fn palette(&self, host: &Host) -> Overlay {
        let from_plugin = |PaletteEntry { plugin, owner, title, command }| {
            Entry::new(format!("{owner}: {title}"), "plugin", move |ui, host| match command {
                Some(command) => host
                    .run_command(&plugin, &command)
                    .err()
                    .into_iter()
                    .for_each(|problem| host.notify("", &problem, Tone::Error)),
                None => ui.open_panel(host, &plugin),
            })
        };
        let own = ACTIONS.iter().filter(|row| row.name != "palette").map(|row| {
            Entry::new(row.title, self.config.keys_for(row.name).join(", "), |ui, host| {
                ui.act(host, row.action.clone())
            })
            .also_called(row.names())
        });
        Overlay::Picker(Picker::new(
            "Commands",
            host.palette_entries().into_iter().map(from_plugin).chain(own).collect(),
        ))
    }

    /// The user asked for it, so the panel takes the keyboard.
    pub(crate) fn open_panel(&mut self, host: &mut Host, plugin: &PluginKey) {
        match host.open_panel(plugin) {
            Ok(()) => self.panel.focus_for(host),
            Err(problem) => host.notify("", &problem, Tone::Error),
        }
    }

    pub(crate) fn help(&self) -> Overlay {
        let narrow = self.frame.size.cols < 70;
        let entry = |row: &'static ActionRow| {
            let ActionRow { name, title, action, .. } = row;
            let keys = pad(&self.config.keys_for(name).join(", "), if narrow { 11 } else { 16 });
            Entry::new(format!("{keys} {title}"), if narrow { "" } else { name }, |ui, host| {
                ui.act(host, action.clone())
            })
            .also_called(row.names())
        };
        let footer = format!("{0} twice sends {0} · type to filter · Esc close", self.config.prefix);
        Overlay::Picker(Picker::new("Help", ACTIONS.iter().map(entry).collect()).with_footer(footer))
    }

    pub(crate) fn pane_picker(&self, host: &Host) -> Overlay {
        let panes = || host.workspaces().iter().flat_map(Workspace::panes);
        let current = panes().position(|pane| Some(pane) == self.focused_pane(host)).unwrap_or(0);
        Overlay::Picker(Picker::new("Panes", pane_entries(host, None, Host::focus)).starting_at(current))
    }

    pub(crate) fn join_picker(&self, host: &Host) -> Overlay {
        let entries = pane_entries(host, self.focused_pane(host), |host, pane| host.run(Command::JoinPane(pane)));
        Overlay::Picker(Picker::new("Move this pane beside", entries))
    }

    pub(crate) fn workspace_picker(&self, host: &Host) -> Overlay {
        let entries = host.workspaces().iter().map(|workspace| workspace_entry(host, workspace, Host::set_front));
        let new = Entry::new("New workspace…", "", |ui, host| ui.act_by_name(host, "new-workspace"));
        let current = host.workspaces().iter().position(|workspace| Some(workspace.id) == self.workspace).unwrap_or(0);
        Overlay::Picker(Picker::new("Workspaces", entries.chain([new]).collect()).starting_at(current))
    }

    pub(crate) fn send_tab_picker(&self, host: &Host) -> Overlay {
        let others = host.workspaces().iter().filter(|workspace| Some(workspace.id) != self.workspace);
        let entries = others.map(|other| workspace_entry(host, other, |host, id| host.run(Command::SendTab(Some(id)))));
        let new = Entry::new("A new workspace", "", |_, host| host.run(Command::SendTab(None)));
        Overlay::Picker(Picker::new("Move this tab to", entries.chain([new]).collect()))
    }

    pub(crate) fn notices(&self, host: &Host) -> Overlay {
        let width = usize::from(self.frame.size.cols).clamp(20, 76) - 8;
        let lines = host.notices().rev().flat_map(|notice| {
            let lines = wrap(notice, width).into_iter().enumerate();
            lines.map(|(index, line)| if index == 0 { line } else { format!("  {line}") })
        });
        let entries = lines.map(|line| Entry::new(line, "", |_, _| {})).collect();
        Overlay::Picker(Picker::new("Notices, newest first", entries).with_footer("type to filter · Esc close".into()))
    }
}
