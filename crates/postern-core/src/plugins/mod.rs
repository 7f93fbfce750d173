//! Plugins as the user meets them.

mod links;
mod presence;

pub(crate) use presence::Presence;
pub use presence::{PaletteEntry, PanelView, UiEvent};

use crate::CallerId;
use crate::log::Log;
use postern_plugin::manifest::{Manifest, Runtime};
use postern_plugin::registry::{Consent, Installed};
use postern_trust::MessageWindow;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PluginKey {
    Installed(String),
    InBand(CallerId),
}

/// An installed plugin, across its runs.
pub struct Plugin {
    pub installed: Installed,
    pub log: Log,
    pub(crate) run: Option<CallerId>,
    /// Why its last run ended, if it ended badly.
    pub(crate) failure: Option<String>,
    /// Its panel was open when its last run ended.
    pub(crate) had_panel: bool,
    /// Counts blank lines too.
    pub(crate) lines: MessageWindow,
    pub(crate) told_of_sandbox: bool,
}

impl Plugin {
    pub(crate) fn new(installed: Installed) -> Self {
        let (log, lines) = Default::default();
        Self { installed, log, run: None, failure: None, had_panel: false, lines, told_of_sandbox: false }
    }

    pub(crate) fn begin_run(&mut self, caller: CallerId) {
        (self.run, self.failure, self.lines, self.told_of_sandbox) =
            (Some(caller), None, MessageWindow::default(), false);
        let is_first = self.log.lines().next().is_none();
        self.log.note("started");
        // Such a plugin may have been written with no sandbox in mind, and say nothing of what it is refused.
        if is_first
            && self.installed.runnable().is_ok_and(|(manifest, consent)| consent.access(manifest).describe().is_empty())
        {
            self.tell_of_sandbox();
        }
    }

    pub(crate) fn has_panel(&self, panel: Option<CallerId>) -> bool {
        self.run.is_some() && self.run == panel
    }

    /// Only of a confined process.
    pub(crate) fn tell_of_sandbox(&mut self) {
        let confined =
            |(manifest, consent): (&Manifest, &Consent)| !consent.full_access && manifest.runtime != Runtime::Wasm;
        if self.installed.runnable().is_ok_and(confined) {
            let id = &self.installed.id;
            self.log.note(&format!(
                "this plugin is confined. To let it reach more, run `postern plugin allow {id} --read PATH`, \
                 with --write PATH or --network as needed, or install it again with --full-access. A path that was \
                 made after the plugin started is reached once you restart it"
            ));
        }
    }

    pub fn state(&self) -> String {
        match &self.failure {
            _ if self.run.is_some() => "running".into(),
            Some(why) if self.installed.runnable().is_ok() => format!("failed: {why}"),
            _ => self.installed.resting_state(),
        }
    }
}
