//! One text on its way into a pane, as a state machine. It alone decides whether Enter is pressed.
//!
//! ```text
//! Waiting ──► Text ──► Keys ──► done
//! ```
//!
//! Each step is given a fresh [`Scene`], and begins by checking that the typing is still allowed and that the same
//! program is still there.

use super::outcome::{Hindrance, Outcome, Progress};
use postern_trust::{Relay, Time};
use postern_vt::Modes;
use postern_vt::input::{Code, Key, Mods, encode_key};
use std::collections::VecDeque;

/// Agents take an Enter that comes with a paste for part of it.
const ENTER_DELAY: Time = Time::from_millis(200);
pub(super) const RETRY: Time = Time::from_millis(50);
/// How long a step waits for the program to read, or for a new agent to be ready for a prompt.
const PATIENCE: Time = Time::from_secs(60);
/// How long the prompt before may take to leave an agent's box, and a shell to come to its prompt.
const SETTLING: Time = Time::from_secs(1);
/// In line mode the kernel drops whatever a line has beyond this many bytes.
pub(super) const LINE_LIMIT: usize = 4095;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// It is left where it was typed.
    Text,
    /// It is followed by Enter, in a shell too.
    Command,
    /// For an agent, and left in its box.
    Draft,
    /// For an agent, and followed by Enter only there.
    Prompt,
}

/// What is to be typed.
pub(crate) struct Keying {
    /// It has no control character but LF and tab.
    pub text: String,
    /// Pressed after the text, and before Enter.
    pub keys: Vec<Key>,
    pub purpose: Purpose,
}

/// The program that reads what is typed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Reader {
    pub group: i32,
    pub relay: Relay,
    pub is_agent: bool,
}

/// What an agent's prompt box holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum AgentBox {
    /// The agent has not yet said that it is there.
    Starting,
    Empty,
    /// A draft is on the screen, or the box cannot be read and has been typed in.
    Draft,
    Menu,
}

/// The pane as it is at one step.
pub(super) struct Scene {
    pub now: Time,
    pub allowed: bool,
    pub blocked: bool,
    pub reader: Reader,
    /// For an agent.
    pub agent_box: Option<AgentBox>,
    pub only_shells: bool,
    /// The typist is on another host, and speaks through the relay that it types at.
    pub through_own_relay: bool,
    pub modes: Modes,
    pub line_mode: bool,
    pub unread_input: bool,
    /// How much has been typed since the last line end.
    pub line_bytes: usize,
    pub last_user_key: Option<Time>,
}

pub(super) enum Step {
    Wait(Time),
    /// Type this part of the text, and step again.
    Text(String),
    /// Press the keys, which are encoded here with any Enter. That completes it.
    Keys(Vec<u8>),
    Done(Outcome),
}

enum State {
    /// Nothing has been typed. `hindered_since` is when something that may pass was first seen.
    Waiting {
        hindered_since: Option<Time>,
    },
    /// Each piece but the first is typed only once the program has read the one before.
    Text {
        pieces: VecDeque<String>,
        started: bool,
    },
    Keys {
        due: Time,
        pasted: Time,
    },
    Done(Outcome),
}

pub(super) struct Delivery {
    keying: Keying,
    state: State,
    /// `None` until its turn, if that decides whom it is for.
    reader: Option<Reader>,
    not_before: Time,
    gives_up: Time,
    /// Why a prompt is not to be submitted after all.
    withheld: Option<Hindrance>,
}

impl Keying {
    fn is_for_agent(&self) -> bool {
        matches!(self.purpose, Purpose::Draft | Purpose::Prompt)
    }

    fn presses_enter(&self) -> bool {
        self.purpose == Purpose::Command || self.keys.iter().any(|key| key.chord() == (Code::Enter, Mods::NONE))
    }

    /// Ctrl-C and nothing else, which agrees to nothing.
    pub fn only_interrupts(&self) -> bool {
        let interrupts = |key: &Key| key.chord() == (Code::Char('c'), Mods::CTRL);
        self.text.is_empty() && self.purpose == Purpose::Text && self.keys.iter().all(interrupts)
    }
}

impl Scene {
    /// Output can turn bracketed paste on, but cannot make the kernel's line editor honour it, nor the local shell
    /// that follows a relay.
    fn takes_pastes(&self) -> bool {
        self.modes.bracketed_paste && !self.line_mode && !self.through_own_relay
    }
}

