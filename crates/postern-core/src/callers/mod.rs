//! The live connections, whichever way they came in, and the calls in flight.

mod call;

pub(crate) use call::{Call, CallId, Pause, ReplyPath};

use crate::agenda::Agenda;
use postern_trust::{MessageWindow, PaneId, Principal, ProcessId, Time};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Never reused, so nothing meant for one run of a plugin reaches the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct CallerId(pub u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Way {
    /// An installed plugin's pipes.
    Installed,
    InBand,
    /// On a socket as `cli` or `mcp`. The user is asked for each capability as a call needs it.
    Socket,
    /// On a socket under a name of its own. As after a hello, it has only what it asked for.
    NamedSocket,
}

impl Way {
    pub fn is_socket(self) -> bool {
        matches!(self, Self::Socket | Self::NamedSocket)
    }
}

/// The processes of a local caller whose folder and environment its new panes start with.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Surroundings {
    pub folder_of: Option<ProcessId>,
    pub environment_of: Option<ProcessId>,
}

pub(crate) struct Caller {
    principal: Principal,
    way: Way,
    surroundings: Surroundings,
    messages: MessageWindow,
    /// The server is short of descriptors, so this connection may not stay to wait for anything.
    must_be_brief: bool,
}

impl Caller {
    pub fn principal(&self) -> &Principal {
        &self.principal
    }

    pub fn way(&self) -> Way {
        self.way
    }

    pub fn surroundings(&self) -> Surroundings {
        self.surroundings
    }

    pub fn must_be_brief(&self) -> bool {
        self.must_be_brief
    }
}

#[derive(Default)]
pub(crate) struct Callers {
    callers: BTreeMap<CallerId, Caller>,
    calls: BTreeMap<CallId, Call>,
}

impl Callers {
    pub fn add(&mut self, principal: Principal, way: Way, surroundings: Surroundings, agenda: &mut Agenda) -> CallerId {
        let id = CallerId(agenda.next_number());
        let caller = Caller { principal, way, surroundings, messages: MessageWindow::default(), must_be_brief: false };
        self.callers.insert(id, caller);
        id
    }

    pub fn remove(&mut self, id: CallerId) -> Option<Caller> {
        self.callers.remove(&id)
    }

    pub fn get(&self, id: CallerId) -> Option<&Caller> {
        self.callers.get(&id)
    }

    pub fn principal(&self, id: CallerId) -> Option<&Principal> {
        Some(&self.get(id)?.principal)
    }

    pub fn ids(&self) -> Vec<CallerId> {
        self.callers.keys().copied().collect()
    }

    pub fn in_pane(&self, pane: PaneId) -> Vec<CallerId> {
        self.callers.iter().filter(|(_, caller)| caller.principal.own_pane() == Some(pane)).map(|(id, _)| *id).collect()
    }

    /// For a socket caller, once it has been placed or has asked under a name.
    pub fn identify(&mut self, id: CallerId, principal: Principal, way: Way, acts_for: Option<ProcessId>) {
        if let Some(caller) = self.callers.get_mut(&id) {
            caller.principal = principal;
            caller.way = way;
            caller.surroundings.environment_of = caller.surroundings.environment_of.or(acts_for);
        }
    }

    pub fn keep_brief(&mut self, id: CallerId) {
        if let Some(caller) = self.callers.get_mut(&id) {
            caller.must_be_brief = true;
        }
    }

    /// Counts a message, and says whether the caller is still within its limit.
    pub fn is_within_rate(&mut self, id: CallerId, now: Time) -> bool {
        self.callers.get_mut(&id).is_some_and(|caller| caller.messages.count(now) <= MessageWindow::LIMIT)
    }

    /// The call is in flight until [`Self::end_call`].
    pub fn begin_call(&mut self, call: Call, agenda: &mut Agenda) -> CallId {
        let id = CallId(agenda.next_number());
        self.calls.insert(id, call);
        id
    }

    pub fn end_call(&mut self, id: CallId, agenda: &mut Agenda) -> Option<Call> {
        let call = self.calls.remove(&id)?;
        if let Pause::Moment(timer) = call.pause {
            agenda.cancel(Some(timer));
        }
        Some(call)
    }

    pub fn call(&self, id: CallId) -> Option<&Call> {
        self.calls.get(&id)
    }

    pub fn call_mut(&mut self, id: CallId) -> Option<&mut Call> {
        self.calls.get_mut(&id)
    }

    /// Whether the calls under this principal's name and origin keep more than that many bytes of parameters.
    pub fn keeps_more_than(&self, limit: usize, principal: &Principal) -> bool {
        let kept_by = |is_counted: &dyn Fn(&Call) -> bool| -> usize {
            self.calls.values().filter(|call| is_counted(call)).map(|call| call.params.len()).sum()
        };
        kept_by(&|_| true) > limit && kept_by(&|call| call.principal.who() == principal.who()) > limit
    }

    pub fn calls_where(&self, is_chosen: impl Fn(&Call) -> bool) -> Vec<CallId> {
        self.calls.iter().filter(|(_, call)| is_chosen(call)).map(|(id, _)| *id).collect()
    }
}
