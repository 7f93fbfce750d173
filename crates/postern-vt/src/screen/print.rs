//! Putting text on the screen.

use super::Screen;
use crate::{Cell, Shape};
use std::str::Chars;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// The longest cluster in bytes; further marks are dropped. The longest emoji has 35.
const CLUSTER_LIMIT: usize = 64;
const JOINER: char = '\u{200d}';
/// DEC Special Graphics, for `_` through `~`.
const LINE_DRAWING: [char; 32] = [
    ' ', '◆', '▒', '␉', '␌', '␍', '␊', '°', '±', '␤', '␋', '┘', '┐', '┌', '└', '┼', '⎺', '⎻', '─', '⎼', '⎽', '├', '┤',
    '┴', '┬', '│', '≤', '≥', 'π', '≠', '£', '·',
];

impl Screen {
    /// Handles text and control characters up to the next ESC. Returns how many bytes that was.
    #[inline]
    pub fn text(&mut self, bytes: &[u8]) -> usize {
        let mut at = 0;
        while let Some(&byte) = bytes.get(at) {
            let rest = &bytes[at..];
            at += match byte {
                0x20..=0x7e => {
                    let run = printable_run(rest);
                    self.print_ascii(&rest[..run]);
                    run
                }
                0x1b => break,
                0..=0x7f => {
                    self.control(byte);
                    1
                }
                _ => {
                    let run = &rest[..mixed_run(rest)];
                    match simdutf8::basic::from_utf8(run) {
                        Ok(text) => self.print_text(text),
                        Err(_) => self.print_text(&String::from_utf8_lossy(run)),
                    }
                    run.len()
                }
            };
        }
        at
    }

    /// Whether characters go to the screen as they are, each over what was there.
    #[inline]
    fn prints_in_bulk(&self) -> bool {
        !self.modes.insert && self.modes.autowrap && !self.pen.line_drawing[usize::from(self.pen.shifted)]
    }

    #[inline]
    fn print_ascii(&mut self, mut text: &[u8]) {
        if !self.prints_in_bulk() {
            return text.iter().for_each(|&byte| self.print_char(byte.into()));
        }
        self.last_char = text[text.len() - 1].into();
        while !text.is_empty() {
            if self.pen.pending_wrap {
                self.wrap();
            }
            let (now, later) = text.split_at(text.len().min(self.cols - self.pen.x));
            let (x, pen) = (self.pen.x, self.pen_cell('\0', Shape::Narrow));
            self.line().put_glyphs(x, now.iter().map(|&byte| pen.glyph | u32::from(byte)), pen.style);
            self.step(now.len());
            text = later;
        }
    }

    fn print_text(&mut self, text: &str) {
        let mut chars = text.chars();
        loop {
            let in_bulk = self.prints_in_bulk() && !self.pen.pending_wrap && self.last_char != JOINER;
            let Some(ch) = (if in_bulk { self.print_glyphs(&mut chars) } else { chars.next() }) else { return };
            self.print_char(ch);
        }
    }

    /// Prints characters for as long as each is a glyph of its own and fits. Returns the first that it did not print.
    fn print_glyphs(&mut self, chars: &mut Chars<'_>) -> Option<char> {
        const BATCH: usize = 64;
        let (pen, room) = (self.pen_cell('\0', Shape::Narrow), BATCH.min(self.cols - self.pen.x));
        let (mut glyphs, mut count, mut last) = ([0; BATCH + 1], 0, self.last_char);
        let unprinted = chars.find(|&ch| {
            let width = ch.width().unwrap_or(0).min(2);
            if width == 0 || count + width > room || may_join(ch) {
                return true;
            }
            // The tail of a narrow glyph is written over by the next.
            glyphs[count] = pen.glyph | Cell::new(ch, Shape::of_width(width), pen.style).glyph;
            glyphs[count + 1] = pen.tail().glyph;
            (count, last) = (count + width, ch);
            false
        });
        if count > 0 {
            let x = self.pen.x;
            self.line().put_glyphs(x, glyphs[..count].iter().copied(), pen.style);
            self.step(count);
            self.last_char = last;
        }
        unprinted
    }

    #[inline]
    pub(super) fn print_char(&mut self, mut ch: char) {
        if ('_'..='~').contains(&ch) && self.pen.line_drawing[usize::from(self.pen.shifted)] {
            ch = LINE_DRAWING[ch as usize - '_' as usize];
        }
        let Some(width) = ch.width() else { return };
        let after_joiner = std::mem::replace(&mut self.last_char, ch) == JOINER;
        if (width == 0 || after_joiner || may_join(ch)) && (self.join(ch, width) || width == 0) {
            return;
        }
        let width = width.min(2);
        if self.make_room(width) {
            let (x, cell) = (self.pen.x, self.pen_cell(ch, Shape::of_width(width)));
            self.line().put(x, cell);
            self.step(width);
        }
    }

