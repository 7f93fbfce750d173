//! A live connection to a plugin or command, whichever way it came in.

use crate::dialog::Source;
use crate::methods::WorkspaceWatch;
use crate::plugins::Presence;
use crate::timers::TimerId;
use crate::ways::{SocketLink, Token};
use crate::{Effect, Host};
use postern_plugin::inband::ReplyTo;
use postern_plugin::rpc::{Error, Message, Outcome};
use postern_plugin::tree::Tone;
use postern_trust::{Asker, Caps, MessageWindow, Need, Origin, PaneId, Principal, ProcessId, Time};
use serde_json::Value;

/// Never reused, so nothing meant for one run of a plugin reaches the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CallerId(pub u64);

/// One call of one caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct CallId(u64);

/// The processes of a local caller whose folder and environment its new panes start with.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Surroundings {
    pub folder_of: Option<ProcessId>,
    pub environment_of: Option<ProcessId>,
}

/// Whose permissions a caller uses. It outlives the connection, so that delayed work can check them again.
#[derive(Clone, Debug)]
pub(crate) enum Holder {
    Owner,
    Plugin(String),
    Guest { asker: Asker, asked: Caps },
}

pub(crate) enum Link {
    Stdio,
    Socket(SocketLink),
    InBand(Box<Token>),
}

pub(crate) struct Caller {
    pub holder: Holder,
    pub link: Link,
    pub messages: MessageWindow,
    pub presence: Presence,
    pub surroundings: Surroundings,
    /// Its calls that have not been answered yet.
    pub in_flight: Vec<Responder>,
    pub workspace_watch: Option<WorkspaceWatch>,
    timers: Vec<TimerId>,
    /// The context that it was last told.
    pub context: Value,
    /// Panes that its prompts reached, with their title for it and the status that it was last told.
    pub watched: Vec<(PaneId, Option<String>, &'static str)>,
    /// It is an MCP server, and hears when the tools on offer change.
    pub follows_tools: bool,
}

/// Where the answer to one call goes, and what the call was allowed for.
#[derive(Clone, Debug)]
pub(crate) struct Responder {
    pub caller: CallerId,
    pub call: CallId,
    /// It does nothing more once it is cancelled or its connection closes. Only a request on a socket can be.
    can_be_cancelled: bool,
    pub id: Option<Value>,
    pub inband: Option<ReplyTo>,
    pub method: &'static str,
    pub need: Need,
    pub pane: Option<PaneId>,
}

impl Responder {
    /// What to stop if the call is cancelled.
    pub fn cancellable_call(&self) -> Option<CallId> {
        self.can_be_cancelled.then_some(self.call)
    }
}

impl Holder {
    pub fn asker(&self) -> Option<&Asker> {
        if let Self::Guest { asker, .. } = self { Some(asker) } else { None }
    }

    pub fn own_pane(&self) -> Option<PaneId> {
        Some(self.asker()?.place?.pane)
    }

    pub fn is_local(&self) -> bool {
        self.asker().is_none_or(|asker| asker.origin == Origin::Local)
    }

    /// Whether it is on another host, and this is the pane that it speaks through.
    pub fn types_through_relay_of(&self, pane: PaneId) -> bool {
        self.own_pane() == Some(pane) && !self.is_local()
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Plugin(ours), Self::Plugin(theirs)) => ours == theirs,
            (Self::Guest { asker: a, .. }, Self::Guest { asker: b, .. }) => {
                (&a.name, &a.origin, &a.program, a.tab()) == (&b.name, &b.origin, &b.program, b.tab())
            }
            _ => false,
        }
    }

    /// The name and origin for the audit log.
    pub fn who(&self) -> (String, String) {
        match self {
            Self::Owner => ("cli".into(), "owner".into()),
            Self::Plugin(id) => (id.clone(), "installed".into()),
            Self::Guest { asker, .. } => (asker.name.clone(), asker.origin.to_string()),
        }
    }

    pub fn source(&self) -> Source {
        match self {
            Self::Owner => Source::User,
            Self::Plugin(id) => Source::Plugin(id.clone()),
            Self::Guest { .. } => self.own_pane().map_or(Source::Outside, Source::Pane),
        }
    }
}

