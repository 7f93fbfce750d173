//! What comes back after a restart: layout, names, folders, and which panes are confined. Commands and grants do not.

use crate::layout::Layout;
use crate::{Claim, Mux, NewWorkspace, Pane, Tab, Workspace, WorkspaceId, short_name};
use postern_base::{Confinement, PaneId, TabId};
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SavedLayout {
    workspaces: Vec<SavedWorkspace>,
    front: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct SavedWorkspace {
    name: String,
    folder: SavedFolder,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    owner: Option<Claim>,
    tabs: Vec<SavedTab>,
    active: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct SavedTab {
    name: Option<String>,
    /// Counted from 0. It takes the first that is free from there on.
    #[serde(default)]
    number: u16,
    panes: Layout<SavedPane>,
    focus: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum SavedPane {
    Plain(SavedFolder),
    Confined { folder: SavedFolder, confinement: Box<Confinement> },
}

impl SavedPane {
    pub fn of(pane: &Pane) -> Self {
        let folder = SavedFolder::of(pane.folder_to_save());
        match pane.confinement() {
            Some(confinement) => Self::Confined { folder, confinement: Box::new(confinement.clone()) },
            None => Self::Plain(folder),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum SavedFolder {
    Text(String),
    /// A path that is not UTF-8.
    Bytes(Vec<u8>),
}

impl SavedFolder {
    fn of(folder: &Path) -> Self {
        folder
            .to_str()
            .map_or_else(|| Self::Bytes(folder.as_os_str().as_bytes().into()), |text| Self::Text(text.into()))
    }

    fn path(&self) -> PathBuf {
        match self {
            Self::Text(text) => text.into(),
            Self::Bytes(bytes) => OsString::from_vec(bytes.clone()).into(),
        }
    }
}

/// What is saved of a workspace, apart from its tabs.
#[derive(Clone)]
pub(crate) struct WorkspaceRecord {
    id: WorkspaceId,
    name: String,
    folder: PathBuf,
    owner: Option<Claim>,
    active: TabId,
}

/// What is saved of a tab, with its panes still known by their ids.
#[derive(Clone)]
pub(crate) struct TabRecord {
    pub id: TabId,
    pub layout: Layout<PaneId>,
    name: Option<String>,
    slot: usize,
    focus: PaneId,
}

impl WorkspaceRecord {
    pub fn of(workspace: &Workspace) -> Self {
        Self {
            id: workspace.id,
            name: workspace.name.clone(),
            folder: workspace.folder.clone(),
            owner: workspace.claim.clone(),
            active: workspace.current_tab(),
        }
    }
}

impl Mux {
    /// With the panes that it has lost.
    pub(crate) fn tab_record(&self, tab: &Tab) -> TabRecord {
        let layout = self.lost.mended(tab.id, Some(&tab.layout)).unwrap_or_else(|| tab.layout.clone());
        TabRecord { id: tab.id, layout, name: tab.name.clone(), slot: tab.slot, focus: tab.focus() }
    }

    /// The open workspaces and tabs, and those that were lost.
    fn records(&self) -> Vec<(WorkspaceRecord, Vec<TabRecord>)> {
        let mut records = Vec::new();
        for workspace in self.workspaces() {
            let tabs: Vec<TabRecord> = self.tabs_in(workspace).map(|tab| self.tab_record(tab)).collect();
            records.push((WorkspaceRecord::of(workspace), tabs));
        }
        for (workspace, tab) in self.lost.tabs() {
            let is_open = records.iter().flat_map(|(_, tabs)| tabs).any(|other| other.id == tab.id);
            let Some(layout) = self.lost.mended(tab.id, None).filter(|_| !is_open) else { continue };
            let tab = TabRecord { layout, ..tab.clone() };
            match records.iter_mut().find(|(other, _)| other.id == workspace.id || other.name == workspace.name) {
                Some((_, tabs)) => tabs.insert(tabs.partition_point(|other| other.slot <= tab.slot), tab),
                None => records.push((workspace.clone(), vec![tab])),
            }
        }
        records.sort_by_key(|(workspace, _)| workspace.id.0);
        records
    }

    pub fn layout_to_save(&self) -> SavedLayout {
        let focused = self.lost.focus().or(self.active_pane());
        let saved = |pane: &PaneId| {
            let known = self.panes.get(pane).map(SavedPane::of).or_else(|| self.lost.saved(*pane));
            known.unwrap_or(SavedPane::Plain(SavedFolder::of(Path::new(""))))
        };
        let mut layout = SavedLayout::default();
        for (workspace, tabs) in self.records() {
            let mut active = tabs.iter().position(|tab| tab.id == workspace.active).unwrap_or(0);
            let mut saved_tabs = Vec::new();
            for tab in tabs {
                let panes = tab.layout.leaves();
                let mut focus = panes.iter().position(|pane| *pane == tab.focus).unwrap_or(0);
                if let Some(position) = panes.iter().position(|pane| Some(*pane) == focused) {
                    focus = position;
                    active = saved_tabs.len();
                    layout.front = layout.workspaces.len();
                }
                let panes = tab.layout.map(&mut |pane| saved(pane));
                saved_tabs.push(SavedTab { name: tab.name, number: tab.slot as u16, panes, focus });
            }
            let folder = SavedFolder::of(&workspace.folder);
            let WorkspaceRecord { name, owner, .. } = workspace;
            layout.workspaces.push(SavedWorkspace { name, folder, owner, tabs: saved_tabs, active });
        }
        layout
    }

    /// Opens a pane in the place and folder of each saved one, and returns them all.
    pub fn restore(&mut self, saved: &SavedLayout) -> Vec<PaneId> {
        let first = self.last_ids.pane + 1;
        let mut current_panes = Vec::new();
        for workspace in saved.workspaces.iter().filter(|workspace| !workspace.tabs.is_empty()) {
            let name = Some(short_name(&workspace.name).to_owned()).filter(|name| self.workspace_named(name).is_err());
            let new = NewWorkspace { name, claim: workspace.owner.clone(), size: None };
            let Ok(id) = self.add_workspace(new, workspace.folder.path()) else { continue };
            let focused: Vec<PaneId> = workspace.tabs.iter().map(|tab| self.restore_tab(id, tab)).collect();
            let current = *focused.get(workspace.active).unwrap_or(&focused[0]);
            for pane in focused.into_iter().chain([current]) {
                let _ = self.select(pane);
            }
            current_panes.push(current);
        }
        if let Some(pane) = current_panes.get(saved.front).or(current_panes.last()) {
            if let Some(view) = self.views.last_mut() {
                view.history.clear();
            }
            let _ = self.show(self.active_view().id, *pane);
        }
        (first..=self.last_ids.pane).map(PaneId).collect()
    }

    /// Returns the pane that had the focus.
    fn restore_tab(&mut self, workspace: WorkspaceId, saved: &SavedTab) -> PaneId {
        let mut last_id = self.last_ids.pane;
        let layout = saved.panes.map(&mut |_| {
            last_id += 1;
            PaneId(last_id)
        });
        let panes = layout.leaves();
        let name = saved.name.as_deref().map(|name| short_name(name).to_owned());
        let tab = self.add_tab(workspace, saved.number.into(), name, layout, self.active_view().size);
        for (id, pane) in panes.iter().zip(saved.panes.leaves()) {
            match pane {
                SavedPane::Plain(folder) => self.add_pane(tab, folder.path()),
                SavedPane::Confined { folder, confinement } => {
                    self.add_pane(tab, folder.path());
                    let _ = self.set_confinement(*id, Some(*confinement));
                }
            }
        }
        self.arranged(tab);
        *panes.get(saved.focus).unwrap_or(&panes[0])
    }
}
