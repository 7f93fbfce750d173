//! The user's own keys and pastes.

use super::record::Stroke;
use crate::{Host, Writer};
use postern_trust::{PaneId, Process};
use postern_vt::Terminal;
use postern_vt::input::{Key, Phase, encode_key, encode_paste};

/// The whole of the line that the cursor is on, however many rows it takes.
fn cursor_line(terminal: &Terminal) -> String {
    let mut first = usize::from(terminal.cursor().y);
    while first > 0 && terminal.row(first - 1).wrapped {
        first -= 1;
    }
    let mut line = String::new();
    for row in (first..terminal.size().rows.into()).map(|y| terminal.row(y)) {
        row.push_text(0..usize::MAX, &mut line);
        if !row.wrapped {
            break;
        }
    }
    line
}

impl Host {
    /// To the pane, or in a synchronized tab to all its panes.
    pub fn user_key(&mut self, focused: PaneId, key: &Key) {
        let is_press = key.phase != Phase::Release && !key.code.is_modifier();
        for id in self.panes_typed_in_with(focused) {
            let Some(pane) = self.pane(id) else { continue };
            let bytes = encode_key(key, pane.terminal.modes());
            if is_press {
                self.note_user_stroke(id, &Stroke::from(key));
            }
            self.user_bytes(id, bytes);
        }
    }

    pub fn user_paste(&mut self, focused: PaneId, text: &str) {
        for id in self.panes_typed_in_with(focused) {
            let Some(pane) = self.pane(id) else { continue };
            let bytes = encode_paste(text, pane.terminal.modes());
            let takes_pastes = pane.terminal.modes().bracketed_paste;
            for stroke in if takes_pastes { vec![Stroke::Text(text.into())] } else { Stroke::of_plain_paste(text) } {
                self.note_user_stroke(id, &stroke);
            }
            self.user_bytes(id, bytes);
        }
    }

    /// Input that is already encoded for the pane, such as the mouse's.
    pub fn user_bytes(&mut self, id: PaneId, bytes: Vec<u8>) {
        self.note_activity(id, bytes.ends_with(b"\r"));
        self.write(id, bytes, Writer::User);
    }

    /// A pane that a program has put in a synchronized tab gets no keys until the user has been there.
    fn panes_typed_in_with(&self, focused: PaneId) -> Vec<PaneId> {
        let Some(tab) = self.tab_of(focused).filter(|tab| tab.synchronized) else { return vec![focused] };
        let is_chosen = |id: &PaneId| *id == focused || self.pane(*id).is_some_and(|pane| pane.is_users_choice());
        tab.panes().into_iter().filter(is_chosen).collect()
    }

    fn note_user_stroke(&mut self, id: PaneId, stroke: &Stroke) {
        self.note_user_typing(stroke);
        let Some(pane) = self.panes.get_mut(&id) else { return };
        // These answer a dialog of the agent's, and do not reach its box.
        if pane.is_blocked() && pane.agent().is_some() {
            return;
        }
        if let Some(author) = pane.input.note_user(stroke, || cursor_line(&pane.terminal), self.now) {
            self.look_at_processes(id);
            if let Some(pane) = self.panes.get_mut(&id) {
                pane.input.change_author(author, &pane.foreground.processes);
            }
        }
        // A shell has no dialog, so if it takes Enter, a report of one was only text that it printed.
        if let Some(pane) = self.panes.get_mut(&id)
            && *stroke == Stroke::Enter
            && pane.is_blocked()
            && pane.tool() == "shell"
            && pane.foreground.processes.foreground().all(Process::is_shell)
        {
            pane.tracker = Default::default();
            self.changed();
        }
    }
}
