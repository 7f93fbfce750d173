//! The one road from a message to a handler: method known, permission, link guard, parameters.

use crate::caller::{Holder, Link, Responder};
use crate::methods::{self, Call, Method};
use crate::{CallerId, Host};
use postern_plugin::inband::ReplyTo;
use postern_plugin::rpc::{Error, Message};
use postern_trust::{Capability, Caps, Need, PaneId, Place, Refusal, Turn};
use serde_json::Value;
use std::panic::{AssertUnwindSafe, catch_unwind};

impl Host {
    pub(crate) fn receive(&mut self, caller: CallerId, message: Message, inband: Option<ReplyTo>) {
        match message {
            Message::Response { id, outcome } => {
                self.tool_answered(caller, &id, outcome);
                let to = self.begin_call(caller, "", None, inband);
                self.respond(&to, Ok(Value::Null));
            }
            Message::Call { id, method, params } => {
                let found = methods::find(&method);
                let to = self.begin_call(caller, found.as_ref().map_or("", |method| method.name), id, inband);
                match found {
                    Ok(method) => self.dispatch(method, to, params, true),
                    Err(error) => self.respond(&to, Err(error)),
                }
            }
        }
    }

    /// With `may_ask`, a socket caller that lacks a capability gets a popup for it rather than an error.
    fn dispatch(&mut self, method: &'static Method, mut to: Responder, params: Value, may_ask: bool) {
        let Some(caller) = self.callers.get(&to.caller) else { return };
        let holder = caller.holder.clone();
        let asks_as_needed = matches!(&caller.link, Link::Socket(link) if link.asks_as_needed());
        let Some(principal) = self.principal(&holder) else { return };
        to.need = method.need(&params);
        let target = if method.on_pane { self.target(&holder, &params) } else { None };
        to.pane = target.map(|target| target.pane);
        let turn = Turn::default();
        let checked = self.broker.check(&turn, &principal, to.need, target);
        if let (Err(refusal), Some(asker), true) = (&checked, holder.asker(), asks_as_needed && may_ask) {
            let wanted = if let Refusal::Missing(capability) = refusal { Caps::from(*capability) } else { Caps::NONE };
            let refused = to.clone();
            // As text, the parameters take far less memory while the user decides.
            let params = params.to_string();
            let again = move |host: &mut Host, _| host.dispatch(method, to, params.parse().unwrap_or_default(), false);
            if self.request_grant((asker, wanted, true), None, Some(&refused), again).is_err() {
                self.respond(&refused, Err(Error::unavailable("four requests are already waiting for the user")));
            }
            return;
        }
        let (capability, outcome) = match checked {
            Err(Refusal::Missing(capability)) => {
                let cause = if asks_as_needed { "the user did not allow" } else { "this call needs the permission" };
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

    /// The pane that a call names. By default that is the caller's own, or if it has none, the focused one.
    fn target(&self, holder: &Holder, params: &Value) -> Option<Place> {
        let pane = match &params["paneId"] {
            Value::Null => holder.own_pane().or(self.focused_pane())?,
            id if id == "active" => self.focused_pane()?,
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
