//! The end of a pane's program, and of the pane.

use super::pane::Ending;
use super::processes::Foreground;
use crate::{Effect, Host};
use postern_plugin::tree::Tone;
use postern_trust::{PaneId, Time};

impl Host {
    pub fn pane_exited(&mut self, id: PaneId, code: i32) {
        let Some(pane) = self.panes.get_mut(&id) else { return };
        let (ending, name) = (std::mem::replace(&mut pane.ending, Ending::Ended(code)), pane.program_name().to_owned());
        let just_typed_in = pane.last_typed.is_some_and(|time| self.now < time + Time::from_secs(2));
        if ending == Ending::Report && code != 0 {
            let text = pane.terminal.text(0);
            let last_words = text.lines().next_back().map_or(String::new(), |line| format!(": {line}"));
            self.notify(&format!("pane {}", id.0), &format!("exited with code {code}{last_words}"), Tone::Warning);
        } else if ending == Ending::Keep {
            (pane.foreground, pane.tracker) = (Foreground::named(name), Default::default());
            // The mouse is the user's again, and there is no cursor.
            pane.terminal.feed(b"\x18\x1b[?9;25;1000;1002;1003;2026l");
            self.withdraw(|dialog| dialog.pane() == Some(id));
            self.end_guests_in(id);
            self.mark_unseen(id);
            self.effects.push(Effect::Close(id));
            self.release(id);
            return self.changed();
        }
        // By SIGHUP, SIGKILL or SIGTERM. zsh answers a hang-up with code 1, and any shell's `exit` may give these.
        if !just_typed_in && (matches!(code, 129 | 137 | 143) || (code, &*name) == (1, "zsh")) {
            self.save_layout_at_end();
            self.workspaces.losing_panes = true;
        }
        self.close_pane(id);
    }

    /// Hangs up on its program, if that still runs.
    pub fn close_pane(&mut self, id: PaneId) {
        self.remove_pane(id);
        if self.panes.is_empty() {
            self.save_layout_at_end();
        }
    }

    /// Panes that could not start leave the saved layout as it was, if they were all that there was.
    pub(super) fn remove_pane(&mut self, id: PaneId) {
        self.leave_tab(id);
        self.release(id);
        let Some(pane) = self.panes.remove(&id) else { return };
        self.timers.cancel(pane.upkeep);
        self.effects.push(Effect::Close(id));
        if self.panes.is_empty() {
            self.timers.cancel(self.workspaces.save.take());
            self.effects.push(Effect::Exit);
        }
    }

    /// Takes a pane out of its tab. Its requests and tokens end, and a tab left empty ends with its grants.
    pub(super) fn leave_tab(&mut self, id: PaneId) {
        let Some((index, position)) = self.locate(id) else { return };
        self.withdraw(|dialog| dialog.pane() == Some(id));
        self.end_guests_in(id);
        let workspace = &mut self.workspaces.all[index];
        let tab = &mut workspace.tabs[position];
        if let Some(layout) = tab.layout.without(&id) {
            (tab.layout, tab.zoomed) = (layout, false);
            tab.recent.retain(|pane| *pane != id);
            return self.fit_tab(index, position);
        }
        let closed = workspace.remove(position, self.settings.renumber_tabs).id;
        self.workspaces.all.retain(|workspace| !workspace.tabs.is_empty());
        self.broker.close_tab(closed);
        self.layout_changed();
    }

    /// Answers the calls that were waiting for its program.
    fn release(&mut self, id: PaneId) {
        let Some(pane) = self.panes.get_mut(&id) else { return };
        let (waiters, deliveries) = (std::mem::take(&mut pane.waiters), std::mem::take(&mut pane.deliveries));
        self.release_waiters(id, waiters);
        deliveries.into_iter().for_each(|queued| self.end_delivery(id, queued));
    }
}
