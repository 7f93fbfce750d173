//! What an agent is doing, from its OSC 7501 reports, or from its title until it has sent one.

use super::FinishedTurn;
use postern_trust::Time;

/// Claude Code's `/clear` reports a turn this short, which is not an interrupted one.
const SHORTEST_TURN: Time = Time::from_millis(150);
const DIALOG_LIMIT: usize = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Status {
    #[default]
    Idle,
    Working,
    Finished,
    Permission,
    Question,
    Interrupted,
    Shell,
    Exited,
}

impl Status {
    pub const ALL: [Self; 8] = [
        Self::Idle,
        Self::Working,
        Self::Finished,
        Self::Permission,
        Self::Question,
        Self::Interrupted,
        Self::Shell,
        Self::Exited,
    ];

    pub fn name(self) -> &'static str {
        ["idle", "working", "finished", "permission", "question", "interrupted", "shell", "exited"][self as usize]
    }

    pub fn is_blocked(self) -> bool {
        matches!(self, Self::Permission | Self::Question)
    }

    pub fn is_busy(self) -> bool {
        self.is_blocked() || self == Self::Working
    }
}

/// What set a title. Titles are free text, so an agent's marks mean something only in that agent's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TitleSource {
    /// The agent CLI of this name.
    Tool(&'static str),
    /// Any agent may be behind it, so the marks of being blocked count.
    Relay,
    OtherProgram,
}

impl TitleSource {
    fn status_in(self, title: &str) -> Option<Status> {
        let codex_asks = ["[ ! ] Action Required", "[ . ] Action Required"].iter().any(|mark| title.starts_with(mark));
        let gemini_asks = title.strip_prefix('✋').is_some_and(|rest| rest.trim_start().starts_with("Action Required"));
        match (self, title.chars().next()?) {
            (Self::Tool("codex") | Self::Relay, _) if codex_asks => Some(Status::Permission),
            (Self::Tool("gemini") | Self::Relay, _) if gemini_asks => Some(Status::Permission),
            (Self::Tool("claude"), '◐' | '◑' | '◒' | '◓')
            | (Self::Tool("claude" | "codex"), '\u{2801}'..='\u{28ff}')
            | (Self::Tool("gemini"), '✦') => Some(Status::Working),
            _ => None,
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Tracker {
    status: Status,
    reports: bool,
    titled: bool,
    turn_began: Option<Time>,
    /// When the last turn began and ended.
    last_turn: Option<(Time, Time)>,
    /// Codex's start-up dialogs, which have ids and end singly.
    dialogs: Vec<(String, Status)>,
    /// Its prompt box has been found before, so when it is not, something else has the keyboard.
    pub box_is_known: bool,
}

impl Tracker {
    pub fn status(&self) -> Status {
        self.dialogs.last().map_or(self.status, |dialog| dialog.1)
    }

    /// Whether the agent has reported or set a title. Until then it is starting, or at a dialog that it does not report.
    pub fn has_spoken(&self) -> bool {
        self.reports || self.titled
    }

    /// `report` is `key=value:key=value`.
    pub fn report(&mut self, report: &str, now: Time) {
        let field = |key: &str| report.split(':').find_map(|field| field.strip_prefix(key)?.strip_prefix('='));
        let blocked = if field("kind") == Some("question") { Status::Question } else { Status::Permission };
        if let Some(id) = field("id") {
            self.dialogs.retain(|dialog| dialog.0 != id);
            if field("state") == Some("blocked") && self.dialogs.len() < DIALOG_LIMIT {
                self.dialogs.push((id.into(), blocked));
            }
            return;
        }
        let interrupted = self.turn_began.is_some_and(|began| now >= began + SHORTEST_TURN || self.status.is_blocked());
        let status = match field("state") {
            Some("working") => Status::Working,
            Some("blocked") => blocked,
            Some("done" | "error") => Status::Finished,
            Some("idle") if interrupted => Status::Interrupted,
            Some("idle") => Status::Idle,
            Some("clear") => return *self = Self::default(),
            _ => return,
        };
        self.reports = true;
        self.set(status, now);
    }

    pub fn title(&mut self, title: &str, source: TitleSource, now: Time) {
        if source == TitleSource::OtherProgram {
            return;
        }
        self.titled |= source != TitleSource::Relay && !title.is_empty();
        let status = match source.status_in(title) {
            _ if self.reports => return,
            Some(status) => status,
            None if self.turn_began.is_some() => Status::Finished,
            None if self.status.is_blocked() => Status::Idle,
            None => self.status,
        };
        self.set(status, now);
    }

    /// The last turn's end is old news once a new prompt is on its way.
    pub fn prompt_submitted(&mut self) {
        if matches!(self.status, Status::Finished | Status::Interrupted) {
            self.status = Status::Idle;
        }
    }

    fn set(&mut self, status: Status, now: Time) {
        self.status = status;
        if status == Status::Working {
            self.turn_began.get_or_insert(now);
        } else if !status.is_blocked()
            && let Some(began) = self.turn_began.take()
        {
            self.last_turn = Some((began, now));
        }
    }

    pub fn finished_turn(&self, now: Time) -> Option<FinishedTurn> {
        if self.status != Status::Finished {
            return None;
        }
        let (began, ended) = self.last_turn?;
        Some(FinishedTurn { began_ago: now - began, ended_ago: now - ended })
    }
}