    /// REP. A mark is not repeated, and one sequence prints at most a screenful.
    pub(super) fn repeat(&mut self, count: usize) {
        let ch = self.last_char;
        if ch.width().is_some_and(|width| width > 0) {
            (0..count.min(self.cols * self.grid.len())).for_each(|_| self.print_char(ch));
        }
    }

    /// Adds `ch` to the glyph before the cursor if they form one cluster, widening it if need be.
    fn join(&mut self, ch: char, width: usize) -> bool {
        let Some(mut x) = (self.pen.x + usize::from(self.pen.pending_wrap)).checked_sub(1) else { return false };
        let row = self.line();
        row.grow(x + 1);
        x -= usize::from(row.cell(x).shape() == Shape::Tail);
        let base = row.cell(x);
        let mut text = String::with_capacity(16);
        row.push_text(x..x + 1, &mut text);
        text.push(ch);
        if base.shape() == Shape::Pad || width > 0 && text.graphemes(true).nth(1).is_some() {
            return false;
        }
        if text.len() > CLUSTER_LIMIT {
            return true;
        }
        if base.shape() == Shape::Wide || text.width() < 2 || self.cols < 2 {
            self.line().put_cluster(x, &text, base);
            return true;
        }
        self.line().put(x, Cell::blank(base.style));
        (self.pen.x, self.pen.pending_wrap) = (x, false);
        let inserting = std::mem::take(&mut self.modes.insert);
        if self.make_room(2) {
            let (x, pen) = (self.pen.x, self.pen_cell(' ', Shape::Wide));
            self.line().put_cluster(x, &text, Cell { style: base.style, ..pen });
            self.step(2);
        }
        self.modes.insert = inserting;
        true
    }

    /// Wraps or shifts so that `width` columns are free at the cursor. Returns false if they cannot be.
    #[inline(always)]
    fn make_room(&mut self, width: usize) -> bool {
        if self.pen.pending_wrap && self.modes.autowrap {
            self.wrap();
        }
        if self.pen.x + width > self.cols {
            if !self.modes.autowrap || width > self.cols {
                return false;
            }
            let (x, pad) = (self.pen.x, Cell::new(' ', Shape::Pad, self.pen.style));
            self.line().put(x, pad);
            self.wrap();
        }
        if self.modes.insert {
            self.insert_cells(width);
        }
        true
    }

    #[inline]
    fn pen_cell(&mut self, ch: char, shape: Shape) -> Cell {
        let cell = Cell::new(ch, shape, self.pen.style);
        if self.link.is_none() { cell } else { self.grid[self.pen.y].linked(cell, self.link.as_ref()) }
    }

    #[inline]
    fn step(&mut self, columns: usize) {
        self.pen.pending_wrap = self.pen.x + columns >= self.cols;
        self.pen.x = (self.pen.x + columns).min(self.cols - 1);
    }

    fn wrap(&mut self) {
        let cols = self.cols;
        let row = self.line();
        row.grow(cols);
        row.wrapped = true;
        self.pen.x = 0;
        self.line_feed();
    }
}

/// Halves of flags, and skin tones: the characters with a width that join the glyph before them.
#[inline]
fn may_join(ch: char) -> bool {
    matches!(ch, '\u{1f1e6}'..='\u{1f1ff}' | '\u{1f3fb}'..='\u{1f3ff}')
}

const ONES: u64 = u64::MAX / 255;

/// The length of the printable ASCII at the start.
#[inline]
fn printable_run(bytes: &[u8]) -> usize {
    run_before(bytes, |word| word.wrapping_sub(0x20 * ONES) | word.wrapping_add(ONES) | word)
}

/// The length up to the first byte below 0x20, or a stretch of ASCII, which has a faster path.
#[inline]
fn mixed_run(bytes: &[u8]) -> usize {
    run_before(bytes, |word| if word & (0x80 * ONES) == 0 { !0 } else { word.wrapping_sub(0x20 * ONES) & !word })
}

/// Looks at eight bytes at a time. `stops` sets the top bit of each byte that ends the run, and its carries may
/// reach later bytes.
#[inline(always)]
fn run_before(bytes: &[u8], stops: impl Fn(u64) -> u64) -> usize {
    let (words, rest) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let stops = stops(u64::from_le_bytes(*word)) & (0x80 * ONES);
        if stops != 0 {
            return index * 8 + stops.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8 + rest.iter().take_while(|byte| stops(u64::from(**byte)) & 0x80 == 0).count()
}
