//! The emulator's face: bytes in; rows, text and events out.
//!
//! `vte` parses escape sequences. Text between them takes a bulk path here, and so do device control strings,
//! because `vte` drops bytes from them and does not say how they ended.

use crate::screen::{Cursor, DeviceString, Event, Palette, Screen};
use crate::{Modes, Row, Scrollback, Size};

const ESC: u8 = 0x1b;
const CAN: u8 = 0x18;
const SUB: u8 = 0x1a;
/// The longest operating system command, which makes room for 1.5 MB of copied text. A longer one is dropped.
const OSC_LIMIT: usize = 2 << 20;
/// The longest Fuzzball message is 66,560 bytes; `ESC P = F` and the terminator are not buffered.
const DCS_LIMIT: usize = 66_560 - 6;
/// How much of a longer one is kept, so that it can be refused by its id.
const DCS_HEAD: usize = 512;

enum State {
    Text,
    Sequence,
    /// `body` is `None` for a string that is unwanted.
    Device {
        kind: DeviceString,
        body: Option<Vec<u8>>,
        too_long: bool,
        after_escape: bool,
    },
    /// Inside a string that outgrew `OSC_LIMIT`.
    Discarding,
}

pub struct Terminal {
    parser: vte::Parser,
    state: State,
    /// The start of a character that the last input cut short.
    partial: Vec<u8>,
    screen: Screen,
}

impl Terminal {
    pub fn new(size: Size, history_limit: usize) -> Self {
        let screen = Screen::new(size, history_limit);
        Self { parser: vte::Parser::new(), state: State::Text, partial: Vec::new(), screen }
    }

    /// Takes a program's output, which may be cut at any byte.
    pub fn feed(&mut self, mut bytes: &[u8]) {
        self.screen.version += 1;
        while !self.partial.is_empty() {
            let Some(&next) = bytes.first() else { return };
            let continues = next & 0xc0 == 0x80;
            if continues {
                self.partial.push(next);
                bytes = &bytes[1..];
            }
            if !continues || cut_character(&self.partial) == 0 {
                let character = std::mem::take(&mut self.partial);
                self.parse(&character);
            }
        }
        let (whole, cut) = bytes.split_at(bytes.len() - cut_character(bytes));
        self.parse(whole);
        self.partial.extend_from_slice(cut);
    }

