//! The fewest bytes that turn what the terminal shows into a frame.

use super::scroll::{self, Scroll};
use super::{Features, Frame};
use postern_vt::{Cell, Cursor, Row, Shape, Style, push_number};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

/// A frame of more bytes than this may reach the screen in parts, so it is sent as one update.
const SMALL_FRAME: usize = 256;

pub struct Painter {
    features: Features,
    /// Empty when what the terminal shows is unknown.
    shown: Vec<Row>,
    cols: usize,
    /// Where the terminal's cursor is. The column is unknown after a glyph whose width terminals disagree on.
    x: Option<usize>,
    y: Option<usize>,
    region: (usize, usize),
    style: Style,
    link: Option<Arc<str>>,
    cursor: Option<Cursor>,
    out: Vec<u8>,
}

impl Painter {
    pub fn new(features: Features) -> Self {
        let (shown, out) = Default::default();
        Self {
            features,
            shown,
            cols: 0,
            x: None,
            y: None,
            region: (0, 0),
            style: Style::PLAIN,
            link: None,
            cursor: None,
            out,
        }
    }

    pub(crate) fn features(&self) -> Features {
        self.features
    }

    pub(crate) fn use_synchronized_output(&mut self) {
        self.features.synchronized_output = true;
    }

    /// For after other bytes that may have moved the cursor.
    pub(crate) fn lose_cursor(&mut self) {
        (self.x, self.y) = (None, None);
    }

    /// The terminal must have autowrap off.
    pub fn paint(&mut self, frame: &mut Frame, out: &mut Vec<u8>) {
        if self.shown.len() != frame.rows.len() || self.cols != usize::from(frame.size.cols) {
            *self =
                Self { cols: frame.size.cols.into(), region: (0, frame.rows.len() - 1), ..Self::new(self.features) };
            self.shown.resize(frame.rows.len(), Row::default());
            self.out.extend_from_slice(b"\x1b[m\x1b[r\x1b[H\x1b[2J");
            frame.touched.fill(true);
        }
        let differs = |y: &usize| frame.touched[*y] && !self.shown[*y].looks_like(&frame.rows[*y]);
        let changed: Vec<usize> = (0..frame.rows.len()).filter(differs).collect();
        frame.touched.fill(false);
        match scroll::find(&self.shown, &frame.rows, &changed, self.region) {
            Some(scroll) => {
                self.scroll(scroll, &frame.rows);
                frame.rows.iter().enumerate().for_each(|(y, row)| self.paint_row(y, row));
            }
            None => changed.into_iter().for_each(|y| self.paint_row(y, &frame.rows[y])),
        }
        self.set_link(None);
        let large = self.out.len() > SMALL_FRAME;
        if large && self.features.synchronized_output {
            out.extend_from_slice(b"\x1b[?2026h");
        } else if let Some(cursor) = self.cursor.as_mut().filter(|cursor| large && cursor.visible) {
            out.extend_from_slice(b"\x1b[?25l");
            cursor.visible = false;
        }
        self.paint_cursor(frame.cursor);
        out.append(&mut self.out);
        if large && self.features.synchronized_output {
            out.extend_from_slice(b"\x1b[?2026l");
        }
    }

    fn paint_cursor(&mut self, cursor: Cursor) {
        if cursor.visible {
            self.move_to(cursor.x.into(), cursor.y.into());
        }
        if self.cursor.map_or(0, |old| old.shape) != cursor.shape {
            self.out.extend_from_slice(&[0x1b, b'[', b'0' + cursor.shape, b' ', b'q']);
        }
        if self.cursor.map(|old| old.visible) != Some(cursor.visible) {
            self.out.extend_from_slice(if cursor.visible { b"\x1b[?25h" } else { b"\x1b[?25l" });
        }
        self.cursor = Some(cursor);
    }

    /// Scrolling up, each new row is written at the bottom and then fed, as the program itself did.
    fn scroll(&mut self, Scroll { top, bottom, by }: Scroll, wanted: &[Row]) {
        if self.region != (top, bottom) {
            self.region = (top, bottom);
            self.csi(&[top + 1, bottom + 1], b'r');
            self.lose_cursor();
        }
        for step in 0..by.unsigned_abs() {
            if by > 0 {
                self.paint_row(bottom, &wanted[bottom - by.unsigned_abs() + step]);
            }
            self.use_blank_pen();
            self.move_to(0, if by > 0 { bottom } else { top });
            self.out.extend_from_slice(if by > 0 { b"\n" } else { b"\x1bM" });
            let rows = &mut self.shown[top..=bottom];
            if by > 0 {
                rows.rotate_left(1)
            } else {
                rows.rotate_right(1)
            }
            self.shown[if by > 0 { bottom } else { top }].clear();
        }
    }

