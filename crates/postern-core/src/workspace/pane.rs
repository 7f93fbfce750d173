//! One program on one terminal.

use super::processes::Foreground;
use crate::agents::{PromptBox, Tracker};
use crate::caller::{CallId, Holder};
use crate::methods::Waiter;
use crate::timers::TimerId;
use crate::typing::{Deliveries, InputRecord};
use crate::ways::PaneChannel;
use crate::{Agent, Status};
use postern_trust::{Place, Throttle, Time};
use postern_vt::Terminal;
use std::path::{Path, PathBuf};

/// What becomes of a pane when its program ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ending {
    Close,
    /// It closes, with a notice if the program failed.
    Report,
    Keep,
    /// With this exit code, which for a signal is 128 more than its number.
    Ended(i32),
}

/// Its program has not been heard to start or fail yet.
pub(super) struct Starting {
    /// The call that waits for that, if it can be cancelled.
    pub call: Option<CallId>,
}

/// The caller that opened a pane, and when.
pub(super) struct Opener {
    pub holder: Holder,
    pub at: Time,
}

pub struct Pane {
    pub place: Place,
    pub terminal: Terminal,
    pub(crate) foreground: Foreground,
    pub(crate) tracker: Tracker,
    pub(crate) session_id: Option<String>,
    /// The newest search for that id. Searches may end in any order, and only this one counts.
    pub(crate) session_search: u64,
    pub(crate) inband: PaneChannel,
    pub(crate) deliveries: Deliveries,
    pub(crate) input: InputRecord,
    /// The host behind the relay has typed text that the relay may not have read.
    pub(crate) typed_from_afar: bool,
    pub(crate) waiters: Vec<Waiter>,
    pub(super) starting: Option<Starting>,
    pub(super) opener: Option<Opener>,
    pub(super) was_visited: bool,
    /// The status and session of each job that is alive but not in the foreground, by its group.
    pub(super) suspended: Vec<(i32, Tracker, Option<String>)>,
    pub(super) folder: PathBuf,
    /// The saved folder that it could not start in. It stays saved until the pane goes to another.
    pub(super) awaited_folder: Option<PathBuf>,
    pub(super) ending: Ending,
    /// It finished a turn, rang or gave notice while the user was elsewhere.
    pub(super) unseen: bool,
    pub(super) last_activity: Time,
    pub(super) upkeep: Option<TimerId>,
    pub(super) synchronizing: Option<(u64, TimerId)>,
    pub(super) probe_answers: Throttle,
    pub(super) bells: Throttle,
}

impl Pane {
    pub(super) fn new(place: Place, terminal: Terminal, folder: PathBuf) -> Self {
        Self {
            place,
            terminal,
            folder,
            ending: Ending::Close,
            foreground: Foreground::default(),
            tracker: Tracker::default(),
            session_id: None,
            session_search: 0,
            inband: PaneChannel::default(),
            deliveries: Deliveries::default(),
            input: InputRecord::default(),
            typed_from_afar: false,
            waiters: Vec::new(),
            starting: None,
            opener: None,
            was_visited: false,
            awaited_folder: None,
            suspended: Vec::new(),
            unseen: false,
            last_activity: Time::ZERO,
            upkeep: None,
            synchronizing: None,
            probe_answers: Throttle::default(),
            bells: Throttle::default(),
        }
    }

    pub fn agent(&self) -> Option<Agent> {
        Agent::ALL.into_iter().find(|agent| self.foreground.tool == Some(agent.name()))
    }

    pub fn kind(&self) -> &'static str {
        self.agent().map_or("shell", Agent::name)
    }

    pub fn tool(&self) -> &'static str {
        self.foreground.tool.unwrap_or("shell")
    }

    /// The status in the protocol's terms, in which only a recognised agent has one.
    pub fn status(&self) -> Status {
        match self.agent() {
            _ if self.exit_code().is_some() => Status::Exited,
            Some(_) => self.tracker.status(),
            None => Status::Shell,
        }
    }

    pub fn exit_code(&self) -> Option<i32> {
        if let Ending::Ended(code) = self.ending { Some(code) } else { None }
    }

    /// True of any program that says so, such as an agent on another host.
    pub fn is_blocked(&self) -> bool {
        self.tracker.status().is_blocked()
    }

    pub(crate) fn prompt_box(&self) -> Option<PromptBox> {
        PromptBox::find(self.agent()?, &self.terminal)
    }

    pub(crate) fn is_starting(&self) -> bool {
        self.starting.is_some()
    }

    pub(crate) fn was_opened_by(&self, holder: &Holder) -> bool {
        self.opener.as_ref().is_some_and(|opener| opener.holder.is_same_as(holder))
    }

    /// Whether the user opened it, or has been in it.
    pub(crate) fn is_users_choice(&self) -> bool {
        self.was_visited || self.opener.as_ref().is_none_or(|opener| matches!(opener.holder, Holder::Owner))
    }

    pub(super) fn folder_to_save(&self) -> &Path {
        self.awaited_folder.as_deref().unwrap_or(&self.folder)
    }

    pub fn program_name(&self) -> &str {
        self.foreground.tool.unwrap_or(&self.foreground.name)
    }

    pub fn title(&self) -> &str {
        Some(self.terminal.title().trim()).filter(|title| !title.is_empty()).unwrap_or(self.program_name())
    }

    /// The foreground program's folder when last looked at, or else the one that the pane started in.
    pub fn folder(&self) -> &Path {
        &self.folder
    }
}
