//! Rows packed as plain text plus style runs.
//!
//! The text of a block is exactly what a user would copy: wrapped rows joined, trailing spaces gone, a newline
//! after each line. So reading and searching history never touch the runs.
//!
//! `meta` holds, for each row: the length of its text, and the length of its runs with the wrapped flag.
//! A run is a tag byte, its columns, a cluster's bytes, the style words that changed, and its link's number in the row.
//! A link's address follows its number the first time. Numbers are LEB128. A character's width is not stored.

use crate::cell::{CHAR_MASK, Cell, SHAPE_MASK, Shape, Style};
use crate::row::Row;
use std::sync::Arc;
use unicode_width::UnicodeWidthChar;

// A tag's bits. One for each changed style word follows these.
const PAD: u8 = 1;
const CLUSTER: u8 = 1 << 1;
const LINKED: u8 = 1 << 2;
const NEW_LINK: u8 = 1 << 3;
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
        let (mut x, mut style, mut links_written) = (0, Style::PLAIN, Vec::new());
        while let Some(&first) = cells.get(x) {
            let cluster = first.cluster().map(|_| row.cluster(x).unwrap_or(" "));
            let (mut tag, columns) = match cluster {
                Some(cluster) => {
                    self.text.extend_from_slice(cluster.as_bytes());
                    (CLUSTER, 1 + usize::from(first.shape() == Shape::Wide))
                }
                None if first.shape() == Shape::Pad => (PAD, 1),
                None => (0, push_characters(&mut self.text, &cells[x..])),
            };
            let runs = &mut self.runs;
            let tag_at = runs.len();
            runs.push(0);
            write_number(runs, columns);
            if let Some(cluster) = cluster {
                write_number(runs, cluster.len());
            }
            for word in (0..3).filter(|&word| first.style.0[word] != style.0[word]) {
                tag |= FIRST_STYLE_WORD << word;
                write_number(runs, first.style.0[word] as usize);
            }
            if let Some(link) = (first.link() != 0).then(|| row.link(x)).flatten() {
                tag |= LINKED;
                runs.push(first.link());
                if !links_written.contains(&first.link()) {
                    tag |= NEW_LINK;
                    links_written.push(first.link());
                    write_number(runs, link.len());
                    runs.extend_from_slice(link.as_bytes());
                }
            }
            runs[tag_at] = tag;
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

/// Appends the characters at the start of `cells` that share a style and a link. Returns their columns.
#[inline]
fn push_characters(text: &mut Vec<u8>, cells: &[Cell]) -> usize {
    let first = cells[0];
    let flags = first.glyph & !(CHAR_MASK | SHAPE_MASK);
    let is_like = |cell: &Cell, ignored: u32| cell.glyph & !ignored == flags && cell.style == first.style;
    let ascii = cells.iter().position(|cell| !is_like(cell, 0x7f)).unwrap_or(cells.len());
    match ascii {
        1 => text.push(first.glyph as u8),
        _ => text.extend(cells[..ascii].iter().map(|cell| cell.glyph as u8)),
    }
    let in_run = |cell: &&Cell| is_like(cell, CHAR_MASK | SHAPE_MASK) && cell.shape() != Shape::Pad;
    let others = &cells[ascii..][..cells[ascii..].iter().take_while(in_run).count()];
    if !others.is_empty() {
        let mut end = text.len();
        text.resize(end + 4 * others.len(), 0);
        for cell in others {
            let (bytes, len) = utf8(cell.glyph & CHAR_MASK);
            text[end..end + 4].copy_from_slice(&bytes);
            end += len * usize::from(cell.shape() != Shape::Tail);
        }
        text.truncate(end);
    }
    ascii + others.len()
}

/// `char::encode_utf8` with no branch, which text of mixed scripts would mispredict at every word.
#[inline]
fn utf8(code: u32) -> ([u8; 4], usize) {
    let more = usize::from(code > 0x7f) + usize::from(code > 0x7ff) + usize::from(code > 0xffff);
    let sixes = code & 0x3f | code << 2 & 0x3f00 | code << 4 & 0x3f_0000 | code << 6 & 0x0700_0000;
    let word = [code, sixes][more.min(1)] | [0, 0xc080, 0xe0_8080, 0xf080_8080][more];
    ((word << (24 - 8 * more)).to_be_bytes(), more + 1)
}

struct Run<'a> {
    tag: u8,
    columns: usize,
    cluster_bytes: usize,
    style: Style,
    /// 0 for none.
    link: u8,
    address: Option<&'a [u8]>,
}

impl<'a> PackedRow<'a> {
    fn runs(self) -> impl Iterator<Item = Run<'a>> {
        let (mut bytes, mut style) = (self.runs, Style::PLAIN);
        std::iter::from_fn(move || {
            let tag = *bytes.split_off_first()?;
            let columns = read_number(&mut bytes);
            let cluster_bytes = if tag & CLUSTER != 0 { read_number(&mut bytes) } else { 0 };
            for word in (0..3).filter(|word| tag & FIRST_STYLE_WORD << word != 0) {
                style.0[word] = read_number(&mut bytes) as u32;
            }
            let link = if tag & LINKED != 0 { *bytes.split_off_first()? } else { 0 };
            let address_bytes = (tag & NEW_LINK != 0).then(|| read_number(&mut bytes));
            let address = address_bytes.and_then(|len| bytes.split_off(..len));
            Some(Run { tag, columns, cluster_bytes, style, link, address })
        })
    }

    pub fn columns(self) -> usize {
        self.runs().map(|run| run.columns).sum()
    }

    pub fn unpack(self) -> Row {
        let (mut row, mut links) = (Row::default(), Vec::new());
        row.wrapped = self.wrapped;
        let text = String::from_utf8_lossy(self.text);
        let mut rest = text.trim_end_matches('\n');
        for run in self.runs() {
            links.extend(run.address.map(|address| (run.link, Arc::<str>::from(String::from_utf8_lossy(address)))));
            let link = links.iter().find(|(number, _)| *number == run.link).map(|(_, address)| address);
            let link = row.linked(Cell::BLANK, link).link();
            let cell = |ch, shape| Cell::new(ch, shape, run.style).with_link(link);
            let end = row.cells.len() + run.columns;
            if run.tag & CLUSTER != 0 {
                let (cluster, after) = rest.split_at_checked(run.cluster_bytes).unwrap_or((rest, ""));
                row.put_cluster(row.cells.len(), cluster, cell(' ', Shape::of_width(run.columns)));
                rest = after;
            } else if run.tag & PAD != 0 {
                row.cells.push(cell(' ', Shape::Pad));
            } else {
                let mut chars = rest.chars();
                while row.cells.len() < end {
                    let ch = chars.next().unwrap_or(' ');
                    row.put(row.cells.len(), cell(ch, Shape::of_width(ch.width().unwrap_or(1))));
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
