//! Methods on panes. Each takes its pane from the proof, never from the parameters.

use super::{Call, DONE, Handled};
use crate::caller::{Holder, Responder};
use crate::context::pane_json;
use crate::timers::TimerId;
use crate::typing::{Delivery, Enter};
use crate::workspace::{Launch, Placement};
use crate::{CallerId, Host, Job, Status};
use postern_plugin::MESSAGE_LIMIT;
use postern_plugin::rpc::Error;
use postern_trust::{Capability, Need, PaneId, Proof, Time};
use serde::Deserialize;
use serde_json::{Value, json};
use std::path::PathBuf;

pub(crate) struct Waiter {
    to: Responder,
    wanted: Vec<Status>,
    timer: Option<TimerId>,
}

fn pane_of(proof: &Proof<'_>) -> Result<PaneId, Error> {
    proof.pane().ok_or(Error::invalid("paneId: no such pane"))
}

pub(super) fn list(host: &mut Host, proof: &Proof<'_>, _: &Call<'_>) -> Handled {
    host.focused_pane().into_iter().for_each(|pane| host.look_at_for(pane, proof));
    let describe = |workspace: &crate::Workspace| {
        let mut value = host.workspace_json(workspace, proof.held());
        value["panes"] =
            workspace.panes().filter_map(|pane| host.pane(pane)).map(|pane| pane_json(pane, proof.held())).collect();
        value
    };
    Ok(Some(host.workspaces().iter().map(describe).collect()))
}

pub(super) fn read(host: &mut Host, proof: &Proof<'_>, call: &Call<'_>) -> Handled {
    #[derive(Deserialize)]
    struct Params {
        #[serde(rename = "history")]
        _history: Option<bool>,
    }
    let (Params { .. }, id) = (call.params()?, pane_of(proof)?);
    let rows = if call.to.need == Need::ReadHistory { usize::MAX } else { 0 };
    let mut text = host.pane(id).map(|pane| pane.terminal.text(rows)).unwrap_or_default();
    // Escaped as JSON, text at most doubles, and a plugin may refuse a line over the limit.
    if !matches!(call.holder, Holder::Owner) {
        text.drain(..text.ceil_char_boundary(text.len().saturating_sub(MESSAGE_LIMIT / 2 - 1024)));
    }
    host.show_use(call.holder, "read", id);
    Ok(Some(Value::Object([("text".into(), text.into())].into_iter().collect())))
}

pub(super) fn send(host: &mut Host, proof: &Proof<'_>, call: &Call<'_>) -> Handled {
    #[derive(Deserialize)]
    struct Params {
        text: String,
        submit: Option<bool>,
    }
    let (Params { text, submit }, id) = (call.params()?, pane_of(proof)?);
    let submit = submit.unwrap_or(false);
    let bare_enter = text.is_empty() && submit && matches!(call.holder, Holder::Owner);
    if !bare_enter && !text.contains(|ch: char| !ch.is_control() || matches!(ch, '\n' | '\r' | '\t')) {
        return Err(Error::invalid("text: expected something to type; control characters are never typed"));
    }
    let enter = if submit { Enter::Anywhere } else { Enter::Never };
    host.deliver(id, Delivery { text, enter, holder: call.holder.clone(), need: call.to.need, start_up: Time::ZERO })?;
    host.show_use(call.holder, "typed in", id);
    Ok(Some(json!({"paneId": id, "submitted": submit})))
}

pub(super) fn open(host: &mut Host, proof: &Proof<'_>, call: &Call<'_>) -> Handled {
    #[derive(Deserialize)]
    #[serde(rename_all = "lowercase")]
    enum Split {
        Right,
        Down,
    }
    #[derive(Deserialize)]
    struct Params {
        command: Option<Vec<String>>,
        cwd: Option<PathBuf>,
        split: Option<Split>,
        background: Option<bool>,
    }
    let params: Params = call.params()?;
    let placement = match params.split {
        Some(split) => Placement::Split { of: pane_of(proof)?, across: matches!(split, Split::Right) },
        None => proof.pane().and_then(|pane| host.workspace_of(pane)).map_or(host.tab_placement(), Placement::Tab),
    };
    let launch = Launch {
        command: params.command.unwrap_or_default(),
        folder: params.cwd,
        tab_name: None,
        background: params.background.unwrap_or(false),
        opened_by: Some(call.holder.clone()),
    };
    let to = call.to.clone();
    host.open_pane(placement, launch, move |host, opened| {
        host.respond_later(&to, opened.map(|pane| json!({"paneId": pane})).map_err(Error::unavailable));
    });
    Ok(None)
}

pub(super) fn close(host: &mut Host, proof: &Proof<'_>, call: &Call<'_>) -> Handled {
    let id = proof.pane().filter(|_| !call.params["paneId"].is_null()).ok_or(Error::invalid("paneId: no such pane"))?;
    let opener = host.pane(id).and_then(|pane| pane.opened_by.as_ref());
    if !matches!(call.holder, Holder::Owner) && !opener.is_some_and(|opener| opener.is_same_as(call.holder)) {
        return Err(Error::forbidden("only a pane that this caller opened may be closed"));
    }
    host.close_pane(id);
    DONE
}

