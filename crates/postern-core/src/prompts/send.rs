//! Getting a prompt to its agent, and saying what became of it.

use super::{NEED, Prompt};
use crate::agenda::Awaiting;
use crate::callers::CallId;
use crate::keyboard::{self, Mover};
use crate::launch::{self, AfterStart, Launch};
use crate::typing::{self, AfterTyping, Hindrance, Keying, Order, Outcome, Progress, Purpose};
use crate::{AuditRecord, CallerId, Confining, Found, Host, Job, JobResult, PaneInfo, command};
use postern_mux::{Placement, WorkspaceId, short_name};
use postern_plugin::rpc::Error;
use postern_plugin::tree::Tone;
use postern_trust::{Capability, PaneId, Principal, Time};
use serde_json::{Value, json};

/// A longer prompt is saved, and the agent is told where.
const INLINE_LIMIT: usize = 60_000;
/// How long a new agent, and a new shell, are given before a paste.
const AGENT_START_UP: Time = Time::from_millis(4000);
const SHELL_START_UP: Time = Time::from_millis(1200);

#[derive(Clone)]
pub(crate) enum Route {
    Existing(PaneId),
    New(Placement),
}

/// A prompt on its way.
pub(crate) struct Sending {
    prompt: Prompt,
    route: Route,
    /// Whose pane it opens, and who hears of that pane's status.
    principal: Principal,
    caller: Option<CallerId>,
    /// The call that waits for it to arrive. With none, the user has seen the text in Send to….
    call: Option<CallId>,
    /// What is not as the caller asked.
    notes: Vec<String>,
}

/// A prompt whose text has arrived.
pub(crate) struct Sent {
    pane: PaneId,
    submitted: bool,
}

impl Sending {
    pub fn new(prompt: Prompt, route: Route, principal: Principal, caller: Option<CallerId>) -> Self {
        Self { prompt, route, principal, caller, call: None, notes: Vec::new() }
    }

    pub fn for_call(self, call: CallId, notes: Vec<String>) -> Self {
        Self { call: Some(call), notes, ..self }
    }

    pub fn call(&self) -> Option<CallId> {
        self.call
    }

    fn is_confirmed(&self) -> bool {
        self.call.is_none()
    }
}

pub(crate) fn with_notes(mut result: Value, notes: &[String]) -> Value {
    if !notes.is_empty() {
        result["note"] = notes.join("; ").into();
    }
    result
}

/// A free agent of the prompt's kind in that workspace, and in the prompt's folder if it has one, or else a new one.
pub(crate) fn route_to_workspace(host: &Host, id: WorkspaceId, prompt: &mut Prompt) -> Option<Route> {
    let workspace = host.mux().workspace(id).ok()?;
    let is_free = |pane: &PaneInfo<'_>| {
        let is_in_folder = prompt.folder.as_ref().is_none_or(|folder| pane.folder() == folder);
        pane.agent().is_some() && pane.agent() == prompt.agent && !pane.status().is_busy() && is_in_folder
    };
    let panes = [host.mux().current_pane(workspace)].into_iter().chain(host.mux().panes_in(workspace));
    if let Some(free) = panes.filter_map(|pane| host.desk.pane(pane)).find(is_free)
        && !prompt.files_only
    {
        return Some(Route::Existing(free.id()));
    }
    if prompt.folder.is_none() && !prompt.files_only {
        prompt.folder = Some(workspace.folder().into());
    }
    Some(Route::New(Placement::Tab(id)))
}

/// It ends in [`finish`], unless its call is cancelled.
pub(crate) fn send(host: &mut Host, mut sending: Sending) {
    if sending.prompt.text.len() > INLINE_LIMIT {
        let text = std::mem::take(&mut sending.prompt.text);
        host.agenda.start(Job::SavePrompt(text), Awaiting::PromptFile(Box::new(sending)));
        return;
    }
    let mut placement = match sending.route.clone() {
        Route::New(placement) => placement,
        Route::Existing(pane) => return paste(host, sending, pane, Time::ZERO),
    };
    // Its name is only a title, so a workspace that has that already does not stop it.
    if let Placement::Workspace(new) = &mut placement {
        let name = new.name.take().map(|name| short_name(&name).to_owned());
        new.name = name.filter(|name| host.mux().workspace_named(name).is_err());
    }
    let prompt = &sending.prompt;
    let launch = Launch {
        command: prompt.agent.map(|agent| prompt.command_line(agent, sending.is_confirmed())).unwrap_or_default(),
        folder: prompt.folder.clone().unwrap_or_else(|| launch::folder_beside(host, &placement)),
        opened_by: Some(sending.principal.clone()),
        confining: Confining::as_that_of(&sending.principal),
        ..Launch::default()
    };
    match host.desk.mux.open(
        placement,
        launch.first_known_folder(),
        short_name(prompt.title.as_deref().unwrap_or_default()),
    ) {
        Ok(pane) => launch::start(host, pane, launch, AfterStart::Prompt(Box::new(sending))),
        Err(error) => finish(host, sending, Err(command::mux_error(error))),
    }
}

