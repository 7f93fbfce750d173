//! Keeping the disk in step with the grants, the plugins and the layout, and stopping once it is.
//!
//! Each of the three has one job running at a time. What could not be saved stays in force, is laid over whatever is
//! next read from the disk, and is tried again until it is saved.

mod grants;
mod layout;
mod plugins;

use crate::Effect;
use crate::agenda::{Agenda, Timer, TimerId};
use crate::callers::CallId;
use postern_mux::Mux;
use postern_plugin::rpc::Error;
use postern_trust::Time;
use serde_json::Value;

const RETRY: Time = Time::from_secs(2);
/// How long a stop waits for a disk that does not answer.
const STOP_PATIENCE: Time = Time::from_secs(5);

#[derive(Default)]
pub(crate) struct Saving {
    grants: grants::Grants,
    plugins: plugins::Plugins,
    layout: layout::Layout,
    retry: Option<TimerId>,
    /// The calls that wait for the end, once the host has been told to stop.
    stopping: Option<Vec<CallId>>,
}

/// What a caller is told of a change that has taken effect but is not on disk.
fn not_saved_yet(problem: &str) -> String {
    format!("it is in force but not saved, and Postern keeps trying: {problem}")
}

fn answer(call: Option<CallId>, saved: Result<(), String>, agenda: &mut Agenda) {
    if let Some(call) = call {
        agenda.reply(call, saved.map(|()| Value::Null).map_err(Error::internal));
    }
}

impl Saving {
    fn is_busy(&self) -> bool {
        self.grants.is_busy() || self.plugins.is_busy() || self.layout.is_busy()
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.is_some()
    }

    /// Whether nothing that matters is waiting to be saved.
    pub fn is_done(&self) -> bool {
        !self.is_busy() && self.grants.problem().is_none() && self.plugins.problem().is_none()
    }

    fn retry_later(&mut self, agenda: &mut Agenda) {
        if self.retry.is_none() {
            self.retry = Some(agenda.after(RETRY, Timer::RetrySaving));
        }
    }

    pub fn save_everything(&mut self, mux: &Mux, agenda: &mut Agenda) {
        agenda.cancel(self.retry.take());
        self.retry_grants(agenda);
        self.retry_plugins(agenda);
        self.save_layout(mux, agenda);
    }

    /// Saves what should outlive the server, answers the call, and asks the server to exit.
    pub fn stop(&mut self, call: Option<CallId>, mux: &Mux, agenda: &mut Agenda) {
        if !self.is_stopping() {
            self.save_everything(mux, agenda);
            agenda.after(STOP_PATIENCE, Timer::GiveUpSaving);
        }
        self.stopping.get_or_insert_default().extend(call);
        self.exit_if_saved(agenda);
    }

    pub fn give_up(&mut self, agenda: &mut Agenda) {
        self.exit(Err("the disk did not answer, so the last changes may be lost".into()), agenda);
    }

    fn exit_if_saved(&mut self, agenda: &mut Agenda) {
        if !self.is_stopping() || self.is_busy() {
            return;
        }
        let problems = [
            ("the layout", self.layout.problem()),
            ("what you took from a grant", self.grants.problem()),
            ("what you took from a plugin", self.plugins.problem()),
        ];
        let describe = |(what, problem): (&str, Option<&str>)| Some(format!("{what} was not saved: {}", problem?));
        let losses: Vec<String> = problems.into_iter().filter_map(describe).collect();
        self.exit(if losses.is_empty() { Ok(()) } else { Err(losses.join("; ")) }, agenda);
    }

    fn exit(&mut self, outcome: Result<(), String>, agenda: &mut Agenda) {
        if let Err(problem) = &outcome {
            tracing::error!(problem, "stopping");
        }
        for call in self.stopping.as_mut().map(std::mem::take).unwrap_or_default() {
            answer(Some(call), outcome.clone(), agenda);
        }
        agenda.emit(Effect::Exit);
    }
}
