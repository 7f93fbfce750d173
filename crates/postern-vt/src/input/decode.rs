//! Cutting the terminal's bytes into keys, sequences and pastes.

use super::{Code, Input, Key, Mods, Report, sequence};
use std::time::Duration;

/// The largest paste, in bytes.
pub const PASTE_LIMIT: usize = 32 << 20;
/// The longest sequence; the rest of a longer one is dropped with it.
const SEQUENCE_LIMIT: usize = 4096;
const PASTE_END: &[u8] = b"\x1b[201~";
const ESC: u8 = 0x1b;

#[derive(Default)]
pub struct Decoder {
    pending: Vec<u8>,
    paste: Option<Paste>,
    /// We asked the terminal something and its last answer has not come.
    awaiting_reports: bool,
    /// Elsewhere, what rxvt sends for Control and an arrow is vi's Escape, `O` and some text.
    is_rxvt: bool,
}

#[derive(Default)]
struct Paste {
    bytes: Vec<u8>,
    too_large: bool,
}

impl Decoder {
    /// `term` is its `TERM`.
    pub fn for_terminal(term: &str) -> Self {
        Self { is_rxvt: term.starts_with("rxvt"), ..Self::default() }
    }

    /// Until DA1 is answered, a lone ESC is more likely the start of an answer, and is given longer to continue.
    pub fn await_reports(&mut self) {
        self.awaiting_reports = true;
    }

    pub fn feed(&mut self, bytes: &[u8], out: &mut Vec<Input>) {
        self.pending.extend_from_slice(bytes);
        let buffer = std::mem::take(&mut self.pending);
        let mut rest = &buffer[..];
        while !rest.is_empty() {
            let used = if self.paste.is_some() { self.pasted(rest, out) } else { self.next(rest, out) };
            if used == 0 {
                break;
            }
            rest = &rest[used..];
        }
        self.pending = rest.to_vec();
        if rest.len() > SEQUENCE_LIMIT {
            self.pending.drain(3..rest.len() - 1);
        }
    }

    /// How long to wait for more bytes before calling [`Decoder::give_up`], if something is unfinished.
    pub fn patience(&self) -> Option<Duration> {
        let could_be_a_key = matches!(self.pending[..], [ESC] | [ESC, _]) && self.paste.is_none();
        Some(Duration::from_millis(match (could_be_a_key, self.awaiting_reports) {
            _ if self.pending.is_empty() && self.paste.is_none() => return None,
            // The rest of a paste, taken for keys after a stall of the link, would run commands.
            _ if self.paste.is_some() => 120_000,
            (true, false) => 10,
            (true, true) => 500,
            (false, _) => 5000,
        }))
    }

    /// Takes what is unfinished as Escape, an Alt key or a whole paste. Half a sequence is dropped.
    pub fn give_up(&mut self, out: &mut Vec<Input>) {
        self.awaiting_reports = false;
        match std::mem::take(&mut self.pending)[..] {
            _ if self.paste.is_some() => self.end_paste(out),
            [ESC] => out.push(Input::Key(Key::new(Code::Escape, Mods::NONE))),
            [ESC, ESC] => out.extend([0; 2].map(|_| Input::Key(Key::new(Code::Escape, Mods::NONE)))),
            [ESC, byte] => out.extend(plain_key(&[byte]).and_then(|(key, _)| key).map(with_alt)),
            _ => {}
        }
    }

