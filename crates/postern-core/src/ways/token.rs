//! Tokens, and the calls and waits that use them. Every byte written here answers a request.

use super::inband::Speaker;
use crate::caller::{Holder, Link, Surroundings};
use crate::timers::TimerId;
use crate::{CallerId, Host, Writer};
use postern_plugin::MESSAGE_LIMIT;
use postern_plugin::inband::{Assembly, Credentials, Failure, Hello, ReplyTo};
use postern_plugin::rpc::Message;
use postern_plugin::tree::Tone;
use postern_trust::{Asker, Caps, MessageWindow, PaneId, ProcessId, Time};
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

pub(crate) struct Token {
    credentials: Credentials,
    pane: PaneId,
    pub(super) speaker: Speaker,
    wait: Option<ReplyTo>,
    /// Ends the wait, or with none pending, the registration.
    pub timer: Option<TimerId>,
    /// Each message, and whether it is a change of context, which the next one replaces.
    outbox: VecDeque<(Vec<u8>, bool)>,
    /// Replies that came due while its program was suspended.
    held: Vec<u8>,
}

pub(super) struct Unfinished {
    id: u32,
    caller: CallerId,
    timer: TimerId,
    /// After a failure, the rest is passed over, and the last chunk gets the error.
    message: Result<Assembly, Failure>,
}

impl Host {
    fn token(&mut self, caller: CallerId) -> Option<&mut Token> {
        if let Link::InBand(token) = &mut self.callers.get_mut(&caller)?.link { Some(token) } else { None }
    }

    pub(super) fn tokens_in(&self, pane: PaneId) -> impl Iterator<Item = (CallerId, &Token)> {
        self.callers.iter().filter_map(move |(id, caller)| match &caller.link {
            Link::InBand(token) if token.pane == pane => Some((*id, &**token)),
            _ => None,
        })
    }

    pub(super) fn issue_token(
        &mut self,
        pane: PaneId,
        speaker: Speaker,
        (asker, process): (Asker, Option<ProcessId>),
        reply: ReplyTo,
        hello: Hello,
    ) {
        let Hello { asked, key, .. } = hello;
        if self.tokens_in(pane).count() >= TOKEN_LIMIT {
            let oldest = self.tokens_in(pane).min_by_key(|(id, token)| (token.wait.is_some(), *id)).map(|(id, _)| id);
            oldest.into_iter().for_each(|caller| self.end_caller(caller));
        }
        let secret = format!("{:032x}", u128::from_le_bytes(self.probe.random()));
        let granted = reply.granted(&asked, Some(&secret));
        let credentials = Credentials { token: secret, key };
        let token =
            Token { credentials, pane, speaker, wait: None, timer: None, outbox: VecDeque::new(), held: Vec::new() };
        let caller = self.add_caller(Holder::Guest { asker, asked: asked.caps() }, Link::InBand(Box::new(token)));
        let context = self.context(self.caps(caller));
        if let Some(caller) = self.callers.get_mut(&caller) {
            caller.context = context;
            caller.surroundings = Surroundings { folder_of: process, environment_of: process };
        }
        self.write_to_token(caller, granted);
    }

    /// The caller whose token this is, if it is used in its own pane, by the group that asked, through the same relay.
    fn find_token(&self, pane: PaneId, speaker: &Speaker, shown: Option<&Credentials>) -> Option<CallerId> {
        let shown = shown?;
        let matches = |token: &Token| token.credentials.matches(shown) && token.speaker == *speaker;
        self.tokens_in(pane).find(|(_, token)| matches(token)).map(|(id, _)| id)
    }

    /// Whether the group that asked for the token is in the foreground now, with the same relay.
    fn is_listening(&mut self, caller: CallerId) -> Option<(PaneId, i32)> {
        let pane = self.token(caller)?.pane;
        self.look_at_processes(pane);
        let speaker = Speaker::in_front_of(self.pane(pane)?);
        (self.token(caller)?.speaker == speaker).then_some((pane, speaker.group))
    }

