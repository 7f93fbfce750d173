//! Tokens, and the calls and waits that use them. Every byte written here answers a request.

use super::inband::{Greeting, Speaker, channel, refuse};
use crate::agenda::{Agenda, Timer, TimerId};
use crate::callers::{Surroundings, Way};
use crate::{AuditRecord, CallerId, Host, Writer, command, describe, panels};
use postern_plugin::MESSAGE_LIMIT;
use postern_plugin::inband::{Assembly, Credentials, Failure, ReplyTo};
use postern_plugin::rpc::Message;
use postern_plugin::tree::Tone;
use postern_trust::{MessageWindow, PaneId, Principal, Time, Who};
use std::collections::VecDeque;

const WAIT: Time = Time::from_secs(30);
/// What a plugin registered goes after this long with no wait pending.
const ABSENCE: Time = Time::from_secs(60);
/// A message is dropped after this long with no further chunk.
const UNFINISHED_FOR: Time = Time::from_secs(10);
/// Per pane. One more token ends the oldest that is not waiting.
const TOKEN_LIMIT: usize = 64;
/// Per pane, of messages that are still arriving.
const UNFINISHED_LIMIT: usize = 4;
/// Events that a plugin has not asked for. One more ends its token.
const OUTBOX_LIMIT: usize = 1024;

pub(super) struct Token {
    credentials: Credentials,
    pane: PaneId,
    speaker: Speaker,
    wait: Option<ReplyTo>,
    /// Ends the wait, or with none pending, the registration.
    timer: Option<TimerId>,
    outbox: VecDeque<Outgoing>,
    /// Replies that came due while its program was suspended.
    held: Vec<u8>,
}

struct Outgoing {
    json: Vec<u8>,
    /// A change of context is replaced by the next.
    is_context: bool,
}

/// A piece of a call.
pub(super) struct Chunk {
    pub payload: Result<Vec<u8>, Failure>,
    pub more: bool,
}

pub(super) struct Unfinished {
    id: u32,
    caller: CallerId,
    timer: TimerId,
    /// After a failure, the rest is passed over, and the last chunk gets the error.
    message: Result<Assembly, Failure>,
}

impl Unfinished {
    pub fn give_up(self, agenda: &mut Agenda) {
        agenda.cancel(Some(self.timer));
    }
}

fn tokens_in(host: &Host, pane: PaneId) -> impl Iterator<Item = (CallerId, &Token)> {
    host.ways.tokens.iter().filter(move |(_, token)| token.pane == pane).map(|(id, token)| (*id, token))
}

/// The callers in this pane whose speaker is chosen.
pub(super) fn held_by(host: &Host, pane: PaneId, is_chosen: impl Fn(&Speaker) -> bool) -> Vec<CallerId> {
    tokens_in(host, pane).filter(|(_, token)| is_chosen(&token.speaker)).map(|(id, _)| id).collect()
}

pub(super) fn issue(host: &mut Host, greeting: Greeting) {
    let Greeting { pane, speaker, reply, asker, process, hello } = greeting;
    let oldest = tokens_in(host, pane).min_by_key(|(id, token)| (token.wait.is_some(), *id)).map(|(id, _)| id);
    if let Some(oldest) = oldest.filter(|_| tokens_in(host, pane).count() >= TOKEN_LIMIT) {
        super::end_caller(host, oldest);
    }
    let secret = format!("{:032x}", u128::from_le_bytes(host.desk.programs.probe().random()));
    let granted = reply.granted(&hello.asked, Some(&secret));
    let principal = Principal::Guest { asker, asked: hello.asked.caps().into() };
    let surroundings = Surroundings { folder_of: process, environment_of: process };
    let caller = host.callers.add(principal.clone(), Way::InBand, surroundings, &mut host.agenda);
    let credentials = Credentials { token: secret, key: hello.key };
    let token =
        Token { credentials, pane, speaker, wait: None, timer: None, outbox: VecDeque::new(), held: Vec::new() };
    host.ways.tokens.insert(caller, token);
    host.subscribers.watch_context(caller, describe::context(&host.desk, host.consent.caps(&principal)));
    host.plugins.arrive(caller, principal);
    write(host, caller, granted);
}

