//! `pane/wait`, and the calls that are waiting in it.

use super::panes::pane_of;
use super::{Call, Handled};
use crate::caller::{Link, Responder};
use crate::timers::TimerId;
use crate::{Host, Status};
use postern_plugin::rpc::Error;
use postern_trust::{PaneId, Proof, Time};
use serde::Deserialize;
use serde_json::{Value, json};

pub(crate) struct Waiter {
    to: Responder,
    wanted: Vec<Status>,
    timer: Option<TimerId>,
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
    let link = host.callers.get(&call.to.caller).map(|caller| &caller.link);
    if matches!(link, Some(Link::Socket(link)) if link.must_be_brief()) {
        return Err(Error::unavailable(
            "the server has no room for another command that waits; let some others end first",
        ));
    }
    let timer = timeout_ms.map(|ms| host.after(Time::from_millis(ms.into()), move |host| host.time_out_waiters(id)));
    host.panes.entry(id).and_modify(|pane| pane.waiters.push(Waiter { to: call.to.clone(), wanted, timer }));
    host.changed();
    Ok(None)
}

impl Host {
    /// A pane with a prompt still on its way in has not reached the status that follows it.
    pub(crate) fn answer_waiters(&mut self) {
        let mut reached = Vec::new();
        for (id, pane) in self.panes.iter_mut().filter(|(_, pane)| pane.deliveries.is_empty()) {
            let status = pane.status();
            reached.extend(
                pane.waiters
                    .extract_if(.., |waiter| waiter.wanted.contains(&status) || status == Status::Exited)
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

    pub(crate) fn drop_waiters(&mut self, is_chosen: impl Fn(&Responder) -> bool) {
        for pane in self.panes.values_mut() {
            pane.waiters
                .extract_if(.., |waiter| is_chosen(&waiter.to))
                .for_each(|waiter| self.timers.cancel(waiter.timer));
        }
    }

    fn answer_waiter(&mut self, id: PaneId, status: Status, waiter: Waiter, timed_out: bool) {
        self.timers.cancel(waiter.timer);
        let mut result = json!({"paneId": id, "status": status.name(), "timedOut": timed_out});
        if let Some(code) = self.pane(id).and_then(crate::Pane::exit_code) {
            result["exitCode"] = code.into();
        }
        self.respond_later(&waiter.to, Ok(result));
    }
}
