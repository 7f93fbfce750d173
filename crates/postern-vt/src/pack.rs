//! Rows packed as plain text plus style runs.
//!
//! The text of a block is exactly what a user would copy: wrapped rows joined, trailing spaces gone, a newline
//! after each line. So reading and searching history never touch the runs.
//!
//! `meta` holds, for each row: the length of its text, and the length of its runs with the wrapped flag.
//! A run is a tag byte, a count, the style words that changed, and a link if it has one. Numbers are LEB128.

use crate::cell::{CHAR_MASK, Cell, Shape, Style};
use crate::row::Row;
use std::sync::Arc;

// The tag's low two bits are the shape; one bit for each changed style word follows these.
const CLUSTER: u8 = 1 << 2;
const LINKED: u8 = 1 << 3;
const FIRST_STYLE_WORD: u8 = 1 << 4;

#[derive(Clone, Debug, Default)]
pub(crate) struct Packed {
    pub text: Vec<u8>,
    pub meta: Vec<u8>,
    pub runs: Vec<u8>,
}

/// One row inside a [`Packed`].
#[derive(Clone, Copy)]
pub(crate) struct PackedRow<'a> {
    /// With the newline, unless the row is wrapped.
    pub text: &'a [u8],
    runs: &'a [u8],
    pub wrapped: bool,
}

impl Packed {
    pub fn len(&self) -> usize {
        self.text.len() + self.meta.len() + self.runs.len()
    }

    pub fn clear(&mut self) {
        [&mut self.text, &mut self.meta, &mut self.runs].into_iter().for_each(Vec::clear);
    }

    pub fn push(&mut self, row: &Row) {
        let (start, runs_start) = (self.text.len(), self.runs.len());
        let cells = &row.cells[..if row.wrapped { row.cells.len() } else { row.used() }];
        let (mut x, mut style) = (0, Style::PLAIN);
        while let Some(&first) = cells.get(x) {
            let (columns, count) = self.push_run(row, &cells[x..], x);
            let link = if first.link() == 0 { None } else { row.link(x) };
            let mut tag = first.shape() as u8;
            tag |= if first.cluster().is_some() { CLUSTER } else { 0 } | if link.is_some() { LINKED } else { 0 };
            let runs = &mut self.runs;
            let tag_at = runs.len();
            runs.push(0);
            write_number(runs, count);
            for word in (0..3).filter(|&word| first.style.0[word] != style.0[word]) {
                tag |= FIRST_STYLE_WORD << word;
                write_number(runs, first.style.0[word] as usize);
            }
            runs[tag_at] = tag;
            if let Some(link) = link {
                write_number(runs, link.len());
                runs.extend_from_slice(link.as_bytes());
            }
            style = first.style;
            x += columns;
        }
        if !row.wrapped {
            let kept = self.text[start..].iter().rposition(|&byte| byte != b' ').map_or(0, |last| last + 1);
            self.text.truncate(start + kept);
            self.text.push(b'\n');
        }
        self.push_meta(self.text.len() - start, self.runs.len() - runs_start, row.wrapped);
    }

    /// Appends the text of the run that starts `cells`. Returns its columns, and its glyphs or a cluster's bytes.
    #[inline]
    fn push_run(&mut self, row: &Row, cells: &[Cell], x: usize) -> (usize, usize) {
        let first = cells[0];
        let step = if first.shape() == Shape::Wide { 2 } else { 1 };
        if first.cluster().is_some() {
            let text = row.cluster(x).unwrap_or(" ");
            self.text.extend_from_slice(text.as_bytes());
            return (step, text.len());
        }
        let like_first = |cell: &Cell, mask: u32| (cell.glyph ^ first.glyph) & !mask == 0 && cell.style == first.style;
        match first.shape() {
            Shape::Pad | Shape::Tail => (1, 1),
            Shape::Narrow if first.glyph & CHAR_MASK < 0x80 => {
                let count = cells.iter().position(|cell| !like_first(cell, 0x7f)).unwrap_or(cells.len());
                match count {
                    1 => self.text.push(first.glyph as u8),
                    _ => self.text.extend(cells[..count].iter().map(|cell| cell.glyph as u8)),
                }
                (count, count)
            }
            Shape::Narrow | Shape::Wide => {
                let mut count = 0;
                for cell in cells.iter().step_by(step).take_while(|cell| like_first(cell, CHAR_MASK)) {
                    // A copy of fixed length needs no call.
                    let mut bytes = [0; 4];
                    let end = self.text.len() + cell.char().unwrap_or(' ').encode_utf8(&mut bytes).len();
                    self.text.extend_from_slice(&bytes);
                    self.text.truncate(end);
                    count += 1;
                }
                (count * step, count)
            }
        }
    }

