//! The keyboard is the user's: who else may change the pane that it goes to, and when.

use crate::callers::{Call, ReplyPath};
use crate::{CallerId, Host};
use postern_mux::ViewId;
use postern_trust::{PaneId, Principal, Time};

/// For this long after a program has opened a pane, the user being there counts as being with that program.
const JUST_OPENED: Time = Time::from_secs(10);

/// Who wants the focus moved.
#[derive(Clone, Debug)]
pub(crate) enum Mover {
    /// The user, by a key or a click in this view.
    Hand(ViewId),
    /// A command from outside every pane.
    Outside,
    Program(Box<Principal>, Option<CallerId>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Hindrance {
    UserIsTyping,
    UserIsElsewhere,
}

impl Mover {
    pub fn of(call: &Call) -> Self {
        match call.path {
            ReplyPath::User => Self::Hand(call.view),
            ReplyPath::Caller { caller, .. } => Self::from_caller(&call.principal, Some(caller)),
        }
    }

    pub fn from_caller(principal: &Principal, caller: Option<CallerId>) -> Self {
        if principal.is_owner() { Self::Outside } else { Self::Program(Box::new(principal.clone()), caller) }
    }
}

pub(crate) fn user_is_typing(host: &Host) -> bool {
    host.mux().active_view().is_attached() && host.typing.user_is_typing(host.now())
}

/// Whether the user is in that program's pane or one that it has just opened, or has just acted on that plugin.
fn user_is_with(host: &Host, principal: &Principal, caller: Option<CallerId>) -> bool {
    // Another host may not move the user's next keys to a pane of its choosing.
    if !principal.is_local() {
        return false;
    }
    let gesture = caller.and_then(|caller| host.plugins.recent_gesture(caller, host.now()));
    if gesture.is_some_and(|gesture| host.typing.last_user_key().is_none_or(|key| key <= gesture)) {
        return true;
    }
    let Some(focused) = host.mux().active_pane() else { return false };
    let opened = host.desk.programs.opened_by(focused, principal);
    let is_its_pane =
        principal.own_pane() == Some(focused) || opened.is_some_and(|when| host.now() < when + JUST_OPENED);
    is_its_pane && !host.typing.user_is_mid_line(focused)
}

/// Whether this mover may now change where the keys of this view go.
pub(crate) fn check(host: &Host, view: ViewId, mover: &Mover) -> Result<(), Hindrance> {
    let is_in_use = host.mux().active_view().id() == view;
    match mover {
        Mover::Hand(_) => Ok(()),
        Mover::Program(principal, caller) if !is_in_use || !user_is_with(host, principal, *caller) => {
            Err(Hindrance::UserIsElsewhere)
        }
        _ if is_in_use && user_is_typing(host) => Err(Hindrance::UserIsTyping),
        _ => Ok(()),
    }
}

/// Takes a view to the pane, whichever workspace that is in.
pub(crate) fn show(host: &mut Host, view: ViewId, pane: PaneId, mover: &Mover) -> Result<(), Hindrance> {
    let is_there = host.mux().tab_shown_in(view).is_ok_and(|tab| tab.focus() == pane);
    if !is_there {
        check(host, view, mover)?;
        // The tab has one focus, for the view in use as well.
        let active = host.mux().active_view();
        if host.mux().tab_of(pane).is_ok_and(|tab| active.tab() == Some(tab.id()) && tab.focus() != pane) {
            check(host, active.id(), mover)?;
        }
    }
    let mux = &mut host.desk.mux;
    let _ = if matches!(mover, Mover::Hand(_)) { mux.choose(view, pane) } else { mux.show(view, pane) };
    Ok(())
}

/// Makes the pane the current one of its workspace. A command from outside moves no client to another workspace.
pub(crate) fn focus(host: &mut Host, pane: PaneId, mover: &Mover) -> Result<(), Hindrance> {
    let mux = host.mux();
    let active = mux.active_view();
    let view = match mover {
        Mover::Hand(view) => Some(*view),
        Mover::Outside if active.is_attached() => {
            let workspace = mux.tab_of(pane).map(|tab| tab.workspace());
            let mut latest_first = mux.views().iter().rev().map(|view| view.id());
            latest_first.find(|view| mux.tab_shown_in(*view).map(|tab| tab.workspace()) == workspace)
        }
        Mover::Outside | Mover::Program(..) => Some(active.id()),
    };
    match view {
        Some(view) => show(host, view, pane, mover),
        None => {
            let _ = host.desk.mux.select(pane);
            Ok(())
        }
    }
}

/// For a pane that has been opened or prompted. One that may not have the focus is marked. Returns whether it has it.
pub(crate) fn offer(host: &mut Host, pane: PaneId, mover: &Mover) -> bool {
    // One that the user opened had the focus at once, and they may have moved on since.
    let has_focus = matches!(mover, Mover::Hand(_)) || focus(host, pane, mover).is_ok();
    if !has_focus {
        let _ = host.desk.mux.mark_news(pane);
    }
    has_focus
}
