//! Callers on the Unix sockets: `postern` commands and `postern mcp`.

use crate::caller::{Holder, Link, Responder, Surroundings};
use crate::identity::Identity;
use crate::{CallerId, Effect, Host};
use postern_plugin::rpc::{self, Error, Message};
use postern_trust::{Actor, Asker, Caps, Origin, PaneId, Process, ProcessId, is_valid_name};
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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SocketRole {
    Command,
    Mcp,
}

pub(crate) struct SocketLink {
    stage: Stage,
    /// The server is short of descriptors, so this connection may not stay to wait for anything.
    must_be_brief: bool,
}

enum Stage {
    /// Its lines are kept until it is known who it is.
    Placing(Vec<Vec<u8>>),
    /// It goes by `cli` or `mcp`, and the user is asked for each capability as a call needs it.
    AskingAsNeeded,
    /// It has asked under a name of its own, as a hello does, and has only what it asked for.
    Named,
}

impl SocketLink {
    pub fn asks_as_needed(&self) -> bool {
        matches!(self.stage, Stage::AskingAsNeeded)
    }

    pub fn must_be_brief(&self) -> bool {
        self.must_be_brief
    }
}

fn unplaced(name: &str, process: ProcessId, what: &str) -> Holder {
    let origin = Origin::Unidentified { process, via: format!("process {}, {what}", process.pid) };
    Holder::Guest { asker: Asker { name: name.into(), origin, program: None, place: None }, asked: Caps::ALL }
}

impl Host {
    pub fn connect(&mut self, peer: Peer, role: SocketRole) -> CallerId {
        let name = if role == SocketRole::Mcp { "mcp" } else { "cli" };
        let (process, holder) = match &peer {
            Peer::Owner(process) => (*process, Holder::Owner),
            Peer::InPane(_, lineage) => (lineage[0].id, unplaced(name, lineage[0].id, "in no pane")),
            Peer::Unplaced(process, what) => (*process, unplaced(name, *process, what)),
        };
        let link = SocketLink { stage: Stage::AskingAsNeeded, must_be_brief: false };
        let id = self.add_caller(holder, Link::Socket(link));
        if let Some(caller) = self.callers.get_mut(&id) {
            // An agent may start `postern mcp` with next to no environment.
            let environment_of = (role == SocketRole::Command).then_some(process);
            caller.surroundings = Surroundings { folder_of: Some(process), environment_of };
        }
        if let Peer::InPane(pane, lineage) = peer {
            self.place(id, pane, lineage);
        }
        id
    }

    fn socket_link(&mut self, caller: CallerId) -> Option<&mut SocketLink> {
        if let Link::Socket(link) = &mut self.callers.get_mut(&caller)?.link { Some(link) } else { None }
    }

    /// From now on the caller is refused anything that would keep its connection open.
    pub fn keep_brief(&mut self, caller: CallerId) {
        if let Some(link) = self.socket_link(caller) {
            link.must_be_brief = true;
        }
    }

    /// Finds the program that the caller acts for. Until then, and if there is none, it is unidentified.
    fn place(&mut self, id: CallerId, pane_id: PaneId, lineage: Vec<Process>) {
        self.look_at_processes(pane_id);
        let Some(pane) = self.pane(pane_id) else { return self.finish_placing(id) };
        let place = pane.place;
        let actor = Actor::behind(&lineage.iter().collect::<Vec<_>>(), pane.foreground.processes.root);
        let acts_for = if let Actor::Program(process) = actor { Some(process.id) } else { None };
        let identity = self.identify(pane, &actor);
        let Some(caller) = self.callers.get_mut(&id) else { return };
        let (Holder::Guest { asker, .. }, Link::Socket(link)) = (&mut caller.holder, &mut caller.link) else { return };
        match identity {
            Identity::NeedsProject(agent, folder) => {
                if link.asks_as_needed() {
                    link.stage = Stage::Placing(Vec::new());
                }
                return self.find_project(agent, folder, move |host| host.place(id, pane_id, lineage));
            }
            Identity::Local(program) => {
                asker.origin = Origin::Local;
                asker.program = Some(program);
                asker.place = Some(place);
                caller.surroundings.environment_of = caller.surroundings.environment_of.or(acts_for);
            }
            Identity::Unidentified(origin) => {
                if let Origin::Unidentified { via, .. } = origin {
                    let process = lineage[0].id;
                    asker.origin =
                        Origin::Unidentified { process, via: format!("process {}, behind {via}", process.pid) };
                }
            }
        }
        self.finish_placing(id);
    }

