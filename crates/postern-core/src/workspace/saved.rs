//! What comes back after a restart: layout, names and folders. Commands and grants do not.

use super::layout::Layout;
use crate::{Host, Job};
use postern_trust::Time;
use serde::{Deserialize, Serialize};

const SAVE_DELAY: Time = Time::from_millis(200);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SavedLayout {
    workspaces: Vec<SavedWorkspace>,
    front: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct SavedWorkspace {
    name: String,
    folder: String,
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
    panes: Layout<String>,
    focus: usize,
}

impl Host {
    pub(super) fn layout_changed(&mut self) {
        self.changed();
        if self.workspaces.save.is_none() {
            self.workspaces.save = Some(self.after(SAVE_DELAY, Self::save_layout));
        }
    }

    /// For when the server may be about to end. Panes that were killed with it stay in the layout.
    pub(crate) fn save_layout_at_end(&mut self) {
        if !self.workspaces.losing_panes {
            self.save_layout();
        }
    }

    fn save_layout(&mut self) {
        self.workspaces.losing_panes = false;
        self.timers.cancel(self.workspaces.save.take());
        let folder = |pane| self.pane(pane).map(|pane| pane.folder.to_string_lossy().into_owned()).unwrap_or_default();
        let tab = |tab: &super::Tab| SavedTab {
            name: tab.name.clone(),
            number: tab.slot as u16,
            panes: tab.layout.map(&mut |pane| folder(*pane)),
            focus: tab.panes().iter().position(|pane| *pane == tab.focus()).unwrap_or(0),
        };
        let workspaces = self.workspaces().iter().map(|workspace| SavedWorkspace {
            name: workspace.name.clone(),
            folder: workspace.folder.to_string_lossy().into_owned(),
            owner: workspace.owner.clone(),
            tabs: workspace.tabs.iter().map(tab).collect(),
            active: workspace.active(),
        });
        let front = self.workspaces().iter().position(|workspace| Some(workspace.id) == self.front()).unwrap_or(0);
        let layout = SavedLayout { workspaces: workspaces.collect(), front };
        if self.workspaces.saved.as_ref() != Some(&layout) {
            self.workspaces.saved = Some(layout.clone());
            self.start(Job::SaveLayout(layout));
        }
    }

    /// Opens a shell in the place and folder of each saved pane.
    pub fn restore(&mut self, saved: &SavedLayout) {
        let mut shown = Vec::new();
        for workspace in saved.workspaces.iter().filter(|workspace| !workspace.tabs.is_empty()) {
            let index = self.add_workspace(
                Some(workspace.name.clone()),
                workspace.folder.clone().into(),
                None,
                workspace.owner.clone(),
            );
            let mut focused = Vec::new();
            for tab in &workspace.tabs {
                let id = self.next_tab_id();
                let layout = tab.panes.map(&mut |folder| self.new_pane(id, folder.into()));
                let panes = layout.leaves();
                self.add_tab(index, (id, tab.number.into()), tab.name.clone(), layout);
                focused.push(*panes.get(tab.focus).unwrap_or(&panes[0]));
                panes.into_iter().for_each(|pane| self.spawn(pane, Vec::new(), |_, _| {}));
            }
            focused.iter().chain(focused.get(workspace.active)).for_each(|pane| self.focus(*pane));
            shown.extend(self.focused_pane());
        }
        shown.get(saved.front).into_iter().for_each(|pane| self.focus(*pane));
    }
}
