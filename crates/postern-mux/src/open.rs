//! Opening and closing panes, and with them tabs and workspaces. What is opened is in the background.

use crate::layout::Layout;
use crate::{
    Axis, Claim, Direction, Error, Event, Mux, PANE_LIMIT, PANES_PER_TAB, Pane, Rect, Result, Tab, Workspace,
    WorkspaceId, checked_name,
};
use postern_base::{PaneId, TabId};
use postern_vt::{Size, Terminal};
use std::path::PathBuf;

/// Where a new pane goes.
#[derive(Clone, Debug)]
pub enum Placement {
    Split(Split),
    Tab(WorkspaceId),
    Workspace(NewWorkspace),
}

/// A place on one side of a pane, taken from that pane's room.
#[derive(Clone, Copy, Debug)]
pub struct Split {
    pub of: PaneId,
    pub side: Direction,
    pub share: Share,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Share {
    #[default]
    Half,
    Cells(u16),
    Percent(u16),
}

#[derive(Clone, Debug, Default)]
pub struct NewWorkspace {
    /// With none, it is numbered.
    pub name: Option<String>,
    pub claim: Option<Claim>,
    /// Until a view shows it. With none, it has that of the view last used.
    pub size: Option<Size>,
}

impl Split {
    /// What takes the place of the pane that is split, which has this area.
    pub(crate) fn layout(self, area: Rect, new: PaneId) -> Result<Layout<PaneId>> {
        let axis = self.side.axis();
        let length = area.length(axis);
        if length < 3 {
            return Err(Error::NoRoomToSplit);
        }
        let cells = match self.share {
            Share::Half => None,
            Share::Cells(cells) => Some(cells),
            Share::Percent(percent @ 1..100) => {
                Some(((u32::from(length) * u32::from(percent) / 100) as u16).clamp(1, length - 2))
            }
            Share::Percent(_) => return Err(Error::SizeDoesNotFit),
        };
        let ratio = match cells {
            None => 0.5,
            Some(cells) if !(1..=length - 2).contains(&cells) => return Err(Error::SizeDoesNotFit),
            Some(cells) if self.side.is_forward() => area.ratio_for(axis, length - 1 - cells),
            Some(cells) => area.ratio_for(axis, cells),
        };
        let (first, second) = if self.side.is_forward() { (self.of, new) } else { (new, self.of) };
        Ok(Layout::pair(axis, ratio, Layout::Leaf(first), Layout::Leaf(second)))
    }
}

impl Mux {
    /// `tab_name` is for a placement that makes a tab.
    pub fn open(&mut self, placement: Placement, folder: PathBuf, tab_name: &str) -> Result<PaneId> {
        if self.panes.len() >= PANE_LIMIT {
            return Err(Error::TooManyPanes);
        }
        let tab_name = checked_name(tab_name)?;
        let id = PaneId(self.last_ids.pane + 1);
        let tab = match placement {
            Placement::Split(split) => {
                let tab = self.tab_of(split.of)?;
                self.put_in(tab.id, self.layout_with(tab, &tab.layout, split, id)?, id)
            }
            Placement::Tab(workspace) => {
                let size = self.tab(self.workspace(workspace)?.current_tab())?.size;
                self.add_tab(workspace, 0, tab_name, Layout::Leaf(id), size)
            }
            Placement::Workspace(new) => {
                let size = new.size.unwrap_or(self.active_view().size);
                let workspace = self.add_workspace(new, folder.clone())?;
                self.add_tab(workspace, 0, tab_name, Layout::Leaf(id), size)
            }
        };
        self.add_pane(tab, folder);
        self.arranged(tab);
        self.settle();
        Ok(id)
    }

    /// The side on which a pane has the most room, a cell being about twice as high as it is wide.
    pub fn roomiest_side(&self, pane: PaneId) -> Result<Direction> {
        let size = self.pane(pane)?.terminal.size();
        Ok(if size.cols > 2 * size.rows { Direction::Right } else { Direction::Down })
    }

    /// `layout`, which is to be that tab's, with one more pane in it.
    pub(crate) fn layout_with(
        &self,
        tab: &Tab,
        layout: &Layout<PaneId>,
        split: Split,
        new: PaneId,
    ) -> Result<Layout<PaneId>> {
        if layout.leaves().len() >= PANES_PER_TAB {
            return Err(Error::NoRoomToSplit);
        }
        let area = layout.area_of(&split.of, tab.size.into()).ok_or(Error::NoSuchPane)?;
        let mut layout = layout.clone();
        layout.replace(&split.of, &split.layout(area, new)?);
        Ok(layout)
    }

    /// Gives a tab a layout that has this new pane in it.
    pub(crate) fn put_in(&mut self, id: TabId, layout: Layout<PaneId>, pane: PaneId) -> TabId {
        if let Ok(tab) = self.tab_mut(id) {
            tab.layout = layout;
            tab.recent.insert(0, pane);
            tab.is_zoomed = false;
        }
        id
    }

    /// It is given a tab before anything else looks at it.
    pub(crate) fn add_workspace(&mut self, new: NewWorkspace, folder: PathBuf) -> Result<WorkspaceId> {
        let name = match checked_name(new.name.as_deref().unwrap_or_default())? {
            Some(name) if self.workspace_named(&name).is_ok() => return Err(Error::NameTaken),
            Some(name) => name,
            None => {
                let mut names = std::iter::once("main".to_owned()).chain((2..).map(|number| number.to_string()));
                names.find(|name| self.workspace_named(name).is_err()).unwrap_or_default()
            }
        };
        self.last_ids.workspace += 1;
        let id = WorkspaceId(self.last_ids.workspace);
        let workspace = Workspace { id, name, folder, claim: new.claim, tabs: Vec::new(), recent: Vec::new() };
        self.workspaces.insert(id, workspace);
        self.events.push(Event::WorkspaceOpened(id));
        Ok(id)
    }