    fn finish_placing(&mut self, id: CallerId) {
        let Some(link) = self.socket_link(id) else { return };
        if let Stage::Placing(backlog) = std::mem::replace(&mut link.stage, Stage::AskingAsNeeded) {
            for line in backlog {
                self.socket_line(id, &line);
            }
        }
    }

    pub fn disconnect(&mut self, caller: CallerId) {
        self.end_caller(caller);
    }

    pub fn socket_line(&mut self, caller: CallerId, line: &[u8]) {
        let Some(link) = self.socket_link(caller) else { return };
        if let Stage::Placing(backlog) = &mut link.stage {
            backlog.push(line.into());
            if backlog.len() > BACKLOG_LIMIT {
                self.drop_guest(caller, None, "too many messages before it was placed");
            }
            return;
        }
        let Some(holder) = self.callers.get(&caller).map(|caller| caller.holder.clone()) else { return };
        let message = Message::parse(line);
        if !matches!(holder, Holder::Owner) && !self.within_rate(caller) {
            let id = if let Some(Message::Call { id, .. }) = message { id } else { None };
            return self.drop_guest(caller, id, "more than 240 messages in a second");
        }
        match message {
            Some(Message::Call { id, method, params })
                if ["owner", "ask", "cancel", "tools/list"].contains(&&*method) =>
            {
                let to = self.begin_call(caller, "", id, None);
                if let Err(error) = self.socket_call(&holder, &to, &method, &params) {
                    self.respond(&to, Err(error));
                }
            }
            Some(message) => self.receive(caller, message, None),
            None => self.drop_guest(caller, None, "a line that is not a valid message"),
        }
    }

    /// The methods that only the sockets have.
    fn socket_call(&mut self, holder: &Holder, to: &Responder, method: &str, params: &Value) -> Result<(), Error> {
        match method {
            "owner" => self.owner_request(holder, to.clone(), rpc::params(params)?),
            "ask" => self.ask_by_name(holder, to, rpc::params(params)?)?,
            "cancel" => {
                self.respond(to, Ok(Value::Null));
                self.cancel_calls(to.caller, |id| *id == params["id"]);
            }
            // Agents list tools as they start, so this shows no popup. Calling one does.
            _ => {
                if let Some(caller) = self.callers.get_mut(&to.caller) {
                    caller.follows_tools = true;
                }
                let is_blocked =
                    holder.asker().is_some_and(|asker| self.broker.saved().blocks(&asker.origin, &asker.name));
                self.respond(to, Ok(if is_blocked { json!([]) } else { self.list_tools() }));
            }
        }
        Ok(())
    }

    /// What a hello does, for a command that must leave its terminal alone or has none.
    fn ask_by_name(&mut self, holder: &Holder, to: &Responder, ask: Ask) -> Result<(), Error> {
        let Some(asker) = holder.asker().filter(|asker| asker.place.is_some() || !ask.has_terminal) else {
            return Err(Error { code: NOT_IN_A_PANE, message: "this caller is not directly in a pane".into() });
        };
        if !is_valid_name(&ask.name) {
            return Err(Error::invalid("name: expected 1 to 64 of a-z 0-9 - _"));
        }
        let asker = Asker { name: ask.name, ..asker.clone() };
        let named = Holder::Guest { asker: asker.clone(), asked: ask.caps };
        let answer_to = to.clone();
        let decided = move |host: &mut Host, granted: bool| {
            if !granted {
                return host.respond(&answer_to, Err(Error::forbidden("denied by the user")));
            }
            if let Some(caller) = host.callers.get_mut(&answer_to.caller)
                && let Link::Socket(link) = &mut caller.link
                && ask.wants_power
            {
                link.stage = Stage::Named;
                caller.holder = named;
            }
            host.respond(&answer_to, Ok(Value::Null));
        };
        match self.request_grant((&asker, ask.caps, ask.wants_power), Some("command"), Some(to), decided) {
            Ok(_) => Ok(()),
            Err(()) => Err(Error::unavailable("four requests are already waiting in this tab")),
        }
    }

    fn drop_guest(&mut self, caller: CallerId, id: Option<Value>, reason: &str) {
        let to = self.begin_call(caller, "", id, None);
        self.respond(&to, Err(Error::unavailable(format!("disconnected after {reason}"))));
        self.end_caller(caller);
        self.effects.push(Effect::Disconnect(caller));
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Ask {
    name: String,
    caps: Caps,
    wants_power: bool,
    /// If so, a caller that cannot be placed is better off asking there.
    has_terminal: bool,
}
