//! What needs the user, and where their attention is.

use super::Tab;
use crate::{Host, Pane, Status, Writer};
use postern_trust::PaneId;

/// From least to most pressing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Attention {
    None,
    Working,
    /// It finished, rang or gave notice while the user was elsewhere.
    Finished,
    /// An agent waits for an answer, or a request for a dialog.
    NeedsUser,
}

impl Pane {
    pub fn attention(&self) -> Attention {
        match self.tracker.status() {
            status if status.is_blocked() => Attention::NeedsUser,
            Status::Working => Attention::Working,
            _ if self.unseen => Attention::Finished,
            _ => Attention::None,
        }
    }
}

impl Host {
    pub fn tab_attention(&self, tab: &Tab) -> Attention {
        if self.dialogs().iter().any(|dialog| dialog.tab == Some(tab.id)) {
            return Attention::NeedsUser;
        }
        tab.recent.iter().filter_map(|pane| self.pane(*pane)).map(Pane::attention).max().unwrap_or(Attention::None)
    }

    /// Goes to the oldest request, or else to the next pane that is blocked, or else to the next that has finished.
    /// Returns false if nothing needs the user.
    pub fn go_to_attention(&mut self) -> bool {
        let target = if let Some(dialog) = self.dialogs.waiting.first_mut() {
            dialog.held = false;
            dialog.pane().or(self.focused_pane())
        } else {
            let mut panes: Vec<PaneId> = self.workspaces().iter().flat_map(|workspace| workspace.panes()).collect();
            let here = panes.iter().position(|pane| Some(*pane) == self.focused_pane()).map_or(0, |index| index + 1);
            panes.rotate_left(here);
            panes.pop();
            let next =
                |wanted| panes.iter().copied().find(|pane| self.pane(*pane).map(Pane::attention) == Some(wanted));
            next(Attention::NeedsUser).or_else(|| next(Attention::Finished))
        };
        target.map(|pane| self.focus(pane)).is_some()
    }

    /// Whether the user's terminal has the keyboard. With no client attached it has not.
    pub fn set_terminal_focus(&mut self, focused: bool) {
        if self.workspaces.terminal_unfocused == focused {
            self.workspaces.terminal_unfocused = !focused;
            self.changed();
        }
    }

    /// Whether the user is looking at a screen that shows this pane.
    pub fn is_watched(&self, pane: PaneId) -> bool {
        let shown = self.front_workspace().map(|workspace| workspace.arrangement().0).unwrap_or_default();
        !self.workspaces.terminal_unfocused && shown.iter().any(|(other, _)| *other == pane)
    }

    pub(super) fn mark_unseen(&mut self, id: PaneId) {
        if let Some(pane) =
            self.panes.get_mut(&id).filter(|pane| !pane.unseen && self.workspaces.told_focus != Some(id))
        {
            pane.unseen = true;
            self.changed();
        }
    }

    /// Tells programs that asked for it when they gain and lose the focus.
    pub(crate) fn settle_focus(&mut self) {
        let focused = self.focused_pane().filter(|_| !self.workspaces.terminal_unfocused);
        let before = std::mem::replace(&mut self.workspaces.told_focus, focused);
        if before == focused {
            return;
        }
        for (id, report) in [(before, b"\x1b[O"), (focused, b"\x1b[I")] {
            let Some(pane) = id.and_then(|id| self.panes.get_mut(&id)) else { continue };
            pane.unseen = false;
            if pane.terminal.modes().focus_events {
                let id = pane.place.pane;
                self.write(id, report.to_vec(), Writer::Reply);
            }
        }
        self.changed();
    }
}
