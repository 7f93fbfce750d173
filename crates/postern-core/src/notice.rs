//! Short messages for the status row.

use crate::Host;
use crate::log::Log;
use crate::timers::TimerId;
use postern_plugin::tree::Tone;
use postern_trust::{Throttle, Time, cut, visible};
use std::collections::HashMap;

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
    all: Log,
    showing: Option<(Notice, TimerId)>,
    throttles: HashMap<String, Throttle>,
    activity: Option<(String, TimerId)>,
}

fn shortened(text: &str) -> String {
    let kept = cut(text, 300);
    if kept.len() < text.len() { format!("{kept}…") } else { text.into() }
}

impl Host {
    /// An empty `source` is Postern itself.
    pub fn notify(&mut self, source: &str, text: &str, tone: Tone) {
        let notice = Notice { source: visible(cut(source, 80)), text: visible(&shortened(text)), tone };
        self.notices.all.keep(format!(
            "{}: {}",
            if source.is_empty() { "Postern" } else { &notice.source },
            notice.text
        ));
        self.dismiss_notice();
        let seconds = if tone == Tone::Error { 20 } else { 6 };
        self.notices.showing = Some((notice, self.after(Time::from_secs(seconds), Self::dismiss_notice)));
        self.changed();
    }

    /// Lets one thing by this name through per 700 ms. A new token or connection has the same name, so gains nothing.
    pub(crate) fn admits(&mut self, sender: String) -> bool {
        self.notices.throttles.retain(|_, throttle| throttle.next() > self.now);
        self.notices.throttles.entry(sender).or_default().admit(self.now, NOTICE_INTERVAL)
    }

    pub fn dismiss_notice(&mut self) {
        if let Some((_, timer)) = self.notices.showing.take() {
            self.timers.cancel(Some(timer));
            self.changed();
        }
    }

    pub fn notice(&self) -> Option<&Notice> {
        self.notices.showing.as_ref().map(|(notice, _)| notice)
    }

    /// Each after its source, oldest first.
    pub fn notices(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.notices.all.lines()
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
