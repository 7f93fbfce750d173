//! What the programs in panes do: start, print, change and end.

use super::Host;
use crate::agenda::News;
use crate::launch::{self, AfterStart, Launch};
use crate::programs::{Ending, UpkeepReason};
use crate::ways::inband;
use crate::{Confining, Effect, Exit, FolderFailure, StartError, Started, covering, fault_point, output, ways};
use postern_confine::Want;
use postern_mux::SavedLayout;
use postern_plugin::rpc::Error;
use postern_plugin::tree::Tone;
use postern_trust::{Confinement, PaneId, Permission};
use std::panic::{AssertUnwindSafe, catch_unwind};

impl Host {
    /// Starts a shell in each pane of a saved layout.
    pub fn restore(&mut self, saved: &SavedLayout) {
        for pane in self.desk.mux.restore(saved) {
            let folder = self.mux().pane(pane).map(|pane| pane.folder().to_owned()).unwrap_or_default();
            let confinement = self.mux().pane(pane).ok().and_then(|pane| pane.confinement().cloned());
            let confining = confinement.map(|confinement| Confining { confinement, ..Confining::default() });
            let launch = Launch { folder, if_folder_fails: FolderFailure::StartAtHome, confining, ..Launch::default() };
            launch::start(self, pane, launch, AfterStart::Restore);
        }
        self.route();
    }

    pub fn pane_started(&mut self, pane: PaneId, started: Result<Started, StartError>) {
        launch::started(self, pane, started);
        self.route();
    }

    /// The pane's warden has settled what it is held to.
    pub fn pane_confined(&mut self, pane: PaneId, confinement: Confinement) {
        self.confined.begin(pane, confinement.project.clone().unwrap_or_default(), &mut self.consent, &mut self.agenda);
        self.desk.programs.settle_confinement(pane, confinement.clone());
        let _ = self.desk.mux.set_confinement(pane, Some(confinement));
        self.route();
    }

    /// A call of this program, in a confined pane, waits for the user.
    pub fn pane_wants(&mut self, pane: PaneId, program: String, want: Want) {
        self.confined.wants(pane, program, want, &mut self.consent, &mut self.agenda);
        self.route();
    }

    pub fn pane_withdraws(&mut self, pane: PaneId, permission: &Permission) {
        self.confined.withdraws(pane, permission, &mut self.consent, &mut self.agenda);
        self.route();
    }

    /// For what no answer could have allowed.
    pub fn pane_was_refused(&mut self, pane: PaneId, program: &str, permission: &Permission) {
        self.confined.refused(pane, program, permission, &mut self.agenda);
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
        if covering::uncover(self, id, Ok(serde_json::json!({"paneId": id, "exitCode": exit.code()}))) {
            return self.route();
        }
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
        if let Some(call) = self.desk.programs.uncover(id, &mut self.agenda) {
            crate::command::answer(self, call, Err(Error::unavailable("the pane was closed")));
        }
        self.confined.end(id, &mut self.consent, &mut self.agenda);
        ways::end_guests_in(self, id);
        self.ways.forget_pane(id, &mut self.agenda);
        self.typing.end(id, &mut self.agenda);
        self.desk.agents.forget_pane(id);
        self.agenda.emit(Effect::Close(id));
    }
}
