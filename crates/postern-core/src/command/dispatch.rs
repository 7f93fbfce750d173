//! The one road from a message or a key to a command, and from the command's outcome to its answer.

use super::{Context, Invocation, Output, Row, Stop, find_row, table_text};
use crate::agenda::News;
use crate::callers::{Call, CallId, Pause, ReplyPath, Surroundings};
use crate::screens::Audience;
use crate::ways::{self, token};
use crate::{AuditRecord, CallerId, Host, JobResult, Notice, ScreenRequest, Verdict};
use postern_mux::ViewId;
use postern_plugin::inband::ReplyTo;
use postern_plugin::rpc::{self, Error, Message};
use postern_plugin::tree::Tone;
use postern_trust::{Capability, Caps, Principal, Turn};
use serde_json::Value;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Parts of the plugin protocol that Postern does not have.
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

/// In bytes, of the parameters of one name's calls that wait to run again.
const KEPT_LIMIT: usize = 64 << 20;

fn new_call(host: &Host, row: Option<&'static Row>, path: ReplyPath, principal: Principal, view: ViewId) -> Call {
    Call {
        row,
        path,
        principal,
        surroundings: Surroundings::default(),
        began: host.now(),
        view,
        active_pane: host.mux().active_pane(),
        pause: Pause::None,
        params: String::new(),
        asked_for: None,
        question: None,
        verdict: None,
        found: Vec::new(),
        used: Caps::NONE,
        pane: None,
        is_audited: false,
    }
}

/// Notes a caller's call, which is in flight until it is answered or abandoned.
pub(crate) fn begin(
    host: &mut Host,
    id: CallerId,
    row: Option<&'static Row>,
    request: Option<Value>,
    inband: Option<ReplyTo>,
) -> Option<CallId> {
    let caller = host.callers.get(id)?;
    let mux = host.mux();
    // A program's view is the one in which the user last saw it.
    let own_tab = caller.principal().own_pane().and_then(|pane| mux.tab_of(pane).ok());
    let view = own_tab.and_then(|tab| mux.viewers(tab.id()).last()).unwrap_or(mux.active_view());
    let path = ReplyPath::Caller { caller: id, way: caller.way(), id: request, inband };
    let call = Call {
        surroundings: caller.surroundings(),
        ..new_call(host, row, path, caller.principal().clone(), view.id())
    };
    Some(host.callers.begin_call(call, &mut host.agenda))
}

pub(crate) fn receive(host: &mut Host, caller: CallerId, message: Message, inband: Option<ReplyTo>) {
    match message {
        Message::Response { id, outcome } => {
            host.plugins.tool_answered(caller, &id, outcome, &mut host.agenda);
            if let Some(reply) = inband {
                token::write(host, caller, reply.ok());
            }
        }
        Message::Call { id, method, params } => {
            let row = find_row(&method);
            let Some(call) = begin(host, caller, row, id, inband) else { return };
            if host
                .callers
                .principal(caller)
                .is_some_and(|principal| host.callers.keeps_more_than(KEPT_LIMIT, principal))
            {
                answer(host, call, Err(Error::unavailable("64 MiB of this caller's calls are already waiting")));
            } else if row.is_some() {
                run(host, call, params);
            } else if UNSUPPORTED.iter().any(|start| method.starts_with(start)) {
                answer(host, call, Err(Error::unavailable("Postern does not support this method")));
            } else {
                answer(host, call, Err(Error::unknown_method()));
            }
        }
    }
}

/// For the user's own hand.
pub(crate) fn invoke(host: &mut Host, view: ViewId, invocation: Invocation) {
    let mut call = new_call(host, Some(invocation.row), ReplyPath::User, Principal::Owner, view);
    call.active_pane = host.mux().tab_shown_in(view).ok().map(|tab| tab.focus());
    let call = host.callers.begin_call(call, &mut host.agenda);
    run(host, call, invocation.params);
}

fn run(host: &mut Host, id: CallId, mut params: Value) {
    let Some(call) = host.callers.call_mut(id) else { return };
    let Some(row) = call.row else { return };
    call.pause = Pause::None;
    if let Some(fields) = params.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    let turn = Turn::default();
    let mut context = Context::new(host, &turn, id, row, &params);
    let outcome = catch_unwind(AssertUnwindSafe(|| row.run(&mut context)));
    let lacking = context.lacking();
    let outcome = outcome.unwrap_or_else(|_| Err(Error::internal("Postern failed while handling this call").into()));
    audit(host, id, &outcome, lacking);
    match outcome {
        Ok(result) => answer(host, id, Ok(result)),
        Err(Stop::Failed(error)) => answer(host, id, Err(error)),
        Err(Stop::Paused) => {
            if let Some(call) = host.callers.call_mut(id)
                && matches!(call.pause, Pause::Dialog | Pause::Moment(_) | Pause::Job)
            {
                if let Some(fields) = params.as_object_mut() {
                    fields.retain(|name, _| {
                        row.has_parameter(name) || matches!(name.as_str(), "postern:raw" | "postern:folder")
                    });
                }
                call.params = params.to_string();
            }
        }
    }
}

