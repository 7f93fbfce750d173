//! The user's commands on the front workspace.

use super::layout::Layout;
use super::{Direction, Divider, Placement, Rect};
use crate::Host;
use postern_trust::{PaneId, cut};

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
    Focus(Direction),
    Resize(Direction, u16),
    /// Moves a divider to a column or row.
    Drag(Divider, u16),
    Zoom,
    NextLayout,
    /// Moves the focused pane to a tab of its own.
    BreakPane,
    /// Moves the tab to the next workspace.
    SendTabOn,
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
        let workspace_count = self.workspaces().len();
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
            Command::BreakPane if panes.len() > 1 => return self.break_out(focus, index),
            Command::SendTabOn if workspace_count > 1 => {
                return self.send_tab(index, position, step(index, 1, workspace_count));
            }
            Command::BreakPane | Command::SendTabOn => {}
            Command::SelectTab(number) => go_to = workspace.tabs.get(number).map(|tab| tab.focus()),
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
            Command::MoveTab(by) => workspace.tabs.swap(position, step(position, by, tab_count)),
            Command::SwapPane(by) => {
                let pair = [focus, neighbour(by)];
                tab.layout = tab
                    .layout
                    .map(&mut |pane| pair.iter().position(|one| one == pane).map_or(*pane, |at| pair[1 - at]));
            }
            Command::Resize(direction, cells) => resize(&mut tab.layout, area, focus, direction, cells),
            Command::Drag(divider, to) => tab.layout.move_divider(area, divider, to),
            Command::Zoom => tab.zoomed = !tab.zoomed && panes.len() > 1,
            Command::NextLayout => {
                (tab.layout, tab.zoomed) = (preset(&panes, tab.next_preset), false);
                tab.next_preset += 1;
            }
            Command::RenameTab(name) => {
                tab.name = Some(cut(name.trim(), 60).to_owned()).filter(|name| !name.is_empty())
            }
            Command::RenameWorkspace(name) if name.trim().is_empty() => {}
            Command::RenameWorkspace(name) => workspace.name = cut(name.trim(), 60).into(),
        }
        self.focus(go_to.unwrap_or(focus));
    }

    fn close_around(&mut self, pane: PaneId, only_tab: bool) {
        let Some((index, position)) = self.locate(pane) else { return };
        let workspace = &self.workspaces()[index];
        let panes = if only_tab { workspace.tabs[position].panes() } else { workspace.panes().collect() };
        panes.into_iter().for_each(|pane| self.close_pane(pane));
    }

    /// The old tab's grants stay behind.
    fn break_out(&mut self, pane: PaneId, index: usize) {
        self.leave_tab(pane);
        let tab = self.next_tab_id();
        self.panes.entry(pane).and_modify(|pane| pane.place.tab = tab);
        self.add_tab(index, tab, None, Layout::Leaf(pane));
        self.focus(pane);
    }

    fn send_tab(&mut self, from: usize, position: usize, to: usize) {
        let all = &mut self.workspaces.all;
        let tab = all[from].tabs.remove(position);
        let focus = tab.focus();
        all[from].recent.retain(|other| *other != tab.id);
        all[to].tabs.push(tab);
        all.retain(|workspace| !workspace.tabs.is_empty());
        self.focus(focus);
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
