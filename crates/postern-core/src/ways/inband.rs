//! Fuzzball requests in a pane's output: finding out whose they are, and hello, query and bye.

use super::token::{self, Unfinished};
use crate::agenda::{AfterProject, Agenda, Awaiting, News};
use crate::agents::{Identity, identify};
use crate::consent::{Stake, Wish};
use crate::programs::Foreground;
use crate::{Dialog, Host, Job, RemoteHost, Verdict, Writer};
use postern_plugin::inband::{Asked, Failure, Hello, ReplyTo, Request};
use postern_trust::{Actor, Asker, Caps, Confined, MessageWindow, Origin, PaneId, ProcessId, Program, Relay};
use std::collections::HashMap;
use std::path::PathBuf;

/// How many requests may wait while ssh's identity, or an agent's project, is looked up.
const BACKLOG_LIMIT: usize = 64;
/// How many names' spellings of their capabilities a pane remembers.
const SPELLINGS_LIMIT: usize = 256;

/// What is known of those who speak through one pane.
#[derive(Default)]
pub(super) struct Channel {
    /// The last ssh that was looked up, and where it leads or why that is not known.
    remote: Option<(ProcessId, Result<RemoteHost, String>)>,
    is_looking_up: bool,
    backlog: Vec<(ReplyTo, Request, Speaker)>,
    /// The order and spelling in which each name asked, for the answer to its queries.
    spellings: HashMap<String, Asked>,
    /// Each name's messages, whichever token they came with.
    pub rates: HashMap<String, MessageWindow>,
    pub unfinished: Vec<Unfinished>,
}

/// Whose a piece of output is, as far as the pane's processes tell.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Speaker {
    pub group: i32,
    pub relay: Relay,
}

/// A hello that has yet to be answered.
pub(crate) struct Greeting {
    pub(super) pane: PaneId,
    pub(super) speaker: Speaker,
    pub(super) reply: ReplyTo,
    pub(super) asker: Asker,
    /// That of a local program.
    pub(super) process: Option<ProcessId>,
    pub(super) hello: Hello,
}

/// Whose a request is, or what has to be looked up to tell.
enum Requester {
    /// With the process of a local program.
    Known(Origin, Option<Program>, Option<ProcessId>),
    NeedsHost(ProcessId),
    NeedsProject(ProcessId, PathBuf),
}

impl Speaker {
    fn of(foreground: &Foreground) -> Self {
        Self { group: foreground.group, relay: foreground.relay.clone() }
    }

    /// After a fresh look at the pane.
    pub fn in_front(host: &mut Host, pane: PaneId) -> Option<Self> {
        host.look_at_processes(pane);
        host.desk.programs.foreground(pane).map(Self::of)
    }
}

impl Channel {
    pub fn ssh_escape(&self) -> Option<char> {
        if let Some((_, Ok(host))) = &self.remote { Some(host.escape) } else { None }
    }

    pub fn close(self, agenda: &mut Agenda) {
        for message in self.unfinished {
            message.give_up(agenda);
        }
    }
}

pub(super) fn channel(host: &mut Host, pane: PaneId) -> &mut Channel {
    host.ways.channels.entry(pane).or_default()
}

pub(super) fn refuse(host: &mut Host, pane: PaneId, reply: ReplyTo, failure: Failure) {
    host.agenda.write(pane, reply.fail(failure), Writer::Reply);
}

/// For those that still wait for the user, whose questions are about to be withdrawn.
pub(super) fn refuse_hellos(host: &mut Host, pane: PaneId) {
    for greeting in host.consent.dialogs().iter().filter_map(Dialog::greeting).filter(|greeting| greeting.pane == pane)
    {
        host.agenda.write(pane, greeting.reply.fail(Failure::Denied), Writer::Reply);
    }
}

pub(crate) fn is_asking(host: &Host, pane: PaneId) -> bool {
    host.consent.dialogs().iter().filter_map(Dialog::greeting).any(|greeting| greeting.pane == pane)
}

