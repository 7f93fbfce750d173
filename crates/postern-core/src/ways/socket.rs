//! Callers on the Unix sockets: `postern` commands and `postern mcp`.

use crate::agenda::{AfterProject, Awaiting};
use crate::agents::{Identity, identify};
use crate::callers::{CallId, Pause, Surroundings, Way};
use crate::consent::{Stake, Wish};
use crate::{CallerId, Effect, Host, Job, Question, Verdict, command};
use postern_plugin::rpc::{self, Error, Message};
use postern_trust::{
    Actor, Asker, Caps, Confined, Origin, PaneId, Permissions, Principal, Process, ProcessId, is_valid_name,
};
use serde::Deserialize;
use serde_json::{Value, json};

/// The error code that sends `postern ask` and `postern call` to their terminal instead.
pub const NOT_IN_A_PANE: i64 = -32011;
/// How many lines a caller may send while its project is looked up.
const BACKLOG_LIMIT: usize = 64;

/// Who has connected, as the kernel tells it.
#[derive(Clone, Debug)]
pub enum Peer {
    /// The user, from outside every pane, on the owner's socket.
    Owner(ProcessId),
    /// The process, and then its ancestors in this pane.
    InPane(PaneId, Vec<Process>),
    /// A guest that cannot be placed in a pane. The text says what is known of it.
    Unplaced(ProcessId, &'static str),
    /// One of the last two, for which the warden of this pane made the connection.
    Confined(Confined, Box<Peer>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SocketRole {
    Command,
    Mcp,
}

/// A caller in a pane, until it is known whom it acts for.
pub(super) struct Placing {
    pane: PaneId,
    lineage: Vec<Process>,
    backlog: Vec<Vec<u8>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Ask {
    name: String,
    caps: Permissions,
    wants_power: bool,
    /// If so, a caller that cannot be placed is better off asking there.
    has_terminal: bool,
}

fn unidentified(process: ProcessId, what: &str) -> Origin {
    Origin::Unidentified { process, via: format!("process {}, {what}", process.pid) }
}

fn guest(asker: Asker) -> Principal {
    Principal::Guest { asker, asked: Caps::ALL.into() }
}

pub(crate) fn connect(host: &mut Host, peer: Peer, role: SocketRole) -> CallerId {
    let name = if role == SocketRole::Mcp { "mcp" } else { "cli" };
    let (confined, peer) = match peer {
        Peer::Confined(confined, peer) => (Some(confined), *peer),
        other => (None, other),
    };
    let unplaced = |process, what| {
        guest(Asker { name: name.into(), origin: unidentified(process, what), program: None, place: None, confined })
    };
    let (process, principal) = match &peer {
        Peer::Owner(process) => (*process, Principal::Owner),
        Peer::InPane(_, lineage) => (lineage[0].id, unplaced(lineage[0].id, "in no pane")),
        Peer::Unplaced(process, what) => (*process, unplaced(*process, what)),
        Peer::Confined(..) => (ProcessId::default(), unplaced(ProcessId::default(), "in no pane")),
    };
    // An agent may start `postern mcp` with next to no environment.
    let environment_of = (role == SocketRole::Command).then_some(process);
    let surroundings = Surroundings { folder_of: Some(process), environment_of };
    let caller = host.callers.add(principal, Way::Socket, surroundings, &mut host.agenda);
    if let Peer::InPane(pane, lineage) = peer {
        host.ways.placing.insert(caller, Placing { pane, lineage, backlog: Vec::new() });
        place(host, caller);
    }
    caller
}

/// Finds the program that the caller acts for. Until then, and if there is none, it is unidentified.
pub(crate) fn place(host: &mut Host, caller: CallerId) {
    let Some(placing) = host.ways.placing.remove(&caller) else { return };
    host.look_at_processes(placing.pane);
    let asker = host.callers.principal(caller).and_then(Principal::asker).cloned();
    if let (Some(pane), Some(mut asker)) = (host.desk.pane(placing.pane), asker) {
        let actor = Actor::behind(&placing.lineage.iter().collect::<Vec<_>>(), pane.foreground().processes.root);
        let mut acts_for = None;
        match identify(&actor, placing.pane, &host.desk, &host.typing) {
            Identity::NeedsProject(agent, folder) => {
                let awaiting = Awaiting::Project(agent, folder.clone(), AfterProject::PlaceCaller(caller));
                host.agenda.start(Job::FindRepository(folder), awaiting);
                host.ways.placing.insert(caller, placing);
                return;
            }
            Identity::Local(program) => {
                asker = Asker { origin: Origin::Local, program: Some(program), place: Some(pane.place()), ..asker };
                acts_for = if let Actor::Program(process) = actor { Some(process.id) } else { None };
            }
            Identity::Unidentified(Origin::Unidentified { via, .. }) => {
                asker.origin = unidentified(placing.lineage[0].id, &format!("behind {via}"));
            }
            Identity::Unidentified(_) => {}
        }
        host.callers.identify(caller, guest(asker), Way::Socket, acts_for);
    }
    for kept in placing.backlog {
        line(host, caller, &kept);
        host.route();
    }
}

pub(crate) fn line(host: &mut Host, caller: CallerId, line: &[u8]) {
    if let Some(placing) = host.ways.placing.get_mut(&caller) {
        placing.backlog.push(line.into());
        if placing.backlog.len() > BACKLOG_LIMIT {
            drop_caller(host, caller, None, "too many messages before it was placed");
        }
        return;
    }
    let Some(principal) = host.callers.principal(caller) else { return };
    let message = Message::parse(line);
    if !principal.is_owner() && !host.callers.is_within_rate(caller, host.agenda.now()) {
        let id = if let Some(Message::Call { id, .. }) = message { id } else { None };
        return drop_caller(host, caller, id, "more than 240 messages in a second");
    }
    match message {
        Some(Message::Call { id, method, params }) if ["ask", "cancel", "tools/list"].contains(&&*method) => {
            let Some(call) = command::begin(host, caller, None, id, None) else { return };
            let outcome = match method.as_str() {
                "ask" => ask_by_name(host, caller, call, &params).err().map(Err),
                "cancel" => Some(Ok(cancel(host, caller, call, &params["id"]))),
                _ => Some(Ok(list_tools(host, caller))),
            };
            if let Some(outcome) = outcome {
                command::answer(host, call, outcome);
            }
        }
        Some(message) => command::receive(host, caller, message, None),
        None => drop_caller(host, caller, None, "a line that is not a valid message"),
    }
}

/// The request with that id does nothing more, and gets no answer.
fn cancel(host: &mut Host, caller: CallerId, this_call: CallId, id: &Value) -> Value {
    for call in host.callers.calls_where(|call| call.caller() == Some(caller) && call.request_id() == Some(id)) {
        if call != this_call {
            command::abandon(host, call);
        }
    }
    Value::Null
}

/// Agents list tools as they start, so this shows no popup. Calling one does.
fn list_tools(host: &mut Host, caller: CallerId) -> Value {
    host.subscribers.watch_tools(caller);
    let asker = host.callers.principal(caller).and_then(Principal::asker);
    let is_blocked = asker.is_some_and(|asker| host.consent.broker().saved().blocks(&asker.origin, &asker.name));
    if is_blocked { json!([]) } else { host.plugins.list_tools(&host.consent) }
}

/// What a hello does, for a command that must leave its terminal alone or has none.
fn ask_by_name(host: &mut Host, caller: CallerId, call: CallId, params: &Value) -> Result<(), Error> {
    let Ask { name, caps, wants_power, has_terminal } = rpc::params(params)?;
    let asker = host.callers.principal(caller).and_then(Principal::asker);
    let Some(asker) = asker.filter(|asker| asker.place.is_some() || !has_terminal) else {
        return Err(Error { code: NOT_IN_A_PANE, message: "this caller is not directly in a pane".into() });
    };
    if !is_valid_name(&name) {
        return Err(Error::invalid("name: expected 1 to 64 of a-z 0-9 - _"));
    }
    let wish =
        Wish { asker: Asker { name, ..asker.clone() }, caps, wants_power, kind: Some("command"), offered: Caps::NONE };
    if host.consent.request(wish, Stake::Name(call), &mut host.agenda).is_err() {
        return Err(Error::unavailable("four requests are already waiting in this tab"));
    }
    if let Some(call) = host.callers.call_mut(call) {
        call.pause = Pause::Dialog;
    }
    Ok(())
}

pub(crate) fn name_decided(host: &mut Host, call: CallId, named: Principal, question: &Question, verdict: Verdict) {
    if verdict.refuses() {
        return command::answer(host, call, Err(Error::forbidden("denied by the user")));
    }
    if let Some(caller) = host.callers.call(call).and_then(|call| call.caller())
        && matches!(question, Question::Approval { request, .. } if request.wants_power)
    {
        host.callers.identify(caller, named, Way::NamedSocket, None);
    }
    command::answer(host, call, Ok(Value::Null));
}

fn drop_caller(host: &mut Host, caller: CallerId, id: Option<Value>, reason: &str) {
    tracing::warn!(caller = caller.0, reason, "a caller was disconnected");
    if let Some(id) = id {
        let outcome = Err(Error::unavailable(format!("disconnected after {reason}")));
        super::send(host, caller, Message::Response { id, outcome });
    }
    super::end_caller(host, caller);
    host.agenda.emit(Effect::Disconnect(caller));
}
