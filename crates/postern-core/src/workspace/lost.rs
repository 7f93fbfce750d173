//! Panes that went without the user closing them, and so stay in the saved layout.
//!
//! A shutdown ends the shells before it tells the server, and an exit code does not say why a shell ended. So a pane
//! leaves the saved layout at once only if someone closed it or told its shell to exit.

use super::arrange::PANE_LIMIT;
use super::layout::Layout;
use super::saved::{TabRecord, WorkspaceRecord};
use crate::Host;
use postern_trust::{PaneId, TabId, Time};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// How long a shutdown may take between ending a pane's program and telling the server.
const SHUTDOWN_LAG: Time = Time::from_secs(2);
/// A user who is still typing this long after a loss has seen it, and is not in a shutdown.
const SEEN_AFTER: Time = Time::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Loss {
    /// A command ended, or a program that had just been typed at. It is forgotten unless a shutdown follows.
    Expected,
    /// A shell ended, or anything was killed, with no word from anyone. It is forgotten once the user works on.
    Unexplained,
    /// Its shell could not be started, so the next server tries again.
    NotRestored,
}

struct LostPane {
    folder: PathBuf,
    loss: Loss,
    at: Time,
}

#[derive(Default)]
pub(crate) struct Lost {
    panes: BTreeMap<PaneId, LostPane>,
    /// Each tab that has lost a pane, as it was just before.
    tabs: Vec<(WorkspaceRecord, TabRecord)>,
    /// The pane that had the focus before these losses moved it.
    focus: Option<PaneId>,
}

impl Lost {
    /// Whether some pane has only just gone, so that a shutdown may yet turn out to be the cause.
    pub fn is_undecided(&self) -> bool {
        self.panes.values().any(|pane| pane.loss == Loss::Expected)
    }

    pub(super) fn folder(&self, pane: PaneId) -> Option<&Path> {
        Some(&self.panes.get(&pane)?.folder)
    }

    pub(super) fn focus(&self) -> Option<PaneId> {
        self.focus
    }

    pub(super) fn forget_focus(&mut self) {
        self.focus = None;
    }

    pub(super) fn tabs(&self) -> &[(WorkspaceRecord, TabRecord)] {
        &self.tabs
    }

    /// A tab's layout with its lost panes put back. `live` is the one that it has now, if it is still open.
    pub(super) fn mended(&self, tab: TabId, live: Option<&Layout<PaneId>>) -> Option<Layout<PaneId>> {
        let Some((_, before)) = self.tabs.iter().find(|(_, record)| record.id == tab) else { return live.cloned() };
        let live_panes = live.map(Layout::leaves).unwrap_or_default();
        let earlier_panes = before.layout.leaves();
        let is_lost = |pane: &&PaneId| self.panes.contains_key(pane);
        if let Some(live) = live
            && !live_panes.iter().all(|pane| earlier_panes.contains(pane))
        {
            let mut layout = live.clone();
            for lost in earlier_panes.iter().filter(is_lost) {
                layout.split(&live_panes[live_panes.len() - 1], false, lost);
            }
            return Some(layout);
        }
        let mut closed = earlier_panes.iter().filter(|pane| !is_lost(pane) && !live_panes.contains(pane));
        closed.try_fold(before.layout.clone(), |layout, pane| layout.without(pane))
    }

    /// Returns whether there were any.
    fn forget(&mut self, is_chosen: impl Fn(&LostPane) -> bool) -> bool {
        let before = self.panes.len();
        self.panes.retain(|_, pane| !is_chosen(pane));
        self.tabs.retain(|(_, tab)| tab.layout.leaves().iter().any(|pane| self.panes.contains_key(pane)));
        self.focus.take_if(|_| self.panes.is_empty());
        self.panes.len() < before
    }
}

impl Host {
    /// Closes the pane, and keeps its place in the saved layout.
    pub(super) fn lose_pane(&mut self, id: PaneId, loss: Loss) {
        let Some((index, position)) = self.locate(id) else { return };
        let workspace = &self.workspaces.all[index];
        let records = (WorkspaceRecord::of(workspace), self.tab_record(&workspace.tabs[position]));
        let folder = self.pane(id).map(|pane| pane.folder_to_save().to_owned()).unwrap_or_default();
        let focused = self.focused_pane();
        let lost = &mut self.workspaces.lost;
        if lost.panes.len() >= PANE_LIMIT {
            let oldest = lost.panes.values().map(|pane| pane.at).min();
            lost.forget(|pane| Some(pane.at) == oldest);
        }
        lost.tabs.retain(|(_, tab)| tab.id != records.1.id);
        lost.tabs.push(records);
        lost.panes.insert(id, LostPane { folder, loss, at: self.now });
        lost.focus = lost.focus.or(focused);
        if loss == Loss::Expected {
            self.after(SHUTDOWN_LAG, move |host| host.decide_loss(id));
        }
        self.close_pane(id);
    }

    /// An end that came together with an unexplained one had the same cause.
    fn decide_loss(&mut self, id: PaneId) {
        let lost = &mut self.workspaces.lost;
        let is_of_same_moment = |pane: &LostPane| self.now < pane.at + 2 * SHUTDOWN_LAG;
        let has_company = lost.panes.values().any(|pane| pane.loss == Loss::Unexplained && is_of_same_moment(pane));
        let Some(pane) = lost.panes.get_mut(&id) else { return };
        let ended = pane.at;
        if has_company {
            pane.loss = Loss::Unexplained;
        } else if lost.forget(|pane| pane.loss == Loss::Expected && pane.at <= ended) {
            self.layout_changed();
        }
    }

    /// The user has asked for the stop, so no shutdown was behind the commands that have just ended.
    pub(crate) fn forget_expected_losses(&mut self) {
        if self.workspaces.lost.forget(|pane| pane.loss == Loss::Expected) {
            self.layout_changed();
        }
    }

    /// For each of the user's keys.
    pub(super) fn forget_old_losses(&mut self) {
        let now = self.now;
        let lost = &mut self.workspaces.lost;
        if !lost.panes.is_empty() && lost.forget(|pane| pane.loss == Loss::Unexplained && now >= pane.at + SEEN_AFTER) {
            self.layout_changed();
        }
    }
}
