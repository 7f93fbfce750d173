//! What each view shows besides its panes: notices, a plugin's panel, and what its client has been asked to do.

use crate::CallerId;
use crate::agenda::{Agenda, Timer, TimerId};
use crate::log::Log;
use postern_mux::ViewId;
use postern_plugin::tree::Tone;
use postern_trust::{PaneId, Principal, Time, cut, visible};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

pub(crate) const NOTICE_CHARS: usize = 300;
/// How many requests wait for a client. It takes them in every turn.
const REQUEST_LIMIT: usize = 256;

/// Both texts are safe to show.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notice {
    /// Empty for Postern itself.
    pub source: String,
    pub text: String,
    pub tone: Tone,
}

impl Notice {
    pub(crate) fn new(source: &str, text: &str, tone: Tone) -> Self {
        let kept = cut(text, NOTICE_CHARS);
        let ending = if kept.len() < text.len() { "…" } else { "" };
        Self { source: visible(cut(source, 80)), text: visible(kept) + ending, tone }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Audience {
    Everyone,
    One(ViewId),
}

/// What an attached client has said of itself.
#[derive(Clone, Debug, Default)]
pub struct Client {
    pub pid: i32,
    pub tty: String,
    pub term: String,
}

/// Something of Postern's own that takes the keyboard.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Page {
    Palette,
    Help,
    Notices,
    Panes,
    Workspaces,
    Plugins,
    Numbers,
    Scroll,
    PageUp,
    Search,
    Panel,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ScreenRequest {
    Show(Page),
    /// The Plugins page, at this plugin. A link has asked for it.
    ShowPlugin(Option<String>),
    /// The user has asked for a dialog, so it need not wait for their typing to stop.
    ExpectDialog,
    /// What a command that the user entered has printed.
    Print {
        title: String,
        text: String,
    },
    /// As if the user had pasted it.
    Paste(String),
    SendPrefix,
    Redraw,
    Detach,
}

#[derive(Default)]
struct Screen {
    client: Option<Client>,
    log: Log,
    notice: Option<Notice>,
    notice_timer: Option<TimerId>,
    panel: Option<CallerId>,
    requests: Vec<ScreenRequest>,
}

#[derive(Default)]
pub struct Screens {
    all: BTreeMap<ViewId, Screen>,
    /// Who has just read or typed, and where.
    activity: Option<String>,
    activity_timer: Option<TimerId>,
}

impl Screens {
    pub fn notice(&self, view: ViewId) -> Option<&Notice> {
        self.all.get(&view)?.notice.as_ref()
    }

    /// Each after its source, oldest first.
    pub fn notices(&self, view: ViewId) -> impl DoubleEndedIterator<Item = &str> {
        self.all.get(&view).into_iter().flat_map(|screen| screen.log.lines())
    }

    pub fn activity(&self) -> Option<&str> {
        self.activity.as_deref()
    }

    /// The plugin whose panel is open there.
    pub fn panel(&self, view: ViewId) -> Option<CallerId> {
        self.all.get(&view)?.panel
    }

    pub(crate) fn client(&self, view: ViewId) -> Option<&Client> {
        self.all.get(&view)?.client.as_ref()
    }

    pub(crate) fn views_with_panel_of(&self, caller: CallerId) -> Vec<ViewId> {
        self.all.iter().filter(|(_, screen)| screen.panel == Some(caller)).map(|(view, _)| *view).collect()
    }

    /// `None` once it has detached.
    pub(crate) fn set_client(&mut self, view: ViewId, client: Option<Client>) {
        let screen = self.all.entry(view).or_default();
        screen.client = client;
        screen.requests.clear();
    }

    pub(crate) fn remove(&mut self, view: ViewId, agenda: &mut Agenda) {
        agenda.cancel(self.all.remove(&view).and_then(|screen| screen.notice_timer));
    }

    pub(crate) fn notify(&mut self, view: ViewId, notice: Notice, agenda: &mut Agenda) {
        let screen = self.all.entry(view).or_default();
        let source = if notice.source.is_empty() { "Postern" } else { &notice.source };
        screen.log.keep(format!("{source}: {}", notice.text));
        let lasts = Time::from_secs(if notice.tone == Tone::Error { 20 } else { 6 });
        agenda.reset(&mut screen.notice_timer, lasts, Timer::DismissNotice(view));
        screen.notice = Some(notice);
        agenda.redraw();
    }

    pub(crate) fn dismiss_notice(&mut self, view: ViewId, agenda: &mut Agenda) {
        if let Some(screen) = self.all.get_mut(&view)
            && screen.notice.take().is_some()
        {
            agenda.cancel(screen.notice_timer.take());
            agenda.redraw();
        }
    }

    pub(crate) fn show_activity(&mut self, text: String, agenda: &mut Agenda) {
        if self.activity() != Some(&text) {
            agenda.redraw();
        }
        self.activity = Some(text);
        agenda.reset(&mut self.activity_timer, Time::from_secs(3), Timer::EndActivity);
    }

    /// Shows who has read or typed where, unless that was the user.
    pub(crate) fn show_use(&mut self, principal: &Principal, verb: &str, pane: PaneId, agenda: &mut Agenda) {
        if !principal.is_owner() {
            self.show_activity(format!("{} {verb} pane {}", principal.who().name, pane.0), agenda);
        }
    }

    pub(crate) fn end_activity(&mut self, agenda: &mut Agenda) {
        self.activity = None;
        agenda.redraw();
    }

    /// Returns the one that was open before.
    pub(crate) fn set_panel(&mut self, view: ViewId, panel: Option<CallerId>, agenda: &mut Agenda) -> Option<CallerId> {
        agenda.redraw();
        std::mem::replace(&mut self.all.entry(view).or_default().panel, panel)
    }

    /// Returns whether a client is there to take it.
    pub(crate) fn request(&mut self, view: ViewId, request: ScreenRequest, agenda: &mut Agenda) -> bool {
        let has_room = |screen: &&mut Screen| screen.client.is_some() && screen.requests.len() < REQUEST_LIMIT;
        let Some(screen) = self.all.get_mut(&view).filter(has_room) else { return false };
        screen.requests.push(request);
        agenda.redraw();
        true
    }

    pub(crate) fn take_requests(&mut self, view: ViewId) -> Vec<ScreenRequest> {
        self.all.get_mut(&view).map(|screen| std::mem::take(&mut screen.requests)).unwrap_or_default()
    }
}
