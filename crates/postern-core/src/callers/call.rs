//! One call, from its arrival to its answer.

use super::{CallerId, Surroundings, Way};
use crate::agenda::TimerId;
use crate::{JobResult, Row, Verdict};
use postern_mux::ViewId;
use postern_plugin::inband::ReplyTo;
use postern_trust::{Caps, PaneId, Principal, Time};
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct CallId(pub(super) u64);

/// Where a call came from, and so where its answer goes.
#[derive(Clone, Debug)]
pub(crate) enum ReplyPath {
    /// With no `id` it is a notification.
    Caller { caller: CallerId, way: Way, id: Option<Value>, inband: Option<ReplyTo> },
    /// A key, a click or the palette. A failure becomes a notice.
    User,
}

/// What a call that has not been answered is waiting for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pause {
    /// It has not run to its first stop yet.
    None,
    /// Each of these three runs it again from its start.
    Dialog,
    Moment(TimerId),
    Job,
    /// Something to happen in a pane.
    Change,
    /// Work that it has begun, which answers it.
    Work,
    /// The same, where that work is typing: what was typed is told even if the permission has gone since.
    Typing,
}

/// A command may stop for a dialog or a job before it has changed anything, and then runs again from its start. So a
/// call keeps all that it has been given and has learned.
pub(crate) struct Call {
    /// `None` for the few methods that belong to the socket itself.
    pub row: Option<&'static Row>,
    pub path: ReplyPath,
    pub principal: Principal,
    pub surroundings: Surroundings,
    pub began: Time,
    /// The view that it is for, and that view's pane, as they were when it arrived.
    pub view: ViewId,
    pub active_pane: Option<PaneId>,
    pub pause: Pause,
    /// Kept only while it is to run again. As text, they take far less memory.
    pub params: String,
    /// What the user has been asked to grant it.
    pub asked_for: Option<Caps>,
    /// What it has asked the user to confirm, and their answer.
    pub question: Option<String>,
    pub verdict: Option<Verdict>,
    /// The results of its jobs, in order.
    pub found: Vec<JobResult>,
    /// The capabilities that have allowed it.
    pub used: Caps,
    /// The last pane that it was allowed or refused.
    pub pane: Option<PaneId>,
    pub is_audited: bool,
}

impl Call {
    pub fn caller(&self) -> Option<CallerId> {
        if let ReplyPath::Caller { caller, .. } = self.path { Some(caller) } else { None }
    }

    pub fn way(&self) -> Option<Way> {
        if let ReplyPath::Caller { way, .. } = self.path { Some(way) } else { None }
    }

    pub fn request_id(&self) -> Option<&Value> {
        if let ReplyPath::Caller { id, .. } = &self.path { id.as_ref() } else { None }
    }

    pub fn method(&self) -> &'static str {
        self.row.map_or("", Row::name)
    }

    /// A request on a socket is given up when its connection closes. Other work that has begun goes on.
    pub fn ends_with_its_caller(&self) -> bool {
        let is_socket_request = self.way().is_some_and(Way::is_socket) && self.request_id().is_some();
        is_socket_request || matches!(self.pause, Pause::Dialog | Pause::Moment(_) | Pause::Change)
    }
}
