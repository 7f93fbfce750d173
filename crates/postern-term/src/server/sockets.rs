//! The two sockets: accepting, finding out who has connected, and passing lines.

use super::outbox::Outbox;
use super::source::{Source, Sources};
use super::{Chore, Server};
use crate::paths::{GUEST_SOCKET, OWNER_SOCKET, Paths};
use crate::wire::{Hello, NOT_THE_OWNER, Role};
use mio::Interest;
use postern_core::{CallerId, Peer, VERSION};
use postern_os::inspect::{self, Lineage};
use postern_os::socket;
use postern_plugin::lines::Lines;
use postern_plugin::rpc::{self, Error, Message, Outcome};
use postern_trust::{ProcessId, Time, program_behind};
use serde_json::Value;
use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::os::unix::net::{UnixListener, UnixStream};

/// On each socket, so that guests cannot shut the owner out.
const CONNECTION_LIMIT: usize = 256;
/// A connection with more than this unread when more is to be sent is dropped.
const BACKLOG_LIMIT: usize = 32 << 20;

pub(super) struct Sockets {
    /// The owner's, then the guests'.
    listeners: [UnixListener; 2],
    connections: HashMap<u32, Connection>,
    last_id: u32,
}

struct Connection {
    stream: UnixStream,
    on_owner_socket: bool,
    state: State,
    lines: Lines,
    outbox: Outbox,
    descriptor: Option<OwnedFd>,
}

enum State {
    /// Who it is, found out as it connected, or why it may not use this socket.
    New(Result<Peer, Error>),
    Caller(CallerId),
    Client,
    /// It closes once its outbox is empty.
    Closing,
}

impl Sockets {
    pub fn listen(paths: &Paths, sources: &Sources) -> io::Result<Self> {
        // The owner's comes last: whoever finds it finds both.
        let (guests, owner) = (socket::listen(&paths.run, GUEST_SOCKET)?, socket::listen(&paths.run, OWNER_SOCKET)?);
        [&owner, &guests]
            .into_iter()
            .try_for_each(|listener| sources.add(listener, Source::Listeners, Interest::READABLE))?;
        Ok(Self { listeners: [owner, guests], connections: HashMap::new(), last_id: 0 })
    }

    fn of_caller(&self, caller: CallerId) -> Option<u32> {
        self.connections
            .iter()
            .find(|(_, connection)| matches!(connection.state, State::Caller(id) if id == caller))
            .map(|(id, _)| *id)
    }
}

impl Server {
    pub(super) fn accept(&mut self) {
        for (index, on_owner_socket) in [true, false].into_iter().enumerate() {
            for attempt in 0.. {
                match self.sockets.listeners[index].accept() {
                    Ok((stream, _)) => self.admit(stream, on_owner_socket),
                    Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                    // Out of descriptors. The connection waits until there are some.
                    Err(_) => {
                        self.schedule(Chore::Accept, Time::from_millis(100));
                        break;
                    }
                }
                if attempt == 8 {
                    self.ready.push(Source::Listeners);
                    break;
                }
            }
        }
    }

    fn admit(&mut self, stream: UnixStream, on_owner_socket: bool) {
        let Ok(pid) = socket::peer(&stream) else { return };
        let crowd = self.sockets.connections.values().filter(|other| other.on_owner_socket == on_owner_socket).count();
        self.sockets.last_id = self.sockets.last_id.wrapping_add(1);
        let id = self.sockets.last_id;
        if self.sources.add(&stream, Source::Connection(id), Interest::READABLE).is_ok() {
            // With no descriptor to read `/proc` with, the owner would be taken for a stranger.
            let spare = stream
                .try_clone()
                .map(drop)
                .map_err(|error| Error::unavailable(format!("the server is full: {error}")));
            let state = State::New(spare.and_then(|()| self.identify(pid, on_owner_socket, id)));
            let (lines, outbox) = Default::default();
            self.sockets
                .connections
                .insert(id, Connection { stream, on_owner_socket, state, lines, outbox, descriptor: None });
            self.ready.push(Source::Connection(id));
        }
        if crowd >= CONNECTION_LIMIT {
            self.answer_hello(id, Err(Error::unavailable("the server already has 256 connections on this socket")));
        }
    }

    /// By the kernel's word and the process's ancestors. Nothing that the caller says or inherits counts.
    fn identify(&self, pid: i32, on_owner_socket: bool, connection: u32) -> Result<Peer, Error> {
        let stranger = |process| Peer::Guest { process, pane: None, program: None };
        match (inspect::lineage(pid), on_owner_socket) {
            (Lineage::Outside(_), true) if !inspect::is_contained(pid) => Ok(Peer::Owner),
            (_, true) => Err(Error {
                code: NOT_THE_OWNER,
                message: "the owner's socket is not for programs that run in Postern or in a container".into(),
            }),
            (Lineage::Outside(process), false) => Ok(stranger(process)),
            (Lineage::Unknown, false) => Ok(stranger(ProcessId { pid, started: u64::MAX - u64::from(connection) })),
            (Lineage::Descendant { family, session }, false) => {
                let program =
                    program_behind(&family[0], &family).filter(|_| family.iter().all(|process| !process.foreign));
                Ok(Peer::Guest { process: family[0].id, pane: self.panes.with_pid(session), program })
            }
        }
    }

