//! Tools that plugins offer to agents, and agents' calls that a plugin has not answered yet.

use super::tool_result::mcp_result;
use super::{PluginKey, Plugins};
use crate::agenda::{Agenda, Timer, TimerId};
use crate::callers::CallId;
use crate::{CallerId, Consent};
use postern_plugin::manifest::Tool;
use postern_plugin::rpc::{Error, Outcome};
use postern_trust::{Capability, Principal, Time};
use serde_json::{Value, json};

const PENDING_LIMIT: usize = 8;
const TIMEOUT: Time = Time::from_secs(120);

pub(super) struct ToolCall {
    provider: CallerId,
    /// That of our request to the plugin.
    id: u64,
    call: CallId,
    timer: TimerId,
}

/// A tool's name for agents. Postern's own have no `__`.
fn full_name(principal: &Principal, tool: &Tool) -> String {
    format!("{}__{}", principal.who().name, tool.name)
}

impl Plugins {
    fn tools<'a>(&'a self, consent: &'a Consent) -> impl Iterator<Item = (PluginKey, Principal, &'a Tool)> {
        let offering =
            self.contributors().filter(|(_, principal, _)| consent.caps(principal).has(Capability::McpTools));
        offering.flat_map(|(key, principal, contributions)| {
            contributions.tools.iter().map(move |tool| (key.clone(), principal.clone(), tool))
        })
    }

    /// In MCP's form. Each description says where the tool comes from.
    pub(crate) fn list_tools(&self, consent: &Consent) -> Value {
        let describe = |(_, principal, tool): (_, Principal, &Tool)| {
            json!({
                "name": full_name(&principal, tool),
                "description": format!("From the plugin {}: {}", self.label(&principal), tool.description),
                "inputSchema": tool.input_schema,
                "annotations": {"readOnlyHint": tool.read_only},
            })
        };
        self.tools(consent).map(describe).collect()
    }

    /// The plugin that offers the tool, and its own name for it.
    pub(crate) fn find_tool(&self, name: &str, consent: &Consent) -> Option<(PluginKey, Principal, String)> {
        let (key, principal, tool) =
            self.tools(consent).find(|(_, principal, tool)| full_name(principal, tool) == name)?;
        Some((key, principal, tool.name.clone()))
    }

    /// The same plugin started again replaces itself. Nothing else may take over a name that agents already trust.
    pub(crate) fn is_any_name_taken(&self, principal: &Principal, tools: &[Tool], consent: &Consent) -> bool {
        let names: Vec<String> = tools.iter().map(|tool| full_name(principal, tool)).collect();
        self.tools(consent)
            .any(|(_, other, tool)| !other.is_same_as(principal) && names.contains(&full_name(&other, tool)))
    }

    /// Returns the id for the request to the plugin.
    pub(crate) fn begin_tool_call(
        &mut self,
        provider: CallerId,
        call: CallId,
        agenda: &mut Agenda,
    ) -> Result<u64, Error> {
        if self.tool_calls.iter().filter(|pending| pending.provider == provider).count() >= PENDING_LIMIT {
            return Err(Error::unavailable("the plugin already has 8 calls to answer"));
        }
        let id = agenda.next_number();
        self.tool_calls.push(ToolCall { provider, id, call, timer: agenda.after(TIMEOUT, Timer::TimeOutTool(call)) });
        Ok(id)
    }

    fn end_tool_calls(&mut self, is_chosen: impl Fn(&ToolCall) -> bool, outcome: Outcome, agenda: &mut Agenda) {
        let mut calls = self.tool_calls.extract_if(.., |pending| is_chosen(pending)).peekable();
        let result = calls.peek().map(|_| mcp_result(outcome)).unwrap_or_default();
        for pending in calls {
            agenda.cancel(Some(pending.timer));
            agenda.reply(pending.call, Ok(result.clone()));
        }
    }

    pub(crate) fn tool_answered(&mut self, provider: CallerId, id: &Value, outcome: Outcome, agenda: &mut Agenda) {
        self.end_tool_calls(|pending| pending.provider == provider && *id == pending.id, outcome, agenda);
    }

    /// For a call that has timed out or been cancelled. The plugin has it already, and its answer is passed over.
    pub(crate) fn give_up_tool_call(&mut self, call: CallId, agenda: &mut Agenda) {
        self.end_tool_calls(|pending| pending.call == call, Err(Error::unavailable("no answer in 120 s")), agenda);
    }

    pub(super) fn fail_tool_calls(&mut self, provider: CallerId, agenda: &mut Agenda) {
        let failure = Error::unavailable("the plugin stopped before it answered");
        self.end_tool_calls(|pending| pending.provider == provider, Err(failure), agenda);
    }
}