pub(crate) fn file_saved(host: &mut Host, mut sending: Sending, saved: JobResult) {
    match saved {
        _ if sending.call.is_some_and(|call| host.callers.call(call).is_none()) => {}
        Ok(Found::Path(path)) if host.consent.allows(&sending.principal, NEED, None) => {
            // The title was not shown as the text was, so it must not be able to make this a command.
            let title = typing::clean(sending.prompt.title.as_deref().unwrap_or("A long prompt")).replace('\n', " ");
            let title = title.trim_start_matches(|ch: char| ch.is_whitespace() || matches!(ch, '!' | '/'));
            sending.prompt.text =
                format!("{title}: the full request is in {}. Read that file and follow it.", path.display());
            send(host, sending);
        }
        Ok(_) => finish(host, sending, Err(Error::forbidden("the permission was taken away"))),
        Err(error) => finish(host, sending, Err(error)),
    }
}

pub(crate) fn pane_opened(host: &mut Host, sending: Sending, pane: PaneId) {
    match sending.prompt.agent {
        Some(_) if sending.prompt.submit => {
            announce(host, &sending, pane);
            finish(host, sending, Ok(Sent { pane, submitted: true }));
        }
        Some(_) => paste(host, sending, pane, AGENT_START_UP),
        None => paste(host, sending, pane, SHELL_START_UP),
    }
}

fn paste(host: &mut Host, sending: Sending, pane: PaneId, start_up: Time) {
    let purpose = if sending.prompt.submit { Purpose::Prompt } else { Purpose::Draft };
    // What looks like a shell may be an agent on another host, so the text is made safe for one either way.
    let keying = Keying { text: sending.prompt.for_agent(sending.is_confirmed(), false), keys: Vec::new(), purpose };
    host.look_at_processes(pane);
    if let Err(error) = host.typing.check(pane, &keying, &sending.principal, host.ways.ssh_escape(pane), &host.desk) {
        return finish(host, sending, Err(error));
    }
    announce(host, &sending, pane);
    let principal = sending.principal.clone();
    let label = host.plugins.label(&principal);
    let order = Order { principal, label, need: NEED, start_up, then: AfterTyping::Prompt(Box::new(sending)) };
    host.typing.deliver(pane, keying, order, &host.desk, &host.consent, &mut host.agenda);
}

pub(crate) fn typed(host: &mut Host, mut sending: Sending, pane: PaneId, outcome: Outcome) {
    let sent = if let Outcome::Stopped(Progress::Text, why) = outcome {
        if why != Hindrance::NoAgent {
            let news = format!("the prompt for pane {} was typed but not submitted: {why}", pane.0);
            host.agenda.notify(&host.plugins.label(&sending.principal), &news, Tone::Warning);
        }
        sending.notes.push(format!("it was typed but not submitted: {why}"));
        Ok(Sent { pane, submitted: false })
    } else {
        match outcome.into_result() {
            Ok(()) => Ok(Sent { pane, submitted: sending.prompt.submit }),
            Err(error) => Err(Error { message: format!("in pane {}, {}", pane.0, error.message), ..error }),
        }
    };
    finish(host, sending, sent);
}

pub(crate) fn finish(host: &mut Host, sending: Sending, sent: Result<Sent, Error>) {
    match (sending.call, sent) {
        (Some(call), sent) => {
            let result = sent.map(|sent| json!({"status": "sent", "paneId": sent.pane, "submitted": sent.submitted}));
            host.agenda.reply(call, result.map(|result| with_notes(result, &sending.notes)));
        }
        (None, Err(error)) => host.agenda.notify("Send to…", &format!("not sent: {error}"), Tone::Error),
        (None, Ok(_)) => {}
    }
}

/// The prompt is sure to reach this pane.
fn announce(host: &mut Host, sending: &Sending, pane: PaneId) {
    let Sending { principal, caller, .. } = sending;
    if sending.is_confirmed() && !keyboard::user_is_typing(host) {
        let _ = host.desk.mux.show(host.mux().active_view().id(), pane);
    } else {
        keyboard::offer(host, pane, &Mover::from_caller(principal, *caller));
    }
    host.screens.show_use(principal, "prompted", pane, &mut host.agenda);
    let record = AuditRecord::allowed(principal.who(), "prompt delivered");
    host.agenda.emit(record.using(Capability::PromptInject).on(Some(pane)).into());
    if let Some(caller) = caller {
        host.subscribers.watch_prompted(*caller, pane, sending.prompt.title.clone());
    }
    host.agenda.redraw();
}