    pub(crate) fn write_to_token(&mut self, caller: CallerId, bytes: Vec<u8>) {
        if let Some((pane, group)) = self.is_listening(caller) {
            self.write(pane, bytes, Writer::ReplyTo(group));
        } else if let Some(token) = self.token(caller) {
            token.held.extend(bytes);
            if token.held.len() > MESSAGE_LIMIT {
                token.held.clear();
                self.end_runaway(caller, "stopped reading its replies");
            }
        }
    }

    /// Gives a program that is back in the foreground what it missed.
    pub(super) fn resume_tokens(&mut self, pane: PaneId, speaker: &Speaker) {
        let back = self.tokens_in(pane).filter(|(_, token)| token.speaker == *speaker).map(|(id, _)| id);
        for caller in back.collect::<Vec<_>>() {
            let held = self.token(caller).map(|token| std::mem::take(&mut token.held)).unwrap_or_default();
            if !held.is_empty() {
                self.write(pane, held, Writer::ReplyTo(speaker.group));
                self.expect_wait(caller);
            }
            self.serve_wait(caller);
        }
    }

    pub(super) fn token_call(
        &mut self,
        pane: PaneId,
        speaker: &Speaker,
        reply: ReplyTo,
        shown: Option<Credentials>,
        (payload, more): (Result<Vec<u8>, Failure>, bool),
    ) {
        let named = self.find_token(pane, speaker, shown.as_ref());
        let earlier =
            self.take_unfinished(pane, reply.id).filter(|earlier| shown.is_none() || named == Some(earlier.caller));
        let continued =
            earlier.as_ref().map(|earlier| earlier.caller).filter(|caller| self.is_listening(*caller).is_some());
        let Some(caller) = continued.or(named) else {
            if !more {
                self.audit(
                    ("unknown".into(), "in-band".into()),
                    "call with a bad token",
                    Caps::NONE,
                    Some(pane),
                    false,
                );
                self.refuse(pane, reply, Failure::Token);
            }
            return;
        };
        let (timer, message) =
            earlier.map_or((None, Ok(Assembly::default())), |earlier| (Some(earlier.timer), earlier.message));
        let message = message.and_then(|mut message| message.push(&payload?).map(|()| message));
        self.timers.cancel(timer);
        if more {
            let timer = self.after(UNFINISHED_FOR, move |host| drop(host.take_unfinished(pane, reply.id)));
            return self.keep_unfinished(pane, Unfinished { id: reply.id, caller, timer, message });
        }
        if self.is_runaway(pane, caller, reply) {
            return;
        }
        match message.and_then(Assembly::finish).and_then(|json| Message::parse(&json).ok_or(Failure::Message)) {
            Ok(message) => self.receive(caller, message, Some(reply)),
            Err(failure) => self.refuse(pane, reply, failure),
        }
    }

    /// Counts a message. The one past the limit is refused, and ends its token.
    fn is_runaway(&mut self, pane: PaneId, caller: CallerId, reply: ReplyTo) -> bool {
        let Some((name, pane)) =
            self.callers.get(&caller).map(|caller| caller.holder.who().0).zip(self.panes.get_mut(&pane))
        else {
            return true;
        };
        let (id, runaway) =
            (pane.place.pane, pane.inband.rates.entry(name).or_default().count(self.now) > MessageWindow::LIMIT);
        if runaway {
            self.end_runaway(caller, "sent more than 240 messages in a second");
            self.refuse(id, reply, Failure::Runaway);
        }
        runaway
    }

    fn take_unfinished(&mut self, pane: PaneId, id: u32) -> Option<Unfinished> {
        let unfinished = &mut self.panes.get_mut(&pane)?.inband.unfinished;
        Some(unfinished.remove(unfinished.iter().position(|message| message.id == id)?))
    }

