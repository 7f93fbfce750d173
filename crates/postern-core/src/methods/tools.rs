//! Tools that plugins offer to agents, and in-band registration.

use super::tool_result::mcp_result;
use super::{Call, DONE, Handled};
use crate::caller::{CallId, Holder, Link, Responder};
use crate::timers::TimerId;
use crate::{CallerId, Host, PluginKey};
use postern_plugin::manifest::{Contributions, Tool};
use postern_plugin::rpc::{Error, Message, Outcome};
use postern_trust::{Capability, Need, Proof, Time};
use serde::Deserialize;
use serde_json::{Value, json};

const PENDING_LIMIT: usize = 8;
const TIMEOUT: Time = Time::from_secs(120);
const ARGUMENT_BYTES: usize = 256 << 10;

/// An agent's call that a plugin has not answered yet.
pub(crate) struct ToolCall {
    id: u64,
    to: Responder,
    timer: TimerId,
}

/// A tool's name for agents. Postern's own have no `__`.
fn full_name(holder: &Holder, tool: &Tool) -> String {
    format!("{}__{}", holder.who().0, tool.name)
}

pub(super) fn register(host: &mut Host, proof: &Proof<'_>, call: &Call<'_>) -> Handled {
    let caller = call.to.caller;
    if !host.callers.get(&caller).is_some_and(|caller| matches!(caller.link, Link::InBand(_))) {
        return Err(Error::unavailable("only an in-band plugin registers; an installed one has its manifest"));
    }
    let contributions: Contributions = call.params()?;
    let shows = !contributions.commands.is_empty() || contributions.panel.is_some();
    for (used, capability) in [(shows, Capability::Ui), (!contributions.tools.is_empty(), Capability::McpTools)] {
        if used && !proof.held().has(capability) {
            return Err(Error::forbidden(format!("this call needs the permission {}", capability.name())));
        }
    }
    contributions.validate().map_err(Error::invalid)?;
    // The same plugin started again replaces itself. Nothing else may take over a name that agents already trust.
    let names: Vec<String> = contributions.tools.iter().map(|tool| full_name(call.holder, tool)).collect();
    let mut others = host.tools().filter(|(_, holder, _)| !holder.is_same_as(call.holder));
    if others.any(|(_, holder, tool)| names.contains(&full_name(&holder, tool))) {
        return Err(Error::unavailable(
            "another plugin with this name already offers one of these tools; ask under another name",
        ));
    }
    drop(others);
    let earlier = host.callers.iter().filter(|(id, other)| **id != caller && other.holder.is_same_as(call.holder));
    let earlier = earlier.filter(|(_, other)| other.holder.own_pane() == call.holder.own_pane()).map(|(id, _)| *id);
    earlier.collect::<Vec<_>>().into_iter().for_each(|other| host.clear_presence(other));
    host.presence(caller).into_iter().for_each(|presence| presence.registered = contributions.clone());
    host.expect_wait(caller);
    host.tools_changed();
    host.changed();
    DONE
}

pub(super) fn call(host: &mut Host, _: &Proof<'_>, call: &Call<'_>) -> Handled {
    #[derive(Deserialize)]
    struct Params {
        name: String,
        arguments: Option<serde_json::Map<String, Value>>,
    }
    if !host.is_on_socket(call.to.caller) {
        return Err(Error::unavailable("tools are for agents, through postern mcp"));
    }
    let Params { name, arguments } = call.params()?;
    let arguments = Value::Object(arguments.unwrap_or_default());
    if arguments.to_string().len() > ARGUMENT_BYTES {
        return Err(Error::invalid("arguments: expected at most 256 KiB"));
    }
    let found = host.tools().find(|(_, holder, tool)| full_name(holder, tool) == name);
    let (plugin, holder, tool) = found
        .map(|(key, holder, tool)| (key, holder, tool.name.clone()))
        .ok_or(Error::invalid("name: no such tool"))?;
    let provider = host.running(&plugin).map_err(Error::unavailable)?;
    if host.presence(provider).is_none_or(|presence| presence.tool_calls.len() >= PENDING_LIMIT) {
        return Err(Error::unavailable("the plugin already has 8 calls to answer"));
    }
    let id = host.next_id();
    let late =
        move |host: &mut Host| host.tool_answered(provider, &id.into(), Err(Error::unavailable("no answer in 120 s")));
    let pending = ToolCall { id, to: call.to.clone(), timer: host.after(TIMEOUT, late) };
    host.callers.entry(provider).and_modify(|provider| provider.presence.tool_calls.push(pending));
    host.audit(holder.who(), "tool called", Capability::McpTools.into(), None, true);
    let params = json!({"name": tool, "arguments": arguments, "context": Host::empty_context()});
    host.send(provider, Message::request(id, "tools/call", params));
    Ok(None)
}

impl Host {
    fn tools(&self) -> impl Iterator<Item = (PluginKey, Holder, &Tool)> {
        let offering = self
            .contributors()
            .filter(|(_, holder, _)| self.still_allowed(holder, Need::Holding(Capability::McpTools), None));
        offering.flat_map(|(key, holder, contributions)| {
            contributions.tools.iter().map(move |tool| (key.clone(), holder.clone(), tool))
        })
    }

    /// In MCP's form. Each description says where the tool comes from.
    pub(crate) fn list_tools(&self) -> Value {
        let describe = |(_, holder, tool): (_, Holder, &Tool)| {
            json!({
                "name": full_name(&holder, tool),
                "description": format!("From the plugin {}: {}", self.label(&holder), tool.description),
                "inputSchema": tool.input_schema,
                "annotations": {"readOnlyHint": tool.read_only},
            })
        };
        self.tools().map(describe).collect()
    }

    pub(crate) fn tools_changed(&mut self) {
        let followers: Vec<CallerId> =
            self.callers.iter().filter(|(_, caller)| caller.follows_tools).map(|(id, _)| *id).collect();
        followers.into_iter().for_each(|caller| self.send(caller, Message::notification("tools/changed", json!({}))));
    }

    pub(crate) fn tool_answered(&mut self, provider: CallerId, id: &Value, outcome: Outcome) {
        let pending = self
            .presence(provider)
            .and_then(|presence| presence.tool_calls.extract_if(.., |call| *id == call.id).next());
        if let Some(call) = pending {
            self.timers.cancel(Some(call.timer));
            self.respond_later(&call.to, Ok(mcp_result(outcome)));
        }
    }

    /// The plugin has the call already, so all that can be done is to stop counting it against its limit.
    pub(crate) fn drop_tool_call(&mut self, call: CallId) {
        for provider in self.callers.values_mut() {
            for pending in provider.presence.tool_calls.extract_if(.., |pending| pending.to.call == call) {
                self.timers.cancel(Some(pending.timer));
            }
        }
    }

    pub(crate) fn fail_tool_calls(&mut self, provider: CallerId) {
        while let Some(id) = self.presence(provider).and_then(|presence| Some(presence.tool_calls.first()?.id)) {
            self.tool_answered(provider, &id.into(), Err(Error::unavailable("the plugin stopped before it answered")));
        }
    }
}
