//! How typing for a caller ended, and the words for it.

use super::delivery::LINE_LIMIT;
use postern_plugin::rpc::Error;
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    /// The text was typed, and every key that was asked for was pressed.
    Complete,
    Stopped(Progress, Hindrance),
}

/// How much was typed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Progress {
    Nothing,
    PartOfText,
    /// All of the text, and no key after it.
    Text,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Hindrance {
    Revoked,
    Blocked,
    Menu,
    Draft,
    NoAgent,
    NotReady,
    NotReading,
    UserTyping,
    ProgramChanged,
    ProgramEnded,
    LineEnds,
    LongLine,
}

impl fmt::Display for Hindrance {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Revoked => "the permission was taken away",
            Self::Blocked => "the pane is waiting for the user to answer a permission or a question",
            Self::Menu => "the agent is showing a menu; close it, and send the prompt again",
            Self::Draft => "the agent's box already held a draft",
            Self::NoAgent => "a prompt is submitted only to Claude Code or Codex on this computer",
            Self::NotReady => "the agent did not become ready",
            Self::NotReading => "the pane's program is not reading its input",
            Self::UserTyping => "the user is typing in that pane",
            Self::ProgramChanged => "another program has taken the pane",
            Self::ProgramEnded => "the pane's program has ended",
            Self::LineEnds => {
                "the pane's program takes no pastes now, so each line end would press Enter. Send one line, or ask for Enter"
            }
            Self::LongLine => {
                return write!(formatter, "the pane's terminal would cut a line of more than {LINE_LIMIT} bytes");
            }
        })
    }
}

impl Outcome {
    /// An error unless it is complete.
    pub fn into_result(self) -> Result<(), Error> {
        let Self::Stopped(progress, hindrance) = self else { return Ok(()) };
        let typed = match progress {
            Progress::Nothing => "nothing was typed",
            Progress::PartOfText => "only the first part of the text was typed",
            Progress::Text => "the text was typed, but no key was pressed after it",
        };
        let message = format!("{typed}: {hindrance}");
        Err(if hindrance == Hindrance::Revoked { Error::forbidden(message) } else { Error::unavailable(message) })
    }
}
