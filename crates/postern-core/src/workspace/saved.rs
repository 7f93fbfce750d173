//! What comes back after a restart: layout, names and folders. Commands and grants do not.

use super::layout::Layout;
use super::{Tab, Workspace, WorkspaceId};
use crate::Host;
use postern_trust::{PaneId, TabId};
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
    owner: Option<(String, String)>,
    tabs: Vec<SavedTab>,
    active: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct SavedTab {
    name: Option<String>,
    /// Counted from 0. It takes the first that is free from there on.
    #[serde(default)]
    number: u16,
    /// Each pane is its folder.
    panes: Layout<SavedFolder>,
    focus: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum SavedFolder {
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
pub(super) struct WorkspaceRecord {
    id: WorkspaceId,
    name: String,
    folder: PathBuf,
    owner: Option<(String, String)>,
    active: TabId,
}

/// What is saved of a tab, with its panes still known by their ids.
#[derive(Clone)]
pub(super) struct TabRecord {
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
            owner: workspace.owner.clone(),
            active: workspace.tab().id,
        }
    }
}

impl Host {
    /// With the panes that it has lost.
    pub(super) fn tab_record(&self, tab: &Tab) -> TabRecord {
        let layout = self.workspaces.lost.mended(tab.id, Some(&tab.layout)).unwrap_or_else(|| tab.layout.clone());
        TabRecord { id: tab.id, layout, name: tab.name.clone(), slot: tab.slot, focus: tab.focus() }
    }

    /// The open workspaces and tabs, and those that were lost.
    fn records(&self) -> Vec<(WorkspaceRecord, Vec<TabRecord>)> {
        let mut records = Vec::new();
        for workspace in self.workspaces() {
            let tabs: Vec<TabRecord> = workspace.tabs.iter().map(|tab| self.tab_record(tab)).collect();
            records.push((WorkspaceRecord::of(workspace), tabs));
        }
        for (workspace, tab) in self.workspaces.lost.tabs() {
            let is_open = records.iter().flat_map(|(_, tabs)| tabs).any(|other| other.id == tab.id);
            let Some(layout) = self.workspaces.lost.mended(tab.id, None).filter(|_| !is_open) else { continue };
            let tab = TabRecord { layout, ..tab.clone() };
            match records.iter_mut().find(|(other, _)| other.id == workspace.id || other.name == workspace.name) {
                Some((_, tabs)) => tabs.insert(tabs.partition_point(|other| other.slot <= tab.slot), tab),
                None => records.push((workspace.clone(), vec![tab])),
            }
        }
        records.sort_by_key(|(workspace, _)| workspace.id.0);
        records
    }

    pub(crate) fn layout_to_save(&self) -> SavedLayout {
        let focused = self.workspaces.lost.focus().or(self.focused_pane());
        let folder = |pane: &PaneId| {
            let open = self.pane(*pane).map(|pane| pane.folder_to_save());
            SavedFolder::of(open.or(self.workspaces.lost.folder(*pane)).unwrap_or(Path::new("")))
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
                let panes = tab.layout.map(&mut |pane| folder(pane));
                saved_tabs.push(SavedTab { name: tab.name, number: tab.slot as u16, panes, focus });
            }
            let folder = SavedFolder::of(&workspace.folder);
            let WorkspaceRecord { name, owner, .. } = workspace;
            layout.workspaces.push(SavedWorkspace { name, folder, owner, tabs: saved_tabs, active });
        }
        layout
    }

    /// Opens a shell in the place and folder of each saved pane.
    pub fn restore(&mut self, saved: &SavedLayout) {
        let mut shown = Vec::new();
        for workspace in saved.workspaces.iter().filter(|workspace| !workspace.tabs.is_empty()) {
            let name = Some(workspace.name.clone());
            let index = self.add_workspace(name, workspace.folder.path(), None, workspace.owner.clone());
            let mut focused = Vec::new();
            for tab in &workspace.tabs {
                let id = self.next_tab_id();
                let layout = tab.panes.map(&mut |folder| self.new_pane(id, folder.path()));
                let panes = layout.leaves();
                self.add_tab(index, (id, tab.number.into()), tab.name.clone(), layout);
                focused.push(*panes.get(tab.focus).unwrap_or(&panes[0]));
                for pane in panes {
                    self.restore_pane(pane);
                }
            }
            for pane in focused.iter().chain(focused.get(workspace.active)) {
                self.focus(*pane);
            }
            shown.extend(self.focused_pane());
        }
        if let Some(pane) = shown.get(saved.front) {
            self.focus(*pane);
        }
    }
}
