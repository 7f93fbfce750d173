//! The saved grants, between the broker and the disk.

use super::{Saved, not_saved_yet};
use crate::{AuditRecord, Effect, Host, Job, Then};
use postern_plugin::tree::Tone;
use postern_trust::{GrantChange, SavedGrant, SavedGrants};

#[derive(Default)]
pub(super) struct Grants {
    /// In force but not on disk, oldest first. Only the user's answers and commands add to it.
    unsaved: Vec<GrantChange>,
    /// Those who wait for the job after the one that is running.
    waiting: Vec<Saved>,
    is_running: bool,
    problem: Option<String>,
}

impl Grants {
    pub fn is_busy(&self) -> bool {
        self.is_running
    }

    /// Why something that was taken away is not on disk, if that is so.
    pub fn problem(&self) -> Option<&str> {
        self.problem.as_deref().filter(|_| self.unsaved.iter().any(GrantChange::takes_away))
    }
}

impl Host {
    pub(crate) fn unsaved_grant_changes(&self) -> &[GrantChange] {
        &self.saving.grants.unsaved
    }

    /// Adopts what is on disk. A file that cannot be read grants nothing, and lifts no Never.
    pub fn load_grants(&mut self, loaded: Result<SavedGrants, String>) {
        let mut grants = loaded.unwrap_or_else(|problem| {
            self.notify("grants", &problem, Tone::Error);
            let mut refusals = self.broker.saved().clone();
            refusals.grants.retain(|_, grant| *grant == SavedGrant::Never);
            refusals
        });
        for change in &self.saving.grants.unsaved {
            grants.apply(change);
        }
        self.broker.replace_saved(grants);
        self.grants_changed();
    }

    /// For when the grants file may have changed under us.
    pub fn reload_grants(&mut self) {
        self.sync_grants(Box::new(|_, _| {}));
    }

    /// The user's own change. It applies at once, and is then saved.
    pub fn change_grants(&mut self, change: GrantChange, done: impl FnOnce(&mut Host, Result<(), String>) + 'static) {
        self.effects.push(Effect::Audit(AuditRecord::of_grant_change(&change, self.broker.saved())));
        self.broker.apply(&change);
        self.grants_changed();
        self.save_grant_change(change, done);
    }

    /// For a change that the broker has already made.
    pub(crate) fn save_grant_change(
        &mut self,
        change: GrantChange,
        done: impl FnOnce(&mut Host, Result<(), String>) + 'static,
    ) {
        self.saving.grants.unsaved.push(change);
        // The user hears again that saving fails, once for each change.
        self.saving.grants.problem = None;
        self.sync_grants(Box::new(done));
    }

    pub(super) fn retry_grants(&mut self) {
        if !self.saving.grants.unsaved.is_empty() {
            self.reload_grants();
        }
    }

    fn sync_grants(&mut self, done: Saved) {
        self.saving.grants.waiting.push(done);
        if !self.saving.grants.is_running {
            self.start_grants_job();
        }
    }

    fn start_grants_job(&mut self) {
        let grants = &mut self.saving.grants;
        grants.is_running = true;
        let changes = grants.unsaved.clone();
        let change_count = changes.len();
        let waiting_count = grants.waiting.len();
        let then = Then::new(move |host, result| host.grants_job_ended(change_count, waiting_count, result));
        self.start(Job::Grants(changes, then));
    }

    /// The job covered that many of the oldest changes, and of those who wait.
    fn grants_job_ended(&mut self, change_count: usize, waiting_count: usize, result: Result<SavedGrants, String>) {
        let outcome = result.as_ref().map(drop).map_err(|problem| not_saved_yet(problem));
        match result {
            Err(problem) if change_count > 0 => {
                if self.saving.grants.problem.replace(problem.clone()).is_none() {
                    self.notify("grants", &format!("not saved: {problem}"), Tone::Error);
                }
                self.retry_saving_later();
            }
            loaded => {
                self.saving.grants.unsaved.drain(..change_count);
                self.saving.grants.problem = None;
                self.load_grants(loaded);
            }
        }
        for done in self.saving.grants.waiting.drain(..waiting_count).collect::<Vec<_>>() {
            done(self, outcome.clone());
        }
        self.saving.grants.is_running = false;
        if !self.saving.grants.waiting.is_empty() {
            self.start_grants_job();
        }
        self.exit_if_saved();
    }

    /// Lets waiting requests and live tokens follow the grants.
    pub(crate) fn grants_changed(&mut self) {
        self.close_settled_requests();
        self.end_callers_without_grants();
        self.changed();
    }
}
