//! Views, and which pane each types in. Only these operations, and closing a pane, change that.

use crate::{Error, Event, Mux, Result, Tab, View, ViewId, Workspace, bring_last};
use postern_base::{PaneId, TabId};
use postern_vt::Size;

impl Mux {
    /// From least to most recently used.
    pub fn views(&self) -> &[View] {
        &self.views
    }

    pub fn view(&self, id: ViewId) -> Result<&View> {
        self.views.iter().find(|view| view.id == id).ok_or(Error::NoSuchView)
    }

    fn view_mut(&mut self, id: ViewId) -> Result<&mut View> {
        self.views.iter_mut().find(|view| view.id == id).ok_or(Error::NoSuchView)
    }

    /// The view that was used last.
    pub fn active_view(&self) -> &View {
        self.views.last().expect("there is always a view")
    }

    pub fn tab_shown_in(&self, view: ViewId) -> Result<&Tab> {
        self.tab(self.view(view)?.tab().ok_or(Error::NoSuchTab)?)
    }

    /// The pane that the view last used types in.
    pub fn active_pane(&self) -> Option<PaneId> {
        self.active_view().announced
    }

    /// The attached views that show this tab.
    pub fn viewers(&self, tab: TabId) -> impl Iterator<Item = &View> {
        self.views.iter().filter(move |view| view.is_attached && view.tab() == Some(tab))
    }

    /// Whether the user is at a window that shows this pane.
    pub fn is_watched(&self, pane: PaneId) -> bool {
        let Some(tab) = self.keyboard.and_then(|focused| self.tab_of(focused).ok()) else { return false };
        tab.visible_areas().iter().any(|(shown, _)| *shown == pane)
    }

    fn earlier_tabs(&self, view: ViewId) -> Result<impl Iterator<Item = &Tab>> {
        Ok(self.view(view)?.history.iter().rev().skip(1).map(|tab| &self.tabs[tab]))
    }

    /// The tab of its workspace that the view showed before this one.
    pub fn last_tab(&self, view: ViewId) -> Result<&Tab> {
        let here = self.tab_shown_in(view)?.workspace;
        self.earlier_tabs(view)?.find(|tab| tab.workspace == here).ok_or(Error::NoSuchTab)
    }

    pub fn last_workspace(&self, view: ViewId) -> Result<&Workspace> {
        let here = self.tab_shown_in(view)?.workspace;
        let tab = self.earlier_tabs(view)?.find(|tab| tab.workspace != here).ok_or(Error::NoSuchWorkspace)?;
        self.workspace(tab.workspace)
    }

    /// The view starts at that pane, or else where the one last used is. It is now the one last used.
    pub fn attach(&mut self, size: Size, at: Option<PaneId>) -> Result<ViewId> {
        if let Some(pane) = at {
            self.pane(pane)?;
        }
        if self.active_view().is_attached {
            self.last_ids.view += 1;
            let history = Vec::from_iter(self.active_view().tab());
            self.views.push(View { history, ..View::new(ViewId(self.last_ids.view), size) });
        }
        let view = self.views.last_mut().expect("there is always a view");
        view.is_attached = true;
        view.has_keyboard = true;
        view.size = size;
        let id = view.id;
        self.events.push(Event::ViewAttached(id));
        if let Some(pane) = at {
            self.follow(id, pane)?;
        }
        self.settle();
        Ok(id)
    }

    pub fn detach(&mut self, id: ViewId) -> Result<()> {
        let view = self.view_mut(id)?;
        if !std::mem::take(&mut view.is_attached) {
            return Err(Error::NoSuchView);
        }
        if self.views.len() > 1 {
            self.views.retain(|view| view.id != id);
        }
        self.events.push(Event::ViewDetached(id));
        self.settle();
        Ok(())
    }

    /// The user has done something in this view.
    pub fn use_view(&mut self, id: ViewId) -> Result<()> {
        let position = self.views.iter().position(|view| view.id == id).ok_or(Error::NoSuchView)?;
        if position + 1 < self.views.len() {
            self.views[position..].rotate_left(1);
            self.events.push(Event::ViewUsed(id));
            self.settle();
        }
        Ok(())
    }

    pub fn resize_view(&mut self, id: ViewId, size: Size) -> Result<()> {
        if std::mem::replace(&mut self.view_mut(id)?.size, size) != size {
            self.settle();
        }
        Ok(())
    }

    /// Whether the user's keyboard is in that client's window.
    pub fn set_has_keyboard(&mut self, id: ViewId, has_keyboard: bool) -> Result<()> {
        self.view_mut(id)?.has_keyboard = has_keyboard;
        self.settle();
        Ok(())
    }

    /// Makes the pane its tab's focus, and that tab its workspace's current one. No view goes to another tab.
    pub fn select(&mut self, pane: PaneId) -> Result<()> {
        self.make_current(pane)?;
        self.settle();
        Ok(())
    }

    /// Makes the pane its tab's focus, and no more.
    pub fn focus_within_tab(&mut self, pane: PaneId) -> Result<()> {
        self.focus_in_tab(pane)?;
        self.settle();
        Ok(())
    }

    /// As [`Self::select`], and the view goes there.
    pub fn show(&mut self, view: ViewId, pane: PaneId) -> Result<()> {
        self.view(view)?;
        self.follow(view, pane)?;
        self.settle();
        Ok(())
    }

    /// The same, for a pane that the user has picked. In a synchronized tab it shares their keys from now on.
    pub fn choose(&mut self, view: ViewId, pane: PaneId) -> Result<()> {
        self.show(view, pane)?;
        self.pane_mut(pane)?.was_chosen = true;
        if let Some(synchronized) = &mut self.tab_of_mut(pane)?.synchronized {
            bring_last(synchronized, pane);
        }
        Ok(())
    }

    pub(crate) fn follow(&mut self, view: ViewId, pane: PaneId) -> Result<()> {
        self.make_current(pane)?;
        let tab = self.pane(pane)?.tab;
        bring_last(&mut self.view_mut(view)?.history, tab);
        Ok(())
    }

    fn make_current(&mut self, pane: PaneId) -> Result<()> {
        self.focus_in_tab(pane)?;
        let tab = self.pane(pane)?.tab;
        let workspace = self.workspace_mut(self.tab(tab)?.workspace)?;
        if workspace.current_tab() != tab {
            bring_last(&mut workspace.recent, tab);
            let id = workspace.id;
            self.events.push(Event::WorkspaceSelected(id, tab));
        }
        if self.lost.forget_focus() {
            self.events.push(Event::LossesForgotten);
        }
        Ok(())
    }

    /// A zoom ends if it hid the pane.
    pub(crate) fn focus_in_tab(&mut self, pane: PaneId) -> Result<()> {
        let tab = self.tab_of_mut(pane)?;
        if tab.focus() == pane {
            return Ok(());
        }
        bring_last(&mut tab.recent, pane);
        let id = tab.id;
        if std::mem::take(&mut tab.is_zoomed) {
            self.arranged(id);
        }
        self.events.push(Event::TabFocused(id, pane));
        Ok(())
    }
}