pub(crate) fn request(host: &mut Host, pane: PaneId, parsed: Option<(ReplyTo, Result<Request, Failure>)>) {
    let Some((reply, request)) = parsed else { return };
    let request = match request {
        Ok(Request::Detect) => return host.agenda.write(pane, reply.detected(), Writer::Reply),
        Err(failure) => return refuse(host, pane, reply, failure),
        Ok(request) => request,
    };
    let Some(speaker) = Speaker::in_front(host, pane) else { return };
    match request {
        Request::Call { credentials, payload, more } => {
            token::call(host, pane, &speaker, reply, credentials, token::Chunk { payload, more });
        }
        Request::Wait { credentials, at_once } => token::wait(host, pane, &speaker, reply, credentials, at_once),
        request => named_request(host, pane, speaker, reply, request),
    }
}

fn requester(host: &Host, pane: PaneId, foreground: &Foreground) -> Requester {
    let unidentified =
        |process, via: &str| Requester::Known(Origin::Unidentified { process, via: via.into() }, None, None);
    // These may be its last words, which are not those of the shell that follows it.
    if let Some(process) = foreground.departed {
        return unidentified(process, "a connection that has just ended");
    }
    let remote = host.ways.channels.get(&pane).and_then(|channel| channel.remote.as_ref());
    match (&foreground.relay, foreground.background_relays.last(), remote) {
        (Relay::Other { process, name }, ..) => unidentified(*process, name),
        (_, Some((process, name)), _) => unidentified(*process, &format!("{name} in the background")),
        (Relay::Ssh(process), None, Some((known, remote))) if process == known => match remote {
            Ok(remote) => Requester::Known(Origin::Remote(remote.identity.clone()), None, None),
            Err(why) => unidentified(*process, why),
        },
        (Relay::Ssh(process), None, _) => Requester::NeedsHost(*process),
        (Relay::None, None, _) => {
            let actor = foreground.processes.writer();
            let process = if let Actor::Program(process) = actor { Some(process.id) } else { None };
            match identify(&actor, pane, &host.desk, &host.typing) {
                Identity::Local(program) => Requester::Known(Origin::Local, Some(program), process),
                Identity::Unidentified(origin) => Requester::Known(origin, None, None),
                Identity::NeedsProject(agent, folder) => Requester::NeedsProject(agent, folder),
            }
        }
    }
}

fn named_request(host: &mut Host, id: PaneId, speaker: Speaker, reply: ReplyTo, request: Request) {
    let Some(pane) = host.desk.pane(id) else { return };
    let place = Some(pane.place());
    let confined = pane.confinement().map(|confinement| Confined { pane: id, confinement: confinement.clone().into() });
    let (origin, program, process) = match requester(host, id, pane.foreground()) {
        Requester::Known(origin, program, process) => (origin, program, process),
        Requester::NeedsHost(ssh) => {
            let job = Job::ResolveSsh(ssh, host.consent.broker().saved().unbound().cloned().collect());
            return look_up(host, id, job, Awaiting::SshHost(id, ssh), (reply, request, speaker));
        }
        Requester::NeedsProject(agent, folder) => {
            let awaiting = Awaiting::Project(agent, folder.clone(), AfterProject::ServeBacklog(id));
            return look_up(host, id, Job::FindRepository(folder), awaiting, (reply, request, speaker));
        }
    };
    let asker = |name: &str| Asker { name: name.into(), origin, program, place, confined };
    match request {
        Request::Hello(hello) => {
            greet(host, Greeting { pane: id, speaker, reply, asker: asker(&hello.name), process, hello })
        }
        Request::Query { name } => {
            let spelling = channel(host, id).spellings.get(&name).cloned().unwrap_or_default();
            let granted = spelling.spell(host.consent.broker().granted(&asker(&name)).everywhere());
            host.agenda.write(id, reply.granted(&granted, None), Writer::Reply);
        }
        Request::Bye { name } => {
            channel(host, id).spellings.remove(&name);
            host.consent.bye(&asker(&name), &mut host.agenda);
            // Its tokens end, and their waits are answered, before this is.
            host.route();
            host.agenda.write(id, reply.ok(), Writer::Reply);
        }
        Request::Detect | Request::Call { .. } | Request::Wait { .. } => {}
    }
}

