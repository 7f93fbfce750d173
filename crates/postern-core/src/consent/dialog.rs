//! A question for the user, and what its answer settles.

use crate::callers::CallId;
use crate::ways::Greeting;
use crate::{AccessQuestion, Agent, CallerId, Prompt};
use postern_mux::WorkspaceId;
use postern_plugin::manifest::Manifest;
use postern_trust::{Answer, Asker, Caps, PaneId, Principal, Request, RequestId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DialogId(pub(super) u64);

/// All text in a question may come from the asker.
#[derive(Clone, Debug)]
pub enum Question {
    /// `kind` is the hello's, or `None` on the socket. What is `offered` may be ticked, and is then given too.
    Approval {
        request: Request,
        kind: Option<&'static str>,
        offered: Caps,
    },
    /// A confined pane wants a file, a host or a socket.
    Access(Box<AccessQuestion>),
    Install {
        manifest: Box<Manifest>,
        asker: Option<Asker>,
        update: bool,
    },
    SendTo {
        sender: String,
        prompt: Prompt,
    },
    Confirm {
        asker: String,
        wants: String,
        detail: String,
        button: &'static str,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    NewWorkspace,
    NewTab,
    Workspace(WorkspaceId),
    Pane(PaneId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Esc, or Cancel.
    Refuse,
    /// With those of the offered capabilities that were ticked.
    Answer(Answer, Caps),
    Install {
        full_access: bool,
    },
    /// No `agent` means a shell.
    Send {
        agent: Option<Agent>,
        destination: Destination,
        submit: bool,
    },
    Confirm,
}

impl Verdict {
    pub fn refuses(self) -> bool {
        matches!(self, Self::Refuse | Self::Answer(Answer::Deny | Answer::Never, _))
    }
}

/// What hangs on the answer.
pub(crate) enum Stake {
    /// The call runs again, whatever the answer.
    Permission(CallId),
    /// The call runs again if the user agrees. The words are for the audit log.
    Confirmation(CallId, &'static str),
    /// Calls that a confined pane's warden holds.
    Access,
    /// A socket's `ask`.
    Name(CallId),
    Hello(Box<Greeting>),
    /// The card of a plugin that is on disk.
    Card(Box<Manifest>),
    /// `None` for a link's prompt.
    SendTo(Option<CallerId>),
    /// The method that asked, and what it would do.
    Desktop(&'static str, Deed),
}

pub(crate) enum Deed {
    /// A web address or an absolute path, so it cannot be taken for an option.
    Open(String),
    Copy(String),
}

/// Whose questions share a limit, and the user's patience.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Source {
    Pane(PaneId),
    Plugin(String),
    Outside,
    User,
}

impl From<&Principal> for Source {
    fn from(principal: &Principal) -> Self {
        match principal {
            Principal::Owner => Self::User,
            Principal::Plugin(id) => Self::Plugin(id.clone()),
            Principal::Guest { .. } => principal.own_pane().map_or(Self::Outside, Self::Pane),
        }
    }
}

pub struct Dialog {
    pub(super) id: DialogId,
    pub(super) question: Question,
    pub(super) principal: Principal,
    pub(super) source: Source,
    pub(super) stake: Stake,
    /// It shows only once the user asks for it.
    pub(super) is_held: bool,
    pub(super) was_seen: bool,
}

impl Dialog {
    pub fn id(&self) -> DialogId {
        self.id
    }

    pub fn question(&self) -> &Question {
        &self.question
    }

    /// The pane that asks.
    pub fn pane(&self) -> Option<PaneId> {
        if let Source::Pane(pane) = self.source { Some(pane) } else { None }
    }

    pub(crate) fn call(&self) -> Option<CallId> {
        match self.stake {
            Stake::Permission(call) | Stake::Confirmation(call, _) | Stake::Name(call) => Some(call),
            Stake::Access | Stake::Hello(_) | Stake::Card(_) | Stake::SendTo(_) | Stake::Desktop(..) => None,
        }
    }

    pub(crate) fn is_about_access(&self) -> bool {
        matches!(self.stake, Stake::Access)
    }

    pub(crate) fn greeting(&self) -> Option<&Greeting> {
        if let Stake::Hello(greeting) = &self.stake { Some(greeting) } else { None }
    }

    pub(super) fn request(&self) -> Option<RequestId> {
        if let Question::Approval { request, .. } = &self.question { Some(request.id) } else { None }
    }
}

/// A question that has its answer, from the user or from what they said before.
pub(crate) struct Settled {
    pub question: Question,
    pub principal: Principal,
    pub stake: Stake,
    /// For a request, it refuses unless the request was granted.
    pub verdict: Verdict,
}
