//! Fuzzball requests in a pane's output: finding out whose they are, and hello, query and bye.

use super::token::Unfinished;
use crate::{DialogId, Host, Job, Pane, RemoteHost, Then, Writer};
use postern_plugin::inband::{self, Asked, Failure, Hello, ReplyTo, Request};
use postern_trust::{Asker, MessageWindow, Origin, PaneId, ProcessId, Relay};
use std::collections::HashMap;

/// How many requests may wait while ssh's identity is looked up.
const BACKLOG_LIMIT: usize = 64;
/// How many names' spellings of their capabilities a pane remembers.
const SPELLINGS_LIMIT: usize = 256;

#[derive(Default)]
pub(crate) struct PaneChannel {
    /// The last ssh that was looked up, and where it leads if that could be found out.
    pub remote: Option<(ProcessId, Option<RemoteHost>)>,
    looking_up: bool,
    backlog: Vec<(ReplyTo, Request, Speaker)>,
    asking: Vec<(DialogId, Speaker)>,
    /// The order and spelling in which each name asked, for the answer to its queries.
    spellings: HashMap<String, Asked>,
    /// Each name's messages, whichever token they came with.
    pub(super) rates: HashMap<String, MessageWindow>,
    pub(super) unfinished: Vec<Unfinished>,
}

/// Whose a piece of output is, as far as the pane's processes tell.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Speaker {
    pub group: i32,
    pub relay: Relay,
}

impl Speaker {
    pub fn in_front_of(pane: &Pane) -> Self {
        Self { group: pane.foreground.group, relay: pane.foreground.relay.clone() }
    }
}

impl PaneChannel {
    pub fn has_askers(&self) -> bool {
        !self.asking.is_empty()
    }
}

impl Host {
    pub(crate) fn fuzzball(&mut self, pane: PaneId, body: &[u8]) {
        let Some((reply, request)) = inband::parse(body) else { return };
        let request = match request {
            Ok(Request::Detect) => return self.write(pane, reply.detected(), Writer::Reply),
            Err(failure) => return self.refuse(pane, reply, failure),
            Ok(request) => request,
        };
        self.look_at_processes(pane);
        let Some(speaker) = self.pane(pane).map(Speaker::in_front_of) else { return };
        match request {
            Request::Call { token, payload, more } => self.token_call(pane, &speaker, reply, token, (payload, more)),
            Request::Wait { token } => self.token_wait(pane, &speaker, reply, token),
            request => self.named_request(pane, speaker, reply, request),
        }
    }

    pub(super) fn refuse(&mut self, pane: PaneId, reply: ReplyTo, failure: Failure) {
        self.write(pane, reply.fail(failure), Writer::Reply);
    }

    fn named_request(&mut self, id: PaneId, speaker: Speaker, reply: ReplyTo, request: Request) {
        let Some(pane) = self.panes.get_mut(&id) else { return };
        let origin = match (&speaker.relay, &pane.inband.remote) {
            // These may be its last words, which are not those of the shell that follows it.
            _ if let Some(process) = pane.foreground.departed => {
                Origin::Unidentified { process, via: "a connection that has just ended".into() }
            }
            (Relay::None, _) => Origin::Local,
            (Relay::Other { process, name }, _) => Origin::Unidentified { process: *process, via: name.clone() },
            (Relay::Ssh(process), Some((known, host))) if process == known => match host {
                Some(host) => Origin::Remote(host.identity.clone()),
                None => Origin::Unidentified { process: *process, via: "ssh".into() },
            },
            (&Relay::Ssh(process), _) => return self.await_identity(id, process, (reply, request, speaker)),
        };
        let program = pane.foreground.processes.program().filter(|_| origin == Origin::Local);
        let place = Some(pane.place);
        let asker = |name: &str| Asker { name: name.into(), origin, program, place };
        match request {
            Request::Hello(hello) => self.hello(id, speaker, reply, asker(&hello.name), hello),
            Request::Query { name } => {
                let spelling = pane.inband.spellings.get(&name).cloned().unwrap_or_default();
                let granted = spelling.spell(self.broker.granted(&asker(&name)));
                self.write(id, reply.granted(&granted, None), Writer::Reply);
            }
            Request::Bye { name } => {
                pane.inband.spellings.remove(&name);
                self.broker.bye(&asker(&name));
                self.grants_changed();
                self.write(id, reply.ok(), Writer::Reply);
            }
            Request::Detect | Request::Call { .. } | Request::Wait { .. } => {}
        }
    }

