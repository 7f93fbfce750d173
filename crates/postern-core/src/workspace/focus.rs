//! Which pane has the keyboard, and who besides the user may change that.

use super::{WorkspaceId, bring_last};
use crate::caller::Holder;
use crate::typing::Stroke;
use crate::{CallerId, Host};
use postern_trust::{PaneId, Time, Typing};

/// For this long after a program has opened a pane, the user being there counts as being with that program.
const JUST_OPENED: Time = Time::from_secs(10);

#[derive(Default)]
pub(super) struct User {
    is_attached: bool,
    typing: Typing,
    last_key: Option<Time>,
}

impl Host {
    /// Brings a pane's workspace and tab forward too.
    pub fn focus(&mut self, pane: PaneId) {
        self.select(pane);
        if let Some(workspace) = self.workspace_of(pane) {
            self.set_front(workspace);
        }
    }

    /// Makes it the current pane of its workspace.
    pub(super) fn select(&mut self, id: PaneId) {
        let Some((index, position)) = self.locate(id) else { return };
        let workspace = &mut self.workspaces.all[index];
        let tab = &mut workspace.tabs[position];
        tab.zoomed &= tab.focus() == id;
        bring_last(&mut tab.recent, id);
        bring_last(&mut workspace.recent, tab.id);
        if let Some(pane) = self.panes.get_mut(&id) {
            pane.was_visited = true;
        }
        self.workspaces.lost.forget_focus();
        self.fit_tab(index, position);
    }

    pub fn set_front(&mut self, id: WorkspaceId) {
        if self.workspaces.front != Some(id) && self.workspace(id).is_some() {
            self.workspaces.previous_front = self.workspaces.front.replace(id);
            self.layout_changed();
        }
    }

    /// Whether any client is attached.
    pub fn set_attached(&mut self, is_attached: bool) {
        self.workspaces.user.is_attached = is_attached;
    }

    /// The user has pressed a key that acts on the focused pane without reaching its program, as in scroll mode.
    pub fn note_user_busy(&mut self) {
        self.workspaces.user.typing.note(self.now);
    }

    /// The user has finished with a prompt or a list of ours.
    pub fn note_user_paused(&mut self) {
        self.workspaces.user.typing = Typing::default();
    }

    pub(crate) fn note_user_typing(&mut self, stroke: &Stroke) {
        let user = &mut self.workspaces.user;
        user.last_key = Some(self.now);
        match stroke {
            Stroke::Enter | Stroke::Interrupt | Stroke::EndOfInput => user.typing = Typing::default(),
            Stroke::Text(_) | Stroke::Erase | Stroke::Escape | Stroke::Other => user.typing.note(self.now),
        }
        self.forget_old_losses();
    }

    /// Whether the user is in the middle of typing in the focused pane.
    pub(crate) fn user_is_typing(&self) -> bool {
        self.workspaces.user.is_attached && self.workspaces.user.typing.until(self.now).is_some()
    }

    /// Whether making this the current pane of its workspace would take the keys of someone who is typing.
    pub(crate) fn would_interrupt(&self, pane: PaneId) -> bool {
        self.user_is_typing() && self.workspace_of(pane) == self.front() && self.focused_pane() != Some(pane)
    }

    /// For a command from outside, which chooses a workspace's current pane but moves no client to another workspace.
    pub(crate) fn focus_from_outside(&mut self, pane: PaneId) {
        if self.workspaces.user.is_attached { self.select(pane) } else { self.focus(pane) }
    }

    /// Gives the focus to a pane that a caller has opened or prompted, if the user is with that caller. Otherwise the
    /// pane is marked. Returns whether it is now its workspace's current pane.
    pub(crate) fn offer_focus(&mut self, pane: PaneId, holder: &Holder, caller: Option<CallerId>) -> bool {
        match holder {
            _ if self.focused_pane() == Some(pane) => {}
            Holder::Owner if !self.would_interrupt(pane) => self.focus_from_outside(pane),
            Holder::Plugin(_) | Holder::Guest { .. } if self.user_is_with(holder, caller) => self.focus(pane),
            _ => {
                self.mark_unseen(pane);
                return false;
            }
        }
        true
    }

    fn user_is_with(&self, holder: &Holder, caller: Option<CallerId>) -> bool {
        // Another host may not move the user's next keys to a pane of its choosing.
        if !holder.is_local() || self.user_is_typing() {
            return false;
        }
        let gesture = caller.and_then(|caller| self.recent_gesture(caller));
        if gesture.is_some_and(|gesture| self.workspaces.user.last_key.is_none_or(|key| key <= gesture)) {
            return true;
        }
        let Some(focused) = self.focused_pane().and_then(|pane| self.pane(pane)) else { return false };
        let is_just_opened = focused
            .opener
            .as_ref()
            .is_some_and(|opener| opener.holder.is_same_as(holder) && self.now < opener.at + JUST_OPENED);
        let is_its_pane = holder.own_pane() == Some(focused.place.pane) || is_just_opened;
        is_its_pane && !focused.input.user_is_mid_line()
    }
}
