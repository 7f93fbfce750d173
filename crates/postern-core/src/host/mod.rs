//! The host: where the world's events come in, and from where each is routed to the parts that it concerns.
//!
//! | Module | Events |
//! |---|---|
//! | `user` | What the user does at a client |
//! | `panes` | What the programs in panes do |
//! | `connections` | Sockets, plugins' pipes, and files that have changed |
//! | `route` | The parts' own news, the mux's events, timers, and the ends of jobs |

mod connections;
mod panes;
mod route;
mod user;

pub use user::Attach;

use crate::agenda::Agenda;
use crate::agents::Agents;
use crate::callers::Callers;
use crate::confined::ConfinedPanes;
use crate::programs::Programs;
use crate::saving::Saving;
use crate::subscribers::Subscribers;
use crate::typing::Typing;
use crate::waits::Waits;
use crate::ways::{self, Ways};
use crate::{Attention, Consent, Desk, Effect, Plugins, Probe, Screens, command};
use postern_mux::{Mux, Options, Tab};
use postern_plugin::rpc::Error;
use postern_plugin::tree::Tone;
use postern_trust::Time;
use std::path::PathBuf;

#[derive(Clone, Debug)]
pub struct Settings {
    pub mux: Options,
    pub utc_offset_minutes: i32,
    pub home: PathBuf,
    /// Why nothing can be confined on this system, if they cannot.
    pub sandbox_problem: Option<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { mux: Options::default(), utc_offset_minutes: 0, home: "/".into(), sandbox_problem: None }
    }
}

pub struct Host {
    pub(crate) settings: Settings,
    pub(crate) agenda: Agenda,
    pub(crate) desk: Desk,
    pub(crate) callers: Callers,
    pub(crate) ways: Ways,
    pub(crate) consent: Consent,
    pub(crate) confined: ConfinedPanes,
    pub(crate) typing: Typing,
    pub(crate) plugins: Plugins,
    pub(crate) screens: Screens,
    pub(crate) saving: Saving,
    pub(crate) waits: Waits,
    pub(crate) subscribers: Subscribers,
    /// The revision at which plugins were last told their context.
    announced: u64,
}

impl Host {
    pub fn new(probe: Box<dyn Probe>, settings: Settings) -> Self {
        let mut mux = Mux::default();
        mux.set_options(settings.mux);
        Self {
            settings,
            agenda: Agenda::default(),
            desk: Desk { mux, programs: Programs::new(probe), agents: Agents::default() },
            callers: Callers::default(),
            ways: Ways::default(),
            consent: Consent::default(),
            confined: ConfinedPanes::default(),
            typing: Typing::default(),
            plugins: Plugins::default(),
            screens: Screens::default(),
            saving: Saving::default(),
            waits: Waits::default(),
            subscribers: Subscribers::default(),
            announced: 0,
        }
    }

    pub fn now(&self) -> Time {
        self.agenda.now()
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn desk(&self) -> &Desk {
        &self.desk
    }

    pub fn mux(&self) -> &Mux {
        &self.desk.mux
    }

    pub fn consent(&self) -> &Consent {
        &self.consent
    }

    pub fn plugins(&self) -> &Plugins {
        &self.plugins
    }

    pub fn screens(&self) -> &Screens {
        &self.screens
    }

    /// The most pressing thing in a tab.
    pub fn attention(&self, tab: &Tab) -> Attention {
        let panes = tab.panes();
        if self.consent.dialogs().iter().any(|dialog| dialog.pane().is_some_and(|pane| panes.contains(&pane))) {
            return Attention::NeedsUser;
        }
        let each = panes.into_iter().filter_map(|pane| self.desk.pane(pane)).map(|pane| pane.attention());
        each.max().unwrap_or(Attention::None)
    }

    /// Grows whenever anything that the user sees changes, other than the cells of a pane.
    pub fn revision(&self) -> u64 {
        self.agenda.revision()
    }

    pub fn configure(&mut self, change: impl FnOnce(&mut Settings)) {
        change(&mut self.settings);
        self.desk.mux.set_options(self.settings.mux);
        self.agenda.redraw();
    }

    /// A notice for every view. An empty `source` is Postern itself.
    pub fn notify(&mut self, source: &str, text: &str, tone: Tone) {
        self.agenda.notify(source, text, tone);
        self.route();
    }

    pub fn next_deadline(&self) -> Option<Time> {
        self.agenda.next_deadline()
    }

    /// Sets the time, and does what has come due.
    pub fn advance(&mut self, now: Time) {
        for id in self.agenda.advance(now) {
            if let Some(timer) = self.agenda.take_timer(id) {
                self.route_timer(timer);
                self.route();
            }
        }
    }

    /// Ends a turn: tells plugins what changed, and hands over the effects, in order.
    pub fn take_effects(&mut self) -> Vec<Effect> {
        self.route();
        if self.announced != self.revision() {
            self.announced = self.revision();
            ways::announce_context(self);
            self.route();
        }
        self.agenda.take_effects()
    }

    /// For after a panic that may have been in the middle of any call, which would then never end.
    pub fn fail_calls_in_flight(&mut self) {
        for call in self.callers.calls_where(|_| true) {
            command::answer(self, call, Err(Error::internal("Postern had an internal error, and gave this call up")));
            command::abandon(self, call);
        }
        self.route();
    }

    /// Whether the server has no more to do: no pane is open, and all is saved.
    pub fn is_finished(&self) -> bool {
        self.mux().panes().len() == 0 && self.mux().next_decision().is_none() && self.saving.is_done()
    }

    /// Saves what should outlive the server. [`Effect::Exit`] follows.
    pub fn shut_down(&mut self) {
        self.stop(None);
        self.route();
    }

    pub(crate) fn stop(&mut self, call: Option<crate::callers::CallId>) {
        for pane in self.mux().panes().map(|pane| pane.id()).collect::<Vec<_>>() {
            self.look_at_folder(pane);
        }
        self.route_mux_events();
        self.saving.stop(call, &self.desk.mux, &mut self.agenda);
    }
}