impl Host {
    pub(crate) fn add_caller(&mut self, holder: Holder, link: Link) -> CallerId {
        let id = CallerId(self.next_id());
        let caller = Caller {
            holder,
            link,
            messages: MessageWindow::default(),
            presence: Presence::default(),
            surroundings: Surroundings::default(),
            in_flight: Vec::new(),
            workspace_watch: None,
            timers: Vec::new(),
            context: Value::Null,
            watched: Vec::new(),
            follows_tools: false,
        };
        self.callers.insert(id, caller);
        id
    }

    /// The name that the user sees. Only an installed plugin's stands without an origin.
    pub(crate) fn label(&self, holder: &Holder) -> String {
        match holder {
            Holder::Owner => "postern command".into(),
            Holder::Plugin(id) => {
                postern_trust::cut(self.plugins.get(id).map_or(id, |plugin| plugin.installed.name()), 40).into()
            }
            Holder::Guest { asker, .. } => match (&asker.origin, asker.place) {
                (Origin::Local, Some(place)) => format!("{} (pane {})", asker.name, place.pane.0),
                (Origin::Remote(host), _) => format!("{} ({})", asker.name, host.address),
                _ => format!("{} (unidentified)", asker.name),
            },
        }
    }

    pub(crate) fn principal(&self, holder: &Holder) -> Option<Principal> {
        Some(match holder {
            Holder::Owner => Principal::Owner,
            Holder::Plugin(id) => {
                let (manifest, consent) = self.plugins.get(id)?.installed.runnable().ok()?;
                Principal::Installed(consent.caps(manifest))
            }
            Holder::Guest { asker, asked } => Principal::Guest { asker: asker.clone(), asked: *asked },
        })
    }

    /// What the caller holds right now.
    pub(crate) fn caps(&self, caller: CallerId) -> Caps {
        let principal = self.callers.get(&caller).and_then(|caller| self.principal(&caller.holder));
        principal.and_then(|principal| self.broker.caps_of(&principal)).unwrap_or_default()
    }

    pub(crate) fn is_on_socket(&self, caller: CallerId) -> bool {
        self.callers.get(&caller).is_some_and(|caller| matches!(caller.link, Link::Socket(_)))
    }

    /// Notes a call, which is in flight until [`Self::respond`] is given what this returns.
    pub(crate) fn begin_call(
        &mut self,
        caller: CallerId,
        method: &'static str,
        id: Option<Value>,
        inband: Option<ReplyTo>,
    ) -> Responder {
        let call = CallId(self.next_id());
        let can_be_cancelled = id.is_some() && self.is_on_socket(caller);
        let to = Responder { caller, call, can_be_cancelled, id, inband, method, need: Need::Nothing, pane: None };
        if let Some(caller) = self.callers.get_mut(&caller) {
            caller.in_flight.push(to.clone());
        }
        to
    }

    pub(crate) fn is_cancelled(&self, to: &Responder) -> bool {
        let is_in_flight = |caller: &Caller| caller.in_flight.iter().any(|other| other.call == to.call);
        to.can_be_cancelled && !self.callers.get(&to.caller).is_some_and(is_in_flight)
    }

    /// The calls whose JSON-RPC id is chosen do nothing more, and get no answer.
    pub(crate) fn cancel_calls(&mut self, caller: CallerId, is_chosen: impl Fn(&Value) -> bool) {
        let Some(caller) = self.callers.get_mut(&caller) else { return };
        let cancelled = caller.in_flight.extract_if(.., |call| call.id.as_ref().is_some_and(&is_chosen));
        for call in cancelled.map(|to| to.call).collect::<Vec<_>>() {
            self.abandon(call);
        }
    }

    fn abandon(&mut self, call: CallId) {
        self.withdraw(|dialog| dialog.waiting_call() == Some(call));
        self.drop_waiters(|to| to.call == call);
        self.drop_tool_call(call);
        self.abandon_start(call);
        for pane in self.panes.values_mut() {
            pane.deliveries.cancel(call);
        }
    }

    /// For after a panic that may have been in the middle of any call, which would then never end.
    pub fn fail_calls_in_flight(&mut self) {
        for to in self.callers.values().flat_map(|caller| caller.in_flight.clone()).collect::<Vec<_>>() {
            self.respond(&to, Err(Error::internal("Postern had an internal error, and gave this call up")));
            self.abandon(to.call);
        }
    }

