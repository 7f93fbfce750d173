//! Panes that went without the user closing them, and so stay in the saved layout.
//!
//! A shutdown ends the shells before it tells the server, and an exit code does not say why a shell ended. So a pane
//! leaves the saved layout at once only if someone closed it or told its shell to exit.

use crate::layout::Layout;
use crate::open::put_below;
use crate::saved::{SavedPane, TabRecord, WorkspaceRecord};
use crate::{Event, Mux, PANE_LIMIT, Result};
use postern_base::{PaneId, TabId, Time};
use std::collections::BTreeMap;

/// How long a shutdown may take between ending a pane's program and telling the server.
const SHUTDOWN_LAG: Time = Time::from_secs(2);
/// A user who is still typing this long after a loss has seen it, and is not in a shutdown.
const SEEN_AFTER: Time = Time::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    /// A command ended, or a program that had just been typed at. It is forgotten unless a shutdown follows.
    Expected,
    /// A shell ended, or anything was killed, with no word from anyone. It is forgotten once the user works on.
    Unexplained,
    /// Its shell could not be started, so the next server tries again.
    NotRestored,
}

struct LostPane {
    saved: SavedPane,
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
    pub fn saved(&self, pane: PaneId) -> Option<SavedPane> {
        Some(self.panes.get(&pane)?.saved.clone())
    }

    pub fn focus(&self) -> Option<PaneId> {
        self.focus
    }

    /// Returns whether there was one.
    pub fn forget_focus(&mut self) -> bool {
        self.focus.take().is_some()
    }

    pub fn tabs(&self) -> &[(WorkspaceRecord, TabRecord)] {
        &self.tabs
    }

    /// A tab's layout with its lost panes put back. `live` is the one that it has now, if it is still open.
    pub fn mended(&self, tab: TabId, live: Option<&Layout<PaneId>>) -> Option<Layout<PaneId>> {
        let Some((_, before)) = self.tabs.iter().find(|(_, record)| record.id == tab) else { return live.cloned() };
        let live_panes = live.map(Layout::leaves).unwrap_or_default();
        let earlier_panes = before.layout.leaves();
        let is_lost = |pane: &&PaneId| self.panes.contains_key(pane);
        if let Some(live) = live
            && !live_panes.iter().all(|pane| earlier_panes.contains(pane))
        {
            let mut layout = live.clone();
            for lost in earlier_panes.iter().filter(is_lost) {
                put_below(&mut layout, live_panes[live_panes.len() - 1], *lost);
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
        if self.panes.is_empty() {
            self.focus = None;
        }
        self.panes.len() < before
    }
}

impl Mux {
    /// Closes the pane, and keeps its place in the saved layout.
    pub fn lose(&mut self, id: PaneId, loss: Loss, now: Time) -> Result<()> {
        let saved = SavedPane::of(self.pane(id)?);
        let workspace = WorkspaceRecord::of(self.workspace_of(id)?);
        let tab = self.tab_record(self.tab_of(id)?);
        let focused = self.active_pane();
        let lost = &mut self.lost;
        if lost.panes.len() >= PANE_LIMIT {
            let oldest = lost.panes.values().map(|pane| pane.at).min();
            lost.forget(|pane| Some(pane.at) == oldest);
        }
        lost.tabs.retain(|(_, other)| other.id != tab.id);
        lost.tabs.push((workspace, tab));
        lost.panes.insert(id, LostPane { saved, loss, at: now });
        lost.focus = lost.focus.or(focused);
        self.close(id)
    }

    /// When to call [`Self::decide_losses`], if some pane has only just gone and a shutdown may yet prove the cause.
    pub fn next_decision(&self) -> Option<Time> {
        let undecided = self.lost.panes.values().filter(|pane| pane.loss == Loss::Expected);
        undecided.map(|pane| pane.at + SHUTDOWN_LAG).min()
    }

    /// An end that came together with an unexplained one had the same cause. Any other was only an end.
    pub fn decide_losses(&mut self, now: Time) {
        let is_due = |pane: &LostPane| pane.loss == Loss::Expected && pane.at + SHUTDOWN_LAG <= now;
        let is_company = |pane: &LostPane| pane.loss == Loss::Unexplained && now < pane.at + 2 * SHUTDOWN_LAG;
        if !self.lost.panes.values().any(is_company) {
            return self.forget_losses(is_due);
        }
        for pane in self.lost.panes.values_mut().filter(|pane| is_due(pane)) {
            pane.loss = Loss::Unexplained;
        }
    }

    /// The user has asked for a stop, so no shutdown was behind the commands that have just ended.
    pub fn forget_expected_losses(&mut self) {
        self.forget_losses(|pane| pane.loss == Loss::Expected);
    }

    /// The user is at work, and so has seen what was lost a while ago.
    pub fn forget_seen_losses(&mut self, now: Time) {
        if !self.lost.panes.is_empty() {
            self.forget_losses(|pane| pane.loss == Loss::Unexplained && now >= pane.at + SEEN_AFTER);
        }
    }

    fn forget_losses(&mut self, is_chosen: impl Fn(&LostPane) -> bool) {
        if self.lost.forget(is_chosen) {
            self.events.push(Event::LossesForgotten);
        }
    }
}
