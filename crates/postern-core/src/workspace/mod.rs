//! Workspaces hold tabs, which hold panes.

mod arrange;
mod attention;
mod close;
mod command;
mod focus;
mod layout;
mod lost;
mod open;
mod output;
mod pane;
mod processes;
mod relocate;
mod saved;

pub use attention::Attention;
pub use close::Exit;
pub use command::Command;
pub use layout::{Direction, Divider, Rect};
pub(crate) use open::{Launch, Placement};
pub use pane::Pane;
pub use saved::SavedLayout;

use crate::Host;
use layout::Layout;
use postern_trust::{PaneId, TabId};
use postern_vt::Size;
use std::path::PathBuf;

const NAME_LIMIT: usize = 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WorkspaceId(pub u32);

/// Never empty: it closes with its last tab.
pub struct Workspace {
    pub id: WorkspaceId,
    pub name: String,
    pub folder: PathBuf,
    /// The name and origin of the plugin whose prompts to `own` open here.
    pub(crate) owner: Option<(String, String)>,
    pub tabs: Vec<Tab>,
    /// The area that its panes share.
    pub size: Size,
    /// Tabs from least to most recently shown.
    recent: Vec<TabId>,
}

/// Never empty: it closes with its last pane.
pub struct Tab {
    pub id: TabId,
    /// The user's name for it; otherwise it goes by its focused program.
    pub name: Option<String>,
    pub zoomed: bool,
    /// What the user types goes to all its panes.
    pub synchronized: bool,
    /// Its number, counted from 0. A workspace's tabs are in this order.
    slot: usize,
    layout: Layout<PaneId>,
    /// Panes from least to most recently focused.
    recent: Vec<PaneId>,
    next_preset: usize,
}

#[derive(Default)]
pub(crate) struct Workspaces {
    all: Vec<Workspace>,
    front: Option<WorkspaceId>,
    previous_front: Option<WorkspaceId>,
    /// The last numbers given to a workspace, a tab and a pane.
    last_workspace: u32,
    last_tab: u32,
    last_pane: u32,
    /// The pane that was last told that it has the focus.
    told_focus: Option<PaneId>,
    terminal_unfocused: bool,
    user: focus::User,
    pub lost: lost::Lost,
}

/// A tab's or workspace's name, as it is kept.
fn short_name(name: &str) -> &str {
    postern_trust::cut(name.trim(), NAME_LIMIT)
}

/// For a name that a caller chose, which is refused rather than cut.
pub(crate) fn check_name(name: &str) -> Result<(), String> {
    if short_name(name) == name.trim() { Ok(()) } else { Err(format!("a name has at most {NAME_LIMIT} characters")) }
}

fn bring_last<T: PartialEq>(recent: &mut Vec<T>, item: T) {
    recent.retain(|other| *other != item);
    recent.push(item);
}

impl Workspace {
    /// The place of the tab on show.
    pub fn active(&self) -> usize {
        self.tabs.iter().position(|tab| self.recent.last() == Some(&tab.id)).unwrap_or(0)
    }

    pub fn tab(&self) -> &Tab {
        &self.tabs[self.active()]
    }

    pub fn panes(&self) -> impl Iterator<Item = PaneId> {
        self.tabs.iter().flat_map(Tab::panes)
    }

    /// Gives the tab the first free number from its own on, and returns its place.
    fn insert(&mut self, mut tab: Tab) -> usize {
        for other in &self.tabs {
            tab.slot += usize::from(other.slot == tab.slot);
        }
        let position = self.tabs.partition_point(|other| other.slot < tab.slot);
        self.recent.insert(0, tab.id);
        self.tabs.insert(position, tab);
        position
    }

    fn remove(&mut self, position: usize, renumber: bool) -> Tab {
        let tab = self.tabs.remove(position);
        self.recent.retain(|other| *other != tab.id);
        self.tabs.iter_mut().enumerate().filter(|_| renumber).for_each(|(position, tab)| tab.slot = position);
        tab
    }

    fn area(&self) -> Rect {
        Rect { x: 0, y: 0, width: self.size.cols, height: self.size.rows }
    }

    /// The panes on show, and the lines between them.
    pub fn arrangement(&self) -> (Vec<(PaneId, Rect)>, Vec<Divider>) {
        let tab = self.tab();
        if tab.zoomed { (vec![(tab.focus(), self.area())], Vec::new()) } else { tab.layout.place(self.area()) }
    }
}

impl Tab {
    pub fn focus(&self) -> PaneId {
        *self.recent.last().expect("a tab has a pane")
    }

    /// In reading order.
    pub fn panes(&self) -> Vec<PaneId> {
        self.layout.leaves()
    }
}

impl Host {
    pub fn workspaces(&self) -> &[Workspace] {
        &self.workspaces.all
    }

    pub fn workspace(&self, id: WorkspaceId) -> Option<&Workspace> {
        self.workspaces().iter().find(|workspace| workspace.id == id)
    }

    pub(crate) fn workspace_named(&self, name: &str) -> Option<WorkspaceId> {
        self.workspaces().iter().find(|workspace| workspace.name == short_name(name)).map(|workspace| workspace.id)
    }

    /// The workspace that the user last acted in.
    pub fn front(&self) -> Option<WorkspaceId> {
        self.front_workspace().map(|workspace| workspace.id)
    }

    pub fn front_workspace(&self) -> Option<&Workspace> {
        self.workspaces.front.and_then(|id| self.workspace(id)).or(self.workspaces().last())
    }

    pub fn focused_pane(&self) -> Option<PaneId> {
        Some(self.front_workspace()?.tab().focus())
    }

    pub fn pane(&self, id: PaneId) -> Option<&Pane> {
        self.panes.get(&id)
    }

    pub fn tab_number(&self, tab: &Tab) -> usize {
        tab.slot + self.settings.first_tab
    }

    pub fn tab_name<'a>(&'a self, tab: &'a Tab) -> &'a str {
        tab.name.as_deref().or(self.pane(tab.focus()).map(Pane::program_name)).unwrap_or_default()
    }

    /// The places of the workspace and the tab that hold a pane.
    fn locate(&self, pane: PaneId) -> Option<(usize, usize)> {
        let tab = self.pane(pane)?.place.tab;
        let mut workspaces = self.workspaces().iter().enumerate();
        workspaces
            .find_map(|(index, workspace)| Some((index, workspace.tabs.iter().position(|other| other.id == tab)?)))
    }

    pub fn tab_of(&self, pane: PaneId) -> Option<&Tab> {
        self.locate(pane).map(|(index, position)| &self.workspaces()[index].tabs[position])
    }

    pub(crate) fn workspace_of(&self, pane: PaneId) -> Option<WorkspaceId> {
        self.locate(pane).map(|(index, _)| self.workspaces()[index].id)
    }
}
