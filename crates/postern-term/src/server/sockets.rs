//! The two sockets: accepting, finding out who has connected, and passing lines.

use super::listening::Door;
use super::outbox::Outbox;
use super::source::Source;
use super::{Chore, Server};
use crate::wire::{Hello, NOT_THE_OWNER, PROTOCOL, Role, Welcome};
use mio::Interest;
use postern_core::{CallerId, Peer, SocketRole, VERSION, fault_point};
use postern_os::ancestry::{self, Descent, Lineage};
use postern_os::descriptors::{self, Room};
use postern_os::{inspect, socket};
use postern_plugin::lines::Lines;
use postern_plugin::rpc::{self, Error, Message};
use postern_trust::{ProcessId, Time};
use serde_json::{Value, json};
use std::collections::HashMap;
use std::io::ErrorKind;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

/// One more guest is refused. One more of the owner's commands is served, but may not wait for anything.
const GUEST_LIMIT: usize = 256;
const OWNER_LIMIT: usize = 4096;
/// A connection with more than this unread when more is to be sent is dropped.
const BACKLOG_LIMIT: usize = 32 << 20;
/// How many connections are accepted on a socket in one turn.
const ACCEPT_SLICE: usize = 8;

#[derive(Default)]
pub(super) struct Sockets {
    connections: HashMap<u32, Connection>,
    last_id: u32,
}

struct Connection {
    stream: UnixStream,
    door: Door,
    /// It holds one of the descriptors that are kept for the owner's short commands.
    is_on_reserve: bool,
    state: State,
    lines: Lines,
    outbox: Outbox,
    descriptor: Option<OwnedFd>,
}

enum State {
    /// Who it is, found out as it connected.
    New(Peer),
    Caller(CallerId),
    Client,
    /// It closes once its outbox is empty.
    Closing,
}

impl State {
    fn caller(&self) -> Option<CallerId> {
        if let Self::Caller(caller) = self { Some(*caller) } else { None }
    }
}

fn other_protocol() -> Error {
    Error::unavailable(format!(
        "the running server is Postern {VERSION}, which speaks another protocol. Use that version, or end it with \
         `postern stop`, which saves your layout"
    ))
}

impl Sockets {
    pub fn is_open(&self, id: u32) -> bool {
        self.connections.get(&id).is_some_and(|connection| !matches!(connection.state, State::Closing))
    }

    pub fn has_owner(&self) -> bool {
        self.count(Door::Owner) > 0
    }

    fn count(&self, door: Door) -> usize {
        self.connections.values().filter(|connection| connection.door == door).count()
    }

    fn of_caller(&self, caller: CallerId) -> Option<u32> {
        self.connections.iter().find(|(_, connection)| connection.state.caller() == Some(caller)).map(|(id, _)| *id)
    }
}

impl Server {
    pub(super) fn accept(&mut self) {
        for door in [Door::Owner, Door::Guests] {
            let has_more = (0..ACCEPT_SLICE).all(|_| self.accept_one(door));
            if has_more {
                self.turns.mark_ready(Source::Listeners);
            }
        }
    }

    /// Returns whether there may be more.
    fn accept_one(&mut self, door: Door) -> bool {
        let listener = self.listening.listener(door);
        // The last descriptors are needed to find out who has connected. The connection waits until there are more.
        let has_room = descriptors::room(listener) > Room::None;
        match has_room.then(|| listener.accept()) {
            Some(Ok((stream, _))) => {
                self.admit(stream, door);
                return true;
            }
            Some(Err(error)) if error.kind() == ErrorKind::WouldBlock => {}
            Some(Err(_)) | None => self.schedule(Chore::Accept, Time::from_millis(20)),
        }
        false
    }

    /// One that may not use this socket is told so at once, so that it cannot sit on a descriptor.
    fn admit(&mut self, stream: UnixStream, door: Door) {
        let Ok(pid) = socket::peer(&stream) else { return };
        let limit = if door == Door::Owner { OWNER_LIMIT } else { GUEST_LIMIT };
        let is_on_reserve = descriptors::check_may_last(&stream).is_err() || self.sockets.count(door) >= limit;
        self.sockets.last_id = self.sockets.last_id.wrapping_add(1);
        let id = self.sockets.last_id;
        if self.sources.add(&stream, Source::Connection(id), Interest::READABLE).is_err() {
            return;
        }
        let peer = match door {
            Door::Guests if is_on_reserve => Err(Error::unavailable(
                "the server has no room for another connection from a pane; let some others end first",
            )),
            Door::Guests if self.wardens.is_warden(pid) => self.identify_confined(pid, &stream, id),
            // It may have been a warden, with a confined program still holding the connection.
            Door::Guests if is_named_by_warden(&stream) => Err(Error::forbidden("this pane has closed")),
            Door::Guests => Ok(self.identify_guest(pid, id)),
            Door::Owner => identify_owner(pid),
        };
        let (lines, outbox) = Default::default();
        let connection =
            Connection { stream, door, is_on_reserve, state: State::Closing, lines, outbox, descriptor: None };
        let connection = self.sockets.connections.entry(id).insert_entry(connection).into_mut();
        match peer {
            Ok(peer) => {
                connection.state = State::New(peer);
                self.turns.mark_ready(Source::Connection(id));
            }
            Err(refusal) => self.answer_hello(id, Err(refusal)),
        }
    }