    pub(crate) fn add_tab(
        &mut self,
        workspace: WorkspaceId,
        slot: usize,
        name: Option<String>,
        layout: Layout<PaneId>,
        size: Size,
    ) -> TabId {
        self.last_ids.tab += 1;
        let id = TabId(self.last_ids.tab);
        let recent = layout.leaves();
        let tab = Tab {
            id,
            workspace,
            name,
            slot,
            size,
            layout,
            recent,
            is_zoomed: false,
            synchronized: None,
            next_preset: 0,
        };
        self.tabs.insert(id, tab);
        self.enter_workspace(id, workspace, slot);
        self.events.push(Event::TabOpened(id, workspace));
        id
    }

    /// The tab takes the first free number from `slot` on.
    pub(crate) fn enter_workspace(&mut self, id: TabId, workspace: WorkspaceId, mut slot: usize) {
        let Some(workspace) = self.workspaces.get_mut(&workspace) else { return };
        for other in &workspace.tabs {
            slot += usize::from(self.tabs[other].slot == slot);
        }
        let position = workspace.tabs.partition_point(|other| self.tabs[other].slot < slot);
        workspace.tabs.insert(position, id);
        workspace.recent.insert(0, id);
        if let Some(tab) = self.tabs.get_mut(&id) {
            tab.workspace = workspace.id;
            tab.slot = slot;
        }
    }

    /// It takes the next id.
    pub(crate) fn add_pane(&mut self, tab: TabId, folder: PathBuf) {
        self.last_ids.pane += 1;
        let id = PaneId(self.last_ids.pane);
        let terminal = self.new_terminal(Size::new(1, 1));
        let pane = Pane {
            id,
            tab,
            terminal,
            folder,
            awaited_folder: None,
            confinement: None,
            given_title: None,
            exit_code: None,
            has_news: false,
            was_chosen: false,
        };
        self.panes.insert(id, pane);
        self.events.push(Event::PaneOpened(id, tab));
    }

    pub(crate) fn new_terminal(&self, size: Size) -> Terminal {
        let mut terminal = Terminal::new(size, self.options.history_rows);
        terminal.set_palette(self.options.palette);
        terminal
    }

    pub fn close(&mut self, pane: PaneId) -> Result<()> {
        let tab = self.pane(pane)?.tab;
        self.panes.remove(&pane);
        self.events.push(Event::PaneClosed(pane));
        self.leave_tab(pane, tab);
        self.settle();
        Ok(())
    }

    /// A tab that this leaves empty closes.
    pub(crate) fn leave_tab(&mut self, pane: PaneId, id: TabId) {
        let Ok(tab) = self.tab_mut(id) else { return };
        let Some(layout) = tab.layout.without(&pane) else { return self.remove_tab(id) };
        let had_focus = tab.focus() == pane;
        tab.layout = layout;
        tab.is_zoomed = false;
        tab.recent.retain(|other| *other != pane);
        if let Some(synchronized) = &mut tab.synchronized {
            synchronized.retain(|other| *other != pane);
        }
        let focus = tab.focus();
        self.arranged(id);
        if had_focus {
            self.events.push(Event::TabFocused(id, focus));
        }
    }

    /// Whoever was looking at it stays in its workspace, if that has another tab.
    fn remove_tab(&mut self, id: TabId) {
        let Some(tab) = self.tabs.remove(&id) else { return };
        self.events.push(Event::TabClosed(id));
        self.leave_workspace(id, tab.workspace);
        let current = self.workspaces.get(&tab.workspace).map(Workspace::current_tab);
        for view in &mut self.views {
            let was_shown = view.tab() == Some(id);
            view.history.retain(|other| *other != id);
            let earlier = view.history.iter().copied().rfind(|other| self.tabs[other].workspace == tab.workspace);
            if was_shown && let Some(next) = earlier.or(current) {
                crate::bring_last(&mut view.history, next);
            }
        }
    }

    /// A workspace that this leaves empty closes.
    pub(crate) fn leave_workspace(&mut self, tab: TabId, id: WorkspaceId) {
        let Some(workspace) = self.workspaces.get_mut(&id) else { return };
        let was_current = workspace.current_tab() == tab;
        workspace.tabs.retain(|other| *other != tab);
        workspace.recent.retain(|other| *other != tab);
        if workspace.tabs.is_empty() {
            self.workspaces.remove(&id);
            return self.events.push(Event::WorkspaceClosed(id));
        }
        if was_current {
            self.events.push(Event::WorkspaceSelected(id, workspace.current_tab()));
        }
        for (slot, other) in workspace.tabs.iter().enumerate() {
            if let Some(other) = self.tabs.get_mut(other)
                && self.options.renumber_tabs
                && std::mem::replace(&mut other.slot, slot) != slot
            {
                self.events.push(Event::TabMoved(other.id, id));
            }
        }
    }
}

/// For a pane that has to go somewhere, whatever the room.
pub(crate) fn put_below(layout: &mut Layout<PaneId>, above: PaneId, pane: PaneId) {
    layout.replace(&above, &Layout::even(&[Layout::Leaf(above), Layout::Leaf(pane)], Axis::Down));
}
