//! Rate limits and the link guard.

use crate::Time;

/// Counts messages in fixed one-second windows.
#[derive(Clone, Copy, Debug, Default)]
pub struct MessageWindow {
    ends: Time,
    count: u32,
}

impl MessageWindow {
    /// More than this many messages in a second make a plugin a runaway.
    pub const LIMIT: u32 = 240;

    /// Counts one, and returns how many this window has seen.
    pub fn count(&mut self, now: Time) -> u32 {
        if now >= self.ends {
            *self = Self { ends: now + Time::from_secs(1), count: 0 };
        }
        self.count += 1;
        self.count
    }
}

/// Lets one thing through per interval.
#[derive(Clone, Copy, Debug, Default)]
pub struct Throttle {
    next: Time,
}

impl Throttle {
    pub fn admit(&mut self, now: Time, interval: Time) -> bool {
        let admitted = now >= self.next;
        if admitted {
            self.next = now + interval;
        }
        admitted
    }

    pub fn next(self) -> Time {
        self.next
    }
}

/// Distrusts a plugin for a minute after a link reaches it. Nothing lifts it early.
#[derive(Clone, Copy, Debug, Default)]
pub struct LinkGuard {
    until: Time,
}

impl LinkGuard {
    pub const LASTS: Time = Time::from_secs(60);

    /// For a link that arrived `age` ago.
    pub fn arm(&mut self, now: Time, age: Time) {
        self.until = self.until.max(now + Self::LASTS.saturating_sub(age));
    }

    pub fn is_armed(self, now: Time) -> bool {
        now < self.until
    }
}