    /// Counts a message, and says whether the caller is still within its limit.
    pub(crate) fn within_rate(&mut self, caller: CallerId) -> bool {
        self.callers.get_mut(&caller).is_some_and(|caller| caller.messages.count(self.now) <= MessageWindow::LIMIT)
    }

    /// Sends an event or a request. In-band it waits until the plugin asks for it.
    pub(crate) fn send(&mut self, caller: CallerId, message: Message) {
        match self.callers.get(&caller).map(|caller| &caller.link) {
            Some(Link::InBand(_)) => self.queue_for_token(caller, message),
            Some(Link::Stdio | Link::Socket(_)) => {
                self.effects.push(Effect::Send { caller, line: message.encode_line() })
            }
            None => {}
        }
    }

    pub(crate) fn respond(&mut self, to: &Responder, outcome: Outcome) {
        let Some(caller) = self.callers.get_mut(&to.caller) else { return };
        if caller.in_flight.extract_if(.., |other| other.call == to.call).next().is_none() {
            return;
        }
        let response = to.id.clone().map(|id| Message::Response { id, outcome });
        match (to.inband, response) {
            (Some(reply), Some(response)) => self.write_to_token(to.caller, reply.message(&response.encode())),
            (Some(reply), None) => self.write_to_token(to.caller, reply.ok()),
            (None, Some(response)) => self.send(to.caller, response),
            (None, None) => {}
        }
    }

    /// For typing, whose failure someone must hear of: the user, if the caller is not listening.
    pub(crate) fn respond_or_notify(&mut self, to: &Responder, holder: &Holder, outcome: Outcome) {
        if let Err(error) = &outcome
            && (to.id.is_none() || !self.is_live(to.caller))
        {
            self.notify(&self.label(holder), &error.message, Tone::Warning);
        }
        self.respond(to, outcome);
    }

    /// Answers a call that took time. A result is given only if the caller still holds what the call needed.
    pub(crate) fn respond_later(&mut self, to: &Responder, outcome: Outcome) {
        let Some(holder) = self.callers.get(&to.caller).map(|caller| caller.holder.clone()) else { return };
        let allowed = self.still_allowed(&holder, to.need, to.pane);
        self.respond(to, if allowed { outcome } else { Err(Error::forbidden("the permission was taken away")) });
    }

    pub(crate) fn end_with_caller(&mut self, caller: CallerId, timer: TimerId) {
        if let Some(caller) = self.callers.get_mut(&caller) {
            caller.timers.retain(|timer| !timer.is_due(self.now));
            caller.timers.push(timer);
        }
    }

    /// Ends everything that the caller had going.
    pub(crate) fn end_caller(&mut self, id: CallerId) {
        self.end_wait(id);
        self.clear_presence(id);
        if self.is_on_socket(id) {
            self.cancel_calls(id, |_| true);
        }
        self.withdraw(|dialog| dialog.waiting_caller() == Some(id));
        self.drop_waiters(|to| to.caller == id);
        let Some(caller) = self.callers.remove(&id) else { return };
        caller.timers.into_iter().for_each(|timer| self.timers.cancel(Some(timer)));
        match (caller.link, caller.holder) {
            (Link::InBand(token), _) => self.timers.cancel(token.timer),
            // Such a grant is for one process, and has no tab to end with. Its delayed Enter may still be due.
            (Link::Socket(_), Holder::Guest { asker, .. })
                if asker.place.is_none() && self.broker.held(&asker).is_some() =>
            {
                self.after(Time::from_secs(10), move |host| host.broker.bye(&asker));
            }
            _ => {}
        }
    }

    /// Ends tokens whose grant is gone, and takes down what a caller may no longer show.
    pub(crate) fn end_callers_without_grants(&mut self) {
        for id in self.callers.keys().copied().collect::<Vec<_>>() {
            let Some(caller) = self.callers.get(&id) else { continue };
            match (&caller.link, caller.holder.asker()) {
                (Link::InBand(_), Some(asker)) if self.broker.held(asker).is_none() => self.end_caller(id),
                _ => self.trim_presence(id),
            }
        }
    }
}