    fn keep_unfinished(&mut self, pane: PaneId, message: Unfinished) {
        let Some(unfinished) = self.panes.get_mut(&pane).map(|pane| &mut pane.inband.unfinished) else { return };
        unfinished.push(message);
        if unfinished.len() > UNFINISHED_LIMIT {
            self.timers.cancel(Some(unfinished.remove(0).timer));
        }
    }

    fn end_runaway(&mut self, caller: CallerId, why: &str) {
        if let Some(holder) = self.callers.get(&caller).map(|caller| caller.holder.clone()) {
            self.audit(holder.who(), "token ended: runaway", Caps::NONE, holder.own_pane(), false);
            self.notify(&self.label(&holder), &format!("lost its token: it {why}"), Tone::Warning);
        }
        self.end_caller(caller);
    }

    pub(super) fn token_wait(
        &mut self,
        pane: PaneId,
        speaker: &Speaker,
        reply: ReplyTo,
        shown: Option<Credentials>,
        at_once: bool,
    ) {
        let Some(caller) = self.find_token(pane, speaker, shown.as_ref()) else {
            return self.refuse(pane, reply, Failure::Token);
        };
        // A wait that follows an event is the event's cost. One that ends another is the plugin's own doing.
        let replaces = self.token(caller).is_some_and(|token| token.wait.is_some());
        if reply.id == 0 || replaces && self.is_runaway(pane, caller, reply) {
            return;
        }
        self.end_wait(caller);
        self.set_token_timer(caller, WAIT, move |host| host.end_wait(caller));
        self.token(caller).into_iter().for_each(|token| token.wait = Some(reply));
        self.serve_wait(caller);
        if at_once {
            self.end_wait(caller);
        }
    }

    pub(crate) fn end_wait(&mut self, caller: CallerId) {
        if let Some(reply) = self.token(caller).and_then(|token| token.wait.take()) {
            self.expect_wait(caller);
            self.write_to_token(caller, reply.ok());
        }
    }

    /// Starts the minute within which a plugin must wait again to keep what it registered.
    pub(crate) fn expect_wait(&mut self, caller: CallerId) {
        if self.token(caller).is_some_and(|token| token.wait.is_none()) {
            self.set_token_timer(caller, ABSENCE, move |host| {
                // One that has yet to be given its last answer cannot wait again.
                if host.token(caller).is_some_and(|token| token.held.is_empty()) {
                    host.clear_presence(caller);
                }
            });
        }
    }

    fn set_token_timer(&mut self, caller: CallerId, delay: Time, action: impl FnOnce(&mut Host) + 'static) {
        let timer = self.after(delay, action);
        let old = self.token(caller).and_then(|token| token.timer.replace(timer));
        self.timers.cancel(old);
    }

    pub(crate) fn queue_for_token(&mut self, caller: CallerId, message: Message) {
        let Some(token) = self.token(caller) else { return };
        let is_context = matches!(&message, Message::Call { method, .. } if method == "context/changed");
        token.outbox.retain(|(_, was_context)| !(is_context && *was_context));
        token.outbox.push_back((message.encode(), is_context));
        if token.outbox.len() > OUTBOX_LIMIT
            || token.outbox.iter().map(|(json, _)| json.len()).sum::<usize>() > MESSAGE_LIMIT
        {
            return self.end_runaway(caller, "stopped reading its events");
        }
        self.serve_wait(caller);
    }

    fn serve_wait(&mut self, caller: CallerId) {
        if self.token(caller).is_none_or(|token| token.wait.is_none() || token.outbox.is_empty())
            || self.is_listening(caller).is_none()
        {
            return;
        }
        if let Some((reply, (json, _))) =
            self.token(caller).and_then(|token| token.wait.take().zip(token.outbox.pop_front()))
        {
            self.expect_wait(caller);
            self.write_to_token(caller, reply.message(&json));
        }
    }
}
