//! A list of turns that can grow and be taken back, whichever agent wrote it.

use postern_trust::cut;
use std::collections::VecDeque;

/// Older turns are only counted.
pub(super) const TURNS_KEPT: usize = 2000;
const TURN_CHARS: usize = 20_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    User,
    Assistant,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Assistant => "assistant",
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Turn {
    role: Role,
    text: String,
    truncated: bool,
}

impl Turn {
    pub fn role(&self) -> Role {
        self.role
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn is_truncated(&self) -> bool {
        self.truncated
    }

    /// Adds at most `limit` characters of `text`, and no more than the turn has room for.
    fn append(&mut self, text: &str, limit: usize) {
        let room = TURN_CHARS - self.text.chars().count();
        let kept = cut(text, limit.min(room));
        self.text.push_str(kept);
        self.truncated |= kept.len() < text.len();
    }
}

/// How far a conversation had come, so that it can be taken back there.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mark {
    count: usize,
    last_turn_bytes: usize,
    last_turn_truncated: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Conversation {
    turns: VecDeque<Turn>,
    /// How many turns came before those that are kept.
    dropped: usize,
}

impl Conversation {
    pub fn count(&self) -> usize {
        self.dropped + self.turns.len()
    }

    pub fn newest_first(&self) -> impl Iterator<Item = &Turn> {
        self.turns.iter().rev()
    }

    /// Begins a turn, unless `text` is empty.
    pub fn push(&mut self, role: Role, text: &str) {
        self.push_at_most(role, text, TURN_CHARS);
    }

    /// Adds at most `limit` characters to the assistant's turn on a new line, or begins that turn with them.
    pub fn continue_answer(&mut self, text: &str, limit: usize) {
        match self.turns.back_mut() {
            Some(turn) if turn.role == Role::Assistant && !text.is_empty() => {
                turn.append("\n", 1);
                turn.append(text, limit);
            }
            _ => self.push_at_most(Role::Assistant, text, limit),
        }
    }

    fn push_at_most(&mut self, role: Role, text: &str, limit: usize) {
        if text.is_empty() {
            return;
        }
        if self.turns.len() == TURNS_KEPT {
            self.turns.pop_front();
            self.dropped += 1;
        }
        let mut turn = Turn { role, text: String::new(), truncated: false };
        turn.append(text, limit);
        self.turns.push_back(turn);
    }

    pub fn mark(&self) -> Mark {
        let last = self.turns.back();
        Mark {
            count: self.count(),
            last_turn_bytes: last.map_or(0, |turn| turn.text.len()),
            last_turn_truncated: last.is_some_and(|turn| turn.truncated),
        }
    }

    /// Undoes all that was added since `mark`, which must not itself have been undone.
    pub fn return_to(&mut self, mark: Mark) {
        self.dropped = self.dropped.min(mark.count);
        self.turns.truncate(mark.count - self.dropped);
        if let Some(turn) = self.turns.back_mut() {
            turn.text.truncate(mark.last_turn_bytes);
            turn.truncated = mark.last_turn_truncated;
        }
    }

    /// Undoes the last `prompts` turns of the user's, with their answers.
    pub fn undo_prompts(&mut self, mut prompts: u64) {
        while prompts > 0
            && let Some(turn) = self.turns.pop_back()
        {
            if turn.role == Role::User {
                prompts -= 1;
            }
        }
    }
}
