//! What the programs in panes do: start, print, change and end.

use super::Host;
use crate::agenda::News;
use crate::launch::{self, AfterStart, Launch};
use crate::programs::{Ending, UpkeepReason};
use crate::ways::inband;
use crate::{Effect, Exit, FolderFailure, StartError, Started, fault_point, output, ways};
use postern_mux::SavedLayout;
use postern_plugin::tree::Tone;
use postern_trust::PaneId;
use std::panic::{AssertUnwindSafe, catch_unwind};

impl Host {
    /// Starts a shell in each pane of a saved layout.
    pub fn restore(&mut self, saved: &SavedLayout) {
        for pane in self.desk.mux.restore(saved) {
            let folder = self.mux().pane(pane).map(|pane| pane.folder().to_owned()).unwrap_or_default();
            let launch = Launch { folder, if_folder_fails: FolderFailure::StartAtHome, ..Launch::default() };
            launch::start(self, pane, launch, AfterStart::Restore);
        }
        self.route();
    }

    pub fn pane_started(&mut self, pane: PaneId, started: Result<Started, StartError>) {
        launch::started(self, pane, started);
        self.route();
    }

    pub fn pane_output(&mut self, id: PaneId, bytes: &[u8]) {
        let feed = || {
            fault_point("emulator", bytes);
            self.desk.mux.feed(id, bytes).unwrap_or_default()
        };
        let Ok(asked) = catch_unwind(AssertUnwindSafe(feed)) else {
            let _ = self.desk.mux.reset_terminal(id);
            return self.notify("", &format!("pane {}'s screen was reset after an internal error", id.0), Tone::Error);
        };
        let Some(pane) = self.desk.pane(id) else { return };
        let update = pane.terminal().synchronized_update();
        self.waits.look_for_text(pane, &mut self.agenda);
        self.desk.programs.time_synchronized_update(id, update, &mut self.agenda);
        self.desk.programs.note_activity(id, &mut self.agenda);
        for event in asked {
            output::heed(self, id, event);
            // Replies go out in the order of the requests.
            self.route();
        }
        self.route();
    }

    /// All the output that the pane had has been read.
    pub fn pane_drained(&mut self, pane: PaneId) {
        self.desk.programs.drained(pane);
    }

    pub fn pane_exited(&mut self, id: PaneId, exit: Exit) {
        let now = self.now();
        let Some((ending, loss)) = self.desk.programs.end(id, exit, self.typing.last_input(id, now)) else { return };
        let code = exit.code();
        tracing::info!(pane = id.0, code, "a pane's program ended");
        let _ = self.desk.mux.mark_exited(id, code);
        // Those who wait are told the code while the pane is still there.
        self.route();
        if ending == Ending::Report && code != 0 {
            let text = self.mux().pane(id).map(|pane| pane.terminal().text(0)).unwrap_or_default();
            let last_words = text.lines().next_back().map_or(String::new(), |line| format!(": {line}"));
            self.agenda.notify(
                &format!("pane {}", id.0),
                &format!("exited with code {code}{last_words}"),
                Tone::Warning,
            );
        }
        let _ = match (ending, loss) {
            (Ending::Keep, _) => self.desk.mux.mark_news(id),
            (_, Some(loss)) => self.desk.mux.lose(id, loss, now),
            (_, None) => self.desk.mux.close(id),
        };
        self.route();
    }

    /// Brings what is known of the pane's processes up to date.
    pub fn look_at_processes(&mut self, id: PaneId) {
        let Some(old) = self.desk.programs.look(id, &mut self.agenda) else { return };
        let Some(new) = self.desk.programs.foreground(id) else { return };
        self.desk.agents.follow(id, &old, new);
        self.typing.follow(id, &old, new, &mut self.agenda);
        self.agenda.post(News::PaneChanged(id));
        inband::follow_speakers(self, id);
    }

    pub(crate) fn look_at_folder(&mut self, id: PaneId) {
        self.look_at_processes(id);
        if let Some(folder) = self.desk.programs.working_folder(id) {
            let _ = self.desk.mux.set_folder(id, folder);
        }
    }

    pub(super) fn keep_up_with(&mut self, id: PaneId) {
        self.look_at_folder(id);
        if !self.desk.agents.box_is_known(id) && self.desk.pane(id).is_some_and(|pane| pane.prompt_box().is_some()) {
            self.desk.agents.note_box(id);
        }
        let is_quiet = self.desk.programs.is_quiet(id, self.now());
        let reason = if is_quiet && self.desk.mux.compress_history(id) == Ok(true) {
            Some(UpkeepReason::HistoryToCompress)
        } else {
            inband::is_asking(self, id).then_some(UpkeepReason::RequestWaiting)
        };
        self.desk.programs.plan_upkeep(id, reason, &mut self.agenda);
    }

    /// Ends all that hung on the pane's program, and hangs up on it if it still runs.
    pub(crate) fn release_program(&mut self, id: PaneId) {
        ways::end_guests_in(self, id);
        self.ways.forget_pane(id, &mut self.agenda);
        self.typing.end(id, &mut self.agenda);
        self.desk.agents.forget_pane(id);
        self.agenda.emit(Effect::Close(id));
    }
}
