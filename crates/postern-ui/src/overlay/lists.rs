//! The pickers that keys open: the palette, help, panes, workspaces and notices.

use super::{Entry, Overlay, Picker};
use crate::Ui;
use crate::config::ACTIONS;
use crate::text::{pad, wrap};
use postern_core::{Attention, Host, PaletteEntry, PluginKey, Status};
use postern_plugin::tree::Tone;

fn describe(attention: Attention) -> &'static str {
    match attention {
        Attention::None => "",
        Attention::Working => "working",
        Attention::Finished => "finished",
        Attention::NeedsUser => "needs you",
    }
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
            .also_called([row.name, row.in_tmux])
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
        let entry = |row: &'static _| {
            let crate::config::ActionRow { name, title, action, in_tmux, .. } = row;
            Entry::new(format!("{} {title}", pad(&self.config.keys_for(name).join(", "), 16)), *name, |ui, host| {
                ui.act(host, action.clone())
            })
            .also_called([name, in_tmux])
        };
        let footer = format!("{0} twice sends {0} · type to filter · Esc close", self.config.prefix);
        Overlay::Picker(Picker::new("Help", ACTIONS.iter().map(entry).collect()).with_footer(footer))
    }

    pub(crate) fn pane_picker(&self, host: &Host) -> Overlay {
        let (mut entries, mut current) = (Vec::new(), 0);
        for workspace in host.workspaces() {
            for tab in &workspace.tabs {
                for pane in tab.panes().into_iter().filter_map(|pane| host.pane(pane)) {
                    let id = pane.place.pane;
                    current = if Some(id) == self.focused_pane(host) { entries.len() } else { current };
                    let text = format!(
                        "{} {}:{}  {}",
                        workspace.name,
                        host.tab_number(tab),
                        host.tab_name(tab),
                        pane.folder().display()
                    );
                    let status =
                        if pane.status() == Status::Shell { describe(pane.attention()) } else { pane.status().name() };
                    entries.push(Entry::new(
                        text,
                        format!("{status}  {} · pane {}", pane.program_name(), id.0),
                        move |_, host| host.focus(id),
                    ));
                }
            }
        }
        Overlay::Picker(Picker::new("Panes", entries).starting_at(current))
    }

    pub(crate) fn workspace_picker(&self, host: &Host) -> Overlay {
        let entry = |workspace: &postern_core::Workspace| {
            let (id, count) = (workspace.id, workspace.tabs.len());
            let attention = workspace.tabs.iter().map(|tab| host.tab_attention(tab)).max().map_or("", describe);
            Entry::new(
                &workspace.name,
                format!("{attention}  {}", postern_trust::counted(count, "tab")),
                move |_, host| host.set_front(id),
            )
        };
        let new = Entry::new("New workspace…", "", |ui, host| ui.act_by_name(host, "new-workspace"));
        let current = host.workspaces().iter().position(|workspace| Some(workspace.id) == self.workspace).unwrap_or(0);
        Overlay::Picker(
            Picker::new("Workspaces", host.workspaces().iter().map(entry).chain([new]).collect()).starting_at(current),
        )
    }

    pub(crate) fn notices(&self, host: &Host) -> Overlay {
        let width = usize::from(self.frame.size.cols).clamp(20, 76) - 8;
        let lines = host.notices().rev().flat_map(|notice| {
            let source = if notice.source.is_empty() { "Postern" } else { &notice.source };
            let lines = wrap(&format!("{source}: {}", notice.text), width).into_iter().enumerate();
            lines.map(|(index, line)| if index == 0 { line } else { format!("  {line}") })
        });
        let entries = lines.map(|line| Entry::new(line, "", |_, _| {})).collect();
        Overlay::Picker(Picker::new("Notices, newest first", entries).with_footer("type to filter · Esc close".into()))
    }
}
