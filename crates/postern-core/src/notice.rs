//! Short messages for the status row.

use crate::Host;
use crate::timers::TimerId;
use postern_plugin::tree::Tone;
use postern_trust::{Throttle, Time, cut, visible};
use std::collections::{HashMap, VecDeque};

const KEPT: usize = 200;
pub(crate) const NOTICE_INTERVAL: Time = Time::from_millis(700);

/// Both texts are safe to show.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notice {
    pub source: String,
    pub text: String,
    pub tone: Tone,
}

#[derive(Default)]
pub(crate) struct Notices {
    all: VecDeque<Notice>,
    showing: Option<TimerId>,
    throttles: HashMap<String, Throttle>,
    activity: Option<(String, TimerId)>,
}

impl Host {
    /// An empty `source` is Postern itself.
    pub fn notify(&mut self, source: &str, text: &str, tone: Tone) {
        if self.notices.all.len() == KEPT {
            self.notices.all.pop_front();
        }
        self.notices.all.push_back(Notice { source: visible(cut(source, 80)), text: visible(cut(text, 300)), tone });
        self.timers.cancel(self.notices.showing);
        let seconds = if tone == Tone::Error { 20 } else { 6 };
        self.notices.showing = Some(self.after(Time::from_secs(seconds), Self::dismiss_notice));
        self.changed();
    }

    /// Lets one thing by this name through per 700 ms. A new token or connection has the same name, so gains nothing.
    pub(crate) fn admits(&mut self, sender: String) -> bool {
        self.notices.throttles.retain(|_, throttle| throttle.next() > self.now);
        self.notices.throttles.entry(sender).or_default().admit(self.now, NOTICE_INTERVAL)
    }

    pub fn dismiss_notice(&mut self) {
        if self.notices.showing.is_some() {
            self.timers.cancel(self.notices.showing.take());
            self.changed();
        }
    }

    pub fn notice(&self) -> Option<&Notice> {
        self.notices.showing.and(self.notices.all.back())
    }

    /// Oldest first.
    pub fn notices(&self) -> impl DoubleEndedIterator<Item = &Notice> {
        self.notices.all.iter()
    }

    /// Who has just read or typed, and where.
    pub fn activity(&self) -> Option<&str> {
        self.notices.activity.as_ref().map(|(text, _)| text.as_str())
    }

    pub(crate) fn show_activity(&mut self, text: String) {
        if self.activity() != Some(&text) {
            self.changed();
        }
        self.timers.cancel(self.notices.activity.take().map(|(_, timer)| timer));
        let timer = self.after(Time::from_secs(3), |host| {
            host.notices.activity = None;
            host.changed();
        });
        self.notices.activity = Some((text, timer));
    }
}
