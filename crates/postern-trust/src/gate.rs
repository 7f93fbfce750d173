//! The timing that keeps typing from being taken as consent.

use crate::Time;

const TYPING_PAUSE: Time = Time::from_secs(1);
const DEAF_FOR: Time = Time::from_millis(400);

/// Whether the user is in the middle of typing, in which case a dialog waits.
#[derive(Clone, Copy, Debug, Default)]
pub struct TypingSpell {
    until: Time,
}

impl TypingSpell {
    /// For every key but Enter, and for pastes.
    pub fn note(&mut self, now: Time) {
        self.until = now + TYPING_PAUSE;
    }

    /// When the typing counts as over, if that is still to come.
    pub fn until(self, now: Time) -> Option<Time> {
        (now < self.until).then_some(self.until)
    }
}

/// Whether an open dialog takes answers yet.
#[derive(Clone, Copy, Debug, Default)]
pub struct ConsentGate {
    opens: Option<Time>,
}

impl ConsentGate {
    /// The dialog has reached the user's terminal. Later calls change nothing.
    pub fn shown(&mut self, now: Time) {
        self.opens.get_or_insert(now + DEAF_FOR);
    }

    /// The user is typing text at the dialog, so has not seen it.
    pub fn restart(&mut self, now: Time) {
        self.opens = self.opens.map(|_| now + DEAF_FOR);
    }

    pub fn is_open(self, now: Time) -> bool {
        self.opens.is_some_and(|opens| now >= opens)
    }

    /// When it will open, if that is still to come.
    pub fn opens(self, now: Time) -> Option<Time> {
        self.opens.filter(|opens| now < *opens)
    }
}
