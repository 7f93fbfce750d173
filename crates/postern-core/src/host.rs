//! The state, and the turn that every event ends with.

use crate::caller::Caller;
use crate::dialog::Dialogs;
use crate::identity::Projects;
use crate::notice::Notices;
use crate::saving::Saving;
use crate::timers::Timers;
use crate::workspace::Workspaces;
use crate::{CallerId, Completion, Effect, Job, Pane, Plugin, Probe, Resolved, Then};
use postern_trust::{Broker, LinkGuard, PaneId, Time};
use postern_vt::Palette;
use std::collections::BTreeMap;
use std::path::PathBuf;

#[derive(Clone, Debug)]
pub struct Settings {
    pub history_rows: usize,
    /// The first tab's number, and whether the numbers close up when a tab goes.
    pub first_tab: usize,
    pub renumber_tabs: bool,
    pub palette: Palette,
    pub utc_offset_minutes: i32,
    pub home: PathBuf,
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
    /// By plugin. A guard outlasts its plugin's runs, and its being installed again.
    pub(crate) link_guards: BTreeMap<String, LinkGuard>,
    pub(crate) projects: Projects,
    pub(crate) saving: Saving,
    /// The plugin whose panel is open.
    pub(crate) panel: Option<CallerId>,
    /// The name, origin and method behind each job that is running for a caller.
    pub(crate) jobs: Vec<((String, String), &'static str)>,
    /// When the last pane in line may next compress some history.
    pub(crate) last_compression: Time,
    last_id: u64,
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
            link_guards: BTreeMap::new(),
            projects: Projects::default(),
            saving: Saving::default(),
            panel: None,
            jobs: Vec::new(),
            last_compression: Time::ZERO,
            last_id: 0,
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

    /// `then` is given what each path leads to, in order, with `None` for one that leads nowhere.
    pub(crate) fn resolve(
        &mut self,
        paths: Vec<PathBuf>,
        then: impl FnOnce(&mut Host, Vec<Option<Resolved>>) + Send + 'static,
    ) {
        if paths.is_empty() {
            return then(self, Vec::new());
        }
        let count = paths.len();
        let then =
            Then::new(move |host, resolved: Result<_, String>| then(host, resolved.unwrap_or(vec![None; count])));
        self.start(Job::Resolve(paths, then));
    }
}
