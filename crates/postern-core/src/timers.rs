//! Work for later, on the time that the host is given.

use crate::Host;
use postern_trust::Time;
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TimerId(Time, u64);

type Action = Box<dyn FnOnce(&mut Host)>;

#[derive(Default)]
pub(crate) struct Timers {
    due: BTreeMap<TimerId, Action>,
    count: u64,
}

impl TimerId {
    pub fn is_due(self, now: Time) -> bool {
        self.0 <= now
    }
}

impl Timers {
    pub fn cancel(&mut self, timer: Option<TimerId>) {
        timer.map(|timer| self.due.remove(&timer));
    }
}

impl Host {
    pub(crate) fn after(&mut self, delay: Time, action: impl FnOnce(&mut Host) + 'static) -> TimerId {
        self.timers.count += 1;
        let id = TimerId(self.now + delay, self.timers.count);
        self.timers.due.insert(id, Box::new(action));
        id
    }

    /// Sets the time, which is the only way that the host learns it, and runs what has come due.
    pub fn advance(&mut self, now: Time) {
        self.now = now;
        let set_before = self.timers.count;
        while let Some(timer) =
            self.timers.due.first_entry().filter(|timer| timer.key().is_due(now) && timer.key().1 <= set_before)
        {
            timer.remove()(self);
        }
    }

    /// When [`Host::advance`] next has work. `None` when all is idle.
    pub fn next_deadline(&self) -> Option<Time> {
        self.timers.due.keys().next().map(|timer| timer.0)
    }
}
