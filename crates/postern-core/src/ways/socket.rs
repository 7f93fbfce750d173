//! Callers on the Unix sockets: `postern` commands and `postern mcp`.

use crate::caller::{Holder, Link, Responder};
use crate::{CallerId, Effect, Host};
use postern_plugin::rpc::{self, Error, Message};
use postern_trust::{Asker, Caps, Need, Origin, PaneId, ProcessId};

/// Who has connected, as the kernel tells it.
#[derive(Clone, Debug)]
pub enum Peer {
    /// The user, from outside every pane, on the owner's socket.
    Owner,
    Guest {
        process: ProcessId,
        pane: Option<PaneId>,
        program: Option<String>,
    },
}

impl Host {
    /// `is_mcp` picks which of the two names the caller goes by.
    pub fn connect(&mut self, peer: Peer, is_mcp: bool) -> CallerId {
        let holder = match peer {
            Peer::Owner => Holder::Owner,
            Peer::Guest { process, pane, program } => {
                let place = pane.and_then(|pane| self.pane(pane)).map(|pane| pane.place).filter(|_| program.is_some());
                let origin = match place {
                    Some(_) => Origin::Local,
                    None => Origin::Unidentified { process, via: format!("process {}, in no pane", process.pid) },
                };
                let (name, program) = (if is_mcp { "mcp" } else { "cli" }.into(), program.filter(|_| place.is_some()));
                Holder::Guest { asker: Asker { name, origin, program, place }, asked: Caps::ALL }
            }
        };
        self.add_caller(holder, Link::Socket)
    }

    pub fn disconnect(&mut self, caller: CallerId) {
        self.end_caller(caller);
    }

    pub fn socket_line(&mut self, caller: CallerId, line: &[u8]) {
        let Some(holder) = self.callers.get(&caller).map(|caller| caller.holder.clone()) else { return };
        let message = Message::parse(line);
        let id = if let Some(Message::Call { id, .. }) = &message { id.clone() } else { None };
        let to = Responder { caller, id, inband: None, method: "", need: Need::Nothing, pane: None };
        let limited = !matches!(holder, Holder::Owner) && !self.within_rate(caller);
        match message.filter(|_| !limited) {
            Some(Message::Call { method, params, .. }) if method == "owner" => match rpc::params(&params) {
                Ok(request) => self.owner_request(&holder, to, request),
                Err(error) => self.respond(&to, Err(error)),
            },
            // Agents list tools as they start, so this shows no popup. Calling one does.
            Some(Message::Call { method, .. }) if method == "tools/list" => {
                self.callers.entry(caller).and_modify(|caller| caller.follows_tools = true);
                let blocked =
                    holder.asker().is_some_and(|asker| self.broker.saved().blocks(&asker.origin, &asker.name));
                self.respond(&to, Ok(if blocked { serde_json::json!([]) } else { self.list_tools() }));
            }
            Some(message) => self.receive(caller, message, None),
            None => {
                let reason =
                    if limited { "more than 240 messages in a second" } else { "a line that is not a valid message" };
                self.respond(&to, Err(Error::unavailable(format!("disconnected after {reason}"))));
                self.end_caller(caller);
                self.effects.push(Effect::Disconnect(caller));
            }
        }
    }
}
