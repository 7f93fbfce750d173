//! A live connection to a plugin or command, whichever way it came in.

use crate::dialog::Source;
use crate::plugins::Presence;
use crate::timers::TimerId;
use crate::ways::Token;
use crate::{Effect, Host};
use postern_plugin::inband::ReplyTo;
use postern_plugin::rpc::{Error, Message, Outcome};
use postern_trust::{Asker, Caps, MessageWindow, Need, Origin, PaneId, Principal, Time};
use serde_json::Value;

/// Never reused, so nothing meant for one run of a plugin reaches the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CallerId(pub u64);

/// Whose permissions a caller uses. It outlives the connection, so that delayed work can check them again.
#[derive(Clone, Debug)]
pub(crate) enum Holder {
    Owner,
    Plugin(String),
    Guest { asker: Asker, asked: Caps },
}

pub(crate) enum Link {
    Stdio,
    Socket,
    InBand(Box<Token>),
}

pub(crate) struct Caller {
    pub holder: Holder,
    pub link: Link,
    pub messages: MessageWindow,
    pub presence: Presence,
    /// The methods of its calls that have not been answered yet.
    pub in_flight: Vec<&'static str>,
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
    pub id: Option<Value>,
    pub inband: Option<ReplyTo>,
    pub method: &'static str,
    pub need: Need,
    pub pane: Option<PaneId>,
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
            in_flight: Vec::new(),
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
        self.callers.get(&caller).is_some_and(|caller| matches!(caller.link, Link::Socket))
    }

    /// Counts a message, and says whether the caller is still within its limit.
    pub(crate) fn within_rate(&mut self, caller: CallerId) -> bool {
        self.callers.get_mut(&caller).is_some_and(|caller| caller.messages.count(self.now) <= MessageWindow::LIMIT)
    }

    /// Sends an event or a request. In-band it waits until the plugin asks for it.
    pub(crate) fn send(&mut self, caller: CallerId, message: Message) {
        match self.callers.get(&caller).map(|caller| &caller.link) {
            Some(Link::InBand(_)) => self.queue_for_token(caller, message),
            Some(Link::Stdio | Link::Socket) => self.effects.push(Effect::Send { caller, line: message.encode_line() }),
            None => {}
        }
    }

    pub(crate) fn respond(&mut self, to: &Responder, outcome: Outcome) {
        if let Some(in_flight) = self.callers.get_mut(&to.caller).map(|caller| &mut caller.in_flight) {
            in_flight.extract_if(.., |method| *method == to.method).next();
        }
        let response = to.id.clone().map(|id| Message::Response { id, outcome });
        match (to.inband, response) {
            (Some(reply), Some(response)) => self.write_to_token(to.caller, reply.message(&response.encode())),
            (Some(reply), None) => self.write_to_token(to.caller, reply.ok()),
            (None, Some(response)) => self.send(to.caller, response),
            (None, None) => {}
        }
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
        self.withdraw(|dialog| dialog.caller == Some(id));
        self.drop_waiters(id);
        let Some(caller) = self.callers.remove(&id) else { return };
        caller.timers.into_iter().for_each(|timer| self.timers.cancel(Some(timer)));
        match (caller.link, caller.holder) {
            (Link::InBand(token), _) => self.timers.cancel(token.timer),
            // Such a grant is for one process, and has no tab to end with. Its delayed Enter may still be due.
            (Link::Socket, Holder::Guest { asker, .. })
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