    fn await_identity(&mut self, id: PaneId, process: ProcessId, waiting: (ReplyTo, Request, Speaker)) {
        let Some(channel) = self.panes.get_mut(&id).map(|pane| &mut pane.inband) else { return };
        if channel.backlog.len() == BACKLOG_LIMIT {
            return self.refuse(id, waiting.0, Failure::Backlog);
        }
        channel.backlog.push(waiting);
        if std::mem::replace(&mut channel.looking_up, true) {
            return;
        }
        let then = Then::new(move |host, remote| {
            host.look_at_processes(id);
            let Some(pane) = host.panes.get_mut(&id) else { return };
            (pane.inband.remote, pane.inband.looking_up) = (Some((process, remote)), false);
            let relay = pane.foreground.relay.clone();
            for (reply, request, speaker) in std::mem::take(&mut pane.inband.backlog) {
                if speaker.relay == relay {
                    host.named_request(id, speaker, reply, request);
                }
            }
        });
        self.start(Job::ResolveSsh(process, then));
    }

    fn hello(&mut self, id: PaneId, speaker: Speaker, reply: ReplyTo, asker: Asker, hello: Hello) {
        let (wanted, kind) = ((&asker.clone(), hello.asked.caps(), hello.wants_token), hello.kind);
        let asking = speaker.clone();
        let decided = move |host: &mut Host, granted: bool| {
            let Some(channel) = host.panes.get_mut(&id).map(|pane| &mut pane.inband).filter(|_| granted) else {
                return host.refuse(id, reply, Failure::Denied);
            };
            if channel.spellings.len() < SPELLINGS_LIMIT {
                channel.spellings.entry(hello.name).or_default().extend(&hello.asked);
            }
            if hello.wants_token {
                host.issue_token(id, speaker, asker, reply, &hello.asked);
            } else {
                host.write(id, reply.granted(&hello.asked, None), Writer::Reply);
            }
        };
        match self.request_grant(wanted, Some(kind), None, decided) {
            Ok(dialog) => {
                self.panes
                    .entry(id)
                    .and_modify(|pane| pane.inband.asking.extend(dialog.map(|dialog| (dialog, asking))));
                self.note_activity(id, false);
            }
            Err(()) => self.refuse(id, reply, Failure::TooManyWaiting),
        }
    }

    /// Withdraws the requests, and ends the tokens, of speakers that have gone, and serves the one that is back.
    pub(crate) fn follow_speakers(&mut self, id: PaneId) {
        let Some(pane) = self.pane(id) else { return };
        let (processes, group, relay) =
            (pane.foreground.processes.clone(), pane.foreground.group, pane.foreground.relay.clone());
        let ended = |speaker: &Speaker| {
            processes.complete && processes.all.iter().all(|process| process.group != speaker.group)
        };
        let stale = pane.inband.asking.iter().filter(|(_, speaker)| ended(speaker) || speaker.relay != relay);
        let stale: Vec<DialogId> = stale.map(|(dialog, _)| *dialog).collect();
        // A suspended program keeps its token for when it is back.
        let gone = |speaker: &Speaker| ended(speaker) || speaker.group == group && speaker.relay != relay;
        let tokens = self.tokens_in(id).filter(|(_, token)| gone(&token.speaker));
        tokens.map(|(caller, _)| caller).collect::<Vec<_>>().into_iter().for_each(|caller| self.end_caller(caller));
        self.withdraw(|dialog| stale.contains(&dialog.id));
        self.resume_tokens(id, &Speaker { group, relay });
    }

    /// Forgets askers whose dialog has closed.
    pub(crate) fn forget_dialog(&mut self, pane: PaneId, dialog: DialogId) {
        self.panes.entry(pane).and_modify(|pane| pane.inband.asking.retain(|(asking, _)| *asking != dialog));
    }

    /// For a pane that closes or moves to another tab.
    pub(crate) fn end_guests_in(&mut self, pane: PaneId) {
        let guests = self.callers.iter().filter(|(_, caller)| caller.holder.own_pane() == Some(pane));
        for id in guests.map(|(id, _)| *id).collect::<Vec<_>>() {
            self.end_caller(id);
            self.effects.push(crate::Effect::Disconnect(id));
        }
    }
}
