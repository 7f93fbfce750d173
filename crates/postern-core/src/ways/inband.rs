//! Fuzzball requests in a pane's output: finding out whose they are, and hello, query and bye.

use super::token::Unfinished;
use crate::identity::Identity;
use crate::{DialogId, Host, Job, Pane, RemoteHost, Then, Writer};
use postern_plugin::inband::{Asked, Failure, Hello, ReplyTo, Request};
use postern_trust::{Actor, Asker, MessageWindow, Origin, PaneId, ProcessId, Program, Relay};
use std::collections::HashMap;
use std::path::PathBuf;

/// How many requests may wait while ssh's identity, or an agent's project, is looked up.
const BACKLOG_LIMIT: usize = 64;
/// How many names' spellings of their capabilities a pane remembers.
const SPELLINGS_LIMIT: usize = 256;

#[derive(Default)]
pub(crate) struct PaneChannel {
    /// The last ssh that was looked up, and where it leads or why that is not known.
    remote: Option<(ProcessId, Result<RemoteHost, String>)>,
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

    pub fn ssh_escape(&self) -> char {
        if let Some((_, Ok(host))) = &self.remote { host.escape } else { '~' }
    }
}

/// Whose a request is, or what has to be looked up to tell.
enum Requester {
    /// With the process of a local program.
    Known(Origin, Option<Program>, Option<ProcessId>),
    NeedsHost(ProcessId),
    NeedsProject(ProcessId, PathBuf),
}

impl Host {
    pub(crate) fn fuzzball(&mut self, pane: PaneId, parsed: Option<(ReplyTo, Result<Request, Failure>)>) {
        let Some((reply, request)) = parsed else { return };
        let request = match request {
            Ok(Request::Detect) => return self.write(pane, reply.detected(), Writer::Reply),
            Err(failure) => return self.refuse(pane, reply, failure),
            Ok(request) => request,
        };
        self.look_at_processes(pane);
        let Some(speaker) = self.pane(pane).map(Speaker::in_front_of) else { return };
        match request {
            Request::Call { credentials, payload, more } => {
                self.token_call(pane, &speaker, reply, credentials, (payload, more))
            }
            Request::Wait { credentials, at_once } => self.token_wait(pane, &speaker, reply, credentials, at_once),
            request => self.named_request(pane, speaker, reply, request),
        }
    }

    pub(super) fn refuse(&mut self, pane: PaneId, reply: ReplyTo, failure: Failure) {
        self.write(pane, reply.fail(failure), Writer::Reply);
    }

    fn requester(&self, pane: &Pane) -> Requester {
        let unidentified =
            |process, via: &str| Requester::Known(Origin::Unidentified { process, via: via.into() }, None, None);
        let foreground = &pane.foreground;
        // These may be its last words, which are not those of the shell that follows it.
        if let Some(process) = foreground.departed {
            return unidentified(process, "a connection that has just ended");
        }
        match (&foreground.relay, foreground.background_relays.last(), &pane.inband.remote) {
            (Relay::Other { process, name }, ..) => unidentified(*process, name),
            (_, Some((process, name)), _) => unidentified(*process, &format!("{name} in the background")),
            (Relay::Ssh(process), None, Some((known, host))) if process == known => match host {
                Ok(host) => Requester::Known(Origin::Remote(host.identity.clone()), None, None),
                Err(why) => unidentified(*process, why),
            },
            (Relay::Ssh(process), None, _) => Requester::NeedsHost(*process),
            (Relay::None, None, _) => {
                let actor = foreground.processes.writer();
                let process = if let Actor::Program(process) = actor { Some(process.id) } else { None };
                match self.identify(pane, &actor) {
                    Identity::Local(program) => Requester::Known(Origin::Local, Some(program), process),
                    Identity::Unidentified(origin) => Requester::Known(origin, None, None),
                    Identity::NeedsProject(agent, folder) => Requester::NeedsProject(agent, folder),
                }
            }
        }
    }

    fn named_request(&mut self, id: PaneId, speaker: Speaker, reply: ReplyTo, request: Request) {
        let Some(pane) = self.pane(id) else { return };
        let (origin, program, process) = match self.requester(pane) {
            Requester::Known(origin, program, process) => (origin, program, process),
            unknown => return self.look_up(id, unknown, (reply, request, speaker)),
        };
        let Some(pane) = self.panes.get_mut(&id) else { return };
        let place = Some(pane.place);
        let asker = |name: &str| Asker { name: name.into(), origin, program, place };
        match request {
            Request::Hello(hello) => self.hello(id, speaker, reply, (asker(&hello.name), process), hello),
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

    /// Keeps the request until it can be told whose it is.
    fn look_up(&mut self, id: PaneId, unknown: Requester, waiting: (ReplyTo, Request, Speaker)) {
        let Some(channel) = self.panes.get_mut(&id).map(|pane| &mut pane.inband) else { return };
        if channel.backlog.len() == BACKLOG_LIMIT {
            return self.refuse(id, waiting.0, Failure::Backlog);
        }
        channel.backlog.push(waiting);
        if std::mem::replace(&mut channel.looking_up, true) {
            return;
        }
        match unknown {
            Requester::NeedsHost(ssh) => {
                let unbound = self.broker.saved().unbound().cloned().collect();
                let then = Then::new(move |host, remote| host.ssh_resolved(id, ssh, remote));
                self.start(Job::ResolveSsh(ssh, unbound, then));
            }
            Requester::NeedsProject(agent, folder) => {
                self.find_project(agent, folder, move |host| host.serve_backlog(id))
            }
            Requester::Known(..) => self.serve_backlog(id),
        }
    }

    fn ssh_resolved(&mut self, id: PaneId, ssh: ProcessId, remote: Result<RemoteHost, String>) {
        if let Ok(host) = &remote
            && !host.has_lost_first_key
        {
            for binding in self.broker.saved().bindings(&host.identity) {
                self.broker.apply(&binding);
                self.save_grant_change(binding, |_, _| {});
            }
        }
        if let Some(pane) = self.panes.get_mut(&id) {
            pane.inband.remote = Some((ssh, remote));
        }
        self.serve_backlog(id);
    }

    /// Those whose speaker has gone meanwhile get no reply.
    fn serve_backlog(&mut self, id: PaneId) {
        self.look_at_processes(id);
        let Some(pane) = self.panes.get_mut(&id) else { return };
        pane.inband.looking_up = false;
        let in_front = Speaker::in_front_of(pane);
        for (reply, request, speaker) in std::mem::take(&mut pane.inband.backlog) {
            if speaker == in_front {
                self.named_request(id, speaker, reply, request);
            }
        }
    }

    /// `process` is that of a local program.
    fn hello(
        &mut self,
        id: PaneId,
        speaker: Speaker,
        reply: ReplyTo,
        (asker, process): (Asker, Option<ProcessId>),
        hello: Hello,
    ) {
        let (wanted, kind) = ((&asker.clone(), hello.asked.caps(), hello.wants_token), hello.kind);
        let asking = speaker.clone();
        let decided = move |host: &mut Host, granted: bool| {
            let Some(channel) = host.panes.get_mut(&id).map(|pane| &mut pane.inband).filter(|_| granted) else {
                return host.refuse(id, reply, Failure::Denied);
            };
            if channel.spellings.len() < SPELLINGS_LIMIT {
                channel.spellings.entry(hello.name.clone()).or_default().extend(&hello.asked);
            }
            if hello.wants_token {
                host.issue_token(id, speaker, (asker, process), reply, hello);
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
