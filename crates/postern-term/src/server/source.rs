//! The things that the loop polls.

use mio::unix::SourceFd;
use mio::{Interest, Registry, Token};
use postern_core::CallerId;
use postern_trust::PaneId;
use std::collections::HashSet;
use std::io;
use std::os::fd::{AsFd, AsRawFd};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Source {
    Mailbox,
    Listeners,
    Children,
    Stop,
    /// A client has found no socket, and asks for one.
    ListenAgain,
    Files,
    Pane(PaneId),
    /// News of the start of a pane's program.
    Starting(PaneId),
    /// The connection to a confined pane's warden.
    Warden(PaneId),
    /// The end of a relay in a pane.
    Relay(PaneId),
    Connection(u32),
    /// The terminal that this connection attached.
    Tty(u32),
    /// Any of a plugin's three pipes, or the connection to its warden.
    Plugin(CallerId),
}

impl Source {
    pub fn token(self) -> Token {
        let (kind, id) = match self {
            Self::Mailbox => (0, 0),
            Self::Listeners => (1, 0),
            Self::Children => (2, 0),
            Self::Stop => (3, 0),
            Self::Files => (4, 0),
            Self::Pane(pane) => (5, pane.0.into()),
            Self::Relay(pane) => (6, pane.0.into()),
            Self::Connection(id) => (7, id.into()),
            Self::Tty(id) => (8, id.into()),
            Self::Plugin(caller) => (9, caller.0),
            Self::Starting(pane) => (10, pane.0.into()),
            Self::ListenAgain => (11, 0),
            Self::Warden(pane) => (12, pane.0.into()),
        };
        Token((id << 4 | kind) as usize)
    }

    pub fn from_token(Token(token): Token) -> Self {
        let id = (token >> 4) as u32;
        match token & 15 {
            0 => Self::Mailbox,
            1 => Self::Listeners,
            2 => Self::Children,
            3 => Self::Stop,
            4 => Self::Files,
            5 => Self::Pane(PaneId(id)),
            6 => Self::Relay(PaneId(id)),
            7 => Self::Connection(id),
            8 => Self::Tty(id),
            9 => Self::Plugin(CallerId(token as u64 >> 4)),
            10 => Self::Starting(PaneId(id)),
            12 => Self::Warden(PaneId(id)),
            _ => Self::ListenAgain,
        }
    }
}

/// Readiness is reported once per change, so a source is read until it has no more.
pub(super) struct Sources {
    pub registry: Registry,
    /// Sources whose other end has closed. No further event comes for those, so a short read is not their end.
    pub closed: HashSet<Source>,
}

impl Sources {
    pub fn add(&self, descriptor: impl AsFd, source: Source, interest: Interest) -> io::Result<()> {
        rustix::io::ioctl_fionbio(&descriptor, true).ok();
        self.registry.register(&mut SourceFd(&descriptor.as_fd().as_raw_fd()), source.token(), interest)
    }

    /// Room to write is asked for only while something waits for it, or every read at the other end would wake us.
    pub fn want_writes(&self, descriptor: impl AsFd, source: Source, wanted: bool) {
        let interest = if wanted { Interest::READABLE | Interest::WRITABLE } else { Interest::READABLE };
        let _ = self.registry.reregister(&mut SourceFd(&descriptor.as_fd().as_raw_fd()), source.token(), interest);
    }

    /// Closing is not enough for a descriptor that another process shares.
    pub fn remove(&mut self, descriptor: impl AsFd, source: Source) {
        let _ = self.registry.deregister(&mut SourceFd(&descriptor.as_fd().as_raw_fd()));
        self.closed.remove(&source);
    }
}
