//! The screen's state. Its operations follow xterm, and are grouped by kind in the modules below.

mod csi;
mod edit;
mod escape;
mod print;
mod resize;
mod strings;
mod switches;

use crate::history::History;
use crate::{Modes, Row, Size, Style};
use std::collections::VecDeque;
use std::sync::Arc;

/// Something that a program's output asks of the host. All text in it is the program's, and untrusted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// The answer to a query, to be written to the program. It never holds text that the program chose.
    Reply(Vec<u8>),
    /// The body of a whole Fuzzball message, from the subsystem letter on.
    Fuzzball(Vec<u8>),
    /// The start of the body of one that was too long to keep.
    OverlongFuzzball(Vec<u8>),
    TitleChanged,
    Bell,
    /// OSC 9, 99 or 777.
    Notice(String),
    /// OSC 52 with text for the clipboard, in base64. Requests to read the clipboard are dropped.
    Copy(Vec<u8>),
    /// OSC 7501: an agent's status report.
    Status(String),
    /// OSC 7501 `?`.
    StatusProbe,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cursor {
    pub x: u16,
    pub y: u16,
    pub visible: bool,
    /// As in DECSCUSR; 0 is the user's default.
    pub shape: u8,
}

/// The colours of the user's terminal, as far as it has told them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Palette {
    pub foreground: Option<[u8; 3]>,
    pub background: Option<[u8; 3]>,
}

impl Palette {
    pub fn is_light(self) -> bool {
        self.background.is_some_and(|[r, g, b]| 3 * u32::from(r) + 6 * u32::from(g) + u32::from(b) > 1280)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum DeviceString {
    Fuzzball,
    SettingQuery,
    CapabilityQuery,
    Other,
}

/// What the parser's callbacks tell the loop that drives it.
#[derive(Default)]
pub(crate) struct Parse {
    pub ended: bool,
    pub printed: bool,
    pub length: usize,
    pub last_byte: u8,
    pub device: Option<DeviceString>,
    pub asks_kitty_flags: bool,
}

/// The cursor with all that DECSC saves.
#[derive(Clone, Copy, Default)]
struct Pen {
    x: usize,
    y: usize,
    /// The last column was just written; the next glyph wraps first.
    pending_wrap: bool,
    style: Style,
    origin_mode: bool,
    /// Whether G0 and G1 hold the line-drawing set, and which of them is in use.
    line_drawing: [bool; 2],
    shifted: bool,
}

/// What stays on show during a synchronized update.
#[derive(Default)]
pub(crate) struct Held {
    pub active: bool,
    pub rows: Vec<Row>,
    pub cursor: Cursor,
    pub version: u64,
}

pub(crate) struct Screen {
    pub cols: usize,
    pub grid: VecDeque<Row>,
    /// The primary screen, while the alternate one is shown.
    primary: VecDeque<Row>,
    pub history: History,
    /// History holds rows of another width.
    pub history_resized: bool,
    pen: Pen,
    /// These two hold one entry for the primary screen and one for the alternate.
    saved: [Pen; 2],
    kitty_stacks: [Vec<u8>; 2],
    link: Option<Arc<str>>,
    /// The scroll region, both rows included.
    top: usize,
    bottom: usize,
    tab_stops: Vec<bool>,
    last_char: char,
    pub modes: Modes,
    pub title: String,
    title_stack: Vec<String>,
    notice_parts: String,
    pub palette: Palette,
    pub events: Vec<Event>,
    pub parse: Parse,
    pub held: Held,
    pub version: u64,
    row_versions: Vec<u64>,
    all_rows_version: u64,
}

impl Screen {
    pub fn new(size: Size, history_limit: usize) -> Self {
        let (cols, rows) = (usize::from(size.cols), usize::from(size.rows));
        Self {
            cols,
            grid: vec![Row::default(); rows].into(),
            primary: VecDeque::new(),
            history: History::new(history_limit),
            history_resized: false,
            pen: Pen::default(),
            saved: Default::default(),
            kitty_stacks: Default::default(),
            link: None,
            top: 0,
            bottom: rows - 1,
            tab_stops: (0..cols).map(is_default_tab_stop).collect(),
            last_char: '\0',
            modes: Modes::default(),
            title: String::new(),
            title_stack: Vec::new(),
            notice_parts: String::new(),
            palette: Palette::default(),
            events: Vec::new(),
            parse: Parse::default(),
            held: Held::default(),
            version: 1,
            row_versions: vec![0; rows],
            all_rows_version: 1,
        }
    }

    pub fn cursor(&self) -> Cursor {
        let Modes { cursor_visible: visible, cursor_shape: shape, .. } = self.modes;
        Cursor { x: self.pen.x as u16, y: self.pen.y as u16, visible, shape }
    }

    pub fn changed_since(&self, y: usize, version: u64) -> bool {
        self.all_rows_version.max(self.row_versions[y]) > version
    }

    /// The cursor's row, marked as changed.
    #[inline]
    fn line(&mut self) -> &mut Row {
        self.row_versions[self.pen.y] = self.version;
        &mut self.grid[self.pen.y]
    }

    #[inline]
    fn touch_all(&mut self) {
        self.all_rows_version = self.version;
    }

    fn reply(&mut self, text: impl Into<Vec<u8>>) {
        self.events.push(Event::Reply(text.into()));
    }
}

fn is_default_tab_stop(x: usize) -> bool {
    x.is_multiple_of(8)
}
