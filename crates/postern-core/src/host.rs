//! The state, and the turn that every event ends with.

use crate::caller::Caller;
use crate::dialog::Dialogs;
use crate::notice::Notices;
use crate::timers::Timers;
use crate::workspace::Workspaces;
use crate::{AuditRecord, CallerId, Completion, Effect, Job, Pane, Plugin, Probe, Then};
use postern_plugin::registry::PluginChange;
use postern_plugin::tree::Tone;
use postern_trust::{Broker, GrantChange, PaneId, SavedGrants, Time};
use postern_vt::Palette;
use std::collections::{BTreeMap, VecDeque};

#[derive(Clone, Debug)]
pub struct Settings {
    pub history_rows: usize,
    /// The first tab's number, and whether the numbers close up when a tab goes.
    pub first_tab: usize,
    pub renumber_tabs: bool,
    pub palette: Palette,
    pub utc_offset_minutes: i32,
    pub home: std::path::PathBuf,
    /// Why plugins cannot be confined on this system, if they cannot.
    pub sandbox_problem: Option<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            history_rows: 10_000,
            first_tab: 0,
            renumber_tabs: false,
            palette: Palette::default(),
            utc_offset_minutes: 0,
            home: "/".into(),
            sandbox_problem: None,
        }
    }
}

pub struct Host {
    pub(crate) now: Time,
    pub(crate) probe: Box<dyn Probe>,
    pub(crate) settings: Settings,
    pub(crate) effects: Vec<Effect>,
    pub(crate) timers: Timers,
    pub(crate) workspaces: Workspaces,
    pub(crate) panes: BTreeMap<PaneId, Pane>,
    pub(crate) broker: Broker,
    pub(crate) dialogs: Dialogs,
    pub(crate) notices: Notices,
    pub(crate) callers: BTreeMap<CallerId, Caller>,
    pub(crate) plugins: BTreeMap<String, Plugin>,
    /// Changes that take something away and are not on disk yet, oldest first.
    pub(crate) unsaved_limits: VecDeque<PluginChange>,
    /// The plugin whose panel is open.
    pub(crate) panel: Option<CallerId>,
    /// The name, origin and method behind each job that is running for a caller.
    pub(crate) jobs: Vec<((String, String), &'static str)>,
    /// When the last pane in line may next compress some history.
    pub(crate) last_compression: Time,
    last_id: u64,
    grant_jobs: usize,
    revision: u64,
    settled_revision: u64,
}

impl Host {
    pub fn new(probe: Box<dyn Probe>, settings: Settings) -> Self {
        Self {
            now: Time::ZERO,
            probe,
            settings,
            effects: Vec::new(),
            timers: Timers::default(),
            workspaces: Workspaces::default(),
            panes: BTreeMap::new(),
            broker: Broker::default(),
            dialogs: Dialogs::default(),
            notices: Notices::default(),
            callers: BTreeMap::new(),
            plugins: BTreeMap::new(),
            unsaved_limits: VecDeque::new(),
            panel: None,
            jobs: Vec::new(),
            last_compression: Time::ZERO,
            last_id: 0,
            grant_jobs: 0,
            revision: 1,
            settled_revision: 0,
        }
    }

    pub fn now(&self) -> Time {
        self.now
    }

    pub fn broker(&self) -> &Broker {
        &self.broker
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn configure(&mut self, change: impl FnOnce(&mut Settings)) {
        change(&mut self.settings);
        for pane in self.panes.values_mut() {
            pane.terminal.set_history_limit(self.settings.history_rows);
            pane.terminal.set_palette(self.settings.palette);
        }
        self.changed();
    }

    /// Grows whenever anything that the user sees changes, other than the cells of a pane.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    pub(crate) fn changed(&mut self) {
        self.revision += 1;
    }

    pub(crate) fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    /// Ends a turn: tells plugins and programs what changed, and hands over the effects, in order.
    pub fn take_effects(&mut self) -> Vec<Effect> {
        if self.settled_revision != self.revision {
            self.settle_focus();
            self.announce_changes();
            self.settled_revision = self.revision;
        }
        std::mem::take(&mut self.effects)
    }

    pub fn complete(&mut self, completion: Completion) {
        completion.0(self);
    }

    pub(crate) fn start(&mut self, job: Job) {
        self.effects.push(Effect::Job(job));
    }

    /// Adopts what is on disk. A file that cannot be read grants nothing.
    pub fn load_grants(&mut self, loaded: Result<SavedGrants, String>) {
        if let Err(problem) = &loaded {
            self.notify("grants", problem, Tone::Error);
        }
        self.broker.replace_saved(loaded.unwrap_or_default());
        self.grants_changed();
    }

    /// For when the grants file may have changed under us.
    pub fn reload_grants(&mut self) {
        self.save_grants(None, |_, _| {});
    }

    /// The user's own change. It applies at once, and is then saved.
    pub fn change_grants(
        &mut self,
        change: GrantChange,
        done: impl FnOnce(&mut Host, Result<(), String>) + Send + 'static,
    ) {
        self.effects.push(Effect::Audit(AuditRecord::of_grant_change(&change)));
        self.broker.apply(&change);
        self.grants_changed();
        self.save_grants(Some(change), done);
    }

    pub(crate) fn save_grants(
        &mut self,
        change: Option<GrantChange>,
        done: impl FnOnce(&mut Host, Result<(), String>) + Send + 'static,
    ) {
        let reloading = change.is_none();
        self.grant_jobs += 1;
        let then = Then::new(move |host, result: Result<SavedGrants, String>| {
            host.grant_jobs -= 1;
            let outcome = result.as_ref().map(drop).map_err(String::clone);
            match result {
                Err(problem) if !reloading => host.notify("grants", &format!("not saved: {problem}"), Tone::Error),
                // With a later change still on its way to the disk, this result is already out of date.
                result if host.grant_jobs == 0 => host.load_grants(result),
                _ => {}
            }
            done(host, outcome);
        });
        self.start(Job::Grants(change, then));
    }

    /// Lets waiting requests and live tokens follow the grants.
    pub(crate) fn grants_changed(&mut self) {
        self.close_settled_requests();
        self.end_callers_without_grants();
        self.changed();
    }
}
