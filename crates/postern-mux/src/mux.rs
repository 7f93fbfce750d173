//! The state, and how to look things up in it.

use crate::buffers::Buffers;
use crate::lost::Lost;
use crate::{Error, Event, Pane, Result, Tab, View, ViewId, Workspace, WorkspaceId, step};
use postern_base::{PaneId, TabId};
use postern_vt::{Palette, Size};
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub history_rows: usize,
    /// The number of a workspace's first tab.
    pub first_tab: usize,
    /// The numbers close up when a tab goes.
    pub renumber_tabs: bool,
    /// The colours of the user's terminal, for programs that ask.
    pub palette: Palette,
}

impl Default for Options {
    fn default() -> Self {
        Self { history_rows: 10_000, first_tab: 0, renumber_tabs: false, palette: Palette::default() }
    }
}

/// The last id that was given to each kind of thing.
#[derive(Default)]
pub(crate) struct LastIds {
    pub workspace: u32,
    pub tab: u32,
    pub pane: u32,
    pub view: u32,
}

pub struct Mux {
    pub(crate) options: Options,
    pub(crate) workspaces: BTreeMap<WorkspaceId, Workspace>,
    pub(crate) tabs: BTreeMap<TabId, Tab>,
    pub(crate) panes: BTreeMap<PaneId, Pane>,
    /// From least to most recently used. Never empty.
    pub(crate) views: Vec<View>,
    pub(crate) buffers: Buffers,
    pub(crate) lost: Lost,
    pub(crate) last_ids: LastIds,
    /// The pane of the last `KeyboardMoved`.
    pub(crate) keyboard: Option<PaneId>,
    pub(crate) events: Vec<Event>,
}

impl Default for Mux {
    fn default() -> Self {
        Self {
            options: Options::default(),
            workspaces: BTreeMap::new(),
            tabs: BTreeMap::new(),
            panes: BTreeMap::new(),
            views: vec![View::new(ViewId(1), Size::new(80, 23))],
            buffers: Buffers::default(),
            lost: Lost::default(),
            last_ids: LastIds { view: 1, ..LastIds::default() },
            keyboard: None,
            events: Vec::new(),
        }
    }
}

impl Mux {
    /// What has changed since the last call, in order.
    pub fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.events)
    }

    pub fn options(&self) -> Options {
        self.options
    }

    pub fn set_options(&mut self, options: Options) {
        self.options = options;
        for pane in self.panes.values_mut() {
            pane.terminal.set_history_limit(options.history_rows);
            pane.terminal.set_palette(options.palette);
        }
    }

    /// Oldest first.
    pub fn workspaces(&self) -> impl ExactSizeIterator<Item = &Workspace> + Clone {
        self.workspaces.values()
    }

    pub fn workspace(&self, id: WorkspaceId) -> Result<&Workspace> {
        self.workspaces.get(&id).ok_or(Error::NoSuchWorkspace)
    }

    pub fn workspace_named(&self, name: &str) -> Result<&Workspace> {
        self.workspaces().find(|workspace| workspace.name == name.trim()).ok_or(Error::NoSuchWorkspace)
    }

    /// The workspace that many places on, going round at the ends.
    pub fn workspace_after(&self, id: WorkspaceId, places: isize) -> Result<&Workspace> {
        self.workspace(id)?;
        self.workspace(step(&Vec::from_iter(self.workspaces.keys().copied()), id, places))
    }

    pub fn tab(&self, id: TabId) -> Result<&Tab> {
        self.tabs.get(&id).ok_or(Error::NoSuchTab)
    }

    /// In the order of their numbers.
    pub fn tabs_in<'a>(&'a self, workspace: &'a Workspace) -> impl Iterator<Item = &'a Tab> + Clone {
        workspace.tabs.iter().map(|id| &self.tabs[id])
    }

    /// The number that the user sees.
    pub fn tab_number(&self, tab: &Tab) -> usize {
        tab.slot + self.options.first_tab
    }

    pub fn tab_numbered(&self, workspace: WorkspaceId, number: usize) -> Result<&Tab> {
        self.tabs_in(self.workspace(workspace)?).find(|tab| self.tab_number(tab) == number).ok_or(Error::NoSuchTab)
    }

    pub fn pane(&self, id: PaneId) -> Result<&Pane> {
        self.panes.get(&id).ok_or(Error::NoSuchPane)
    }

    /// Oldest first.
    pub fn panes(&self) -> impl ExactSizeIterator<Item = &Pane> {
        self.panes.values()
    }

    /// Tab by tab, in reading order.
    pub fn panes_in(&self, workspace: &Workspace) -> Vec<PaneId> {
        self.tabs_in(workspace).flat_map(Tab::panes).collect()
    }

    pub fn tab_of(&self, pane: PaneId) -> Result<&Tab> {
        self.tab(self.pane(pane)?.tab)
    }

    pub fn workspace_of(&self, pane: PaneId) -> Result<&Workspace> {
        self.workspace(self.tab_of(pane)?.workspace)
    }

    /// The focused pane of its current tab.
    pub fn current_pane(&self, workspace: &Workspace) -> PaneId {
        self.tabs[&workspace.current_tab()].focus()
    }

    pub(crate) fn workspace_mut(&mut self, id: WorkspaceId) -> Result<&mut Workspace> {
        self.workspaces.get_mut(&id).ok_or(Error::NoSuchWorkspace)
    }

    pub(crate) fn tab_mut(&mut self, id: TabId) -> Result<&mut Tab> {
        self.tabs.get_mut(&id).ok_or(Error::NoSuchTab)
    }

    pub(crate) fn pane_mut(&mut self, id: PaneId) -> Result<&mut Pane> {
        self.panes.get_mut(&id).ok_or(Error::NoSuchPane)
    }

    pub(crate) fn tab_of_mut(&mut self, pane: PaneId) -> Result<&mut Tab> {
        self.tab_mut(self.pane(pane)?.tab)
    }
}
