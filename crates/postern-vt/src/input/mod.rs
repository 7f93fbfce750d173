//! The user's side: decoding what their terminal sends, and encoding it for a program.
//!
//! Keys are held in the kitty keyboard protocol's terms, the richest of the three encodings, so nothing that a
//! program can ask for is lost on the way.

mod chord;
mod decode;
mod encode;
mod key;
mod sequence;

pub use chord::Chord;
pub use decode::{Decoder, PASTE_LIMIT};
pub use encode::{encode_key, encode_mouse, encode_paste};
pub use key::{Code, Key, Mods, Phase};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Input {
    Key(Key),
    Mouse(Mouse),
    Paste(String),
    /// A paste over [`PASTE_LIMIT`], none of which is kept.
    PasteTooLarge,
    Focus(bool),
    /// The terminal's answer to a query of ours. Answers that we have no use for are dropped.
    Report(Report),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Report {
    Foreground([u8; 3]),
    Background([u8; 3]),
    SynchronizedOutput,
    Truecolor,
    StyledUnderlines,
    /// DA1, which we ask last.
    Attributes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mouse {
    pub action: MouseAction,
    /// xterm's number for the button, without the bits for modifiers and motion.
    pub button: u8,
    pub mods: Mods,
    pub x: u16,
    pub y: u16,
}

impl Mouse {
    pub const LEFT: u8 = 0;
    pub const NO_BUTTON: u8 = 3;

    /// -1 for a step of the wheel up, 1 for one down.
    pub fn wheel(self) -> Option<isize> {
        match (self.action, self.button) {
            (MouseAction::Press, 64) => Some(-1),
            (MouseAction::Press, 65) => Some(1),
            _ => None,
        }
    }

    pub fn is_click(self) -> bool {
        self.action == MouseAction::Press && self.button == Self::LEFT
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MouseAction {
    Press,
    Release,
    Move,
}