/// A wait that is pending is answered first.
pub(super) fn end(host: &mut Host, caller: CallerId) {
    end_wait(host, caller);
    if let Some(token) = host.ways.tokens.remove(&caller) {
        host.agenda.cancel(token.timer);
    }
}

/// The caller whose token this is, if it is used in its own pane, by the group that asked, through the same relay.
fn find(host: &Host, pane: PaneId, speaker: &Speaker, shown: Option<&Credentials>) -> Option<CallerId> {
    let shown = shown?;
    tokens_in(host, pane)
        .find(|(_, token)| token.credentials.matches(shown) && token.speaker == *speaker)
        .map(|(id, _)| id)
}

/// Whether the group that asked for the token is in the foreground now, with the same relay.
fn is_listening(host: &mut Host, caller: CallerId) -> bool {
    let Some(pane) = host.ways.tokens.get(&caller).map(|token| token.pane) else { return false };
    let in_front = Speaker::in_front(host, pane);
    host.ways.tokens.get(&caller).is_some_and(|token| Some(&token.speaker) == in_front.as_ref())
}

pub(crate) fn write(host: &mut Host, caller: CallerId, bytes: Vec<u8>) {
    let is_listening = is_listening(host, caller);
    let Some(token) = host.ways.tokens.get_mut(&caller) else { return };
    if is_listening {
        return host.agenda.write(token.pane, bytes, Writer::ReplyTo(token.speaker.group));
    }
    token.held.extend(bytes);
    if token.held.len() > MESSAGE_LIMIT {
        token.held.clear();
        end_runaway(host, caller, "stopped reading its replies");
    }
}

/// Gives a program that is back in the foreground what it missed.
pub(super) fn resume(host: &mut Host, pane: PaneId, in_front: &Speaker) {
    for caller in held_by(host, pane, |speaker| speaker == in_front) {
        let held = host.ways.tokens.get_mut(&caller).map(|token| std::mem::take(&mut token.held)).unwrap_or_default();
        if !held.is_empty() {
            host.agenda.write(pane, held, Writer::ReplyTo(in_front.group));
            expect_wait(host, caller);
        }
        serve_wait(host, caller);
    }
}

pub(super) fn call(
    host: &mut Host,
    pane: PaneId,
    speaker: &Speaker,
    reply: ReplyTo,
    shown: Option<Credentials>,
    chunk: Chunk,
) {
    let named = find(host, pane, speaker, shown.as_ref());
    let earlier =
        take_unfinished(host, pane, reply.id).filter(|earlier| shown.is_none() || named == Some(earlier.caller));
    let continued = earlier.as_ref().map(|earlier| earlier.caller).filter(|caller| is_listening(host, *caller));
    let Some(caller) = continued.or(named) else {
        if !chunk.more {
            let record = AuditRecord::allowed(Who::new("unknown", "in-band"), "call with a bad token");
            host.agenda.emit(record.on(Some(pane)).only_if(false).into());
            refuse(host, pane, reply, Failure::Token);
        }
        return;
    };
    let message = earlier.map_or(Ok(Assembly::default()), |earlier| earlier.message);
    let message = message.and_then(|mut message| message.push(&chunk.payload?).map(|()| message));
    if chunk.more {
        let timer = host.agenda.after(UNFINISHED_FOR, Timer::DropUnfinishedMessage(pane, reply.id));
        let unfinished = &mut channel(host, pane).unfinished;
        unfinished.push(Unfinished { id: reply.id, caller, timer, message });
        if unfinished.len() > UNFINISHED_LIMIT {
            unfinished.remove(0).give_up(&mut host.agenda);
        }
        return;
    }
    if is_runaway(host, pane, caller, reply) {
        return;
    }
    match message.and_then(Assembly::finish).and_then(|json| Message::parse(&json).ok_or(Failure::Message)) {
        Ok(message) => command::receive(host, caller, message, Some(reply)),
        Err(failure) => refuse(host, pane, reply, failure),
    }
}

/// Counts a message. The one past the limit is refused, and ends its token.
fn is_runaway(host: &mut Host, pane: PaneId, caller: CallerId, reply: ReplyTo) -> bool {
    let Some(name) = host.callers.principal(caller).map(|principal| principal.who().name) else { return true };
    let now = host.now();
    let is_runaway = channel(host, pane).rates.entry(name).or_default().count(now) > MessageWindow::LIMIT;
    if is_runaway {
        end_runaway(host, caller, "sent more than 240 messages in a second");
        refuse(host, pane, reply, Failure::Runaway);
    }
    is_runaway
}

