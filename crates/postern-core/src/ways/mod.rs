//! The three ways in. Each finds out who is calling, and hands whole messages to `command`.

pub(crate) mod inband;
pub(crate) mod installed;
pub(crate) mod socket;
pub(crate) mod token;

pub(crate) use inband::Greeting;
pub use installed::{Stream, initialize_params};
pub use socket::{NOT_IN_A_PANE, Peer, SocketRole};

use crate::agenda::{Agenda, Timer};
use crate::callers::{Call, Way};
use crate::plugins::Taken;
use crate::{CallerId, Effect, Host, command, describe, panels};
use postern_plugin::rpc::{Error, Message};
use postern_trust::{Capability, Caps, Need, PaneId, Time};
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::{BTreeMap, HashMap};

/// What the ways in know of a connection that the other parts need not.
#[derive(Default)]
pub(crate) struct Ways {
    channels: HashMap<PaneId, inband::Channel>,
    tokens: BTreeMap<CallerId, token::Token>,
    placing: BTreeMap<CallerId, socket::Placing>,
}

impl Ways {
    /// The escape character of the ssh in the pane.
    pub fn ssh_escape(&self, pane: PaneId) -> char {
        self.channels.get(&pane).and_then(inband::Channel::ssh_escape).unwrap_or('~')
    }

    pub fn forget_pane(&mut self, pane: PaneId, agenda: &mut Agenda) {
        if let Some(channel) = self.channels.remove(&pane) {
            channel.close(agenda);
        }
    }
}

/// What the caller holds right now.
fn caps_of(host: &Host, caller: CallerId) -> Caps {
    host.callers.principal(caller).map(|principal| host.consent.caps(principal)).unwrap_or_default()
}

/// Sends an event, a request or an answer. In-band it waits until the plugin asks for it.
pub(crate) fn send(host: &mut Host, caller: CallerId, message: Message) {
    match host.callers.get(caller).map(|caller| caller.way()) {
        Some(Way::InBand) => token::queue(host, caller, message),
        Some(_) => host.agenda.emit(Effect::Send { caller, line: message.encode_line() }),
        None => {}
    }
}

/// Sends a notification whose parameters include the context.
pub(crate) fn send_event(host: &mut Host, caller: CallerId, method: &str, mut params: Value) {
    params["context"] = describe::context(&host.desk, caps_of(host, caller));
    send(host, caller, Message::notification(method, params));
}

pub(crate) fn announce_context(host: &mut Host) {
    for caller in host.subscribers.of_context() {
        let held = caps_of(host, caller);
        for message in host.subscribers.news_for(caller, held, &host.desk) {
            send(host, caller, message);
        }
        host.subscribers.plan_workspaces(caller, &mut host.agenda);
    }
}

pub(crate) fn announce_workspaces(host: &mut Host, caller: CallerId) {
    let held = caps_of(host, caller);
    if let Some(message) = host.subscribers.workspaces_for(caller, held, &host.desk) {
        send(host, caller, message);
    }
}

/// Tells each caller that follows events as much of this one as it may know.
pub(crate) fn broadcast(host: &mut Host, event: Value) {
    for caller in host.subscribers.of_events() {
        let Some(principal) = host.callers.principal(caller) else { continue };
        if !host.consent.caps(principal).has(Capability::WorkspaceRead) {
            continue;
        }
        let mut event = event.clone();
        let target = PaneId::deserialize(&event["paneId"]).ok().and_then(|pane| host.desk.target(pane, principal));
        if !host.consent.allows(principal, Need::ReadScreen, target)
            && let Some(fields) = event.as_object_mut()
        {
            fields.remove("text");
        }
        send(host, caller, Message::notification("event", event));
    }
}

/// Ends everything that the caller had going.
pub(crate) fn end_caller(host: &mut Host, id: CallerId) {
    token::end(host, id);
    panels::take_down_all(host, id);
    host.plugins.leave(id);
    host.subscribers.remove(id);
    host.ways.placing.remove(&id);
    for call in host.callers.calls_where(|call: &Call| call.caller() == Some(id) && call.ends_with_its_caller()) {
        command::abandon(host, call);
    }
    let Some(caller) = host.callers.remove(id) else { return };
    // Such a grant is for one process, and has no tab to end with. Its delayed Enter may still be due.
    if let Some(asker) = caller.principal().asker()
        && asker.place.is_none()
        && host.consent.broker().held(asker).is_some()
    {
        host.agenda.after(Time::from_secs(10), Timer::EndGrant(Box::new(asker.clone())));
    }
}

/// A grant is for a tab. So nothing that spoke from the pane's old tab goes on in its new one, and those who could read
/// it only for sharing a tab wait for its text no longer.
pub(crate) fn pane_moved(host: &mut Host, pane: PaneId) {
    let is_cut_off = |call: &Call| {
        let was_in_reach = call.pane == Some(pane) && call.used.within(Need::ReadScreen.reach().own_tab) != Caps::NONE;
        let may_read =
            || host.consent.allows(&call.principal, Need::ReadScreen, host.desk.target(pane, &call.principal));
        call.principal.own_pane() == Some(pane) || was_in_reach && !may_read()
    };
    for call in host.callers.calls_where(is_cut_off) {
        command::answer(host, call, Err(Error::unavailable("the pane has moved to another tab; ask again")));
        command::abandon(host, call);
    }
    inband::refuse_hellos(host, pane);
    end_guests_in(host, pane);
}

/// For a pane whose program ends, or that moves to another tab.
pub(crate) fn end_guests_in(host: &mut Host, pane: PaneId) {
    host.consent.withdraw(|dialog| dialog.pane() == Some(pane) && !dialog.is_about_access(), &mut host.agenda);
    for caller in host.callers.in_pane(pane) {
        end_caller(host, caller);
        host.agenda.emit(Effect::Disconnect(caller));
    }
}

/// Ends tokens whose grant is gone, and whatever a caller may no longer show or hear.
pub(crate) fn take_back_what_is_not_granted(host: &mut Host) {
    let followers = host.subscribers.of_events();
    for id in host.callers.ids() {
        let Some(caller) = host.callers.get(id) else { continue };
        let permissions = host.consent.broker().permissions_of(caller.principal());
        if caller.way() == Way::InBand && permissions.is_none() {
            end_caller(host, id);
            continue;
        }
        let held = permissions.unwrap_or_default().capabilities();
        if !held.has(Capability::Ui) {
            panels::take_down(host, id);
        }
        if !held.has(Capability::McpTools) {
            host.plugins.take_down(id, Taken::Tools, &mut host.agenda);
        }
        if !held.has(Capability::WorkspaceRead) && followers.contains(&id) {
            host.subscribers.watch_events(id, false);
            send(host, id, Message::notification("event", json!({"event": "watch.ended"})));
        }
    }
}
