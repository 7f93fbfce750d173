//! Saving the layout soon after it changes.

use crate::timers::TimerId;
use crate::{Host, Job, SavedLayout, Then};
use postern_plugin::tree::Tone;
use postern_trust::Time;

const DELAY: Time = Time::from_millis(200);

#[derive(Default)]
pub(super) struct Layout {
    /// The newest that should be on disk, and the newest that is. Both are `None` until there has been a pane.
    wanted: Option<SavedLayout>,
    saved: Option<SavedLayout>,
    timer: Option<TimerId>,
    is_running: bool,
    problem: Option<String>,
}

impl Layout {
    pub fn is_busy(&self) -> bool {
        self.is_running || self.timer.is_some()
    }

    pub fn problem(&self) -> Option<&str> {
        self.problem.as_deref().filter(|_| self.wanted != self.saved)
    }
}

impl Host {
    pub(crate) fn layout_changed(&mut self) {
        self.changed();
        if self.saving.is_stopping() {
            return;
        }
        if self.saving.layout.timer.is_none() {
            self.saving.layout.timer = Some(self.after(DELAY, Self::save_layout));
        }
    }

    /// Saves it now. Once the host is stopping, the layout stays as it was then.
    pub(crate) fn save_layout(&mut self) {
        if let Some(timer) = self.saving.layout.timer.take() {
            self.timers.cancel(Some(timer));
            self.saving.layout.wanted = Some(self.layout_to_save());
        }
        self.start_layout_job();
    }

    fn start_layout_job(&mut self) {
        let layout = &mut self.saving.layout;
        if layout.is_running || layout.wanted == layout.saved {
            return;
        }
        let Some(wanted) = layout.wanted.clone() else { return };
        layout.is_running = true;
        let written = wanted.clone();
        self.start(Job::SaveLayout(wanted, Then::new(move |host, result| host.layout_job_ended(written, result))));
    }

    fn layout_job_ended(&mut self, written: SavedLayout, result: Result<(), String>) {
        let layout = &mut self.saving.layout;
        let has_changed_since = layout.wanted.as_ref() != Some(&written);
        layout.is_running = false;
        match result {
            Ok(()) => {
                layout.saved = Some(written);
                layout.problem = None;
            }
            Err(problem) => {
                if layout.problem.replace(problem.clone()).is_none() {
                    self.notify(
                        "",
                        &format!("the layout is not saved, and Postern keeps trying: {problem}"),
                        Tone::Error,
                    );
                }
                self.retry_saving_later();
            }
        }
        if has_changed_since {
            self.start_layout_job();
        }
        self.exit_if_saved();
    }
}