impl Delivery {
    pub fn new(keying: Keying, reader: Option<Reader>, now: Time, start_up: Time) -> Self {
        let state = State::Waiting { hindered_since: None };
        Self { keying, state, reader, not_before: now + start_up, gives_up: now + PATIENCE, withheld: None }
    }

    pub fn keying(&self) -> &Keying {
        &self.keying
    }

    pub fn step(&mut self, scene: &Scene) -> Step {
        if let State::Done(outcome) = self.state {
            return Step::Done(outcome);
        }
        if scene.now < self.not_before {
            return Step::Wait(self.not_before - scene.now);
        }
        if !scene.allowed {
            return Step::Done(self.stopped_by(Hindrance::Revoked));
        }
        if scene.blocked {
            // A new agent may first ask whether to trust its folder.
            let is_for_new_agent = self.reader.is_none() && self.keying.is_for_agent();
            if is_for_new_agent {
                return self.retry(scene, Hindrance::Blocked);
            }
            return Step::Done(self.stopped_by(Hindrance::Blocked));
        }
        if !self.has_same_reader(scene) {
            return Step::Done(self.stopped_by(Hindrance::ProgramChanged));
        }
        match self.state {
            State::Waiting { .. } => self.begin(scene),
            State::Text { .. } => self.type_text(scene),
            State::Keys { due, pasted } => self.press_keys(scene, due, pasted),
            State::Done(outcome) => Step::Done(outcome),
        }
    }

    /// How it ends if it can go no further.
    pub fn stopped_by(&self, hindrance: Hindrance) -> Outcome {
        let progress = match self.state {
            State::Waiting { .. } | State::Text { started: false, .. } => Progress::Nothing,
            State::Text { .. } => Progress::PartOfText,
            State::Keys { .. } if self.keying.text.is_empty() => Progress::Nothing,
            State::Keys { .. } => Progress::Text,
            State::Done(outcome) => return outcome,
        };
        Outcome::Stopped(progress, hindrance)
    }

    fn retry(&self, scene: &Scene, hindrance: Hindrance) -> Step {
        if scene.now < self.gives_up { Step::Wait(RETRY) } else { Step::Done(self.stopped_by(hindrance)) }
    }

    fn has_same_reader(&mut self, scene: &Scene) -> bool {
        let reader = self.reader.get_or_insert_with(|| scene.reader.clone());
        // In a shell, commands come and go around what is typed ahead, as they do for the user.
        let has_keys = self.keying.purpose == Purpose::Command || !self.keying.keys.is_empty();
        let is_typed_ahead = has_keys && !reader.is_agent && !scene.reader.is_agent;
        reader.relay == scene.reader.relay && (reader.group == scene.reader.group || is_typed_ahead)
    }

    /// Whether something that may soon pass has had its time to.
    fn has_settled(&mut self, now: Time) -> bool {
        let State::Waiting { hindered_since } = &mut self.state else { return true };
        now >= *hindered_since.get_or_insert(now) + SETTLING
    }

    fn begin(&mut self, scene: &Scene) -> Step {
        if self.keying.text.is_empty() {
            self.state = State::Keys { due: scene.now, pasted: scene.now };
            return self.step(scene);
        }
        let needs_paste = self.keying.purpose != Purpose::Command || self.keying.text.contains('\n');
        let is_starting = scene.agent_box == Some(AgentBox::Starting) || !scene.takes_pastes();
        if scene.reader.is_agent && needs_paste && is_starting {
            return self.retry(scene, Hindrance::NotReady);
        }
        if self.keying.is_for_agent() {
            if scene.last_user_key.is_some_and(|key| scene.now < key + SETTLING) {
                return self.retry(scene, Hindrance::UserTyping);
            }
            match scene.agent_box {
                Some(AgentBox::Menu) => return self.retry(scene, Hindrance::Menu),
                Some(AgentBox::Draft) if self.keying.purpose == Purpose::Prompt => {
                    if !self.has_settled(scene.now) {
                        return Step::Wait(RETRY);
                    }
                    self.withheld = Some(Hindrance::Draft);
                }
                Some(_) => self.withheld = None,
                None => self.withheld = Some(Hindrance::NoAgent),
            }
        }
        match self.pieces(scene) {
            Ok(pieces) => {
                self.state = State::Text { pieces, started: false };
                self.type_text(scene)
            }
            Err(_) if scene.line_mode && !self.has_settled(scene.now) => Step::Wait(RETRY),
            Err(hindrance) => Step::Done(self.stopped_by(hindrance)),
        }
    }

