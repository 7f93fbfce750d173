//! The user's own keys and pastes.

use super::Typing;
use super::record::Stroke;
use crate::agenda::{Agenda, News};
use crate::{PaneInfo, Writer};
use postern_trust::{PaneId, Time, TypingSpell};
use postern_vt::Terminal;
use postern_vt::input::{Key, Phase, encode_key, encode_paste};

/// One thing that the user enters.
#[derive(Clone, Copy)]
pub(crate) enum Entry<'a> {
    Key(&'a Key),
    Paste(&'a str),
}

impl Entry<'_> {
    fn strokes(self, terminal: &Terminal) -> Vec<Stroke> {
        match self {
            Self::Key(key) if key.phase == Phase::Release || key.code.is_modifier() => Vec::new(),
            Self::Key(key) => vec![key.into()],
            Self::Paste(text) if !terminal.modes().bracketed_paste => Stroke::of_plain_paste(text),
            Self::Paste(text) => vec![Stroke::Text(text.into())],
        }
    }

    pub fn ends_line(self, terminal: &Terminal) -> bool {
        self.strokes(terminal).contains(&Stroke::Enter)
    }
}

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

impl Typing {
    /// If the entry ends a line, the pane's processes must just have been looked at.
    pub fn user_enters(&mut self, pane: PaneInfo<'_>, entry: Entry<'_>, agenda: &mut Agenda) {
        let now = agenda.now();
        for stroke in entry.strokes(pane.terminal()) {
            self.last_user_key = Some(now);
            match stroke {
                Stroke::Enter | Stroke::Interrupt | Stroke::EndOfInput => self.note_user_paused(),
                Stroke::Text(_) | Stroke::Erase | Stroke::Escape | Stroke::Other => self.note_user_busy(now),
            }
            // Keys that answer a dialog of the agent's do not reach its box.
            let answers_dialog = pane.is_blocked() && pane.agent().is_some();
            let record = &mut self.input(pane.id()).record;
            if !answers_dialog && let Some(author) = record.note_user(&stroke, || cursor_line(pane.terminal()), now) {
                record.change_author(author, &pane.foreground().processes);
            }
        }
        let bytes = match entry {
            Entry::Key(key) => encode_key(key, pane.terminal().modes()),
            Entry::Paste(text) => encode_paste(text, pane.terminal().modes()),
        };
        Self::user_sends(pane.id(), bytes, agenda);
    }

    /// Input that is already encoded for the pane.
    pub fn user_sends(pane: PaneId, bytes: Vec<u8>, agenda: &mut Agenda) {
        agenda.post(News::Input { pane, may_start_program: bytes.ends_with(b"\r") });
        agenda.write(pane, bytes, Writer::User);
    }

    pub fn note_user_busy(&mut self, now: Time) {
        self.spell.note(now);
    }

    pub fn note_user_paused(&mut self) {
        self.spell = TypingSpell::default();
    }

    pub fn user_is_typing(&self, now: Time) -> bool {
        self.spell.until(now).is_some()
    }

    /// In any pane.
    pub fn last_user_key(&self) -> Option<Time> {
        self.last_user_key
    }

    /// Whether the user has begun a line there and not entered it, however long ago.
    pub fn user_is_mid_line(&self, pane: PaneId) -> bool {
        self.panes.get(&pane).is_some_and(|input| input.record.user_is_mid_line())
    }
}
