//! The user's commands on the front workspace.

use super::layout::Layout;
use super::{Direction, Divider, Placement, Rect, WorkspaceId, short_name};
use crate::Host;
use postern_plugin::tree::Tone;
use postern_trust::PaneId;

#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    NewTab,
    NewWorkspace(Option<String>),
    Split(Direction),
    SelectTab(usize),
    /// Each of these steps forward or back by that many, going round at the ends.
    CycleTab(isize),
    CyclePane(isize),
    CycleWorkspace(isize),
    MoveTab(isize),
    SwapPane(isize),
    LastTab,
    LastPane,
    LastWorkspace,
    Focus(Direction),
    Resize(Direction, u16),
    /// Moves a divider to a column or row.
    Drag(Divider, u16),
    Zoom,
    /// Side by side, stacked, one large beside the rest, or tiled; with `None`, the next of those.
    Arrange(Option<usize>),
    /// Moves each pane to the place of the one before it.
    RotatePanes,
    Synchronize,
    ClearHistory,
    /// Moves the focused pane to a tab of its own.
    BreakPane,
    /// Moves the focused pane beside this one.
    JoinPane(PaneId),
    /// Moves the tab to this workspace, or to a new one.
    SendTab(Option<WorkspaceId>),
    /// An empty name lets the tab go by its program again.
    RenameTab(String),
    RenameWorkspace(String),
    ClosePane(PaneId),
    /// The tab, or the workspace, that holds this pane.
    CloseTab(PaneId),
    CloseWorkspace(PaneId),
}

fn step(from: usize, by: isize, len: usize) -> usize {
    (from as isize + by).rem_euclid(len as isize) as usize
}

impl Host {
    pub fn run(&mut self, command: Command) {
        let Some((focus, (index, position))) = self.focused_pane().and_then(|pane| Some((pane, self.locate(pane)?)))
        else {
            return;
        };
        if let Some(problem) = self.obstacle(&command) {
            return self.notify("", &problem, Tone::Warning);
        }
        let (workspace_count, first_tab) = (self.workspaces().len(), self.settings.first_tab);
        let workspace = &mut self.workspaces.all[index];
        let (area, id, tab_count) = (workspace.area(), workspace.id, workspace.tabs.len());
        let tab = &mut workspace.tabs[position];
        let panes = tab.panes();
        let neighbour = |by| panes[step(panes.iter().position(|pane| *pane == focus).unwrap_or(0), by, panes.len())];
        let mut go_to = None;
        match command {
            Command::NewTab => return self.open_for_user(Placement::Tab(id)),
            Command::NewWorkspace(name) => return self.open_for_user(Placement::Workspace { name, size: None }),
            Command::Split(direction) => {
                return self.open_for_user(Placement::Split { of: focus, across: direction.is_across() });
            }
            Command::ClosePane(pane) => return self.close_pane(pane),
            Command::CloseTab(pane) | Command::CloseWorkspace(pane) => {
                return self.close_around(pane, command == Command::CloseTab(pane));
            }
            Command::BreakPane => return self.break_out(focus, index),
            Command::JoinPane(other) => return self.join(focus, other),
            Command::SendTab(None) => {
                let folder = workspace.folder.clone();
                let new = self.add_workspace(None, folder, None, None);
                return self.send_tab(index, position, new);
            }
            Command::SendTab(Some(to)) => {
                let to = self.workspaces().iter().position(|workspace| workspace.id == to);
                return to.into_iter().for_each(|to| self.send_tab(index, position, to));
            }
            Command::SelectTab(number) => {
                go_to = workspace.tabs.iter().find(|tab| tab.slot + first_tab == number).map(|tab| tab.focus())
            }
            Command::LastWorkspace => {
                go_to = self.workspaces.previous_front.and_then(|id| Some(self.workspace(id)?.tab().focus()))
            }
            Command::CycleTab(by) => go_to = Some(workspace.tabs[step(position, by, tab_count)].focus()),
            Command::CyclePane(by) => go_to = Some(neighbour(by)),
            Command::CycleWorkspace(by) => {
                go_to = Some(self.workspaces()[step(index, by, workspace_count)].tab().focus())
            }
            Command::LastTab => {
                let last = workspace.recent.iter().nth_back(1);
                go_to = workspace.tabs.iter().find(|tab| Some(&tab.id) == last).map(|tab| tab.focus());
            }
            Command::LastPane => go_to = tab.recent.iter().nth_back(1).copied(),
            Command::Focus(direction) => go_to = pane_towards(&tab.layout.place(area).0, &tab.recent, direction),
            Command::MoveTab(by) => {
                let (tabs, other) = (&mut workspace.tabs, step(position, by, tab_count));
                (tabs[position].slot, tabs[other].slot) = (tabs[other].slot, tabs[position].slot);
                tabs.swap(position, other);
            }
            Command::SwapPane(by) => {
                let pair = [focus, neighbour(by)];
                tab.layout = tab
                    .layout
                    .map(&mut |pane| pair.iter().position(|one| one == pane).map_or(*pane, |at| pair[1 - at]));
            }
            Command::Resize(direction, cells) => resize(&mut tab.layout, area, focus, direction, cells),
            Command::Drag(divider, to) => tab.layout.move_divider(area, divider, to),
            Command::Zoom => tab.zoomed = !tab.zoomed && panes.len() > 1,
            Command::Arrange(number) => {
                let number = number.unwrap_or(tab.next_preset);
                (tab.layout, tab.zoomed, tab.next_preset) = (preset(&panes, number), false, number + 1);
            }
            Command::RotatePanes => {
                let mut next = panes.iter().cycle().skip(1);
                tab.layout = tab.layout.map(&mut |pane| *next.next().unwrap_or(pane));
                go_to = Some(neighbour(1));
            }
            Command::Synchronize => tab.synchronized = !tab.synchronized,
            Command::ClearHistory => {
                self.panes.get_mut(&focus).into_iter().for_each(|pane| pane.terminal.clear_history())
            }
            Command::RenameTab(name) => return self.rename_tab(focus, &name),
            Command::RenameWorkspace(name) if name.trim().is_empty() => {}
            Command::RenameWorkspace(name) => workspace.name = short_name(&name).into(),
        }
        self.focus(go_to.unwrap_or(focus));
    }

