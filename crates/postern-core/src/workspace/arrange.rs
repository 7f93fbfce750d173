//! Opening, focusing and sizing panes.

use super::layout::Layout;
use super::pane::Ending;
use super::{Pane, Tab, Workspace, WorkspaceId, bring_last, short_name};
use crate::caller::Holder;
use crate::{Effect, Host, Then};
use postern_plugin::tree::Tone;
use postern_trust::{PaneId, Place, TabId};
use postern_vt::{Size, Terminal};
use std::path::{Path, PathBuf};

const PANE_LIMIT: usize = 1000;
const PANES_PER_TAB: usize = 64;

#[derive(Clone, Debug)]
pub(crate) enum Placement {
    /// With no name, it is numbered. With no size, it takes the front workspace's.
    Workspace {
        name: Option<String>,
        size: Option<Size>,
    },
    /// For the caller of this name and origin.
    OwnWorkspace {
        name: String,
        owner: (String, String),
    },
    Tab(WorkspaceId),
    Split {
        of: PaneId,
        across: bool,
    },
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Launch {
    /// Empty for the user's shell.
    pub command: Vec<String>,
    /// By default, the folder of the pane that the new one opens beside.
    pub folder: Option<PathBuf>,
    pub tab_name: Option<String>,
    pub background: bool,
    /// The pane stays, with its text, when its program ends.
    pub keep: bool,
    pub opened_by: Option<Holder>,
}

impl Host {
    /// A new tab in the front workspace, or the first workspace.
    pub(crate) fn tab_placement(&self) -> Placement {
        self.front().map_or(Placement::Workspace { name: None, size: None }, Placement::Tab)
    }

    /// Prepares for a client: brings the named workspace, or the last used, to the front, making it if need be, and
    /// opens `command` in a new tab. `done` learns whether that worked.
    pub fn attach(
        &mut self,
        (name, size): (Option<String>, Size),
        command: Vec<String>,
        folder: Option<PathBuf>,
        done: impl FnOnce(Result<(), String>) + Send + 'static,
    ) {
        let found = name.as_ref().map_or(self.front(), |name| self.workspace_named(name));
        if let Some(id) = found {
            self.set_front(id);
            self.resize(id, size);
        }
        if found.is_some() && command.is_empty() {
            return done(Ok(()));
        }
        let placement = found.map_or(Placement::Workspace { name, size: Some(size) }, Placement::Tab);
        self.open_pane(placement, Launch { command, folder, ..Launch::default() }, |_, opened| done(opened.map(drop)));
    }

    /// Opens a pane for the user, who sees any failure as a notice.
    pub(crate) fn open_for_user(&mut self, placement: Placement) {
        self.open_pane(placement, Launch::default(), |host, opened| {
            opened.err().into_iter().for_each(|problem| host.notify("", &problem, Tone::Error));
        });
    }

    /// The folder asked for if there is such a one, and otherwise that of the neighbouring pane.
    pub(crate) fn starting_folder(&mut self, placement: &Placement, asked: Option<&Path>) -> PathBuf {
        let beside = match *placement {
            Placement::Split { of, .. } => Some(of),
            Placement::Tab(id) => self.workspace(id).map(|workspace| workspace.tab().focus()),
            Placement::Workspace { .. } | Placement::OwnWorkspace { .. } => self.focused_pane(),
        };
        beside.into_iter().for_each(|pane| self.look_at_folder(pane));
        let asked = asked.and_then(|folder| self.real_folder(folder));
        asked.or_else(|| Some(self.pane(beside?)?.folder.clone())).unwrap_or_default()
    }

    /// The path with symlinks resolved, if it is a folder.
    pub(crate) fn real_folder(&mut self, path: &Path) -> Option<PathBuf> {
        self.probe.resolve(path).and_then(|(real, is_folder)| is_folder.then_some(real))
    }

    /// `done` is called once the program has started or failed to.
    pub(crate) fn open_pane(
        &mut self,
        placement: Placement,
        launch: Launch,
        done: impl FnOnce(&mut Host, Result<PaneId, String>) + Send + 'static,
    ) {
        let folder = self.starting_folder(&placement, launch.folder.as_deref());
        let id = match self.add_pane(placement, folder, launch.tab_name) {
            Ok(id) => id,
            Err(problem) => return done(self, Err(problem.into())),
        };
        let ending = match (launch.keep, launch.command.is_empty()) {
            (true, _) => Ending::Keep,
            (false, true) => Ending::Close,
            (false, false) => Ending::Report,
        };
        self.panes.entry(id).and_modify(|pane| (pane.opened_by, pane.ending) = (launch.opened_by, ending));
        if !launch.background {
            self.focus(id);
        }
        self.spawn(id, launch.command, done);
    }

    pub(super) fn spawn(
        &mut self,
        id: PaneId,
        command: Vec<String>,
        done: impl FnOnce(&mut Host, Result<PaneId, String>) + Send + 'static,
    ) {
        let Some(pane) = self.pane(id) else { return };
        let (folder, size) = (Some(pane.folder.clone()), pane.terminal.size());
        let then = Then::new(move |host, started: Result<(), String>| {
            if started.is_ok() {
                host.look_at_folder(id);
                host.note_activity(id, true);
            }
            done(host, started.clone().map(|()| id));
            if started.is_err() {
                host.remove_pane(id);
            }
        });
        self.effects.push(Effect::Spawn { pane: id, command, folder, size, then });
    }

    fn add_pane(
        &mut self,
        placement: Placement,
        folder: PathBuf,
        tab_name: Option<String>,
    ) -> Result<PaneId, &'static str> {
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

    /// Brings a pane's workspace and tab forward too.
    pub fn focus(&mut self, pane: PaneId) {
        let Some((index, position)) = self.locate(pane) else { return };
        let workspace = &mut self.workspaces.all[index];
        let tab = &mut workspace.tabs[position];
        tab.zoomed &= tab.focus() == pane;
        bring_last(&mut tab.recent, pane);
        bring_last(&mut workspace.recent, tab.id);
        self.set_front(self.workspaces()[index].id);
        self.fit_tab(index, position);
    }

    pub fn set_front(&mut self, id: WorkspaceId) {
        if self.workspaces.front != Some(id) && self.workspace(id).is_some() {
            self.workspaces.previous_front = self.workspaces.front.replace(id);
            self.layout_changed();
        }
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
