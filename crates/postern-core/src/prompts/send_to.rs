//! Send to…: the user reads a prompt and chooses where it goes.

use super::{NEED, Prompt, Route, Sending, route_to_workspace, send};
use crate::consent::{Source, Stake};
use crate::{AuditRecord, CallerId, Destination, Host, Question, Verdict, launch};
use postern_mux::{NewWorkspace, Placement};
use postern_plugin::rpc::Error;
use postern_plugin::tree::Tone;
use postern_trust::{Principal, Who};

/// The dialog shows the whole text, which has to be one that a person can look through.
const DIALOG_LIMIT: usize = 2 << 20;
const DIALOG_LINES: usize = 50_000;

/// With no `sender`, it is a link's text, which no plugin answers for.
pub(crate) fn ask_to_send(host: &mut Host, prompt: Prompt, sender: Option<(Principal, CallerId)>) -> Result<(), Error> {
    if prompt.text.len() > DIALOG_LIMIT || prompt.text.lines().count() > DIALOG_LINES {
        return Err(Error::invalid("text: expected at most 2 MiB and 50,000 lines for Send to…"));
    }
    let (source, label) = match &sender {
        Some((principal, _)) => (principal.into(), host.plugins.label(principal)),
        None => (Source::Outside, "A link, which may come from any web page".into()),
    };
    let (principal, caller) = sender.unzip();
    let question = Question::SendTo { sender: label, prompt };
    host.consent.ask(source, principal.unwrap_or(Principal::Owner), question, Stake::SendTo(caller), &mut host.agenda)
}

pub(crate) fn send_as_chosen(
    host: &mut Host,
    question: Question,
    principal: Principal,
    caller: Option<CallerId>,
    verdict: Verdict,
) {
    let Question::SendTo { mut prompt, .. } = question else { return };
    let is_allowed = matches!(verdict, Verdict::Send { .. }) && host.consent.allows(&principal, NEED, None);
    let who = if caller.is_some() { principal.who() } else { Who::new("link", "link") };
    host.agenda.emit(AuditRecord::allowed(who, "Send to…").only_if(is_allowed).into());
    let (Verdict::Send { agent, destination, submit }, true) = (verdict, is_allowed) else { return };
    if agent != prompt.agent {
        prompt.model = None;
        prompt.files_only = false;
    }
    prompt.agent = agent;
    prompt.submit = submit;
    let route = match destination {
        Destination::Pane(pane) => host.desk.pane(pane).map(|_| Route::Existing(pane)),
        Destination::NewTab => Some(Route::New(launch::tab_beside(host, host.mux().active_pane()))),
        Destination::NewWorkspace => Some(Route::New(Placement::Workspace(NewWorkspace {
            name: prompt.title.clone(),
            ..NewWorkspace::default()
        }))),
        Destination::Workspace(id) => route_to_workspace(host, id, &mut prompt),
    };
    match route {
        Some(route) => send(host, Sending::new(prompt, route, principal, caller)),
        None => host.agenda.notify("Send to…", "not sent: the destination has closed", Tone::Error),
    }
}