pub(super) fn session(host: &mut Host, proof: &Proof<'_>, call: &Call<'_>) -> Handled {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Params {
        max_turns: Option<f64>,
    }
    let (Params { max_turns }, id) = (call.params()?, pane_of(proof)?);
    host.look_at_folder(id);
    let query = host.agent_query(id).ok_or(Error::invalid("paneId: no agent runs in that pane"))?;
    let (caller, agent) = (call.to.caller, query.agent.name());
    let then = call.job(16, host, move |host, mut session| {
        let shown = pane_json(host.pane(id).ok_or(Error::invalid("paneId: no such pane"))?, host.caps(caller));
        (session["paneId"], session["agent"], session["status"]) = (json!(id), agent.into(), shown["status"].clone());
        match shown.get("title") {
            Some(title) => session["title"] = title.clone(),
            None => _ = session.as_object_mut().map(|fields| fields.remove("cwd")),
        }
        Ok(session)
    })?;
    host.start(Job::Transcript(query, max_turns.unwrap_or(200.0).clamp(1.0, 2000.0) as usize, then));
    host.show_use(call.holder, "read", id);
    Ok(None)
}

pub(super) fn wait(host: &mut Host, proof: &Proof<'_>, call: &Call<'_>) -> Handled {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Params {
        status: Value,
        timeout_ms: Option<u32>,
    }
    let (Params { status, timeout_ms }, id) = (call.params()?, pane_of(proof)?);
    let names = status.as_array().map_or(std::slice::from_ref(&status), Vec::as_slice);
    let wanted: Option<Vec<Status>> =
        names.iter().map(|name| Status::ALL.into_iter().find(|status| name == status.name())).collect();
    let unknown =
        || Error::invalid(format!("status: expected one or more of {}", Status::ALL.map(Status::name).join(", ")));
    let wanted = wanted.filter(|wanted| (1..=Status::ALL.len()).contains(&wanted.len())).ok_or_else(unknown)?;
    call.at_most(64, host)?;
    host.look_at_processes(id);
    let timer = timeout_ms.map(|ms| host.after(Time::from_millis(ms.into()), move |host| host.time_out_waiters(id)));
    host.panes.entry(id).and_modify(|pane| pane.waiters.push(Waiter { to: call.to.clone(), wanted, timer }));
    host.changed();
    Ok(None)
}

impl Host {
    /// Brings up to date the fields of a pane that the caller may see.
    pub(super) fn look_at_for(&mut self, pane: PaneId, proof: &Proof<'_>) {
        if proof.held().has(Capability::WorkspaceRead) {
            self.look_at_folder(pane)
        } else {
            self.look_at_processes(pane)
        }
    }

    pub(super) fn show_use(&mut self, holder: &Holder, verb: &str, pane: PaneId) {
        if !matches!(holder, Holder::Owner) {
            self.show_activity(format!("{} {verb} pane {}", holder.who().0, pane.0));
        }
    }

    /// A pane with a prompt still on its way in has not reached the status that follows it.
    pub(crate) fn answer_waiters(&mut self) {
        let mut reached = Vec::new();
        for (id, pane) in self.panes.iter_mut().filter(|(_, pane)| pane.deliveries.is_empty()) {
            let status = pane.status();
            reached.extend(
                pane.waiters
                    .extract_if(.., |waiter| waiter.wanted.contains(&status))
                    .map(|waiter| (*id, status, waiter)),
            );
        }
        reached.into_iter().for_each(|(id, status, waiter)| self.answer_waiter(id, status, waiter, false));
    }

    fn time_out_waiters(&mut self, id: PaneId) {
        let Some(pane) = self.panes.get_mut(&id) else { return };
        let (status, now) = (pane.status(), self.now);
        let late: Vec<Waiter> =
            pane.waiters.extract_if(.., |waiter| waiter.timer.is_some_and(|timer| timer.is_due(now))).collect();
        late.into_iter().for_each(|waiter| self.answer_waiter(id, status, waiter, true));
    }

    pub(crate) fn release_waiters(&mut self, id: PaneId, waiters: Vec<Waiter>) {
        waiters.into_iter().for_each(|waiter| self.answer_waiter(id, Status::Exited, waiter, false));
    }

    pub(crate) fn drop_waiters(&mut self, caller: CallerId) {
        for pane in self.panes.values_mut() {
            pane.waiters
                .extract_if(.., |waiter| waiter.to.caller == caller)
                .for_each(|waiter| self.timers.cancel(waiter.timer));
        }
    }

    fn answer_waiter(&mut self, id: PaneId, status: Status, waiter: Waiter, timed_out: bool) {
        self.timers.cancel(waiter.timer);
        self.respond_later(&waiter.to, Ok(json!({"paneId": id, "status": status.name(), "timedOut": timed_out})));
    }
}
