//! One installed plugin, across its runs.

use crate::CallerId;
use crate::log::Log;
use postern_mux::ViewId;
use postern_plugin::manifest::Runtime;
use postern_plugin::registry::Installed;
use postern_trust::{MessageWindow, Time};

/// How runtimes word a refusal by the sandbox.
const ACCESS_ERRORS: [&str; 7] = [
    "EACCES",
    "EPERM",
    "Permission denied",
    "Operation not permitted",
    "PermissionError",
    "EAI_AGAIN",
    "name resolution",
];

pub struct Plugin {
    installed: Installed,
    log: Log,
    run: Option<CallerId>,
    /// Why its last run ended, if it ended badly.
    failure: Option<String>,
    /// The views in which its panel was open when its last run ended.
    panel_views: Vec<ViewId>,
    /// Every line that it writes, a blank one too.
    lines: MessageWindow,
    was_told_of_sandbox: bool,
}

impl Plugin {
    pub(super) fn new(installed: Installed) -> Self {
        Self {
            installed,
            log: Log::default(),
            run: None,
            failure: None,
            panel_views: Vec::new(),
            lines: MessageWindow::default(),
            was_told_of_sandbox: false,
        }
    }

    pub(super) fn update(&mut self, installed: Installed) {
        self.installed = installed;
    }

    pub fn installed(&self) -> &Installed {
        &self.installed
    }

    pub fn log(&self) -> &Log {
        &self.log
    }

    pub fn state(&self) -> String {
        match &self.failure {
            _ if self.run.is_some() => "running".into(),
            Some(why) if self.installed.runnable().is_ok() => format!("failed: {why}"),
            _ => self.installed.resting_state(),
        }
    }

    pub(crate) fn run(&self) -> Option<CallerId> {
        self.run
    }

    /// Whether it is running, or would be but for a failure.
    pub(crate) fn is_in_use(&self) -> bool {
        self.run.is_some() || self.failure.is_some()
    }

    pub(crate) fn panel_views(&self) -> &[ViewId] {
        &self.panel_views
    }

    pub(crate) fn note_failure(&mut self, failure: String) {
        self.failure = Some(failure);
    }

    pub(crate) fn begin_run(&mut self, caller: CallerId) {
        self.run = Some(caller);
        self.failure = None;
        self.lines = MessageWindow::default();
        self.was_told_of_sandbox = false;
        let is_first = self.log.lines().next().is_none();
        self.log.note("started");
        // Such a plugin may have been written with no sandbox in mind, and say nothing of what it is refused.
        let runnable = self.installed.runnable();
        if is_first && runnable.is_ok_and(|(manifest, consent)| consent.access(manifest).describe().is_empty()) {
            self.tell_of_sandbox();
        }
    }

    pub(crate) fn end_run(&mut self, failure: Option<String>, panel_views: Vec<ViewId>) {
        self.log.note(&failure.as_ref().map_or("stopped".into(), |why| format!("stopped: {why}")));
        self.run = None;
        self.failure = failure;
        self.panel_views = panel_views;
    }

    /// Counts a line, and says whether there have been too many of them, blank or not.
    pub(crate) fn is_flooding(&mut self, now: Time) -> bool {
        self.lines.count(now) > 2 * MessageWindow::LIMIT
    }

    pub(crate) fn log_line(&mut self, prefix: &str, line: &[u8]) {
        let line = String::from_utf8_lossy(&line[..line.len().min(8000)]);
        self.log.push(&format!("{prefix}{line}"));
        if !self.was_told_of_sandbox && ACCESS_ERRORS.iter().any(|error| line.contains(error)) {
            self.was_told_of_sandbox = true;
            self.tell_of_sandbox();
        }
    }

    /// Only of a confined process.
    fn tell_of_sandbox(&mut self) {
        let runnable = self.installed.runnable();
        if runnable.is_ok_and(|(manifest, consent)| !consent.full_access && manifest.runtime != Runtime::Wasm) {
            let id = &self.installed.id;
            self.log.note(&format!(
                "this plugin is confined. To let it reach more, run `postern plugin allow {id} --read PATH`, \
                 with --write PATH or --network as needed, or install it again with --full-access. A path that was \
                 made after the plugin started is reached once you restart it"
            ));
        }
    }
}
