//! What has been typed in a pane, and by whom.
//!
//! It answers three questions that the pane's processes cannot: whether a command at a prompt is the user's, whether an
//! agent's box may hold a draft, and whether a program that has ended was told to.

use postern_trust::{LineKind, PaneProcesses, ProcessId, Time};
use postern_vt::input::{Code, Key, Mods};

/// How much of an unfinished line is kept. It is forgotten at Enter, as it may be a password.
const LINE_BYTES: usize = 4096;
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

/// Who is behind the commands that the pane's shell runs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Author {
    /// Nothing has been entered, so they come from its start-up files or its environment.
    #[default]
    StartUp,
    User,
    /// The user's line, of this number, had the shell run code from elsewhere.
    PassedCode(u64),
    /// The caller of this name typed there.
    Caller(String),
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
    lines_entered: u64,
    author: Author,
    /// Jobs that were started before the author changed, and whose they are.
    earlier_jobs: Vec<(ProcessId, Author)>,
    /// The last caller to have typed here at any time.
    last_typist: Option<String>,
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
    /// Returns who the author should now be, if that is someone else: see [`Self::change_author`].
    pub fn note_user(&mut self, stroke: &Stroke, shown: impl FnOnce() -> String, now: Time) -> Option<Author> {
        if *stroke != Stroke::Enter {
            self.last_user_key = Some(now);
            self.note(stroke, now);
            return None;
        }
        let shown = shown();
        let kind = LineKind::of(&self.line).max(LineKind::of(&shown));
        let line_typist = self.line_typist.clone();
        self.note(stroke, now);
        self.is_farewell |= ends_in_exit(&shown);
        let author = match (line_typist, kind, &self.last_typist) {
            (Some(typist), ..) => Author::Caller(typist),
            (None, LineKind::PassesCode, _) => Author::PassedCode(self.lines_entered),
            // A caller may have left an alias or a pending `read` behind, which any other line would set off.
            (None, LineKind::Other, Some(typist)) => Author::Caller(typist.clone()),
            (None, _, _) => Author::User,
        };
        (author != self.author).then_some(author)
    }

    /// Any key may run something, so a caller is the author from its first.
    pub fn note_caller(&mut self, typist: &str, stroke: &Stroke, processes: &PaneProcesses, now: Time) {
        self.change_author(Author::Caller(typist.into()), processes);
        self.last_typist = Some(typist.into());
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
            Stroke::Interrupt => self.end_line(),
            // It may recall an earlier prompt into an agent's box.
            Stroke::Other => self.draft = Draft::Typed,
            Stroke::EndOfInput | Stroke::Escape => {}
        }
    }

    fn end_line(&mut self) {
        self.line = String::new();
        self.line_bytes = 0;
        self.line_typist = None;
    }

    /// What runs now stays its old author's. The user takes over from another only at a prompt, or a line typed while
    /// that other's command runs would vouch for the rest of it.
    pub fn change_author(&mut self, author: Author, processes: &PaneProcesses) {
        let is_taking_over = author == Author::User && self.author != Author::StartUp;
        if author == self.author || is_taking_over && !processes.is_at_prompt() {
            return;
        }
        let old_author = std::mem::replace(&mut self.author, author);
        let mut earlier_jobs = Vec::new();
        for process in processes.all.iter().filter(|process| process.forked || !process.is_shell()) {
            let known = self.earlier_jobs.iter().find(|(job, _)| *job == process.id);
            earlier_jobs.push(known.cloned().unwrap_or((process.id, old_author.clone())));
        }
        self.earlier_jobs = earlier_jobs;
    }

    /// `job` is the processes of one command.
    pub fn author_of(&self, job: &[ProcessId]) -> &Author {
        let earlier = self.earlier_jobs.iter().find(|(process, _)| job.contains(process));
        earlier.map_or(&self.author, |(_, author)| author)
    }

    /// The pane's program has changed or reported, so an Enter before now did submit.
    pub fn note_reaction(&mut self) {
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
