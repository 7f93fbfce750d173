//! What the user has accepted for each plugin, between the host and the disk.

use super::{Saved, not_saved_yet};
use crate::{AuditRecord, Effect, Host, Job, Then};
use postern_plugin::registry::{Installed, PluginChange};
use postern_plugin::tree::Tone;
use std::collections::VecDeque;

#[derive(Default)]
pub(super) struct Plugins {
    /// Changes that take something away and could not be saved, oldest first.
    owed: Vec<PluginChange>,
    /// The first is running. One with no change only reads the disk.
    queue: VecDeque<(Option<PluginChange>, Saved)>,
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

impl Host {
    /// The changes that take something away and are not on disk yet, oldest first.
    pub(crate) fn unsaved_plugin_changes(&self) -> impl Iterator<Item = &PluginChange> {
        let plugins = &self.saving.plugins;
        let queued = plugins.queue.iter().filter_map(|(change, _)| change.as_ref());
        plugins.owed.iter().chain(queued.filter(|change| change.takes_away()))
    }

    /// For when the plugins' folder may have changed under us.
    pub fn rescan_plugins(&mut self) {
        let is_due = self.saving.plugins.queue.iter().skip(1).any(|(change, _)| change.is_none());
        if !is_due {
            self.queue_plugins_job(None, Box::new(|_, _| {}));
        }
    }

    pub(super) fn retry_plugins(&mut self) {
        if !self.saving.plugins.owed.is_empty() {
            self.rescan_plugins();
        }
    }

    /// The user's own change. What it takes away goes at once; what it gives comes once it is saved.
    pub fn change_plugin(&mut self, change: PluginChange, done: impl FnOnce(&mut Host, Result<(), String>) + 'static) {
        self.effects.push(Effect::Audit(AuditRecord::of_plugin_change(&change)));
        let limited = self.plugins.get(change.id()).filter(|_| change.takes_away());
        let limited = limited.map(|plugin| plugin.installed.clone());
        self.queue_plugins_job(Some(change), Box::new(done));
        if let Some(installed) = limited {
            self.adopt(installed);
            self.grants_changed();
        }
    }

    fn queue_plugins_job(&mut self, change: Option<PluginChange>, done: Saved) {
        self.saving.plugins.queue.push_back((change, done));
        if self.saving.plugins.queue.len() == 1 {
            self.start_plugins_job();
        }
    }

    fn start_plugins_job(&mut self) {
        let plugins = &self.saving.plugins;
        if let Some((change, _)) = plugins.queue.front() {
            let then = Then::new(Self::plugins_job_ended);
            self.start(Job::Plugins { owed: plugins.owed.clone(), change: change.clone(), then });
        }
    }

    fn plugins_job_ended(&mut self, result: Result<Vec<Installed>, String>) {
        let Some((change, done)) = self.saving.plugins.queue.pop_front() else { return };
        let outcome = match result {
            Ok(found) => {
                self.saving.plugins.owed.clear();
                if let Some(PluginChange::Accept { id, .. }) = &change {
                    self.forget_consent(id);
                }
                self.load_plugins(Ok(found));
                Ok(())
            }
            Err(problem) => Err(self.plugins_job_failed(change, problem)),
        };
        self.start_plugins_job();
        done(self, outcome);
        self.exit_if_saved();
    }

    /// That makes an update count as a change, even with the same manifest.
    fn forget_consent(&mut self, id: &str) {
        if let Some(old) = self.plugins.get(id).map(|plugin| plugin.installed.clone()) {
            self.adopt(Installed { consent: None, ..old });
        }
    }

    /// Returns what to tell whoever asked.
    fn plugins_job_failed(&mut self, change: Option<PluginChange>, mut problem: String) -> String {
        match change {
            None if self.saving.plugins.owed.is_empty() => self.load_plugins(Err(problem.clone())),
            None => {}
            Some(change) => {
                let plugin = self.plugins.get(change.id());
                let is_uninstall = matches!(change, PluginChange::Uninstall { .. });
                if change.takes_away()
                    && plugin.is_some_and(|plugin| is_uninstall || plugin.installed.consent.is_some())
                {
                    self.saving.plugins.owed.retain(|other| *other != change);
                    self.saving.plugins.owed.push(change);
                    self.saving.plugins.problem = Some(problem.clone());
                    problem = not_saved_yet(&problem);
                }
                self.notify("plugins", &problem, Tone::Error);
            }
        }
        if !self.saving.plugins.owed.is_empty() {
            self.retry_saving_later();
        }
        problem
    }
}
