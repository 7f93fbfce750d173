//! What is typed in panes, by the user and for callers, and the record of who typed it.
//!
//! | Module | Job |
//! |---|---|
//! | `user` | The user's keys and pastes |
//! | `queue` | A caller's text, which waits its turn so that two prompts never merge |
//! | `delivery` | Deciding each step of one such text, Enter included |
//! | `record` | Who typed what in one pane |

mod delivery;
mod outcome;
mod queue;
mod record;
mod user;

pub(crate) use delivery::{Keying, Purpose};
pub(crate) use outcome::{Hindrance, Outcome, Progress};
pub(crate) use queue::{AfterTyping, Order};
pub(crate) use record::{Author, LastInput};
pub(crate) use user::Entry;

use crate::Writer;
use crate::agenda::{Agenda, News, TimerId};
use crate::programs::Foreground;
use postern_trust::{PaneId, PromptJob, Time, TypingSpell};
use record::InputRecord;
use std::collections::{HashMap, VecDeque};

#[derive(Default)]
struct PaneInput {
    record: InputRecord,
    /// Oldest first.
    queue: VecDeque<queue::Queued>,
    next_step: Option<TimerId>,
    /// The host behind the relay has typed text that the relay may not have read.
    typed_from_afar: bool,
}

#[derive(Default)]
pub(crate) struct Typing {
    panes: HashMap<PaneId, PaneInput>,
    spell: TypingSpell,
    last_user_key: Option<Time>,
}

/// Line ends become LF, and control characters other than LF and tab go.
pub(crate) fn clean(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n").replace(|ch: char| ch.is_control() && ch != '\n' && ch != '\t', "")
}

impl Typing {
    fn input(&mut self, pane: PaneId) -> &mut PaneInput {
        self.panes.entry(pane).or_default()
    }

    pub fn author_of(&self, pane: PaneId, job: &PromptJob) -> Author {
        self.panes.get(&pane).map_or(Author::StartUp, |input| input.record.author_of(job))
    }

    pub fn last_input(&self, pane: PaneId, now: Time) -> LastInput {
        self.panes.get(&pane).map_or(LastInput::None, |input| input.record.last_input(now))
    }

    /// The pane's program has changed or reported, so an Enter before now did submit.
    pub fn note_reaction(&mut self, pane: PaneId) {
        self.input(pane).record.note_reaction();
    }

    pub fn follow(&mut self, pane: PaneId, old: &Foreground, new: &Foreground, agenda: &mut Agenda) {
        let input = self.input(pane);
        if new.group != old.group {
            input.record.note_reaction();
        }
        // What a relay left unread is now on the local shell's line. Ctrl-U takes it off.
        if new.relay != old.relay && std::mem::take(&mut input.typed_from_afar) {
            agenda.write(pane, b"\x15".into(), Writer::User);
        }
    }

    /// The pane's program has ended, so nothing more can be typed.
    pub fn end(&mut self, pane: PaneId, agenda: &mut Agenda) {
        let Some(input) = self.panes.remove(&pane) else { return };
        agenda.cancel(input.next_step);
        for queued in input.queue {
            let outcome = queued.delivery.stopped_by(Hindrance::ProgramEnded);
            agenda.post(News::TypingEnded(pane, queued.order.then, outcome));
        }
    }
}
