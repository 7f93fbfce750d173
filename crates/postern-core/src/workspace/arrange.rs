//! Giving panes their places and sizes.

use super::layout::Layout;
use super::{Pane, Placement, Tab, Workspace, WorkspaceId, short_name};
use crate::{Effect, Host};
use postern_trust::{PaneId, Place, TabId};
use postern_vt::{Size, Terminal};
use std::path::PathBuf;

pub(super) const PANE_LIMIT: usize = 1000;
const PANES_PER_TAB: usize = 64;

impl Host {
    pub(super) fn add_pane(
        &mut self,
        placement: Placement,
        folder: PathBuf,
        tab_name: Option<String>,
    ) -> Result<PaneId, &'static str> {
        if self.saving.is_stopping() {
            return Err("Postern is stopping");
        }
        if self.panes.len() >= PANE_LIMIT {
            return Err("there are already 1,000 panes");
        }
        let index = match placement {
            Placement::Split { of, across } => {
                let id = self.new_pane(self.tab_with_room(of, across)?, folder);
                self.put_beside(of, across, id);
                return Ok(id);
            }
            Placement::Tab(id) => {
                self.workspaces().iter().position(|workspace| workspace.id == id).ok_or("no such workspace")?
            }
            Placement::Workspace { name, size } => self.add_workspace(name, folder.clone(), size, None),
            Placement::OwnWorkspace { name, owner } => {
                self.add_workspace(Some(name), folder.clone(), None, Some(owner))
            }
        };
        let tab = self.next_tab_id();
        let id = self.new_pane(tab, folder);
        self.add_tab(index, (tab, 0), tab_name, Layout::Leaf(id));
        Ok(id)
    }

    /// The pane's tab, if the pane can be split.
    pub(super) fn tab_with_room(&self, of: PaneId, across: bool) -> Result<TabId, &'static str> {
        let (index, position) = self.locate(of).ok_or("no such pane")?;
        let workspace = &self.workspaces()[index];
        let (tab, areas) = (workspace.tabs[position].id, workspace.tabs[position].layout.place(workspace.area()).0);
        let fits = areas.iter().any(|(pane, area)| *pane == of && if across { area.width } else { area.height } >= 3);
        if !fits || areas.len() >= PANES_PER_TAB {
            return Err("there is no room for another pane in this tab");
        }
        Ok(tab)
    }

    pub(super) fn put_beside(&mut self, of: PaneId, across: bool, id: PaneId) {
        let Some((index, position)) = self.locate(of) else { return };
        let tab = &mut self.workspaces.all[index].tabs[position];
        tab.layout.split(&of, across, &id);
        tab.recent.insert(0, id);
        tab.zoomed = false;
        self.fit_tab(index, position);
    }

    /// The caller gives it a tab before anything else sees it.
    pub(super) fn add_workspace(
        &mut self,
        name: Option<String>,
        folder: PathBuf,
        size: Option<Size>,
        owner: Option<(String, String)>,
    ) -> usize {
        let size = size.or(self.front_workspace().map(|front| front.size)).unwrap_or(Size::new(80, 23));
        self.workspaces.front = self.front();
        self.workspaces.last_workspace += 1;
        let id = WorkspaceId(self.workspaces.last_workspace);
        let numbered = (1..).map(|number| if number == 1 { "main".into() } else { number.to_string() });
        let mut names =
            name.map(|name| short_name(&name).to_owned()).filter(|name| !name.is_empty()).into_iter().chain(numbered);
        let name = names.find(|name| self.workspace_named(name).is_none()).unwrap_or_default();
        self.workspaces.all.push(Workspace { id, name, folder, owner, tabs: Vec::new(), size, recent: Vec::new() });
        self.workspaces().len() - 1
    }

    pub(super) fn next_tab_id(&mut self) -> TabId {
        self.workspaces.last_tab += 1;
        TabId(self.workspaces.last_tab)
    }

    pub(super) fn new_pane(&mut self, tab: TabId, folder: PathBuf) -> PaneId {
        self.workspaces.last_pane += 1;
        let pane = PaneId(self.workspaces.last_pane);
        let mut terminal = Terminal::new(Size::new(1, 1), self.settings.history_rows);
        terminal.set_palette(self.settings.palette);
        self.panes.insert(pane, Pane::new(Place { tab, pane }, terminal, folder));
        pane
    }

    pub(super) fn add_tab(
        &mut self,
        index: usize,
        (id, slot): (TabId, usize),
        name: Option<String>,
        layout: Layout<PaneId>,
    ) {
        let (name, recent) = (name.map(|name| short_name(&name).to_owned()), layout.leaves());
        let tab = Tab { id, name, slot, zoomed: false, synchronized: false, recent, layout, next_preset: 0 };
        let position = self.workspaces.all[index].insert(tab);
        self.fit_tab(index, position);
    }

    pub fn resize(&mut self, id: WorkspaceId, size: Size) {
        if let Some(index) = self.workspaces().iter().position(|workspace| workspace.id == id && workspace.size != size)
        {
            self.workspaces.all[index].size = size;
            (0..self.workspaces()[index].tabs.len()).for_each(|position| self.fit_tab(index, position));
        }
    }

    /// Gives each of a tab's panes the size of its place.
    pub(super) fn fit_tab(&mut self, index: usize, position: usize) {
        let workspace = &self.workspaces.all[index];
        let tab = &workspace.tabs[position];
        for (id, area) in tab.layout.place(workspace.area()).0 {
            let size =
                if tab.zoomed && id == tab.focus() { workspace.size } else { Size::new(area.width, area.height) };
            if let Some(pane) = self.panes.get_mut(&id).filter(|pane| pane.terminal.size() != size) {
                pane.terminal.resize(size);
                self.effects.push(Effect::Resize { pane: id, size });
            }
        }
        self.layout_changed();
    }
}