    /// Decodes one thing and returns its length, or 0 if it is unfinished.
    fn next(&mut self, bytes: &[u8], out: &mut Vec<Input>) -> usize {
        let (input, used) = match bytes {
            [ESC] | [ESC, b'[' | b'O' | b']' | b'P' | b'_' | ESC] | [ESC, b'[', b'['] => return 0,
            [ESC, b'[', b'M', rest @ ..] => match rest {
                &[button, x, y, ..] => (sequence::byte_mouse(button, x, y), 6),
                _ => return 0,
            },
            // The Linux console's F1 to F5.
            [ESC, b'[', b'[', letter @ b'A'..=b'E', ..] => {
                (Some(Input::Key(Key::new(Code::F(letter - b'A' + 1), Mods::NONE))), 4)
            }
            // rxvt has its own arrows for Shift and Control, and ends a shifted key with the middle of a sequence.
            [ESC, b'[', letter @ b'a'..=b'd', ..] => (sequence::csi(b"1;2", letter.to_ascii_uppercase()), 3),
            [ESC, b'O', letter @ b'a'..=b'd', ..] if self.is_rxvt => {
                (sequence::csi(b"1;5", letter.to_ascii_uppercase()), 3)
            }
            [ESC, b'[', digit @ b'1'..=b'8', b'$', ..] => (sequence::csi(&[*digit, b';', b'2'], b'~'), 4),
            [ESC, b'[', rest @ ..] => {
                let Some(end) = rest.iter().position(|byte| !matches!(byte, 0x20..=0x3f)) else { return 0 };
                match &rest[..=end] {
                    b"200~" => {
                        self.paste = Some(Paste::default());
                        (None, 6)
                    }
                    [params @ .., last @ 0x40..=0x7e] => (sequence::csi(params, *last), end + 3),
                    _ => (None, end + 2),
                }
            }
            [ESC, b'O', letter, ..] if let Some(key) = sequence::letter_key(*letter) => (Some(Input::Key(key)), 3),
            [ESC, b']', b'0'..=b'9', ..]
            | [ESC, b'P', b'0'..=b'9' | b'>' | b'=' | b'!', ..]
            | [ESC, b'_', b'G', ..] => {
                let Some(end) = memchr::memchr2(7, ESC, &bytes[2..]).map(|end| end + 2) else { return 0 };
                match bytes[end..] {
                    [ESC] => return 0,
                    [ESC, b'\\', ..] => (sequence::string(&bytes[1..end]), end + 2),
                    [ESC, ..] => (None, end),
                    _ => (sequence::string(&bytes[1..end]), end + 1),
                }
            }
            [ESC, ESC, ..] => (Some(Input::Key(Key::new(Code::Escape, Mods::NONE))), 1),
            [ESC, rest @ ..] => match plain_key(rest) {
                Some((key, used)) => (key.map(with_alt), used + 1),
                None => return 0,
            },
            _ => match plain_key(bytes) {
                Some((key, used)) => (key.map(Input::Key), used),
                None => return 0,
            },
        };
        self.awaiting_reports &= input != Some(Input::Report(Report::Attributes));
        out.extend(input);
        used
    }

    fn pasted(&mut self, bytes: &[u8], out: &mut Vec<Input>) -> usize {
        let end = memchr::memmem::find(bytes, PASTE_END);
        let cut_end = (1..PASTE_END.len()).find(|&len| bytes.ends_with(&PASTE_END[..len])).unwrap_or(0);
        let text = &bytes[..end.unwrap_or(bytes.len() - cut_end)];
        let paste = self.paste.get_or_insert_default();
        if paste.too_large || paste.bytes.len() + text.len() > PASTE_LIMIT {
            *paste = Paste { bytes: Vec::new(), too_large: true };
        } else {
            paste.bytes.extend_from_slice(text);
        }
        if end.is_none() {
            return text.len();
        }
        self.end_paste(out);
        text.len() + PASTE_END.len()
    }

    fn end_paste(&mut self, out: &mut Vec<Input>) {
        out.extend(self.paste.take().map(|paste| match paste.too_large {
            true => Input::PasteTooLarge,
            false => Input::Paste(String::from_utf8_lossy(&paste.bytes).into_owned()),
        }));
    }
}

fn with_alt(key: Key) -> Input {
    Input::Key(Key { mods: key.mods.with(Mods::ALT), after_escape: true, ..key })
}

/// A key sent as one character, and its length; `None` if the character is unfinished.
fn plain_key(bytes: &[u8]) -> Option<(Option<Key>, usize)> {
    let control = |byte: u8| Key::new(Code::Char(byte.into()), Mods::CTRL);
    let key = match bytes[0] {
        byte @ (b'\r' | b'\t' | 0x7f | ESC) => Key::new(Code::from_number(byte.into())?, Mods::NONE),
        0 => control(b' '),
        byte @ 1..=26 => control(byte + 0x60),
        byte @ 28..=31 => control(byte + 0x40),
        _ => {
            let window = &bytes[..bytes.len().min(4)];
            return match window.utf8_chunks().next()?.valid().chars().next() {
                Some(ch) => Some((Some(Key::typing(ch)), ch.len_utf8())),
                None => Some((None, str::from_utf8(window).err()?.error_len()?)),
            };
        }
    };
    Some((Some(key), 1))
}
