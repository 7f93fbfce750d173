//! The saved grants, between the broker and the disk.

use super::{Saving, answer, not_saved_yet};
use crate::Job;
use crate::agenda::{Agenda, Awaiting, News};
use crate::callers::CallId;
use postern_plugin::tree::Tone;
use postern_trust::{GrantChange, SavedGrants};

#[derive(Default)]
pub(super) struct Grants {
    /// In force but not on disk, oldest first. Only the user's answers and commands add to it.
    unsaved: Vec<GrantChange>,
    /// Each request for a job, with the call that made it, oldest first.
    waiting: Vec<Option<CallId>>,
    running: Option<Covered>,
    problem: Option<String>,
}

/// How many of the oldest changes, and of the oldest requests, a job covers.
struct Covered {
    changes: usize,
    requests: usize,
}

impl Grants {
    pub fn is_busy(&self) -> bool {
        self.running.is_some()
    }

    /// Why something that was taken away is not on disk, if that is so.
    pub fn problem(&self) -> Option<&str> {
        self.problem.as_deref().filter(|_| self.unsaved.iter().any(GrantChange::takes_away))
    }
}

impl Saving {
    pub fn unsaved_grant_changes(&self) -> &[GrantChange] {
        &self.grants.unsaved
    }

    /// For when the grants file may have changed under us.
    pub fn reload_grants(&mut self, agenda: &mut Agenda) {
        self.request_grants_job(None, agenda);
    }

    /// For a change that the broker has already made.
    pub fn save_grant_change(&mut self, change: GrantChange, call: Option<CallId>, agenda: &mut Agenda) {
        self.grants.unsaved.push(change);
        // The user hears again that saving fails, once for each change.
        self.grants.problem = None;
        self.request_grants_job(call, agenda);
    }

    pub(super) fn retry_grants(&mut self, agenda: &mut Agenda) {
        if !self.grants.unsaved.is_empty() {
            self.reload_grants(agenda);
        }
    }

    fn request_grants_job(&mut self, call: Option<CallId>, agenda: &mut Agenda) {
        self.grants.waiting.push(call);
        self.start_grants_job(agenda);
    }

    fn start_grants_job(&mut self, agenda: &mut Agenda) {
        let grants = &mut self.grants;
        if grants.running.is_none() && !grants.waiting.is_empty() {
            grants.running = Some(Covered { changes: grants.unsaved.len(), requests: grants.waiting.len() });
            agenda.start(Job::Grants(grants.unsaved.clone()), Awaiting::Grants);
        }
    }

    pub fn grants_job_ended(&mut self, result: Result<SavedGrants, String>, agenda: &mut Agenda) {
        let Some(covered) = self.grants.running.take() else { return };
        let outcome = result.as_ref().map(drop).map_err(|problem| not_saved_yet(problem));
        match result {
            Err(problem) if covered.changes > 0 => {
                if self.grants.problem.replace(problem.clone()).is_none() {
                    tracing::warn!(problem, "the grants were not saved");
                    agenda.notify("grants", &format!("not saved: {problem}"), Tone::Error);
                }
                self.retry_later(agenda);
            }
            loaded => {
                self.grants.unsaved.drain(..covered.changes);
                self.grants.problem = None;
                agenda.post(News::GrantsLoaded(loaded));
            }
        }
        for call in self.grants.waiting.drain(..covered.requests) {
            answer(call, outcome.clone(), agenda);
        }
        self.start_grants_job(agenda);
        self.exit_if_saved(agenda);
    }
}
