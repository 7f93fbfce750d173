//! Saving the layout soon after it changes.

use super::Saving;
use crate::Job;
use crate::agenda::{Agenda, Awaiting, Timer, TimerId};
use postern_mux::{Mux, SavedLayout};
use postern_plugin::tree::Tone;
use postern_trust::Time;

const DELAY: Time = Time::from_millis(200);

#[derive(Default)]
pub(super) struct Layout {
    /// The newest that should be on disk, and the newest that is. Both are `None` until there has been a pane.
    wanted: Option<SavedLayout>,
    saved: Option<SavedLayout>,
    timer: Option<TimerId>,
    being_written: Option<SavedLayout>,
    problem: Option<String>,
}

impl Layout {
    pub fn is_busy(&self) -> bool {
        self.being_written.is_some() || self.timer.is_some()
    }

    pub fn problem(&self) -> Option<&str> {
        self.problem.as_deref().filter(|_| self.wanted != self.saved)
    }
}

impl Saving {
    /// Once the host is stopping, the layout stays as it was then.
    pub fn layout_changed(&mut self, agenda: &mut Agenda) {
        if !self.is_stopping() && self.layout.timer.is_none() {
            self.layout.timer = Some(agenda.after(DELAY, Timer::SaveLayout));
        }
    }

    /// Saves it now.
    pub fn save_layout(&mut self, mux: &Mux, agenda: &mut Agenda) {
        if let Some(timer) = self.layout.timer.take() {
            agenda.cancel(Some(timer));
            self.layout.wanted = Some(mux.layout_to_save());
        }
        self.start_layout_job(agenda);
    }

    fn start_layout_job(&mut self, agenda: &mut Agenda) {
        let layout = &mut self.layout;
        if layout.being_written.is_none()
            && layout.wanted != layout.saved
            && let Some(wanted) = layout.wanted.clone()
        {
            layout.being_written = Some(wanted.clone());
            agenda.start(Job::SaveLayout(wanted), Awaiting::Layout);
        }
    }

    pub fn layout_job_ended(&mut self, result: Result<(), String>, agenda: &mut Agenda) {
        let layout = &mut self.layout;
        let written = layout.being_written.take();
        let has_changed_since = layout.wanted != written;
        match result {
            Ok(()) => {
                layout.saved = written;
                layout.problem = None;
            }
            Err(problem) => {
                if layout.problem.replace(problem.clone()).is_none() {
                    tracing::warn!(problem, "the layout was not saved");
                    let news = format!("the layout is not saved, and Postern keeps trying: {problem}");
                    agenda.notify("", &news, Tone::Error);
                }
                self.retry_later(agenda);
            }
        }
        if has_changed_since {
            self.start_layout_job(agenda);
        }
        self.exit_if_saved(agenda);
    }
}
