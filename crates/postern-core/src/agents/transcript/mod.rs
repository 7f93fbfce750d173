//! Turning an agent's JSONL transcript into turns. Only records known to be conversation are kept: the files
//! also hold system prompts and tool output.

mod claude;
mod codex;
mod conversation;
mod progress;
mod screen;

use super::Agent;
use conversation::{Conversation, Turn};
use postern_trust::Time;
use progress::Progress;
use serde_json::{Value, json};

/// The conversation that a transcript holds, without the turns that the user has undone. It is built a line at a
/// time, so that a file which has grown need not be read again.
#[derive(Clone, Debug)]
pub struct Transcript {
    reader: Reader,
    conversation: Conversation,
}

#[derive(Clone, Debug)]
enum Reader {
    Claude(claude::Reader),
    Codex(codex::Reader),
}

impl Transcript {
    pub fn new(agent: Agent) -> Self {
        let reader = match agent {
            Agent::Claude => Reader::Claude(claude::Reader::default()),
            Agent::Codex => Reader::Codex(codex::Reader::default()),
        };
        Self { reader, conversation: Conversation::default() }
    }

    /// A line that is not understood is passed over.
    pub fn push_line(&mut self, line: &[u8]) {
        match &mut self.reader {
            Reader::Claude(reader) => reader.push_line(line, &mut self.conversation),
            Reader::Codex(reader) => reader.push_line(line, &mut self.conversation),
        }
    }

    pub fn turn_count(&self) -> usize {
        self.conversation.count()
    }

    /// Whether the end of the turn that began at `began`, counted from the Unix epoch, is yet to be read. Records
    /// with no timestamps cannot tell, and are taken to be complete.
    pub fn lacks_turn(&self, began: Time) -> bool {
        let progress = match &self.reader {
            Reader::Claude(reader) => reader.progress(),
            Reader::Codex(reader) => reader.progress(),
        };
        match progress {
            Progress::Unknown => self.conversation.count() == 0,
            Progress::InTurn => true,
            Progress::EndedAt(ended) => ended < began,
        }
    }

    /// How well the text of a Codex pane shows this conversation. Zero means not at all; a higher number only ranks
    /// it against other conversations.
    pub fn evidence_in(&self, screen: &str) -> usize {
        screen::codex_evidence(&self.conversation, screen)
    }

    /// Whether the text of a Codex pane shows a conversation that has had no prompt yet.
    pub fn is_unused_codex(screen: &str) -> bool {
        screen::is_unused_codex(screen)
    }

    /// The last `most` turns, or as many of them as fit in half a message.
    ///
    /// Claude Code records that turns were undone only with the next prompt. Until then only the text of its pane
    /// tells, so turns that `screen` shows to be undone are left out.
    pub fn to_json(&self, most: usize, screen: Option<&str>) -> Value {
        let (folder, undone) = match (&self.reader, screen) {
            (Reader::Claude(reader), Some(screen)) => {
                (reader.folder(), screen::undone_in_claude(&self.conversation, screen))
            }
            (Reader::Claude(reader), None) => (reader.folder(), 0),
            (Reader::Codex(_), _) => (None, 0),
        };
        let mut turns = Vec::new();
        let mut bytes = 0;
        for turn in self.conversation.newest_first().skip(undone).take(most) {
            bytes += turn.text().len();
            if bytes > postern_plugin::MESSAGE_LIMIT / 2 {
                break;
            }
            turns.push(turn_json(turn));
        }
        turns.reverse();
        json!({"cwd": folder, "turnCount": self.conversation.count() - undone, "turns": turns})
    }
}

fn turn_json(turn: &Turn) -> Value {
    let mut json = json!({"role": turn.role().name(), "text": turn.text()});
    if turn.is_truncated() {
        json["truncated"] = true.into();
    }
    json
}

/// Looks for a key or a whole value without parsing the line. Quotes inside JSON strings are escaped, so text that
/// only mentions a quoted `mark` does not match.
fn has(line: &[u8], mark: &str) -> bool {
    memchr::memmem::find(line, mark.as_bytes()).is_some()
}
