//! What the user has accepted for each plugin, between the host and the disk.

use super::{Saving, answer, not_saved_yet};
use crate::Job;
use crate::agenda::{Agenda, Awaiting, News};
use crate::callers::CallId;
use postern_plugin::registry::{Installed, PluginChange};
use postern_plugin::tree::Tone;
use std::collections::VecDeque;

#[derive(Default)]
pub(super) struct Plugins {
    /// Changes that take something away and could not be saved, oldest first.
    owed: Vec<PluginChange>,
    /// The first is running. One with no change only reads the disk.
    queue: VecDeque<(Option<PluginChange>, Option<CallId>)>,
    problem: Option<String>,
}

impl Plugins {
    pub fn is_busy(&self) -> bool {
        !self.queue.is_empty()
    }

    /// Why something that was taken away is not on disk, if that is so.
    pub fn problem(&self) -> Option<&str> {
        self.problem.as_deref().filter(|_| !self.owed.is_empty())
    }
}

impl Saving {
    /// The changes that take something away and are not on disk yet, oldest first.
    pub fn unsaved_plugin_changes(&self) -> impl Iterator<Item = &PluginChange> {
        let queued = self.plugins.queue.iter().filter_map(|(change, _)| change.as_ref());
        self.plugins.owed.iter().chain(queued.filter(|change| change.takes_away()))
    }

    /// For when the plugins' folder may have changed under us.
    pub fn rescan_plugins(&mut self, agenda: &mut Agenda) {
        let is_due = self.plugins.queue.iter().skip(1).any(|(change, _)| change.is_none());
        if !is_due {
            self.queue_plugins_job(None, None, agenda);
        }
    }

    pub(super) fn retry_plugins(&mut self, agenda: &mut Agenda) {
        if !self.plugins.owed.is_empty() {
            self.rescan_plugins(agenda);
        }
    }

    pub fn queue_plugins_job(&mut self, change: Option<PluginChange>, call: Option<CallId>, agenda: &mut Agenda) {
        self.plugins.queue.push_back((change, call));
        if self.plugins.queue.len() == 1 {
            self.start_plugins_job(agenda);
        }
    }

    fn start_plugins_job(&self, agenda: &mut Agenda) {
        if let Some((change, _)) = self.plugins.queue.front() {
            agenda.start(Job::Plugins { owed: self.plugins.owed.clone(), change: change.clone() }, Awaiting::Plugins);
        }
    }

    pub fn plugins_job_ended(
        &mut self,
        result: Result<Vec<Installed>, String>,
        known: &crate::Plugins,
        agenda: &mut Agenda,
    ) {
        let Some((change, call)) = self.plugins.queue.pop_front() else { return };
        let outcome = match (result, change) {
            (Ok(found), change) => {
                self.plugins.owed.clear();
                let installed = if let Some(PluginChange::Accept { id, .. }) = change { Some(id) } else { None };
                agenda.post(News::PluginsLoaded(Ok(found), installed));
                Ok(())
            }
            (Err(problem), None) if self.plugins.owed.is_empty() => {
                agenda.post(News::PluginsLoaded(Err(problem.clone()), None));
                Err(problem)
            }
            (Err(problem), None) => Err(problem),
            (Err(problem), Some(change)) => Err(self.plugin_change_failed(change, problem, known, agenda)),
        };
        if !self.plugins.owed.is_empty() {
            self.retry_later(agenda);
        }
        self.start_plugins_job(agenda);
        answer(call, outcome, agenda);
        self.exit_if_saved(agenda);
    }

    /// Returns what to tell whoever asked.
    fn plugin_change_failed(
        &mut self,
        change: PluginChange,
        mut problem: String,
        known: &crate::Plugins,
        agenda: &mut Agenda,
    ) -> String {
        tracing::warn!(plugin = change.id(), problem, "a change to a plugin was not saved");
        let is_uninstall = matches!(change, PluginChange::Uninstall { .. });
        let applies = known.get(change.id()).is_ok_and(|plugin| is_uninstall || plugin.installed().consent.is_some());
        if change.takes_away() && applies {
            self.plugins.owed.retain(|other| *other != change);
            self.plugins.owed.push(change);
            self.plugins.problem = Some(problem.clone());
            problem = not_saved_yet(&problem);
        }
        agenda.notify("plugins", &problem, Tone::Error);
        problem
    }
}