    /// By the kernel's word and the process's ancestors. Nothing that the caller says or inherits counts.
    fn identify_guest(&self, pid: i32, connection: u32) -> Peer {
        match ancestry::lineage(pid) {
            Lineage::Descendant(descent) => {
                self.place(&descent).unwrap_or(Peer::Unplaced(descent.process(), "in no pane"))
            }
            Lineage::Outside(process) => Peer::Unplaced(process, "in no pane"),
            Lineage::OfSharedDaemon(process) => Peer::Unplaced(process, "run by Codex's shared daemon"),
            Lineage::Unknown => {
                Peer::Unplaced(ProcessId { pid, started: u64::MAX - u64::from(connection) }, "in no pane")
            }
        }
    }

    /// The warden made the connection, and has said for which process. That process is confined whatever else is unknown.
    fn identify_confined(&mut self, warden: i32, stream: &UnixStream, connection: u32) -> Result<Peer, Error> {
        if let Some(pane) = self.wardens.pane_of(warden) {
            self.attend_start(pane);
        }
        let (confined, pid) = self.wardens.caller_of(warden, stream).ok_or(Error::forbidden("this pane has closed"))?;
        let lineage = match ancestry::lineage(pid) {
            Lineage::Descendant(descent) => descent.below_warden(warden),
            _ => None,
        };
        let peer = match lineage.and_then(|descent| descent.describe(&self.panes.tty_name(confined.pane)?)) {
            Some(lineage) => Peer::InPane(confined.pane, lineage),
            None => {
                Peer::Unplaced(ProcessId { pid: 0, started: u64::MAX - u64::from(connection) }, "in a confined pane")
            }
        };
        Ok(Peer::Confined(confined, Box::new(peer)))
    }

    fn place(&self, descent: &Descent) -> Option<Peer> {
        let pane = self.panes.with_pid(descent.session()).filter(|_| !self.wardens.is_warden(descent.session()))?;
        Some(Peer::InPane(pane, descent.describe(&self.panes.tty_name(pane)?)?))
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
            if self.survive(|server| server.connection_line(id, &line)).is_none() {
                self.carry_out_effects();
                self.drop_connection(id);
            }
            self.carry_out_effects();
        }
        if !open {
            self.drop_connection(id);
        }
        open
    }

    fn connection_line(&mut self, id: u32, line: &[u8]) {
        fault_point("turn", line);
        match self.sockets.connections.get(&id).map(|connection| &connection.state) {
            Some(State::New(peer)) => self.greet(id, peer.clone(), line),
            Some(State::Caller(caller)) => self.host.socket_line(*caller, line),
            Some(State::Client) => self.client_message(id, line),
            Some(State::Closing) | None => {}
        }
    }

    fn greet(&mut self, id: u32, peer: Peer, line: &[u8]) {
        let params = if let Some(Message::Call { params, .. }) = Message::parse(line) { params } else { Value::Null };
        let Some(connection) = self.sockets.connections.get_mut(&id) else { return };
        let Ok(Hello { protocol, role, .. }) = rpc::params(&params) else {
            return self.answer_hello(id, Err(other_protocol()));
        };
        let is_stranger = protocol.is_some_and(|protocol| protocol != PROTOCOL);
        let role = match (role, &peer, connection.descriptor.take()) {
            // It learns from the answer that it is another release, and may then stop us with a signal.
            (Role::Command, ..) if is_stranger => {
                self.answer_hello(id, Ok(()));
                return self.close_connection(id);
            }
            _ if is_stranger => return self.answer_hello(id, Err(other_protocol())),
            (Role::Command, ..) => SocketRole::Command,
            (Role::Mcp, ..) => SocketRole::Mcp,
            (Role::Attach(attach), &Peer::Owner(client), Some(tty)) => {
                connection.state = State::Client;
                return self.attach(id, client, *attach, tty);
            }
            (Role::Attach(_), ..) => {
                let refusal = "this is a pane of that Postern, and attaching from a pane is refused. Change workspace with \
                    `postern -w NAME`, open a tab with `postern tab new`, or set POSTERN_HOME to run another";
                return self.answer_hello(id, Err(Error::forbidden(refusal)));
            }
        };
        let caller = self.host.connect(peer, role);
        if connection.is_on_reserve {
            self.host.keep_brief(caller);
        }
        connection.state = State::Caller(caller);
        self.answer_hello(id, Ok(()));
    }

    /// A refusal closes the connection.
    pub(super) fn answer_hello(&mut self, id: u32, outcome: Result<(), Error>) {
        let refused = outcome.is_err();
        let outcome = outcome.map(|()| json!(Welcome { protocol: PROTOCOL, version: VERSION.into() }));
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
        let Some(connection) = self.sockets.connections.get_mut(&id) else { return };
        if let Some(caller) = std::mem::replace(&mut connection.state, State::Closing).caller() {
            self.host.disconnect(caller);
        }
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

fn identify_owner(pid: i32) -> Result<Peer, Error> {
    match ancestry::lineage(pid) {
        Lineage::Outside(process) if !inspect::is_contained(pid) => Ok(Peer::Owner(process)),
        _ => Err(Error {
            code: NOT_THE_OWNER,
            message: "the owner's socket is not for programs that run in Postern, in a container or in a shared daemon"
                .into(),
        }),
    }
}

fn is_named_by_warden(stream: &UnixStream) -> bool {
    use std::os::linux::net::SocketAddrExt;
    let prefix = postern_confine::orders::CALLER_PREFIX.as_bytes();
    stream.peer_addr().is_ok_and(|address| address.as_abstract_name().is_some_and(|name| name.starts_with(prefix)))
}
