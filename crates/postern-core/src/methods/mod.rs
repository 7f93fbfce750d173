//! The method table. Every way in reaches it, and a handler cannot run without the broker's proof.

mod panes;
mod prompt;
mod services;
mod tool_result;
mod tools;
mod ui;
mod wait;
mod watch;

pub use prompt::Prompt;
pub(crate) use tools::ToolCall;
pub(crate) use wait::Waiter;
pub(crate) use watch::WorkspaceWatch;

use crate::caller::{Holder, Responder};
use crate::{Host, Then};
use postern_plugin::rpc::{self, Error, Outcome};
use postern_trust::Capability::{McpTools, NetRequest, Notify, PromptInject, Run, SessionRead, Ui, WorkspaceRead};
use postern_trust::Need::{self, Holding};
use postern_trust::Proof;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// `Ok(None)` means that the handler has arranged to answer later.
pub(crate) type Handled = Result<Option<Value>, Error>;
type Handler = fn(&mut Host, &Proof<'_>, &Call<'_>) -> Handled;

pub struct Method {
    pub name: &'static str,
    need: Need,
    /// It acts on the pane that `paneId` names, and the proof is for that pane.
    pub on_pane: bool,
    /// It is refused for a minute after a link reaches the plugin.
    pub link_guarded: bool,
    /// These three are for the reference page.
    pub params: &'static str,
    pub result: &'static str,
    pub summary: &'static str,
    pub(crate) handler: Handler,
}

const fn row(name: &'static str, need: Need, handler: Handler, [params, result, summary]: [&'static str; 3]) -> Method {
    Method { name, need, on_pane: false, link_guarded: false, params, result, summary, handler }
}

impl Method {
    const fn on_pane(self) -> Self {
        Self { on_pane: true, ..self }
    }

    const fn link_guarded(self) -> Self {
        Self { link_guarded: true, ..self }
    }

    pub fn need(&self, params: &Value) -> Need {
        if self.need == Need::ReadScreen && params["history"] == true { Need::ReadHistory } else { self.need }
    }
}

#[rustfmt::skip]
pub static METHODS: &[Method] = &[
    row("context/get", Need::Nothing, services::context,
        ["", "context", "The focused workspace and pane, filtered by what the caller holds."]),
    row("host/info", Need::Nothing, services::info,
        ["", "{version, apiVersion, language, utcOffsetMinutes, uiFeatures}", "What this host is and can draw."]),
    row("host/timer", Need::Nothing, services::timer,
        ["{ms}", "{elapsedMs}", "Answers after 100 ms to 1 hour. At most 8 at a time."]),
    row("plugin/register", Need::Either(Ui, McpTools), tools::register,
        ["{commands?, panel?, tools?}", "null", "In-band only: a manifest's `contributes`. Commands and a panel need `ui`; tools need `mcp.tools`."]),
    row("storage/get", Need::Installation, services::storage,
        ["{key}", "{key, value}", "A stored value, or null. A key is 1 to 64 of `a-z 0-9 . - _`."]),
    row("storage/set", Need::Installation, services::storage,
        ["{key, value}", "null", "Stores a value; null deletes it. The store holds 64 keys and 1 MiB."]),
    row("storage/keys", Need::Installation, services::storage,
        ["", "[key]", "The stored keys."]),
    row("net/fetch", Holding(NetRequest), services::fetch,
        ["{url, method?, headers?, body?, timeoutMs?, proxy?}", "{status, statusText, url, headers, body, truncated, binary, bytes, durationMs}",
         "An HTTP request from this computer: 4 at a time, 3 redirects, 1 MiB out, 4 MiB back, trusting the system's certificate authorities. Link-local addresses are closed to all, and loopback and private ones to other hosts."]),
    row("ui/notify", Holding(Notify), ui::notify,
        ["{message, kind?}", "null", "Shows up to 300 characters in the status row. More than one per 700 ms are dropped, and answered as usual."]),
    row("ui/setPanel", Holding(Ui), ui::set_panel,
        ["{tree}", "null", "Replaces the panel's tree. An invalid tree leaves the old one."]),
    row("ui/showPanel", Holding(Ui), ui::show_panel,
        ["", "null", "Opens the panel. It does not take the keyboard."]),
    row("ui/setBadge", Holding(Ui), ui::set_badge,
        ["{text}", "null", "Shows up to 8 characters in the status row; empty clears it."]),
    row("host/openUrl", Holding(Ui), ui::open_url,
        ["{url}", "null", "Opens a web address: at once within 10 s of the user acting on the plugin, otherwise if they confirm."]),
    row("host/copy", Holding(Ui), ui::copy,
        ["{text}", "null", "Copies up to 100,000 characters, on the same terms."]),
    row("host/revealPath", Holding(WorkspaceRead), ui::reveal_path,
        ["{path}", "null", "Opens a path's folder in the file manager, on the same terms. Not from another host."]),
    row("workspace/list", Holding(WorkspaceRead), panes::list,
        ["", "[{id, active, name, cwd, panes, tabs}]", "Every workspace and pane. A tab is `{number, name, active, paneIds}`."]),
    row("workspace/watch", Holding(WorkspaceRead), watch::watch,
        ["{stop?}", "null", "Until `stop`, sends `workspace/changed` with that list: at once, and then whenever it changes. Not on the socket."]),
    row("pane/read", Need::ReadScreen, panes::read,
        ["{paneId?, history?, lines?}", "{text, truncated?}",
         "A pane's screen, or with `history` its history too, for which `screen.read` is not enough. With `lines`, only that many from the end. Except on the socket, it is at most the last 8 MiB."]).on_pane(),
    row("terminal/send", Need::Type, panes::send,
        ["{paneId?, text?, keys?, submit?}", "{paneId, submitted}",
         "[Types](scripts.md#typing) text, then presses `keys`, such as `C-c` (not from another host), and with `submit` Enter, in a shell too. It answers when all is typed. Refused while the pane is blocked."]).on_pane().link_guarded(),
    row("pane/wait", Holding(WorkspaceRead), wait::wait,
        ["{paneId?, status, timeoutMs?}", "{paneId, status, timedOut, exitCode?}", "Answers when the pane has the status, or one of a list of them, or its program ends."]).on_pane(),
    row("pane/open", Holding(Run), panes::open,
        ["{command?, cwd?, split?, paneId?, workspace?, name?, background?, keep?}", "{paneId, note?}",
         "Starts a program, given as a list of arguments, or a shell: with `split` `right` or `down` beside a pane, or else in a new tab called `name` in the `workspace` of that name. With `keep` the pane outlasts its program."]).on_pane().link_guarded(),
    row("pane/close", Holding(Run), panes::close,
        ["{paneId}", "null", "Closes a pane that the caller opened."]).on_pane(),
    row("prompt/inject", Holding(PromptInject), prompt::inject,
        ["{text, title?, target?, paneId?, workspaceId?, agent?, cwd?, submit?, model?, tools?}", "{status, paneId?, submitted?, note?}",
         "Sends a prompt through Send to…, or straight to a target. Never presses Enter in a shell. `note` says why a prompt was not submitted, or what else went otherwise than asked."]),
    row("agent/list", Holding(PromptInject), services::agents,
        ["", "[{id, name, models}]", "Which of Claude Code and Codex are installed."]),
    row("terminal/close", Holding(PromptInject), panes::close,
        ["{paneId}", "null", "Closes a pane that the caller opened."]).on_pane(),
    row("session/get", Holding(SessionRead), panes::session,
        ["{paneId?, maxTurns?}", "{paneId, agent, sessionId, title?, cwd?, status, turnCount, turns}", "The last 200 turns, or up to 2,000, of the agent in a pane."]).on_pane(),
    row("tools/call", Holding(McpTools), tools::call,
        ["{name, arguments}", "{content, isError?}", "On the socket only: calls a tool that a plugin offers."]),
];

