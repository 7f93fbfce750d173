//! What has been typed in a pane, and by whom.
//!
//! It answers three questions that the pane's processes cannot: whether a command at a prompt is the user's, whether an
//! agent's box may hold a draft, and whether a program that has ended was told to.

use postern_trust::{Entered, PaneProcesses, ProcessId, PromptJob, Time, Unfinished};
use postern_vt::input::{Code, Key, Mods};
use std::rc::Rc;

/// How much of an unfinished line is kept. It is forgotten at Enter, as it may be a password.
const LINE_BYTES: usize = 16 << 10;
/// How long after some input a program's end may be put down to it.
const EFFECT_LASTS: Time = Time::from_secs(5);

/// One key or paste, by what it does to a line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Stroke {
    Text(String),
    Erase,
    Enter,
    /// Ctrl-C.
    Interrupt,
    /// Ctrl-D.
    EndOfInput,
    Escape,
    Other,
}

impl Stroke {
    /// For a program that takes no pastes: the paste's line ends enter what is before them, and the rest waits.
    pub fn of_plain_paste(text: &str) -> Vec<Self> {
        let Some(last_end) = text.rfind(['\r', '\n']) else { return vec![Self::Text(text.into())] };
        let (entered, rest) = text.split_at(last_end + 1);
        let mut strokes = vec![Self::Text(entered.into()), Self::Enter];
        if !rest.is_empty() {
            strokes.push(Self::Text(rest.into()));
        }
        strokes
    }
}

impl From<&Key> for Stroke {
    fn from(key: &Key) -> Self {
        match key.chord() {
            (Code::Enter, Mods::NONE) | (Code::Char('j' | 'm'), Mods::CTRL) => Self::Enter,
            (Code::Char('c'), Mods::CTRL) => Self::Interrupt,
            (Code::Char('d'), Mods::CTRL) => Self::EndOfInput,
            (Code::Backspace, Mods::NONE) => Self::Erase,
            (Code::Escape, _) => Self::Escape,
            _ => key.text().map_or(Self::Other, Self::Text),
        }
    }
}

/// Who is behind a command that the pane's shell runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Author {
    /// Nothing has been entered, so it comes from the shell's start-up files or its environment.
    StartUp,
    User,
    /// The user's line, of this number, had the shell run code from elsewhere.
    PassedCode(u64),
    /// The user's line, of this number, led to the command but does not spell it out.
    Indirect(u64),
    /// The caller of this name typed there.
    Caller(String),
}

/// The input that the pane's shell is working through.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
enum Source {
    #[default]
    StartUp,
    /// The user's line of this number, with those that continue it or were typed ahead while it ran.
    User(u64, Rc<Entered>),
    Caller(String),
}

/// A line that the user has entered, for [`InputRecord::change_author`].
pub(crate) struct UserLine {
    entered: Entered,
    /// A caller that typed part of it.
    typist: Option<String>,
    /// What is left open if it starts a command, and if it continues the lines before it.
    left_open_alone: Unfinished,
    left_open_together: Unfinished,
    time: Time,
}

/// The user's last line, for as long as the shell has not been seen to start anything since.
#[derive(Clone, Copy)]
struct Waiting {
    since: Time,
    left_open: Unfinished,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Draft {
    #[default]
    None,
    Typed,
    /// Enter may have submitted it, or only added a line.
    Entered,
}

/// How the last input bears on the end of the pane's program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LastInput {
    /// Ctrl-D, or a line that ends in `exit`.
    Farewell,
    Recent,
    None,
}

#[derive(Default)]
pub(crate) struct InputRecord {
    /// The end of the line being typed.
    line: String,
    line_bytes: usize,
    /// A caller that has typed part of it.
    line_typist: Option<String>,
    /// If `line` may not be what the shell has, as after Up or Tab: how many bytes at its end still are.
    sure_bytes: Option<usize>,
    /// A key that edits or recalls has been pressed on this line.
    is_edited: bool,
    lines_entered: u64,
    source: Source,
    waiting: Option<Waiting>,
    /// Processes that were started before the source changed, and where they came from.
    earlier_jobs: Vec<(ProcessId, Source)>,
    draft: Draft,
    is_farewell: bool,
    last_input: Option<Time>,
    last_user_key: Option<Time>,
}

