//! Finding targets. The outline has how things are arranged, and nothing of what is in a pane.

use super::Context;
use crate::command::PaneRef;
use postern_mux::{Direction, Mux, Result, Tab, View, ViewId, Workspace, WorkspaceId};
use postern_trust::{PaneId, TabId};

#[derive(Clone, Copy)]
pub(crate) struct Outline<'a>(&'a Mux);

impl Context<'_> {
    pub(crate) fn outline(&self) -> Outline<'_> {
        Outline(self.host.mux())
    }

    /// The one in which the key was pressed, or in which the caller was last seen.
    pub(crate) fn view(&self) -> ViewId {
        self.call().view
    }

    /// With no name, that of the default pane.
    pub(crate) fn workspace_named(&self, name: Option<&str>) -> Result<&Workspace> {
        match name {
            Some(name) => self.host.mux().workspace_named(name),
            None => self.host.mux().workspace_of(self.pane_named(None)?),
        }
    }

    pub(crate) fn tab_named(&self, pane: Option<PaneRef>) -> Result<&Tab> {
        self.host.mux().tab_of(self.pane_named(pane)?)
    }

    /// An attached one. With none named, the caller's.
    pub(crate) fn client_named(&self, id: Option<u32>) -> Result<ViewId> {
        let view = self.host.mux().view(id.map_or(self.view(), ViewId))?;
        if view.is_attached() { Ok(view.id()) } else { Err(postern_mux::Error::NoSuchView) }
    }
}

impl<'a> Outline<'a> {
    pub fn tab(self, id: TabId) -> Result<&'a Tab> {
        self.0.tab(id)
    }

    pub fn tab_of(self, pane: PaneId) -> Result<&'a Tab> {
        self.0.tab_of(pane)
    }

    pub fn tab_number(self, tab: &Tab) -> usize {
        self.0.tab_number(tab)
    }

    pub fn tab_numbered(self, workspace: WorkspaceId, number: usize) -> Result<&'a Tab> {
        self.0.tab_numbered(workspace, number)
    }

    /// The tab of its workspace that many places on, going round at the ends.
    pub fn tab_after(self, tab: &Tab, places: isize) -> Result<&'a Tab> {
        self.0.tab(self.0.workspace(tab.workspace())?.tab_after(tab.id(), places))
    }

    pub fn last_tab(self, view: ViewId) -> Result<&'a Tab> {
        self.0.last_tab(view)
    }

    pub fn workspace_shown_in(self, view: ViewId) -> Result<&'a Workspace> {
        self.0.workspace(self.0.tab_shown_in(view)?.workspace())
    }

    pub fn workspace_after(self, id: WorkspaceId, places: isize) -> Result<&'a Workspace> {
        self.0.workspace_after(id, places)
    }

    pub fn last_workspace(self, view: ViewId) -> Result<&'a Workspace> {
        self.0.last_workspace(view)
    }

    pub fn panes_in(self, workspace: &Workspace) -> Vec<PaneId> {
        self.0.panes_in(workspace)
    }

    pub fn roomiest_side(self, pane: PaneId) -> Result<Direction> {
        self.0.roomiest_side(pane)
    }

    pub fn clients(self) -> impl Iterator<Item = ViewId> {
        self.0.views().iter().filter(|view| view.is_attached()).map(View::id)
    }
}