/// Records a caller's use of a capability once, and each refusal.
pub(super) fn audit(host: &mut Host, id: CallId, outcome: &super::Outcome, lacking: Option<Capability>) {
    let Some(call) = host.callers.call_mut(id).filter(|call| call.caller().is_some()) else { return };
    let is_refused =
        matches!(outcome, Err(Stop::Failed(error)) if matches!(error.code, Error::FORBIDDEN | Error::UNAVAILABLE));
    let caps = match lacking {
        Some(capability) => capability.into(),
        None if is_refused => call.used,
        None if call.is_audited || call.pause == Pause::Dialog => Caps::NONE,
        None => call.used.without(Capability::Ui.into()),
    };
    if caps != Caps::NONE {
        call.is_audited = true;
        let record = AuditRecord::allowed(call.principal.who(), call.method());
        host.agenda.emit(record.using(caps).on(call.pane).only_if(!is_refused).into());
    }
}

/// What it was waiting for has happened.
pub(crate) fn run_again(host: &mut Host, id: CallId) {
    if let Some(call) = host.callers.call_mut(id) {
        let params = std::mem::take(&mut call.params).parse().unwrap_or_default();
        run(host, id, params);
    }
}

pub(crate) fn found(host: &mut Host, id: CallId, result: JobResult) {
    if let Some(call) = host.callers.call_mut(id) {
        call.found.push(result);
        run_again(host, id);
    }
}

/// `words` say what the user was asked to confirm.
pub(crate) fn confirmed(host: &mut Host, id: CallId, words: &str, verdict: Verdict) {
    let Some(call) = host.callers.call_mut(id) else { return };
    let record = AuditRecord::allowed(call.principal.who(), words);
    host.agenda.emit(record.on(call.principal.own_pane()).only_if(!verdict.refuses()).into());
    if verdict.refuses() {
        return answer(host, id, Err(Error::forbidden("cancelled by the user")));
    }
    call.verdict = Some(verdict);
    run_again(host, id);
}

/// Ends the call. A result that took time is given only if the caller still holds what allowed it.
pub(crate) fn answer(host: &mut Host, id: CallId, mut outcome: rpc::Outcome) {
    let Some(call) = host.callers.end_call(id, &mut host.agenda) else { return };
    if matches!(call.pause, Pause::Change | Pause::Work) && !host.consent.caps(&call.principal).covers(call.used) {
        outcome = Err(Error::forbidden("the permission was taken away"));
    }
    tracing::debug!(method = call.method(), error = outcome.as_ref().err().map(|error| error.code), "a call has ended");
    let ReplyPath::Caller { caller, id, inband, .. } = call.path else { return show_to_user(host, &call, outcome) };
    // Someone must hear that typing has failed.
    if let Err(error) = &outcome
        && call.pause == Pause::Typing
        && (id.is_none() || !host.is_live(caller))
    {
        host.agenda.notify(&host.plugins.label(&call.principal), &error.message, Tone::Warning);
    }
    match (inband, id.map(|id| Message::Response { id, outcome })) {
        (Some(reply), Some(response)) => token::write(host, caller, reply.message(&response.encode())),
        (Some(reply), None) => token::write(host, caller, reply.ok()),
        (None, Some(response)) => ways::send(host, caller, response),
        (None, None) => {}
    }
}

fn show_to_user(host: &mut Host, call: &Call, outcome: rpc::Outcome) {
    let Some(row) = call.row else { return };
    let mut tell =
        |text: &str, tone| host.agenda.post(News::Notice(Audience::One(call.view), Notice::new("", text, tone)));
    let text = match (outcome, row.output()) {
        (Err(error), _) => {
            return tell(&error.message, if call.pause == Pause::None { Tone::Warning } else { Tone::Error });
        }
        (Ok(result), _) if result["note"].is_string() => return tell(&super::cell(&result["note"]), Tone::Info),
        (Ok(Value::Array(objects)), Output::Table { columns, if_empty }) => table_text(&objects, columns, if_empty),
        (Ok(result), Output::Text { .. }) => super::cell(&result["text"]),
        (Ok(result), Output::Wait) => {
            return tell(&format!("the wait for pane {} is over", result["paneId"]), Tone::Info);
        }
        (Ok(_), _) => return,
    };
    let title = row.words().unwrap_or(row.name()).into();
    host.screens.request(call.view, ScreenRequest::Print { title, text }, &mut host.agenda);
}

/// The call does nothing more, and gets no answer.
pub(crate) fn abandon(host: &mut Host, id: CallId) {
    host.callers.end_call(id, &mut host.agenda);
    host.consent.withdraw(|dialog| dialog.call() == Some(id), &mut host.agenda);
    host.waits.cancel(id, &mut host.agenda);
    host.plugins.give_up_tool_call(id, &mut host.agenda);
    host.typing.cancel(id, &mut host.agenda);
    if let Some(pane) = host.desk.programs.covered_for(id) {
        crate::covering::uncover(host, pane, Ok(serde_json::Value::Null));
    }
    if let Some(pane) = host.desk.programs.starting(|then| then.opening_call() == Some(id)) {
        let _ = host.desk.mux.close(pane);
    }
}
