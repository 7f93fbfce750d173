//! The pickers that keys open: help, panes, workspaces and notices.

use super::{Entry, Overlay, Picker};
use crate::Ui;
use crate::input::Chosen;
use crate::text::{fit, pad, wrap};
use postern_core::{Action, Attention, Host, Invocation, Status, actions};
use postern_mux::Workspace;
use postern_trust::{PaneId, counted};
use serde_json::json;

/// How many of the last lines of a command's output are listed.
const PRINTOUT_LINES: usize = 10_000;

fn describe(attention: Attention) -> &'static str {
    match attention {
        Attention::None => "",
        Attention::Working => "working",
        Attention::Finished => "finished",
        Attention::NeedsUser => "needs you",
    }
}

/// An agent goes by its title too, which says what it is working on.
fn pane_entries(
    host: &Host,
    except: Option<PaneId>,
    chosen: impl Fn(&mut Ui, &mut Host, PaneId) + Clone + 'static,
) -> Vec<Entry> {
    let (desk, mux) = (host.desk(), host.mux());
    let mut entries = Vec::new();
    for (workspace, tab) in mux.workspaces().flat_map(|one| mux.tabs_in(one).map(move |tab| (one, tab))) {
        for pane in tab.panes().into_iter().filter(|id| Some(*id) != except).filter_map(|id| desk.pane(id)) {
            let id = pane.id();
            let mut text = format!("{} {}:{}", workspace.name(), mux.tab_number(tab), desk.tab_name(tab));
            if pane.agent().is_some() && pane.title() != pane.program_name() {
                text += &format!("  {}", fit(pane.title(), 40));
            }
            let status = if pane.status() == Status::Shell { describe(pane.attention()) } else { pane.status().name() };
            let note = format!("{status}  {} · pane {}", pane.program_name(), id.0);
            let chosen = chosen.clone();
            entries.push(Entry::new(format!("{text}  {}", pane.folder().display()), note, move |ui, host| {
                chosen(ui, host, id)
            }));
        }
    }
    entries
}

fn workspace_entry(
    host: &Host,
    workspace: &Workspace,
    chosen: impl FnOnce(&mut Ui, &mut Host, &str) + 'static,
) -> Entry {
    let name = workspace.name().to_owned();
    let attention = host.mux().tabs_in(workspace).map(|tab| host.attention(tab)).max().map_or("", describe);
    let note = format!("{attention}  {}", counted(workspace.tabs().len(), "tab"));
    Entry::new(workspace.name(), note, move |ui, host| chosen(ui, host, &name))
}

impl Ui {
    pub(crate) fn help(&self) -> Overlay {
        let is_narrow = self.frame.size.cols < 70;
        let entry = |action: &'static Action| {
            let keys = pad(&self.config.keys_for(action.name).join(", "), if is_narrow { 11 } else { 16 });
            Entry::for_action(format!("{keys} {}", action.title), if is_narrow { "" } else { action.name }, action)
        };
        let footer = format!("{0} twice sends {0} · type to filter · Esc close", self.config.prefix);
        Overlay::Picker(Picker::new("Help", actions().map(entry).collect()).with_footer(footer))
    }

    pub(crate) fn pane_picker(&self, host: &Host) -> Overlay {
        let mut panes = host.mux().workspaces().flat_map(|workspace| host.mux().panes_in(workspace));
        let current = panes.position(|pane| Some(pane) == self.focused_pane(host)).unwrap_or(0);
        Overlay::Picker(Picker::new("Panes", pane_entries(host, None, Self::focus)).starting_at(current))
    }

    pub(crate) fn join_picker(&self, host: &Host, chosen: Chosen) -> Overlay {
        let entries = pane_entries(host, self.focused_pane(host), move |ui, host, pane| {
            chosen.run(ui, host, &pane.0.to_string())
        });
        Overlay::Picker(Picker::new("Move this pane beside", entries))
    }

    pub(crate) fn workspace_picker(&self, host: &Host) -> Overlay {
        let switch = |ui: &mut Ui, host: &mut Host, name: &str| {
            ui.invoke(host, Invocation::of("workspace/switch", json!({"name": name})))
        };
        let entries = host.mux().workspaces().map(|workspace| workspace_entry(host, workspace, switch));
        let new = Entry::new("New workspace…", "", |ui, host| ui.act_by_name(host, "new-workspace"));
        let here = self.workspace(host).map(Workspace::id);
        let current = host.mux().workspaces().position(|workspace| Some(workspace.id()) == here).unwrap_or(0);
        Overlay::Picker(Picker::new("Workspaces", entries.chain([new]).collect()).starting_at(current))
    }

    pub(crate) fn send_tab_picker(&self, host: &Host, chosen: Chosen) -> Overlay {
        let here = self.workspace(host).map(Workspace::id);
        let mut entries = Vec::new();
        for other in host.mux().workspaces().filter(|workspace| Some(workspace.id()) != here) {
            let chosen = chosen.clone();
            entries.push(workspace_entry(host, other, move |ui, host, name| chosen.run(ui, host, name)));
        }
        entries.push(Entry::new("A new workspace", "", move |ui, host| chosen.run(ui, host, "")));
        Overlay::Picker(Picker::new("Move this tab to", entries))
    }

    pub(crate) fn notices(&self, host: &Host) -> Overlay {
        self.printout("Notices, newest first", host.screens().notices(self.view).rev())
    }

    /// Lines to read. Those that are too long go on, indented.
    pub(crate) fn printout<'a>(&self, title: &str, lines: impl DoubleEndedIterator<Item = &'a str>) -> Overlay {
        let width = usize::from(self.frame.size.cols).clamp(20, 76) - 8;
        let last: Vec<&str> = lines.rev().take(PRINTOUT_LINES).collect();
        let rows = last.into_iter().rev().flat_map(|line| {
            let rows = wrap(line, width).into_iter().enumerate();
            rows.map(|(index, row)| if index == 0 { row } else { format!("  {row}") })
        });
        let entries = rows.map(|row| Entry::new(row, "", |_, _| {})).collect();
        Overlay::Picker(Picker::new(title, entries).with_footer("type to filter · Esc close".into()))
    }
}
