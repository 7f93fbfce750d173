//! The time, and all that is still to happen: timers, jobs, effects, and the parts' news for each other.
//!
//! It is all data. A part never calls another to change it: it posts [`News`], which the host routes.

use crate::callers::CallId;
use crate::consent::Settled;
use crate::prompts::Sending;
use crate::screens::Audience;
use crate::typing::{AfterTyping, Outcome};
use crate::{CallerId, Effect, Job, JobId, Notice, Signal, Writer};
use postern_mux::ViewId;
use postern_plugin::registry::Installed;
use postern_plugin::rpc;
use postern_plugin::tree::Tone;
use postern_trust::{Asker, GrantChange, PaneId, ProcessId, SavedGrants, Throttle, Time, Who};
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::path::PathBuf;

/// How often one sender may interrupt the user.
const INTERRUPTION_INTERVAL: Time = Time::from_millis(700);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TimerId {
    due: Time,
    number: u64,
}

#[derive(Debug)]
pub(crate) enum Timer {
    /// Look at a pane that has been active.
    Upkeep(PaneId),
    EndSynchronizedUpdate(PaneId),
    TypeNext(PaneId),
    DecideLosses,
    AskForConfined(PaneId),
    DismissNotice(ViewId),
    EndActivity,
    RedrawPanel(CallerId),
    AnnounceWorkspaces(CallerId),
    RetryCall(CallId),
    TimeOutWait(CallId),
    TimeOutTool(CallId),
    /// Answer a token's wait with nothing.
    EndTokenWait(CallerId),
    /// A token has gone too long with no wait.
    TokenAbsent(CallerId),
    DropUnfinishedMessage(PaneId, u32),
    SignalPlugin(CallerId, Signal),
    /// The grant of a guest that is in no pane, and so has no tab to end with.
    EndGrant(Box<Asker>),
    SaveLayout,
    RetrySaving,
    GiveUpSaving,
}

/// What a job's result is for.
pub(crate) enum Awaiting {
    /// The call runs again with it. Who made it, and by which method, still count once the call has gone.
    Call(CallId, Who, &'static str),
    Grants,
    Plugins,
    Layout,
    SessionId(PaneId),
    SshHost(PaneId, ProcessId),
    /// The project of this agent, which started in this folder.
    Project(ProcessId, PathBuf, AfterProject),
    PromptFile(Box<Sending>),
    /// Only a failure matters, and the user is told of it.
    Success,
}

pub(crate) enum AfterProject {
    ServeBacklog(PaneId),
    PlaceCaller(CallerId),
}

pub(crate) enum News {
    Reply(CallId, rpc::Outcome),
    Notice(Audience, Notice),
    /// For the user's desktop, unless they are looking at this pane, or with none at Postern.
    Alert(Option<PaneId>, String),
    Settled(Box<Settled>),
    /// The broker has made this change, which is now to be saved.
    SaveGrant(GrantChange),
    GrantsChanged,
    GrantsLoaded(Result<SavedGrants, String>),
    /// With the id of the plugin that has just been installed, if one has.
    PluginsLoaded(Result<Vec<Installed>, String>, Option<String>),
    ToolsChanged,
    /// Something has been typed in the pane.
    Input {
        pane: PaneId,
        may_start_program: bool,
    },
    /// A caller has pressed Enter in the pane.
    Submitted(PaneId),
    TypingEnded(PaneId, AfterTyping, Outcome),
    /// For those who follow events. A text in it is for those who may read its pane.
    Event(serde_json::Value),
    /// The pane's program, or its status, may be another.
    PaneChanged(PaneId),
}

#[derive(Default)]
pub(crate) struct Agenda {
    now: Time,
    last_number: u64,
    timers: BTreeMap<TimerId, Timer>,
    jobs: BTreeMap<JobId, Awaiting>,
    news: VecDeque<News>,
    effects: Vec<Effect>,
    throttles: HashMap<String, Throttle>,
    revision: u64,
}

impl Agenda {
    pub fn now(&self) -> Time {
        self.now
    }

    /// A number that has not been given before.
    pub fn next_number(&mut self) -> u64 {
        self.last_number += 1;
        self.last_number
    }

    pub fn after(&mut self, delay: Time, timer: Timer) -> TimerId {
        let id = TimerId { due: self.now + delay, number: self.next_number() };
        self.timers.insert(id, timer);
        id
    }

    /// Sets a timer in place of the one in `slot`.
    pub fn reset(&mut self, slot: &mut Option<TimerId>, delay: Time, timer: Timer) {
        self.cancel(slot.take());
        *slot = Some(self.after(delay, timer));
    }

    pub fn cancel(&mut self, timer: Option<TimerId>) {
        if let Some(timer) = timer {
            self.timers.remove(&timer);
        }
    }

    pub fn next_deadline(&self) -> Option<Time> {
        self.timers.keys().next().map(|timer| timer.due)
    }

    /// Sets the time, and returns the timers that have come due. Each may yet be cancelled before it is taken.
    pub fn advance(&mut self, now: Time) -> Vec<TimerId> {
        self.now = now;
        self.timers.keys().copied().take_while(|timer| timer.due <= now).collect()
    }

    pub fn take_timer(&mut self, id: TimerId) -> Option<Timer> {
        self.timers.remove(&id)
    }

    pub fn start(&mut self, job: Job, awaiting: Awaiting) -> JobId {
        let id = JobId(self.next_number());
        self.jobs.insert(id, awaiting);
        self.effects.push(Effect::Job(id, job));
        id
    }

    pub fn take_job(&mut self, id: JobId) -> Option<Awaiting> {
        self.jobs.remove(&id)
    }

    pub fn jobs_running_for(&self, who: &Who, method: &str) -> usize {
        let is_theirs = |job: &&Awaiting| matches!(job, Awaiting::Call(_, by, name) if by == who && *name == method);
        self.jobs.values().filter(is_theirs).count()
    }

    pub fn post(&mut self, news: News) {
        self.news.push_back(news);
    }

    pub fn take_news(&mut self) -> Option<News> {
        self.news.pop_front()
    }

    pub fn reply(&mut self, call: CallId, outcome: rpc::Outcome) {
        self.post(News::Reply(call, outcome));
    }

    /// A notice for every view. An empty `source` is Postern itself.
    pub fn notify(&mut self, source: &str, text: &str, tone: Tone) {
        self.post(News::Notice(Audience::Everyone, Notice::new(source, text, tone)));
    }

    pub fn emit(&mut self, effect: Effect) {
        self.effects.push(effect);
    }

    pub fn write(&mut self, pane: PaneId, bytes: Vec<u8>, writer: Writer) {
        if !bytes.is_empty() {
            self.emit(Effect::Write { pane, bytes, writer });
        }
    }

    pub fn take_effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
    }

    /// Lets one thing by this name through per 700 ms. A new token or connection has the same name, so gains nothing.
    pub fn admits(&mut self, sender: String) -> bool {
        self.throttles.retain(|_, throttle| throttle.next() > self.now);
        self.throttles.entry(sender).or_default().admit(self.now, INTERRUPTION_INTERVAL)
    }

    /// Something that the user sees has changed.
    pub fn redraw(&mut self) {
        self.revision += 1;
    }

    pub fn revision(&self) -> u64 {
        self.revision
    }
}
