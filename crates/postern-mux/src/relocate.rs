//! Moving panes between tabs, and tabs within and between workspaces.
//!
//! A view goes with the pane that it types in, so that no move sends the user's keys elsewhere.

use crate::layout::Layout;
use crate::{Error, Event, Mux, NewWorkspace, Result, Split, ViewId, WorkspaceId};
use postern_base::{PaneId, TabId};

impl Mux {
    /// Each view that types in one of these panes, from least to most recently used.
    fn typists_in(&self, panes: &[PaneId]) -> Vec<(ViewId, PaneId)> {
        let typists = self.views.iter().filter_map(|view| Some((view.id, view.announced?)));
        typists.filter(|(_, pane)| panes.contains(pane)).collect()
    }

    fn finish_move(&mut self, typists: Vec<(ViewId, PaneId)>) -> Result<()> {
        for (view, pane) in typists {
            self.follow(view, pane)?;
        }
        // Two views that have come to one tab share its focus, and the one in use keeps its pane.
        if let Some(pane) = self.active_pane() {
            self.focus_in_tab(pane)?;
        }
        self.settle();
        Ok(())
    }

    fn arrive(&mut self, pane: PaneId, tab: TabId) -> Result<()> {
        if std::mem::replace(&mut self.pane_mut(pane)?.tab, tab) != tab {
            self.events.push(Event::PaneMoved(pane, tab));
        }
        self.arranged(tab);
        Ok(())
    }

    /// Exchanges the places of two panes, in one tab or in two.
    pub fn swap(&mut self, first: PaneId, second: PaneId) -> Result<()> {
        let first_tab = self.pane(first)?.tab;
        let second_tab = self.pane(second)?.tab;
        if first == second {
            return Err(Error::SamePane);
        }
        let exchange = |pane: &PaneId| match *pane {
            pane if pane == first => second,
            pane if pane == second => first,
            pane => pane,
        };
        if first_tab == second_tab {
            let tab = self.tab_mut(first_tab)?;
            tab.layout = tab.layout.map(&mut |pane| exchange(pane));
            self.arranged(first_tab);
            return Ok(());
        }
        let typists = self.typists_in(&[first, second]);
        for (id, leaving) in [(first_tab, first), (second_tab, second)] {
            let tab = self.tab_mut(id)?;
            let had_focus = tab.focus() == leaving;
            tab.layout = tab.layout.map(&mut |pane| exchange(pane));
            tab.recent = tab.recent.iter().map(exchange).collect();
            if let Some(synchronized) = &mut tab.synchronized {
                synchronized.retain(|pane| *pane != leaving);
            }
            if had_focus {
                self.events.push(Event::TabFocused(id, exchange(&leaving)));
            }
        }
        self.arrive(first, second_tab)?;
        self.arrive(second, first_tab)?;
        self.finish_move(typists)
    }

    /// Moves a pane to one side of another.
    pub fn join(&mut self, pane: PaneId, split: Split) -> Result<()> {
        let from = self.pane(pane)?.tab;
        let tab = self.tab_of(split.of)?;
        let to = tab.id;
        let others = tab.layout.without(&pane).filter(|_| pane != split.of).ok_or(Error::SamePane)?;
        let layout = self.layout_with(tab, &others, split, pane)?;
        let typists = self.typists_in(&[pane]);
        if from == to {
            let tab = self.tab_mut(to)?;
            tab.layout = layout;
            tab.is_zoomed = false;
            self.arranged(to);
            return Ok(());
        }
        self.put_in(to, layout, pane);
        self.arrive(pane, to)?;
        self.leave_tab(pane, from);
        self.finish_move(typists)
    }

    /// Moves a pane to a tab of its own.
    pub fn break_out(&mut self, pane: PaneId) -> Result<TabId> {
        let tab = self.tab_of(pane)?;
        if tab.recent.len() == 1 {
            return Err(Error::AloneInTab);
        }
        let from = tab.id;
        let typists = self.typists_in(&[pane]);
        let new = self.add_tab(tab.workspace, 0, None, Layout::Leaf(pane), tab.size);
        self.arrive(pane, new)?;
        self.leave_tab(pane, from);
        self.finish_move(typists)?;
        Ok(new)
    }

    /// Gives a tab another number. A tab that has that number takes this one's.
    pub fn renumber_tab(&mut self, id: TabId, number: usize) -> Result<()> {
        let slot = number.checked_sub(self.options.first_tab).filter(|slot| *slot <= u16::MAX.into());
        let slot = slot.ok_or(Error::NoSuchTab)?;
        let old_slot = self.tab(id)?.slot;
        let workspace = self.tab(id)?.workspace;
        let other = self.tab_numbered(workspace, number).map(|other| other.id);
        for (tab, slot) in other.into_iter().map(|other| (other, old_slot)).chain([(id, slot)]) {
            self.tab_mut(tab)?.slot = slot;
            self.events.push(Event::TabMoved(tab, workspace));
        }
        if let Some(workspace) = self.workspaces.get_mut(&workspace) {
            workspace.tabs.sort_by_key(|tab| self.tabs[tab].slot);
        }
        Ok(())
    }

    pub fn send_tab(&mut self, id: TabId, to: WorkspaceId) -> Result<()> {
        let tab = self.tab(id)?;
        let from = tab.workspace;
        let typists = self.typists_in(&[tab.focus()]);
        if self.workspace(to)?.id == from {
            return Ok(());
        }
        self.enter_workspace(id, to, 0);
        self.events.push(Event::TabMoved(id, to));
        self.leave_workspace(id, from);
        self.finish_move(typists)
    }

    pub fn send_tab_to_new_workspace(&mut self, id: TabId, name: Option<String>) -> Result<WorkspaceId> {
        let folder = self.workspace(self.tab(id)?.workspace)?.folder.clone();
        let new = self.add_workspace(NewWorkspace { name, ..NewWorkspace::default() }, folder)?;
        self.send_tab(id, new)?;
        Ok(new)
    }
}