fn ends_in_exit(line: &str) -> bool {
    let mut words = line.split([' ', ';', '&']).filter(|word| !word.is_empty() && word.parse::<u8>().is_err());
    matches!(words.next_back(), Some("exit" | "logout"))
}

impl InputRecord {
    /// `shown` gives the line that the cursor is on, where a command that was recalled or completed stands.
    /// Returns the line if this ends one: see [`Self::change_author`].
    pub fn note_user(&mut self, stroke: &Stroke, shown: impl FnOnce() -> String, now: Time) -> Option<UserLine> {
        if *stroke != Stroke::Enter {
            self.last_user_key = Some(now);
            self.note(stroke, now);
            return None;
        }
        let shown = shown();
        let left_open = self.waiting.map(|waiting| waiting.left_open).unwrap_or_default();
        let line = UserLine {
            entered: self.entered(&shown),
            typist: self.line_typist.clone(),
            left_open_alone: Unfinished::default().after(&self.line),
            left_open_together: left_open.after(&self.line),
            time: now,
        };
        self.note(stroke, now);
        self.is_farewell |= ends_in_exit(&shown);
        Some(line)
    }

    /// Programs write on the screen too, so it is believed only where the keys do not tell.
    fn entered(&self, shown: &str) -> Entered {
        let Some(sure_bytes) = self.sure_bytes else { return Entered::of(&self.line) };
        let sure_from = self.line.ceil_char_boundary(self.line.len().saturating_sub(sure_bytes));
        let mut entered = Entered::of(shown);
        entered.add(Entered::of(&self.line[sure_from..]));
        entered
    }

    /// Any key may run something, so a caller is the author from its first.
    pub fn note_caller(&mut self, typist: &str, stroke: &Stroke, processes: &PaneProcesses, now: Time) {
        self.change_source(Source::Caller(typist.into()), processes);
        self.line_typist = Some(typist.into());
        self.note(stroke, now);
        // Unlike the user, a caller presses Enter only to submit.
        if *stroke == Stroke::Enter {
            self.draft = Draft::None;
        }
    }

    fn note(&mut self, stroke: &Stroke, now: Time) {
        self.last_input = Some(now);
        self.is_farewell = *stroke == Stroke::EndOfInput;
        self.sure_bytes = match stroke {
            Stroke::Text(text) => self.sure_bytes.map(|bytes| bytes + text.len()),
            Stroke::Erase => {
                let erased = self.line.chars().next_back().map_or(0, char::len_utf8);
                self.sure_bytes.map(|bytes| bytes.saturating_sub(erased))
            }
            // It may only have picked a line from a history search, which is then at the prompt.
            Stroke::Enter if self.is_edited => Some(0),
            Stroke::Enter | Stroke::Interrupt => None,
            Stroke::EndOfInput | Stroke::Escape | Stroke::Other => Some(0),
        };
        self.is_edited |= matches!(stroke, Stroke::EndOfInput | Stroke::Escape | Stroke::Other);
        match stroke {
            Stroke::Text(text) => {
                self.draft = Draft::Typed;
                self.line_bytes = match text.rsplit_once('\r') {
                    Some((_, last_line)) => last_line.len(),
                    None => self.line_bytes + text.len(),
                };
                self.line += &text[text.ceil_char_boundary(text.len().saturating_sub(LINE_BYTES))..];
                self.line.drain(..self.line.ceil_char_boundary(self.line.len().saturating_sub(LINE_BYTES)));
            }
            Stroke::Erase => self.line_bytes -= self.line.pop().map_or(0, char::len_utf8).min(self.line_bytes),
            Stroke::Enter => {
                self.is_farewell = ends_in_exit(&self.line);
                self.lines_entered += 1;
                if self.draft == Draft::Typed {
                    self.draft = Draft::Entered;
                }
                self.end_line();
            }
            Stroke::Interrupt => {
                self.waiting = None;
                self.end_line();
            }
            // It may recall an earlier prompt into an agent's box.
            Stroke::Other => self.draft = Draft::Typed,
            Stroke::EndOfInput | Stroke::Escape => {}
        }
    }