fn take_unfinished(host: &mut Host, pane: PaneId, id: u32) -> Option<Unfinished> {
    let unfinished = &mut host.ways.channels.get_mut(&pane)?.unfinished;
    let message = unfinished.remove(unfinished.iter().position(|message| message.id == id)?);
    host.agenda.cancel(Some(message.timer));
    Some(message)
}

pub(crate) fn drop_unfinished(host: &mut Host, pane: PaneId, id: u32) {
    take_unfinished(host, pane, id);
}

fn end_runaway(host: &mut Host, caller: CallerId, why: &str) {
    if let Some(principal) = host.callers.principal(caller) {
        let record = AuditRecord::allowed(principal.who(), "token ended: runaway");
        host.agenda.emit(record.on(principal.own_pane()).only_if(false).into());
        host.agenda.notify(&host.plugins.label(principal), &format!("lost its token: it {why}"), Tone::Warning);
    }
    super::end_caller(host, caller);
}

pub(super) fn wait(
    host: &mut Host,
    pane: PaneId,
    speaker: &Speaker,
    reply: ReplyTo,
    shown: Option<Credentials>,
    at_once: bool,
) {
    let Some(caller) = find(host, pane, speaker, shown.as_ref()) else {
        return refuse(host, pane, reply, Failure::Token);
    };
    // A wait that follows an event is the event's cost. One that ends another is the plugin's own doing.
    let replaces = host.ways.tokens.get(&caller).is_some_and(|token| token.wait.is_some());
    if reply.id == 0 || replaces && is_runaway(host, pane, caller, reply) {
        return;
    }
    end_wait(host, caller);
    if let Some(token) = host.ways.tokens.get_mut(&caller) {
        token.wait = Some(reply);
        host.agenda.reset(&mut token.timer, WAIT, Timer::EndTokenWait(caller));
    }
    serve_wait(host, caller);
    if at_once {
        end_wait(host, caller);
    }
}

pub(crate) fn end_wait(host: &mut Host, caller: CallerId) {
    if let Some(reply) = host.ways.tokens.get_mut(&caller).and_then(|token| token.wait.take()) {
        expect_wait(host, caller);
        write(host, caller, reply.ok());
    }
}

/// Starts the minute within which a plugin must wait again to keep what it registered.
pub(crate) fn expect_wait(host: &mut Host, caller: CallerId) {
    if let Some(token) = host.ways.tokens.get_mut(&caller).filter(|token| token.wait.is_none()) {
        host.agenda.reset(&mut token.timer, ABSENCE, Timer::TokenAbsent(caller));
    }
}

pub(crate) fn absent(host: &mut Host, caller: CallerId) {
    // One that has yet to be given its last answer cannot wait again.
    if host.ways.tokens.get(&caller).is_some_and(|token| token.held.is_empty()) {
        panels::take_down_all(host, caller);
    }
}

pub(super) fn queue(host: &mut Host, caller: CallerId, message: Message) {
    let Some(token) = host.ways.tokens.get_mut(&caller) else { return };
    let is_context = matches!(&message, Message::Call { method, .. } if method == "context/changed");
    token.outbox.retain(|earlier| !(is_context && earlier.is_context));
    token.outbox.push_back(Outgoing { json: message.encode(), is_context });
    let bytes: usize = token.outbox.iter().map(|message| message.json.len()).sum();
    if token.outbox.len() > OUTBOX_LIMIT || bytes > MESSAGE_LIMIT {
        return end_runaway(host, caller, "stopped reading its events");
    }
    serve_wait(host, caller);
}

fn serve_wait(host: &mut Host, caller: CallerId) {
    let has_both = |token: &Token| token.wait.is_some() && !token.outbox.is_empty();
    if !host.ways.tokens.get(&caller).is_some_and(has_both) || !is_listening(host, caller) {
        return;
    }
    let token = host.ways.tokens.get_mut(&caller).filter(|token| has_both(token));
    if let Some((reply, message)) = token.and_then(|token| token.wait.take().zip(token.outbox.pop_front())) {
        expect_wait(host, caller);
        write(host, caller, reply.message(&message.json));
    }
}