/// Parts of the protocol that Postern does not have.
const UNSUPPORTED: [&str; 8] = [
    "files/",
    "media/",
    "browser/",
    "terminal/setProxy",
    "workspace/instances",
    "workspace/setInstance",
    "workspace/closeInstance",
    "workspace/openWindow",
];

pub(crate) fn find(name: &str) -> Result<&'static Method, Error> {
    METHODS.iter().find(|method| method.name == name).ok_or_else(|| {
        match UNSUPPORTED.iter().any(|start| name.starts_with(start)) {
            true => Error::unavailable("Postern does not support this method"),
            false => Error::unknown_method(),
        }
    })
}

pub(crate) struct Call<'a> {
    pub to: &'a Responder,
    pub holder: &'a Holder,
    pub params: &'a Value,
}

impl Call<'_> {
    fn params<T: DeserializeOwned>(&self) -> Result<T, Error> {
        rpc::params(self.params)
    }

    /// Refuses the call if the caller has `limit` others of this method unanswered.
    fn at_most(&self, limit: usize, host: &Host) -> Result<(), Error> {
        let in_flight = host.callers.get(&self.to.caller).map_or(&[][..], |caller| &caller.in_flight);
        match in_flight.iter().filter(|other| other.method == self.to.method).count() <= limit {
            true => Ok(()),
            false => Err(too_many(limit)),
        }
    }

    /// Answers the call with a job's result, after `finish` has had its say. Jobs are counted by name and origin until
    /// they end, as they outlive a token or a connection.
    fn job(
        &self,
        limit: usize,
        host: &mut Host,
        finish: impl FnOnce(&Host, Value) -> Outcome + Send + 'static,
    ) -> Result<Then<Outcome>, Error> {
        let (to, job) = (self.to.clone(), (self.holder.who(), self.to.method));
        if host.jobs.iter().filter(|other| **other == job).count() >= limit {
            return Err(too_many(limit));
        }
        host.jobs.push(job.clone());
        Ok(Then::new(move |host, outcome: Outcome| {
            host.jobs.extract_if(.., |other| *other == job).next();
            let outcome = outcome.and_then(|result| finish(host, result));
            host.respond_later(&to, outcome);
        }))
    }
}

fn too_many(limit: usize) -> Error {
    Error::unavailable(format!("{limit} of these calls are already in progress"))
}

const DONE: Handled = Ok(Some(Value::Null));

/// The result of a call that has nothing to say, unless it kept only part of what it was given.
fn done_with(kept: &str, given: &str) -> Handled {
    if kept.len() == given.len() { DONE } else { Ok(Some(serde_json::json!({"truncated": true}))) }
}