/// Keeps the request until it can be told whose it is.
fn look_up(host: &mut Host, pane: PaneId, job: Job, awaiting: Awaiting, waiting: (ReplyTo, Request, Speaker)) {
    let channel = channel(host, pane);
    if channel.backlog.len() == BACKLOG_LIMIT {
        return refuse(host, pane, waiting.0, Failure::Backlog);
    }
    channel.backlog.push(waiting);
    if !std::mem::replace(&mut channel.is_looking_up, true) {
        host.agenda.start(job, awaiting);
    }
}

pub(crate) fn ssh_resolved(host: &mut Host, pane: PaneId, ssh: ProcessId, remote: Result<RemoteHost, String>) {
    if let Ok(remote) = &remote
        && !remote.has_lost_first_key
    {
        for binding in host.consent.broker().saved().bindings(&remote.identity) {
            host.consent.change_grants(&binding, &mut host.agenda);
            host.agenda.post(News::SaveGrant(binding));
        }
    }
    if let Some(channel) = host.ways.channels.get_mut(&pane) {
        channel.remote = Some((ssh, remote));
    }
    serve_backlog(host, pane);
}

/// Those whose speaker has gone meanwhile get no reply.
pub(crate) fn serve_backlog(host: &mut Host, pane: PaneId) {
    let in_front = Speaker::in_front(host, pane);
    let Some(channel) = host.ways.channels.get_mut(&pane) else { return };
    channel.is_looking_up = false;
    for (reply, request, speaker) in std::mem::take(&mut channel.backlog) {
        if Some(&speaker) == in_front.as_ref() {
            named_request(host, pane, speaker, reply, request);
            // Replies go out in the order of the requests.
            host.route();
        }
    }
}

fn greet(host: &mut Host, greeting: Greeting) {
    let Greeting { pane, reply, ref hello, ref asker, .. } = greeting;
    let wish = Wish {
        asker: asker.clone(),
        caps: hello.asked.caps().into(),
        wants_power: hello.wants_token,
        kind: Some(hello.kind),
        offered: Caps::NONE,
    };
    match host.consent.request(wish, Stake::Hello(Box::new(greeting)), &mut host.agenda) {
        Ok(()) => host.desk.programs.note_activity(pane, &mut host.agenda),
        Err(_) => refuse(host, pane, reply, Failure::TooManyWaiting),
    }
}

pub(crate) fn hello_decided(host: &mut Host, greeting: Greeting, verdict: Verdict) {
    let Greeting { pane, reply, ref hello, .. } = greeting;
    if verdict.refuses() || host.desk.pane(pane).is_none() {
        return refuse(host, pane, reply, Failure::Denied);
    }
    let spellings = &mut channel(host, pane).spellings;
    if spellings.len() < SPELLINGS_LIMIT {
        spellings.entry(hello.name.clone()).or_default().extend(&hello.asked);
    }
    if hello.wants_token {
        token::issue(host, greeting);
    } else {
        host.agenda.write(pane, reply.granted(&hello.asked, None), Writer::Reply);
    }
}

/// Withdraws the requests, and ends the tokens, of speakers that have gone, and serves the one that is back.
pub(crate) fn follow_speakers(host: &mut Host, pane: PaneId) {
    let Some(foreground) = host.desk.programs.foreground(pane) else { return };
    let in_front = Speaker::of(foreground);
    let has_ended = |speaker: &Speaker| foreground.processes.complete && !foreground.has_group(speaker.group);
    let is_stale = |greeting: &Greeting| {
        greeting.pane == pane && (has_ended(&greeting.speaker) || greeting.speaker.relay != in_front.relay)
    };
    host.consent.withdraw(|dialog| dialog.greeting().is_some_and(is_stale), &mut host.agenda);
    // A suspended program keeps its token for when it is back.
    let is_gone =
        |speaker: &Speaker| has_ended(speaker) || speaker.group == in_front.group && speaker.relay != in_front.relay;
    for caller in token::held_by(host, pane, is_gone) {
        super::end_caller(host, caller);
    }
    token::resume(host, pane, &in_front);
}