    fn parse(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let used = match self.state {
                State::Text => {
                    let used = self.screen.text(bytes);
                    if used < bytes.len() {
                        self.state = State::Sequence;
                    }
                    used
                }
                State::Sequence => self.sequence(bytes),
                State::Device { .. } => self.device_string(bytes),
                State::Discarding => {
                    let end = bytes.iter().position(|byte| matches!(*byte, 7 | ESC | CAN | SUB));
                    if let Some(end) = end {
                        self.state = State::Text;
                        end + usize::from(bytes[end] != ESC)
                    } else {
                        bytes.len()
                    }
                }
            };
            bytes = &bytes[used..];
        }
    }

    #[inline]
    fn sequence(&mut self, bytes: &[u8]) -> usize {
        let used = self.parser.advance_until_terminated(&mut self.screen, bytes);
        let parse = &mut self.screen.parse;
        parse.length += used;
        let before_last = used.checked_sub(2).map_or(parse.last_byte, |at| bytes[at]);
        parse.last_byte = bytes[used - 1];
        if std::mem::take(&mut parse.ended) {
            parse.length = 0;
            self.state = match parse.device.take() {
                None => State::Text,
                Some(kind) => {
                    self.parser = vte::Parser::new();
                    let body = (kind != DeviceString::Other).then(Vec::new);
                    State::Device { kind, body, too_long: false, after_escape: false }
                }
            };
            // The answer `CSI ? 0 u` parses like the question `CSI ? u`, and would loop on a tty that echoes.
            if std::mem::take(&mut parse.asks_kitty_flags) && before_last == b'?' {
                self.screen.report_kitty_flags();
            }
        } else if std::mem::take(&mut parse.printed) {
            parse.length = 0;
        } else if parse.length > OSC_LIMIT {
            parse.length = 0;
            self.parser = vte::Parser::new();
            self.state = State::Discarding;
        }
        used
    }

    /// Only `ESC \` completes a device control string; any other end discards it.
    fn device_string(&mut self, bytes: &[u8]) -> usize {
        let State::Device { kind, body, too_long, after_escape } = &mut self.state else { return 0 };
        if *after_escape {
            if bytes[0] != b'\\' {
                self.state = State::Sequence;
                self.sequence(&[ESC]);
                return 0;
            }
            match body.take() {
                Some(head) if *too_long => self.screen.overlong_device_string(*kind, head),
                Some(body) => self.screen.device_string(*kind, body),
                None => {}
            }
            self.state = State::Text;
            return 1;
        }
        let end = memchr::memchr3(ESC, CAN, SUB, bytes).unwrap_or(bytes.len());
        if let Some(body) = body
            && !*too_long
        {
            *too_long = body.len() + end > DCS_LIMIT;
            if *too_long {
                *body = body.iter().chain(&bytes[..end]).take(DCS_HEAD).copied().collect();
            } else {
                body.extend_from_slice(&bytes[..end]);
            }
        }
        match bytes.get(end) {
            None => return end,
            Some(&ESC) => *after_escape = true,
            Some(_) => self.state = State::Text,
        }
        end + 1
    }

    /// What the output asked of the host since the last call, in order.
    pub fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.screen.events)
    }

    /// For when another program takes over: no sequence is left half read, no mode is left on, and the text stays.
    pub fn hand_over(&mut self) {
        self.feed(b"\x18\x18");
        if self.modes().alternate_screen {
            self.feed(b"\x1b[?1049l");
        }
        self.screen.reset_modes();
        self.take_events();
    }

    pub fn size(&self) -> Size {
        Size { cols: self.screen.cols as u16, rows: self.screen.grid.len() as u16 }
    }

    /// Wraps the screen's lines again. History follows when it is next looked at, so this costs one screenful.
    pub fn resize(&mut self, size: Size) {
        if size != self.size() {
            self.screen.resize(size);
        }
    }

    pub fn modes(&self) -> &Modes {
        &self.screen.modes
    }

    pub fn title(&self) -> &str {
        &self.screen.title
    }

    pub fn set_palette(&mut self, palette: Palette) {
        self.screen.palette = palette;
    }

    pub fn set_history_limit(&mut self, rows: usize) {
        self.screen.history.set_limit(rows);
    }

    pub fn clear_history(&mut self) {
        self.screen.history.clear();
    }

    /// A row as it should be shown: during a synchronized update, as it was when the update began.
    pub fn row(&self, y: usize) -> &Row {
        if self.screen.held.active { &self.screen.held.rows[y] } else { &self.screen.grid[y] }
    }

    /// The cursor as it should be shown.
    pub fn cursor(&self) -> Cursor {
        if self.screen.held.active { self.screen.held.cursor } else { self.screen.cursor() }
    }

    /// Grows whenever what should be shown may have changed.
    pub fn version(&self) -> u64 {
        if self.screen.held.active { self.screen.held.version } else { self.screen.version }
    }

    pub fn row_changed_since(&self, y: usize, version: u64) -> bool {
        self.screen.changed_since(y, version)
    }

    /// Names the synchronized update in progress, if any, so that the host can time it.
    pub fn synchronized_update(&self) -> Option<u64> {
        self.screen.held.active.then_some(self.screen.held.version)
    }

    pub fn end_synchronized_update(&mut self) {
        self.screen.synchronize(false);
    }

    pub(crate) fn screen(&self) -> &Screen {
        &self.screen
    }

    /// History at the present width, then the screen.
    pub fn scrollback(&self) -> Scrollback {
        let screen = &self.screen;
        let mut rows =
            if screen.history_resized { screen.history.rewrapped(screen.cols) } else { screen.history.clone() };
        rows.make_room(screen.grid.len());
        screen.grid.iter().for_each(|row| rows.push(row));
        Scrollback::new(rows)
    }

    /// Does a small step of shrinking history, for when output has paused. Returns whether more is left.
    pub fn compress_history(&mut self) -> bool {
        self.screen.grid.iter_mut().for_each(|row| row.cells.shrink_to_fit());
        self.screen.history.compress_some()
    }
}

/// How many bytes at the end begin a UTF-8 character without finishing it.
fn cut_character(bytes: &[u8]) -> usize {
    for (back, &byte) in (1..=3).zip(bytes.iter().rev()) {
        if byte & 0xc0 != 0x80 {
            return if (back + 1..=4).contains(&(byte.leading_ones() as usize)) { back } else { 0 };
        }
    }
    0
}