    pub(super) fn attend_connection(&mut self, id: u32) -> bool {
        self.flush_connection(id);
        let Some(connection) = self.sockets.connections.get_mut(&id) else { return false };
        let mut lines = Vec::new();
        let open = match socket::receive(&connection.stream, &mut self.buffer, &mut connection.descriptor) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => return false,
            Err(error) => error.kind() == ErrorKind::Interrupted,
            Ok(count) => {
                count > 0 && connection.lines.feed(&self.buffer[..count], |line| lines.push(line.to_vec())).is_ok()
            }
        };
        for line in lines {
            match self.sockets.connections.get(&id).map(|connection| &connection.state) {
                Some(State::New(peer)) => self.greet(id, peer.clone(), &line),
                Some(State::Caller(caller)) => self.host.socket_line(*caller, &line),
                Some(State::Client) => self.client_message(id, &line),
                Some(State::Closing) | None => {}
            }
            self.carry_out_effects();
        }
        if !open {
            self.drop_connection(id);
        }
        open
    }

    fn greet(&mut self, id: u32, peer: Result<Peer, Error>, line: &[u8]) {
        let params = if let Some(Message::Call { params, .. }) = Message::parse(line) { params } else { Value::Null };
        if params["version"] != VERSION {
            let advice =
                format!("Use that version, or end it with `kill {}`, which saves your layout", std::process::id());
            return self.answer_hello(
                id,
                Err(Error::unavailable(format!("the running server is Postern {VERSION}, and this is not. {advice}"))),
            );
        }
        let Some(connection) = self.sockets.connections.get_mut(&id) else { return };
        let refusal = match (peer, rpc::params::<Hello>(&params).map(|hello| hello.role), connection.descriptor.take())
        {
            (Err(error), ..) | (_, Err(error), _) => error,
            (Ok(Peer::Owner), Ok(Role::Attach(attach)), Some(tty)) => {
                connection.state = State::Client;
                return self.attach(id, attach, tty);
            }
            (_, Ok(Role::Attach(_)), _) => Error::forbidden(
                "this is a pane of that Postern, and attaching from a pane is refused. Change workspace with Ctrl-b s, open a tab with `postern tab new`, or set POSTERN_HOME to run another",
            ),
            (Ok(peer), Ok(role), _) => {
                connection.state = State::Caller(self.host.connect(peer, matches!(role, Role::Mcp)));
                return self.answer_hello(id, Ok(Value::Null));
            }
        };
        self.answer_hello(id, Err(refusal));
    }

    /// A refusal closes the connection.
    pub(super) fn answer_hello(&mut self, id: u32, outcome: Outcome) {
        let refused = outcome.is_err();
        self.send_line(id, Message::Response { id: 0.into(), outcome }.encode_line());
        if refused {
            self.close_connection(id);
        }
    }

    pub(super) fn send_line(&mut self, id: u32, line: Vec<u8>) {
        match self.sockets.connections.get_mut(&id) {
            Some(connection) if connection.outbox.len() < BACKLOG_LIMIT => connection.outbox.push(line, None),
            _ => return self.drop_connection(id),
        }
        self.flush_connection(id);
    }

    fn flush_connection(&mut self, id: u32) {
        let Some(connection) = self.sockets.connections.get_mut(&id) else { return };
        connection.outbox.flush_polled(&connection.stream, &self.sources, Source::Connection(id), || None);
        if connection.outbox.is_empty() && matches!(connection.state, State::Closing) {
            self.drop_connection(id);
        }
    }

    pub(super) fn send_to_caller(&mut self, caller: CallerId, line: Vec<u8>) {
        if line.len() > 1 << 20 {
            self.release_memory_later();
        }
        if let Some(id) = self.sockets.of_caller(caller) {
            self.send_line(id, line);
        }
    }

    pub(super) fn disconnect_caller(&mut self, caller: CallerId) {
        self.sockets.of_caller(caller).into_iter().for_each(|id| self.close_connection(id));
    }

    /// Closes it once what was sent has been written.
    pub(super) fn close_connection(&mut self, id: u32) {
        self.sockets.connections.entry(id).and_modify(|connection| connection.state = State::Closing);
        self.flush_connection(id);
    }

    fn drop_connection(&mut self, id: u32) {
        let Some(connection) = self.sockets.connections.remove(&id) else { return };
        self.sources.remove(&connection.stream, Source::Connection(id));
        match connection.state {
            State::Caller(caller) => self.host.disconnect(caller),
            State::Client => self.client_vanished(id),
            State::New(_) | State::Closing => {}
        }
    }
}