    pub fn push_packed(&mut self, row: PackedRow<'_>) {
        self.text.extend_from_slice(row.text);
        self.runs.extend_from_slice(row.runs);
        self.push_meta(row.text.len(), row.runs.len(), row.wrapped);
    }

    fn push_meta(&mut self, text_len: usize, runs_len: usize, wrapped: bool) {
        write_number(&mut self.meta, text_len);
        write_number(&mut self.meta, runs_len << 1 | usize::from(wrapped));
    }

    /// If `runs` was left out, each row has its text alone.
    pub fn rows(&self) -> impl Iterator<Item = PackedRow<'_>> {
        let (mut text, mut meta, mut runs) = (&self.text[..], &self.meta[..], &self.runs[..]);
        std::iter::from_fn(move || {
            if meta.is_empty() {
                return None;
            }
            let (text_len, header) = (read_number(&mut meta), read_number(&mut meta));
            let runs = runs.split_off(..header >> 1).unwrap_or_default();
            Some(PackedRow { text: text.split_off(..text_len)?, runs, wrapped: header & 1 != 0 })
        })
    }
}

struct Run<'a> {
    shape: Shape,
    cluster: bool,
    count: usize,
    style: Style,
    link: Option<&'a [u8]>,
}

impl<'a> PackedRow<'a> {
    fn runs(self) -> impl Iterator<Item = Run<'a>> {
        let (mut bytes, mut style) = (self.runs, Style::PLAIN);
        std::iter::from_fn(move || {
            let tag = *bytes.split_off_first()?;
            let count = read_number(&mut bytes);
            for word in (0..3).filter(|word| tag & FIRST_STYLE_WORD << word != 0) {
                style.0[word] = read_number(&mut bytes) as u32;
            }
            let link_len = (tag & LINKED != 0).then(|| read_number(&mut bytes));
            let link = link_len.and_then(|len| bytes.split_off(..len));
            let shape = [Shape::Narrow, Shape::Wide, Shape::Tail, Shape::Pad][usize::from(tag & 3)];
            Some(Run { shape, cluster: tag & CLUSTER != 0, count, style, link })
        })
    }

    pub fn columns(self) -> usize {
        let columns = |run: Run| (1 + usize::from(run.shape == Shape::Wide)) * if run.cluster { 1 } else { run.count };
        self.runs().map(columns).sum()
    }

    pub fn unpack(self) -> Row {
        let mut row = Row::default();
        row.wrapped = self.wrapped;
        let text = String::from_utf8_lossy(self.text);
        let mut rest = text.trim_end_matches('\n');
        for run in self.runs() {
            let link = run.link.map(|link| Arc::<str>::from(String::from_utf8_lossy(link)));
            let pen = row.linked(Cell::new(' ', run.shape, run.style), link.as_ref());
            if run.cluster {
                let (cluster, after) = rest.split_at_checked(run.count).unwrap_or((rest, ""));
                row.put_cluster(row.cells.len(), cluster, pen);
                rest = after;
            } else if run.shape == Shape::Pad {
                row.cells.push(pen);
            } else {
                let mut chars = rest.chars();
                for _ in 0..run.count {
                    let cell = Cell::new(chars.next().unwrap_or(' '), run.shape, run.style);
                    row.put(row.cells.len(), cell.with_link(pen.link()));
                }
                rest = chars.as_str();
            }
        }
        row
    }
}

#[inline]
fn write_number(out: &mut Vec<u8>, mut number: usize) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

#[inline]
fn read_number(bytes: &mut &[u8]) -> usize {
    let (mut number, mut shift) = (0, 0);
    while let Some(&byte) = bytes.split_off_first() {
        number |= usize::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            break;
        }
        shift += 7;
    }
    number
}
