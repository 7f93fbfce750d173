//! The end of a pane's program, and of the pane.

use super::lost::Loss;
use super::pane::{Ending, Pane};
use super::processes::Foreground;
use crate::typing::LastInput;
use crate::{Effect, Host};
use postern_plugin::tree::Tone;
use postern_trust::{PaneId, Time};

/// How a pane's program ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Code(i32),
    Signal(i32),
}

impl Exit {
    /// As shells report it.
    fn code(self) -> i32 {
        match self {
            Self::Code(code) => code,
            Self::Signal(number) => 128 + number,
        }
    }
}

/// `None` if the pane was closed on purpose.
fn loss_of(pane: &Pane, exit: Exit, now: Time) -> Option<Loss> {
    let processes = &pane.foreground.processes;
    let root = processes.all.iter().find(|process| process.id.pid == processes.root);
    let was_shell = pane.ending == Ending::Close || root.is_some_and(|root| root.is_interactive_shell());
    match (pane.input.last_input(now), exit) {
        (LastInput::Farewell, Exit::Code(_)) => None,
        (LastInput::None, Exit::Signal(_)) => Some(Loss::Unexplained),
        (LastInput::None, Exit::Code(_)) if was_shell => Some(Loss::Unexplained),
        _ => Some(Loss::Expected),
    }
}

impl Host {
    pub fn pane_exited(&mut self, id: PaneId, exit: Exit) {
        let Some(pane) = self.panes.get_mut(&id) else { return };
        let loss = loss_of(pane, exit, self.now);
        let code = exit.code();
        let ending = std::mem::replace(&mut pane.ending, Ending::Ended(code));
        if ending == Ending::Keep {
            return self.keep_ended_pane(id);
        }
        if ending == Ending::Report && code != 0 {
            let text = pane.terminal.text(0);
            let last_words = text.lines().next_back().map_or(String::new(), |line| format!(": {line}"));
            self.notify(&format!("pane {}", id.0), &format!("exited with code {code}{last_words}"), Tone::Warning);
        }
        match loss {
            Some(loss) => self.lose_pane(id, loss),
            None => self.close_pane(id),
        }
    }

    fn keep_ended_pane(&mut self, id: PaneId) {
        let Some(pane) = self.panes.get_mut(&id) else { return };
        pane.foreground = Foreground::named(pane.program_name().to_owned());
        pane.tracker = Default::default();
        // The mouse is the user's again, and there is no cursor.
        pane.terminal.feed(b"\x18\x1b[?9;25;1000;1002;1003;2026l");
        self.withdraw(|dialog| dialog.pane() == Some(id));
        self.end_guests_in(id);
        self.mark_unseen(id);
        self.effects.push(Effect::Close(id));
        self.release(id);
        self.changed();
    }

    /// Hangs up on its program, if that still runs.
    pub fn close_pane(&mut self, id: PaneId) {
        self.leave_tab(id);
        self.release(id);
        let Some(pane) = self.panes.remove(&id) else { return };
        self.timers.cancel(pane.upkeep);
        self.effects.push(Effect::Close(id));
        if self.panes.is_empty() {
            self.save_layout();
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
        let waiters = std::mem::take(&mut pane.waiters);
        self.release_waiters(id, waiters);
        self.end_deliveries(id);
    }
}