    /// The text as this program has to be given it, or why it cannot be given it whole.
    fn pieces(&self, scene: &Scene) -> Result<VecDeque<String>, Hindrance> {
        let text = &self.keying.text;
        if scene.takes_pastes() {
            return Ok([format!("\x1b[200~{text}\x1b[201~")].into());
        }
        if text.contains('\n') && !self.keying.presses_enter() {
            return Err(Hindrance::LineEnds);
        }
        let mut lines = text.split('\n').map(str::len);
        let first_line = scene.line_bytes + lines.next().unwrap_or(0);
        let has_long_line = first_line > LINE_LIMIT || lines.any(|line| line > LINE_LIMIT);
        // The mode of a terminal behind a relay cannot be seen.
        let may_be_in_line_mode = scene.line_mode || scene.reader.relay != Relay::None && !scene.modes.bracketed_paste;
        if has_long_line && may_be_in_line_mode {
            return Err(Hindrance::LongLine);
        }
        let text = text.replace('\n', "\r");
        Ok(if scene.through_own_relay {
            // If the relay ends, what it has not read goes to the local shell, where Enter or a tab would act on it.
            let pieces = text.split_inclusive(['\r', '\t']).flat_map(|piece| {
                let run = piece.trim_end_matches(['\r', '\t']);
                [run, &piece[run.len()..]]
            });
            pieces.filter(|piece| !piece.is_empty()).map(String::from).collect()
        } else if has_long_line {
            // A line may start a program that puts the terminal in line mode.
            text.split_inclusive('\r').map(String::from).collect()
        } else {
            [text].into()
        })
    }

    fn type_text(&mut self, scene: &Scene) -> Step {
        let State::Text { pieces, started } = &mut self.state else { return Step::Wait(RETRY) };
        let next = pieces.front().map_or("", String::as_str);
        let acts = next.starts_with(['\r', '\t']) && scene.through_own_relay;
        if scene.unread_input && (*started || acts) {
            return self.retry(scene, Hindrance::NotReading);
        }
        if scene.line_mode && scene.through_own_relay {
            return Step::Done(self.stopped_by(Hindrance::ProgramChanged));
        }
        if scene.line_mode && *started && next.len() > LINE_LIMIT {
            return self.retry(scene, Hindrance::LongLine);
        }
        *started = true;
        let piece = pieces.pop_front().unwrap_or_default();
        if pieces.is_empty() {
            self.state = self.after_text(scene);
        }
        Step::Text(piece)
    }

    fn after_text(&self, scene: &Scene) -> State {
        match (self.keying.purpose, self.withheld) {
            (Purpose::Prompt, Some(hindrance)) => State::Done(Outcome::Stopped(Progress::Text, hindrance)),
            (Purpose::Draft, _) => State::Done(Outcome::Complete),
            (Purpose::Text, _) if self.keying.keys.is_empty() => State::Done(Outcome::Complete),
            _ if scene.only_shells => State::Keys { due: scene.now, pasted: scene.now },
            _ => State::Keys { due: scene.now + ENTER_DELAY, pasted: scene.now },
        }
    }

    fn press_keys(&mut self, scene: &Scene, due: Time, pasted: Time) -> Step {
        if scene.now < due {
            return Step::Wait(due - scene.now);
        }
        let is_prompt = self.keying.purpose == Purpose::Prompt;
        if is_prompt && !scene.reader.is_agent || scene.through_own_relay && scene.line_mode {
            return Step::Done(self.stopped_by(Hindrance::ProgramChanged));
        }
        if is_prompt && scene.last_user_key.is_some_and(|key| key >= pasted) {
            return Step::Done(self.stopped_by(Hindrance::UserTyping));
        }
        // Text that a relay or an agent has not read would go, with the Enter, to whatever comes after it.
        if scene.unread_input && (scene.through_own_relay || is_prompt) {
            return self.retry(scene, Hindrance::NotReading);
        }
        let mut bytes: Vec<u8> = self.keying.keys.iter().flat_map(|key| encode_key(key, &scene.modes)).collect();
        if matches!(self.keying.purpose, Purpose::Command | Purpose::Prompt) {
            bytes.push(b'\r');
        }
        self.state = State::Done(Outcome::Complete);
        Step::Keys(bytes)
    }
}