    pub(crate) fn rename_tab(&mut self, pane: PaneId, name: &str) {
        let Some((index, position)) = self.locate(pane) else { return };
        self.workspaces.all[index].tabs[position].name =
            Some(short_name(name).into()).filter(|name: &String| !name.is_empty());
        self.layout_changed();
    }

    /// Why the command cannot be carried out, if it cannot.
    fn obstacle(&self, command: &Command) -> Option<String> {
        let front = self.front_workspace()?;
        let taken = |name: &str| format!("there is already a workspace called {}", short_name(name));
        match command {
            Command::NewWorkspace(Some(name)) => self.workspace_named(name).map(|_| taken(name)),
            Command::RenameWorkspace(name) => {
                self.workspace_named(name).filter(|id| *id != front.id).map(|_| taken(name))
            }
            Command::BreakPane if front.tab().recent.len() == 1 => Some("this pane has its tab to itself".into()),
            _ => None,
        }
    }

    fn close_around(&mut self, pane: PaneId, only_tab: bool) {
        let Some((index, position)) = self.locate(pane) else { return };
        let workspace = &self.workspaces()[index];
        let panes = if only_tab { workspace.tabs[position].panes() } else { workspace.panes().collect() };
        panes.into_iter().for_each(|pane| self.close_pane(pane));
    }
}

/// Of the panes that touch the focused one on that side, the one used last. At the edge it goes round.
fn pane_towards(areas: &[(PaneId, Rect)], recent: &[PaneId], direction: Direction) -> Option<PaneId> {
    // Each area as its span along the direction and its span across it.
    let spans = |pane: &PaneId| {
        let area = areas.iter().find(|(other, _)| other == pane)?.1;
        let (xs, ys) = (area.x..area.x + area.width, area.y..area.y + area.height);
        Some(if direction.is_across() { (xs, ys) } else { (ys, xs) })
    };
    let (along, side) = spans(recent.last()?)?;
    let end = recent.iter().filter_map(spans).map(|(along, _)| along.end).max()?;
    recent.iter().rev().skip(1).copied().find(|pane| {
        spans(pane).is_some_and(|(other, other_side)| {
            let (before, after) = if direction.is_forward() { (&along, &other) } else { (&other, &along) };
            (before.end + 1) % (end + 1) == after.start && other_side.start < side.end && side.start < other_side.end
        })
    })
}

/// Moves the pane's right or lower edge, or the opposite one if that is the tab's, as tmux does.
fn resize(layout: &mut Layout<PaneId>, area: Rect, pane: PaneId, direction: Direction, cells: u16) {
    let (areas, dividers) = layout.place(area);
    let Some((_, at)) = areas.into_iter().find(|(other, _)| *other == pane) else { return };
    let across = direction.is_across();
    let edges = match across {
        true => [(at.x + at.width, at.y), (at.x.wrapping_sub(1), at.y)],
        false => [(at.x, at.y + at.height), (at.x, at.y.wrapping_sub(1))],
    };
    let on_edge = |(x, y)| dividers.iter().find(|divider| divider.across == across && divider.line.contains(x, y));
    if let Some(divider) = edges.into_iter().find_map(on_edge) {
        let from = if across { divider.line.x } else { divider.line.y };
        layout.move_divider(
            area,
            *divider,
            if direction.is_forward() { from + cells } else { from.saturating_sub(cells) },
        );
    }
}

/// Side by side, stacked, one large beside the rest, and tiled.
fn preset(panes: &[PaneId], number: usize) -> Layout<PaneId> {
    let leaves: Vec<Layout<PaneId>> = panes.iter().copied().map(Layout::Leaf).collect();
    match (number % 4, &leaves[..]) {
        (1, _) => Layout::even(&leaves, false),
        (2, [main, rest @ ..]) if !rest.is_empty() => Layout::even(&[main.clone(), Layout::even(rest, false)], true),
        (3, _) => {
            let rows: Vec<_> =
                leaves.chunks((leaves.len() - 1).isqrt() + 1).map(|row| Layout::even(row, true)).collect();
            Layout::even(&rows, false)
        }
        _ => Layout::even(&leaves, true),
    }
}
