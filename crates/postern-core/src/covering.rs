//! A confined program that takes a pane's place until it ends, as `postern confine` does at a prompt.
//!
//! It gets a pseudo-terminal of its own. The pane's earlier program keeps the old one, to which nothing is written
//! meanwhile. Only the screen is shared.

use crate::callers::{CallId, Way};
use crate::launch::{self, AfterStart, Launch};
use crate::{Effect, Host, command};
use postern_plugin::rpc;
use postern_trust::{PaneId, Principal};

/// The call is answered when the new program has ended.
pub(crate) fn cover(host: &mut Host, pane: PaneId, launch: Launch, id: CallId) {
    // The caller is out of the pane until then, so it is not cut off when that moves to another tab.
    if let Some(call) = host.callers.call_mut(id)
        && let Principal::Guest { asker, .. } = &mut call.principal
    {
        asker.place = None;
        call.used = Default::default();
        if let (Some(caller), principal) = (call.caller(), call.principal.clone()) {
            host.callers.identify(caller, principal, Way::Socket, None);
        }
    }
    host.desk.programs.cover(pane, id, &mut host.agenda);
    change_hands(host, pane);
    host.agenda.emit(Effect::Cover(pane));
    launch::start(host, pane, launch, AfterStart::Cover);
}

/// Ends the confined program, if it still runs, and gives the pane back. Returns false if the pane is not covered.
pub(crate) fn uncover(host: &mut Host, pane: PaneId, outcome: rpc::Outcome) -> bool {
    if host.desk.programs.is_covered(pane)
        && let Some(folder) = launch::folder_of(host, pane)
    {
        let _ = host.desk.mux.set_folder(pane, folder);
    }
    let Some(call) = host.desk.programs.uncover(pane, &mut host.agenda) else { return false };
    for caller in host.callers.in_pane(pane) {
        if host.callers.principal(caller).is_some_and(|principal| principal.confined().is_some()) {
            crate::ways::end_caller(host, caller);
            host.agenda.emit(Effect::Disconnect(caller));
        }
    }
    host.confined.end(pane, &mut host.consent, &mut host.agenda);
    change_hands(host, pane);
    let _ = host.desk.mux.set_confinement(pane, None);
    host.agenda.emit(Effect::Uncover(pane));
    command::answer(host, call, outcome);
    true
}

/// Nothing that one program began in the terminal is left for the other to finish.
fn change_hands(host: &mut Host, pane: PaneId) {
    host.consent.withdraw(|dialog| dialog.pane() == Some(pane) && dialog.greeting().is_some(), &mut host.agenda);
    host.ways.forget_pane(pane, &mut host.agenda);
    host.desk.agents.forget_pane(pane);
    let _ = host.desk.mux.hand_over(pane);
}
