//! Layout, names and focus.

use super::proofs::listed;
use super::{Context, PaneFor, TabFor, Wanted};
use crate::command::{DONE, Outcome, Stop};
use crate::keyboard::{self, Hindrance, Mover};
use postern_mux::{Direction, Preset, Share, Split, ViewId, WorkspaceId};
use postern_plugin::rpc::Error;
use postern_trust::{PaneId, Proof, Time, to};
use serde_json::json;

/// How long a change of focus waits for the user to pause in typing, and how often it looks.
const TYPING_PATIENCE: Time = Time::from_secs(10);
const TYPING_RETRY: Time = Time::from_millis(50);

type Pane<'turn> = PaneFor<'turn, to::Arrange>;
type Tab<'turn> = TabFor<'turn, to::Arrange>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FocusReach {
    /// The pane becomes the current one of its workspace.
    Workspace,
    /// And this view goes there, from whichever workspace.
    View(ViewId),
}

impl Context<'_> {
    pub(crate) fn focus(&mut self, pane: &Pane<'_>) -> Outcome {
        self.move_focus(pane.id(), FocusReach::Workspace)
    }

    pub(crate) fn switch_to(&mut self, _: &Proof<'_, to::Switch>, workspace: WorkspaceId, view: ViewId) -> Outcome {
        let mux = self.host.mux();
        if mux.tab_shown_in(view)?.workspace() == workspace {
            return DONE;
        }
        self.move_focus(mux.current_pane(mux.workspace(workspace)?), FocusReach::View(view))
    }

    pub(super) fn move_focus(&mut self, pane: PaneId, reach: FocusReach) -> Outcome {
        let mover = Mover::of(self.call());
        let moved = match reach {
            FocusReach::Workspace => keyboard::focus(self.host, pane, &mover),
            FocusReach::View(view) => keyboard::show(self.host, view, pane, &mover),
        };
        match moved {
            Ok(()) => DONE,
            Err(Hindrance::UserIsElsewhere) if reach == FocusReach::Workspace && self.has_workspace_to_itself(pane) => {
                self.host.desk.mux.select(pane)?;
                self.host.desk.mux.mark_news(pane)?;
                Ok(json!({"note": "it is its workspace's current pane, and is marked; the user is busy elsewhere"}))
            }
            Err(hindrance) => Err(self.hindered(hindrance)),
        }
    }

    /// Whether nobody is in that pane's workspace and the caller opened all of it, so that whichever pane the user
    /// comes to there is the caller's anyway.
    fn has_workspace_to_itself(&self, pane: PaneId) -> bool {
        let mux = self.host.mux();
        mux.workspace_of(pane).is_ok_and(|workspace| {
            let is_shown = workspace.tabs().iter().any(|tab| mux.viewers(*tab).next().is_some());
            !is_shown && mux.panes_in(workspace).into_iter().all(|pane| self.is_callers_own(pane))
        })
    }

    /// For whatever would send the next keys of that view to somewhere else.
    pub(super) fn check_keyboard(&mut self, view: ViewId) -> Result<(), Stop> {
        keyboard::check(self.host, view, &Mover::of(self.call())).map_err(|hindrance| self.hindered(hindrance))
    }

    fn hindered(&mut self, hindrance: Hindrance) -> Stop {
        match hindrance {
            Hindrance::UserIsTyping if self.time_since_call() < TYPING_PATIENCE && self.at_most(16).is_ok() => {
                self.try_again_after(TYPING_RETRY)
            }
            Hindrance::UserIsTyping => Error::unavailable("the user is typing, so the focus has not moved").into(),
            Hindrance::UserIsElsewhere => {
                Error::unavailable("the user is busy elsewhere, so the focus has not moved").into()
            }
        }
    }

    pub(crate) fn resize(&mut self, pane: &Pane<'_>, width: Option<u16>, height: Option<u16>) -> Result<(), Stop> {
        Ok(self.host.desk.mux.resize(pane.id(), width, height)?)
    }

    pub(crate) fn move_edge(&mut self, pane: &Pane<'_>, direction: Direction, cells: u16) -> Result<(), Stop> {
        Ok(self.host.desk.mux.move_edge(pane.id(), direction, cells)?)
    }

    pub(crate) fn move_border(&mut self, tab: &Tab<'_>, border: usize, to: u16) -> Result<(), Stop> {
        Ok(self.host.desk.mux.move_border(tab.id(), border, to)?)
    }

    /// A pane that is to fill its tab is given that tab's focus.
    pub(crate) fn set_zoomed(&mut self, pane: &Pane<'_>, is_zoomed: bool) -> Result<(), Stop> {
        let tab = self.host.mux().tab_of(pane.id())?;
        let id = tab.id();
        if is_zoomed && tab.focus() != pane.id() {
            let viewer = self.host.mux().viewers(id).last().map(|view| view.id());
            // A hidden tab's focus is where the user's keys go when they come back.
            if viewer.is_some() || !self.principal().is_owner() && !self.has_workspace_to_itself(pane.id()) {
                self.check_keyboard(viewer.unwrap_or(self.host.mux().active_view().id()))?;
            }
            self.host.desk.mux.focus_within_tab(pane.id())?;
        }
        Ok(self.host.desk.mux.set_zoomed(id, is_zoomed)?)
    }

    pub(crate) fn apply_preset(&mut self, tab: &Tab<'_>, preset: Option<Preset>) -> Result<(), Stop> {
        Ok(self.host.desk.mux.apply_preset(tab.id(), preset)?)
    }

    pub(crate) fn rotate(&mut self, tab: &Tab<'_>) -> Result<(), Stop> {
        Ok(self.host.desk.mux.rotate(tab.id())?)
    }

    /// It would send the user's keys to panes that they did not choose, so only they turn it on. Even then, a pane that
    /// a program has opened takes part only once they have been to it.
    pub(crate) fn set_synchronized(&mut self, tab: &Tab<'_>, is_synchronized: bool) -> Result<(), Stop> {
        let desk = &self.host.desk;
        let mut panes = desk.mux.tab(tab.id())?.panes();
        panes.retain(|id| {
            *id == tab.focus().id()
                || desk.programs.was_opened_by_user(*id)
                || desk.mux.pane(*id).is_ok_and(|pane| pane.was_chosen())
        });
        if is_synchronized {
            self.confirm(Wanted("send what you type to every pane of a tab", listed(&panes)))?;
            let active = self.host.mux().active_view();
            if self.principal().is_owner() && active.tab() == Some(tab.id()) {
                self.check_keyboard(active.id())?;
            }
        }
        Ok(self.host.desk.mux.set_synchronized(tab.id(), is_synchronized.then_some(&panes))?)
    }

    /// A caller could bring any pane within reach of what it may do in its own tab, so the user confirms that.
    fn confirm_sharing(&mut self, first: PaneId, second: PaneId) -> Result<(), Stop> {
        let (from, to) = (self.host.mux().tab_of(first)?, self.host.mux().tab_of(second)?);
        if from.id() != to.id() && self.host.consent.broker().gains_by_sharing_a_tab(self.principal()) {
            let detail = format!(
                "pane {}, from the tab of {} to that of {}",
                first.0,
                listed(&from.panes()),
                listed(&to.panes())
            );
            self.confirm(Wanted("move a pane to another tab, where it may read it or type in it", detail))?;
        }
        Ok(())
    }

    fn workspace_of(&self, pane: PaneId) -> Option<WorkspaceId> {
        Some(self.host.mux().tab_of(pane).ok()?.workspace())
    }

    /// The user goes with the pane that they type in, so a program takes that to another workspace only on the terms
    /// on which it could take them there.
    fn check_carrying(&mut self, pane: PaneId, to: Option<WorkspaceId>) -> Result<(), Stop> {
        let carries_user = self.host.mux().active_pane() == Some(pane) && self.workspace_of(pane) != to;
        if carries_user && !self.principal().is_owner() {
            self.check_keyboard(self.host.mux().active_view().id())?;
        }
        Ok(())
    }

    pub(crate) fn swap(&mut self, first: &Pane<'_>, second: &Pane<'_>) -> Result<(), Stop> {
        self.check_carrying(first.id(), self.workspace_of(second.id()))?;
        self.check_carrying(second.id(), self.workspace_of(first.id()))?;
        self.confirm_sharing(first.id(), second.id())?;
        Ok(self.host.desk.mux.swap(first.id(), second.id())?)
    }

    pub(crate) fn join(
        &mut self,
        pane: &Pane<'_>,
        other: &Pane<'_>,
        side: Direction,
        share: Share,
    ) -> Result<(), Stop> {
        self.check_carrying(pane.id(), self.workspace_of(other.id()))?;
        self.confirm_sharing(pane.id(), other.id())?;
        self.host.desk.mux.join(pane.id(), Split { of: other.id(), side, share })?;
        if self.is_by_hand() && self.call().active_pane == Some(pane.id()) {
            self.host.desk.mux.choose(self.view(), pane.id())?;
        }
        Ok(())
    }

    pub(crate) fn break_out(&mut self, pane: &Pane<'_>) -> Result<(), Stop> {
        self.host.desk.mux.break_out(pane.id())?;
        Ok(())
    }

    pub(crate) fn renumber_tab(&mut self, tab: &Tab<'_>, number: usize) -> Result<(), Stop> {
        let mux = self.host.mux();
        // A tab that has the number changes too.
        if let Ok(other) = mux.tab_numbered(mux.tab(tab.id())?.workspace(), number) {
            self.tab::<to::Arrange>(Some(crate::PaneRef::Id(other.focus())))?;
        }
        Ok(self.host.desk.mux.renumber_tab(tab.id(), number)?)
    }

    /// The workspace is made if there is none of that name. With no name, it is a new one.
    pub(crate) fn send_tab(&mut self, tab: &Tab<'_>, workspace: Option<String>) -> Result<(), Stop> {
        let found =
            workspace.as_deref().and_then(|name| self.host.mux().workspace_named(name).ok()).map(|found| found.id());
        self.check_carrying(tab.focus().id(), found)?;
        let mux = &mut self.host.desk.mux;
        match found {
            Some(found) => mux.send_tab(tab.id(), found)?,
            None => drop(mux.send_tab_to_new_workspace(tab.id(), workspace)?),
        }
        Ok(())
    }

    pub(crate) fn set_title(&mut self, pane: &Pane<'_>, title: &str) -> Result<(), Stop> {
        Ok(self.host.desk.mux.set_title(pane.id(), title)?)
    }

    pub(crate) fn rename_tab(&mut self, tab: &Tab<'_>, name: &str) -> Result<(), Stop> {
        Ok(self.host.desk.mux.rename_tab(tab.id(), name)?)
    }

    /// `panes` are all of its own.
    pub(crate) fn rename_workspace(&mut self, panes: &[Pane<'_>], name: &str) -> Result<(), Stop> {
        let first = panes.first().ok_or(postern_mux::Error::NoSuchWorkspace)?;
        let workspace = self.host.mux().workspace_of(first.id())?.id();
        Ok(self.host.desk.mux.rename_workspace(workspace, name)?)
    }
}

impl<'turn> Context<'turn> {
    /// Every pane of a workspace. With no name, it is that of the default pane.
    pub(crate) fn workspace(&mut self, name: Option<&str>) -> Result<Vec<Pane<'turn>>, Stop> {
        match self.workspace_named(name).map(|workspace| self.outline().panes_in(workspace)) {
            Ok(panes) => panes.into_iter().map(|pane| self.found_pane(Ok(pane))).collect(),
            Err(missing) => Ok(vec![self.found_pane(Err(missing))?]),
        }
    }
}