    fn end_line(&mut self) {
        self.line = String::new();
        self.line_bytes = 0;
        self.line_typist = None;
        self.is_edited = false;
    }

    /// Takes a line of the user's into account. `processes` must be the pane's as the line was entered.
    ///
    /// It joins the lines before it if it continues them or is typed ahead. Otherwise it replaces them, and they vouch
    /// for nothing new. It takes over from a caller only at a prompt, or it would vouch for the rest of that caller's
    /// command.
    pub fn change_author(&mut self, line: UserLine, processes: &PaneProcesses) {
        if let Some(typist) = line.typist {
            return self.change_source(Source::Caller(typist), processes);
        }
        // Lines that came in one read are all there before the shell can start the first.
        let continues =
            self.waiting.is_some_and(|waiting| waiting.left_open.awaits_more() || line.time == waiting.since);
        let left_open = if continues { line.left_open_together } else { line.left_open_alone };
        self.waiting = Some(Waiting { since: line.time, left_open });
        match &mut self.source {
            Source::User(_, entered) if continues || processes.has_job_in_front() => {
                Rc::make_mut(entered).add(line.entered)
            }
            Source::Caller(_) if !processes.is_at_prompt() => {}
            _ => self.change_source(Source::User(self.lines_entered, Rc::new(line.entered)), processes),
        }
    }

    /// What runs now keeps its old source.
    fn change_source(&mut self, source: Source, processes: &PaneProcesses) {
        if source == self.source {
            return;
        }
        let old_source = std::mem::replace(&mut self.source, source);
        let mut earlier_jobs = Vec::new();
        for process in processes.all.iter().filter(|process| !process.is_interactive_shell()) {
            let known = self.earlier_jobs.iter().find(|(job, _)| *job == process.id);
            earlier_jobs.push(known.cloned().unwrap_or((process.id, old_source.clone())));
        }
        self.earlier_jobs = earlier_jobs;
    }

    pub fn author_of(&self, job: &PromptJob) -> Author {
        let earlier = self.earlier_jobs.iter().find(|(process, _)| job.processes.contains(process));
        match earlier.map_or(&self.source, |(_, source)| source) {
            Source::StartUp => Author::StartUp,
            Source::Caller(typist) => Author::Caller(typist.clone()),
            Source::User(line, entered) if entered.passes_code() => Author::PassedCode(*line),
            Source::User(_, entered) if entered.spells_out(&job.args) => Author::User,
            Source::User(line, _) => Author::Indirect(*line),
        }
    }

    /// The pane's program has changed or reported, so an Enter before now did submit.
    pub fn note_reaction(&mut self) {
        self.waiting = None;
        // The program that has gone may have taken some of the line, as a pager takes its `q`.
        if !self.line.is_empty() {
            self.sure_bytes.get_or_insert(self.line.len());
        }
        if self.draft == Draft::Entered {
            self.draft = Draft::None;
        }
    }

    /// Whether anything has been typed since the last time that something was surely submitted.
    pub fn may_hold_draft(&self) -> bool {
        self.draft != Draft::None
    }

    /// Whether the user has begun a line and not entered it, however long ago.
    pub fn user_is_mid_line(&self) -> bool {
        self.line_bytes > 0 && self.line_typist.is_none()
    }

    pub fn line_bytes(&self) -> usize {
        self.line_bytes
    }

    /// The user's last key or paste here, other than Enter.
    pub fn last_user_key(&self) -> Option<Time> {
        self.last_user_key
    }

    pub fn last_input(&self, now: Time) -> LastInput {
        match self.last_input {
            Some(time) if now < time + EFFECT_LASTS && self.is_farewell => LastInput::Farewell,
            Some(time) if now < time + EFFECT_LASTS => LastInput::Recent,
            _ => LastInput::None,
        }
    }
}