    fn paint_row(&mut self, y: usize, row: &Row) {
        let mut shown = std::mem::take(&mut self.shown[y]);
        let (end, mut x) = (row.used(), 0);
        // After a glyph that the terminal may draw wider than we think, nothing that it showed can be relied on.
        let mut overdrawn = false;
        while x < end {
            let cell = row.cell(x);
            let width = 1 + usize::from(cell.shape() == Shape::Wide);
            if !overdrawn && row.same_at(&shown, x) {
                x += width;
                continue;
            }
            self.reach(x, y, row);
            let blanks = row.cells()[x..].iter().take_while(|cell| **cell == Cell::BLANK).count();
            if blanks > 12 {
                self.use_blank_pen();
                self.csi(&[blanks], b'X');
                x += blanks;
            } else {
                overdrawn |= cell.char().is_none() && width == 2;
                self.put(row, x, width);
                x += width;
            }
        }
        if end < self.cols && (overdrawn || shown.used() > end) {
            self.reach(end, y, row);
            self.use_blank_pen();
            self.out.extend_from_slice(b"\x1b[K");
        }
        shown.clone_from(row);
        self.shown[y] = shown;
    }

    /// Moves to a column. Over a short gap, writing what is already there is shorter than a sequence.
    #[inline]
    fn reach(&mut self, x: usize, y: usize, row: &Row) {
        if (self.x, self.y) == (Some(x), Some(y)) {
            return;
        }
        if self.y != Some(y) && x < 4 && self.y.map(|from| from + 1) == Some(y) {
            self.move_to(0, y);
        }
        let simple = |at: usize| {
            let cell = row.cell(at);
            cell.style == self.style
                && cell.shape() == Shape::Narrow
                && cell.char().is_some_and(|ch| ch.is_ascii())
                && row.link(at).is_none()
        };
        match self.x.filter(|from| self.y == Some(y) && (*from..from + 4).contains(&x) && (*from..x).all(simple)) {
            Some(from) => (from..x).for_each(|at| self.put(row, at, 1)),
            None => self.move_to(x, y),
        }
    }

    #[inline]
    fn put(&mut self, row: &Row, x: usize, width: usize) {
        let cell = row.cell(x);
        self.set_style(cell.style);
        self.set_link(row.link(x));
        let certain = match cell.char() {
            Some(ch @ '\0'..='\x7f') => {
                self.out.push(ch as u8);
                true
            }
            Some(ch) => {
                self.out.extend_from_slice(ch.encode_utf8(&mut [0; 4]).as_bytes());
                // Alphabets, box drawing, kana, ideographs and Hangul.
                matches!(ch, '\u{ae}'..='\u{52f}' | '\u{2500}'..='\u{259f}' | '\u{3041}'..='\u{30ff}' | '\u{4e00}'..='\u{9fff}' | '\u{ac00}'..='\u{d7a3}')
            }
            None => {
                if width == 2 {
                    self.csi(&[2], b'X');
                }
                self.out.extend_from_slice(row.cluster(x).unwrap_or(" ").as_bytes());
                false
            }
        };
        self.x = Some(x + width).filter(|next| certain && *next < self.cols);
    }

    fn move_to(&mut self, x: usize, y: usize) {
        match (self.x, self.y) {
            (Some(from), Some(row)) if (from, row) == (x, y) => {}
            (_, Some(row)) if row == y && x == 0 => self.out.push(b'\r'),
            (Some(from), Some(row)) if row == y && from == x + 1 => self.out.push(8),
            (Some(from), Some(row)) if row == y && from < x => self.csi(&[x - from], b'C'),
            (_, Some(row)) if row == y => self.csi(&[x + 1], b'G'),
            (_, Some(row)) if row + 1 == y && x == 0 && row != self.region.1 => self.out.extend_from_slice(b"\r\n"),
            _ if x == 0 => self.csi(&[y + 1], b'H'),
            _ => self.csi(&[y + 1, x + 1], b'H'),
        }
        (self.x, self.y) = (Some(x), Some(y));
    }

    /// A lone parameter of 1 is the default, and is left out.
    fn csi(&mut self, params: &[usize], action: u8) {
        self.out.extend_from_slice(b"\x1b[");
        for (index, param) in params.iter().enumerate().filter(|_| params != [1]) {
            self.out.extend((index > 0).then_some(b';'));
            push_number(&mut self.out, *param);
        }
        self.out.push(action);
    }

    /// Erasing and scrolling take the pen's background.
    fn use_blank_pen(&mut self) {
        self.set_style(Style::PLAIN);
        self.set_link(None);
    }

    #[inline]
    fn set_style(&mut self, style: Style) {
        if style != self.style {
            self.features.reduce(self.style).write_change(self.features.reduce(style), &mut self.out);
            self.style = style;
        }
    }

    /// The id lets the terminal treat the rows of one link as one.
    #[inline]
    fn set_link(&mut self, link: Option<&Arc<str>>) {
        if link == self.link.as_ref() || !self.features.strings {
            return;
        }
        let mut hasher = DefaultHasher::new();
        link.hash(&mut hasher);
        let target = link.map_or(";".into(), |link| format!("id={:x};{link}", hasher.finish() as u32));
        self.out.extend_from_slice(format!("\x1b]8;{target}\x1b\\").as_bytes());
        self.link = link.cloned();
    }
}
