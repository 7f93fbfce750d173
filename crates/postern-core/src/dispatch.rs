//! The one road from a message to a handler: method known, permission, link guard, parameters.

use crate::caller::{Holder, Responder};
use crate::methods::{self, Call, Method};
use crate::{CallerId, Host};
use postern_plugin::inband::ReplyTo;
use postern_plugin::rpc::{Error, Message};
use postern_trust::{Capability, Caps, Need, PaneId, Place, Refusal, Turn};
use serde_json::Value;
use std::panic::{AssertUnwindSafe, catch_unwind};

impl Host {
    pub(crate) fn receive(&mut self, caller: CallerId, message: Message, inband: Option<ReplyTo>) {
        let mut to = Responder { caller, id: None, inband, method: "", need: Need::Nothing, pane: None };
        match message {
            Message::Response { id, outcome } => {
                self.tool_answered(caller, &id, outcome);
                self.respond(&to, Ok(Value::Null));
            }
            Message::Call { id, method, params } => {
                to.id = id;
                match methods::find(&method) {
                    Ok(method) => {
                        self.callers.entry(caller).and_modify(|caller| caller.in_flight.push(method.name));
                        self.dispatch(method, Responder { method: method.name, ..to }, params, true);
                    }
                    Err(error) => self.respond(&to, Err(error)),
                }
            }
        }
    }

    /// With `may_ask`, a socket caller that lacks a capability gets a popup for it rather than an error.
    fn dispatch(&mut self, method: &'static Method, mut to: Responder, params: Value, may_ask: bool) {
        let Some(caller) = self.callers.get(&to.caller) else { return };
        let (holder, on_socket) = (caller.holder.clone(), self.is_on_socket(to.caller));
        let Some(principal) = self.principal(&holder) else { return };
        to.need = method.need(&params);
        let target = if method.on_pane { self.target(&holder, &to, &params, on_socket) } else { None };
        to.pane = target.map(|target| target.pane);
        let turn = Turn::default();
        let checked = self.broker.check(&turn, &principal, to.need, target);
        if let (Err(refusal), Some(asker), true) = (&checked, holder.asker(), on_socket && may_ask) {
            let wanted = if let Refusal::Missing(capability) = refusal { Caps::from(*capability) } else { Caps::NONE };
            let (caller, refused) = (to.caller, to.clone());
            // As text, the parameters take far less memory while the user decides.
            let params = params.to_string();
            let again = move |host: &mut Host, _| host.dispatch(method, to, params.parse().unwrap_or_default(), false);
            if self.request_grant((asker, wanted, true), None, Some(caller), again).is_err() {
                self.respond(&refused, Err(Error::unavailable("four requests are already waiting for the user")));
            }
            return;
        }
        let (capability, outcome) = match checked {
            Err(Refusal::Missing(capability)) => {
                let cause = if on_socket { "the user did not allow" } else { "this call needs the permission" };
                (Some(capability), Err(Error::forbidden(format!("{cause} {}", capability.name()))))
            }
            Err(Refusal::NoGrant) => (None, Err(Error::forbidden("the user has granted nothing to this caller"))),
            Err(Refusal::NotInstalled) => (None, Err(Error::forbidden("only an installed plugin has storage"))),
            Ok(proof) if method.link_guarded && self.is_link_guarded(&holder) => {
                (proof.used(), Err(Error::forbidden("refused for a minute after a link reached this plugin")))
            }
            Ok(proof) => {
                let call = Call { to: &to, holder: &holder, params: &params };
                let handled = catch_unwind(AssertUnwindSafe(|| (method.handler)(self, &proof, &call)));
                (
                    proof.used(),
                    handled.unwrap_or_else(|_| Err(Error::internal("Postern failed while handling this call"))),
                )
            }
        };
        let refused = outcome.as_ref().is_err_and(|error| matches!(error.code, Error::FORBIDDEN | Error::UNAVAILABLE));
        if let Some(capability) = capability.filter(|capability| refused || *capability != Capability::Ui) {
            self.audit(holder.who(), method.name, capability.into(), to.pane, !refused);
        }
        if let Some(outcome) = outcome.transpose() {
            self.respond(&to, outcome);
        }
    }

    /// The pane that a call names. By default that is the focused one, or the caller's own if it is a command in a
    /// pane or its permission reaches no further than its tab.
    fn target(&self, holder: &Holder, to: &Responder, params: &Value, on_socket: bool) -> Option<Place> {
        let pane = match &params["paneId"] {
            Value::Null => {
                let reaches_all = self.caps(to.caller).within(to.need.met_by().0) != Caps::NONE;
                holder.own_pane().filter(|_| on_socket || !reaches_all).or(self.focused_pane())?
            }
            id => PaneId(id.as_u64()?.try_into().ok()?),
        };
        Some(self.pane(pane)?.place)
    }

    /// For work that comes after the turn in which it was allowed.
    pub(crate) fn still_allowed(&self, holder: &Holder, need: Need, pane: Option<PaneId>) -> bool {
        let target = pane.and_then(|pane| Some(self.pane(pane)?.place));
        self.principal(holder)
            .is_some_and(|principal| self.broker.check(&Turn::default(), &principal, need, target).is_ok())
    }
}
