//! Keeping the disk in step with the grants, the plugins and the layout, and stopping once it is.
//!
//! Each of the three has one job running at a time. What could not be saved stays in force, is laid over whatever is
//! next read from the disk, and is tried again until it is saved.

mod grants;
mod layout;
mod plugins;

use crate::timers::TimerId;
use crate::{Effect, Host};
use postern_trust::Time;

const RETRY: Time = Time::from_secs(2);
/// How long a stop waits for a disk that does not answer.
const STOP_PATIENCE: Time = Time::from_secs(5);

/// Learns whether something was saved.
type Saved = Box<dyn FnOnce(&mut Host, Result<(), String>)>;

#[derive(Default)]
pub(crate) struct Saving {
    grants: grants::Grants,
    plugins: plugins::Plugins,
    layout: layout::Layout,
    retry: Option<TimerId>,
    /// Those who wait for the end, once the host has been told to stop.
    stopping: Option<Vec<Saved>>,
}

impl Saving {
    fn is_busy(&self) -> bool {
        self.grants.is_busy() || self.plugins.is_busy() || self.layout.is_busy()
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.is_some()
    }

    /// What the next server would lack that matters, and why.
    fn losses(&self) -> Vec<String> {
        let losses = [
            ("the layout", self.layout.problem()),
            ("what you took from a grant", self.grants.problem()),
            ("what you took from a plugin", self.plugins.problem()),
        ];
        losses.into_iter().filter_map(|(what, problem)| Some(format!("{what} was not saved: {}", problem?))).collect()
    }
}

/// What a caller is told of a change that has taken effect but is not on disk.
fn not_saved_yet(problem: &str) -> String {
    format!("it is in force but not saved, and Postern keeps trying: {problem}")
}

impl Host {
    fn retry_saving_later(&mut self) {
        if self.saving.retry.is_none() {
            self.saving.retry = Some(self.after(RETRY, Self::save_everything));
        }
    }

    fn save_everything(&mut self) {
        self.timers.cancel(self.saving.retry.take());
        self.retry_grants();
        self.retry_plugins();
        self.save_layout();
    }

    /// Whether there are no panes, none may be about to be missed, and nothing that matters is waiting to be saved.
    pub fn is_finished(&self) -> bool {
        let owes_limits = self.saving.grants.problem().is_some() || self.saving.plugins.problem().is_some();
        self.panes.is_empty() && !self.workspaces.lost.is_undecided() && !self.saving.is_busy() && !owes_limits
    }

    /// Saves what should outlive the server, tells `done` how that went, and asks the server to exit.
    pub fn shut_down(&mut self, done: impl FnOnce(&mut Host, Result<(), String>) + 'static) {
        if let Some(waiting) = &mut self.saving.stopping {
            return waiting.push(Box::new(done));
        }
        for pane in self.panes.keys().copied().collect::<Vec<_>>() {
            self.look_at_folder(pane);
        }
        self.save_everything();
        self.saving.stopping = Some(vec![Box::new(done)]);
        self.after(STOP_PATIENCE, |host| {
            host.exit(Err("the disk did not answer, so the last changes may be lost".into()))
        });
        self.exit_if_saved();
    }

    fn exit_if_saved(&mut self) {
        if self.saving.is_stopping() && !self.saving.is_busy() {
            let losses = self.saving.losses();
            self.exit(if losses.is_empty() { Ok(()) } else { Err(losses.join("; ")) });
        }
    }

    fn exit(&mut self, outcome: Result<(), String>) {
        for done in self.saving.stopping.as_mut().map(std::mem::take).unwrap_or_default() {
            done(self, outcome.clone());
        }
        self.effects.push(Effect::Exit);
    }
}
