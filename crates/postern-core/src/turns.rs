//! The order in which the server's loop reads from those that are ready, and how long it waits when none is.
//!
//! The aim is that a key and its echo are never behind other panes' output, and that no source is starved.

use postern_trust::Time;
use std::collections::VecDeque;

/// After this long a turn ends, and the loop looks for keys again.
const TURN_LIMIT: Time = Time::from_micros(300);
/// For this long after a key, other panes are left unread, so that the processors are free for its echo.
const ECHO: Time = Time::from_millis(1);
/// After this much output with no gap, the loop pauses whenever it has caught up. Otherwise each of the program's
/// writes has to wake it, which costs the program about a third of its speed.
const FLOOD: usize = 32 << 10;
const FLOOD_PAUSE: Time = Time::from_micros(50);
/// A wait of this length is a gap.
const GAP: Time = Time::from_micros(500);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SourceKind {
    Keys,
    FocusedPane,
    OtherPane,
    Other,
}

pub struct Turns<S> {
    /// For the next turn, oldest first.
    ready: VecDeque<S>,
    /// What is left of this turn.
    turn: VecDeque<(S, SourceKind)>,
    /// `None` until the turn has served someone.
    turn_ends: Option<Time>,
    /// Panes that wait for the echo.
    deferred: Vec<S>,
    echo_until: Time,
    /// How much the panes have printed since the last gap.
    flood: usize,
}

impl<S> Default for Turns<S> {
    fn default() -> Self {
        Self {
            ready: VecDeque::new(),
            turn: VecDeque::new(),
            turn_ends: None,
            deferred: Vec::new(),
            echo_until: Time::ZERO,
            flood: 0,
        }
    }
}

impl<S: Copy + PartialEq> Turns<S> {
    /// It has something to read, or may have more.
    pub fn mark_ready(&mut self, source: S) {
        if !self.ready.contains(&source) && !self.deferred.contains(&source) {
            self.ready.push_back(source);
        }
    }

    pub fn note_key(&mut self, now: Time) {
        if now >= self.echo_until {
            self.echo_until = now + ECHO;
        }
    }

    pub fn note_output(&mut self, bytes: usize) {
        self.flood += bytes;
    }

    /// The loop has waited this long for anything to be ready.
    pub fn note_wait(&mut self, waited: Time) {
        if waited > GAP {
            self.flood = 0;
        }
    }

    /// How long to wait for keys alone, before looking at everything.
    pub fn pause(&self, now: Time) -> Option<Time> {
        (self.ready.is_empty() && self.flood > FLOOD && now >= self.echo_until).then_some(FLOOD_PAUSE)
    }

    /// How long to wait for anything to be ready. `None` is for ever. `deadline` is asked for only if it matters.
    pub fn timeout(&self, now: Time, deadline: impl FnOnce() -> Option<Time>) -> Option<Time> {
        if !self.ready.is_empty() {
            return Some(Time::ZERO);
        }
        let echo = (!self.deferred.is_empty()).then_some(self.echo_until);
        deadline().into_iter().chain(echo).min().map(|due| due.saturating_sub(now))
    }

    /// The user's keys go first, and then the pane that answers them. The rest keep their order.
    pub fn begin(&mut self, now: Time, kind_of: impl Fn(S) -> SourceKind) {
        // A pane that has waited for one echo does not wait for the next, or steady keys would starve it.
        let after_waiting = if now < self.echo_until { SourceKind::OtherPane } else { SourceKind::Other };
        for source in self.deferred.drain(..) {
            let kind = kind_of(source);
            self.turn.push_back((source, if kind == SourceKind::OtherPane { after_waiting } else { kind }));
        }
        self.turn.extend(self.ready.drain(..).map(|source| (source, kind_of(source))));
        self.turn
            .make_contiguous()
            .sort_by_key(|(_, kind)| (*kind != SourceKind::Keys, *kind != SourceKind::FocusedPane));
        self.turn_ends = None;
    }

    /// `None` ends the turn. Those that it did not reach come first in the next.
    pub fn next(&mut self, now: Time) -> Option<(S, SourceKind)> {
        let is_over = self.turn_ends.is_some_and(|ends| now > ends);
        while !is_over && let Some((source, kind)) = self.turn.pop_front() {
            if kind == SourceKind::OtherPane && now < self.echo_until {
                self.deferred.push(source);
            } else {
                self.turn_ends.get_or_insert(now + TURN_LIMIT);
                return Some((source, kind));
            }
        }
        while let Some((source, _)) = self.turn.pop_back() {
            self.ready.retain(|other| *other != source);
            self.ready.push_front(source);
        }
        None
    }

    pub fn has_more_in_turn(&self) -> bool {
        !self.turn.is_empty()
    }
}
