//! A frozen copy of history and screen, for scrolling, searching and selecting while output goes on.

use crate::history::{Expander, History};
use crate::row::Row;
use std::cell::{OnceCell, RefCell};

/// A cell in a [`Scrollback`]. Points order as text reads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Point {
    pub row: usize,
    pub col: usize,
}

pub struct Scrollback {
    rows: History,
    expander: RefCell<Expander>,
    index: OnceCell<Index>,
}

/// All the text, and where each row starts in it.
struct Index {
    text: Vec<u8>,
    folded: OnceCell<Vec<u8>>,
    starts: Vec<usize>,
}

impl Scrollback {
    pub(crate) fn new(rows: History) -> Self {
        Self { rows, expander: RefCell::default(), index: OnceCell::new() }
    }

    pub fn rows(&self) -> usize {
        self.rows.len()
    }

    pub fn row(&self, index: usize) -> Row {
        self.rows.row(index, &mut self.expander.borrow_mut()).unwrap_or_default()
    }

    /// The text from one cell through another. Wrapped rows come out as one line.
    pub fn text(&self, from: Point, through: Point) -> String {
        let (start, end) = (self.offset(from.row, from.col), self.offset(through.row, through.col.saturating_add(1)));
        String::from_utf8_lossy(&self.index().text[start..end.max(start)]).into_owned()
    }

    /// The next match after `from`, or the last before it, going round at the ends. Returns its first and last cell.
    /// Case matters only if `needle` has a capital.
    pub fn find(&self, needle: &str, from: Point, backward: bool) -> Option<(Point, Point)> {
        let index = self.index();
        let exact = needle.chars().any(char::is_uppercase);
        let text = if exact { &index.text } else { index.folded.get_or_init(|| fold_case(&index.text)) };
        let (needle, at) = (needle.as_bytes(), self.offset(from.row, from.col));
        let start = if needle.is_empty() {
            None
        } else if backward {
            let before = &text[..(at + needle.len() - 1).min(text.len())];
            memchr::memmem::rfind(before, needle).or_else(|| memchr::memmem::rfind(text, needle))
        } else {
            let after = (at + 1).min(text.len());
            let next = memchr::memmem::find(&text[after..], needle).map(|found| after + found);
            next.or_else(|| memchr::memmem::find(text, needle))
        }?;
        Some((self.point(start), self.point(start + needle.len() - 1)))
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            let (mut text, mut starts) = (Vec::new(), Vec::with_capacity(self.rows() + 1));
            self.rows.for_each_text(|row| {
                starts.push(text.len());
                text.extend_from_slice(row);
            });
            starts.push(text.len());
            Index { text, starts, folded: OnceCell::new() }
        })
    }

    /// Where a column starts in the text; for one past the row's text, where that ends.
    fn offset(&self, row: usize, col: usize) -> usize {
        let index = self.index();
        let Some(&[start, next]) = index.starts.get(row..row + 2) else { return index.text.len() };
        let (cells, mut before) = (self.row(row), String::new());
        cells.push_text(0..col, &mut before);
        (start + before.len()).min(next - usize::from(!cells.wrapped))
    }

    fn point(&self, offset: usize) -> Point {
        let starts = &self.index().starts;
        let row = starts.partition_point(|&start| start <= offset) - 1;
        let (cells, mut text) = (self.row(row), String::new());
        let col = (0..cells.cells().len()).find(|&col| {
            cells.push_text(col..col + 1, &mut text);
            starts[row] + text.len() > offset
        });
        Point { row, col: col.unwrap_or(0) }
    }
}

/// Lower-cases every character whose length that leaves alone, so that offsets still hold.
fn fold_case(text: &[u8]) -> Vec<u8> {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let lower = |ch: char| ch.to_lowercase().next().filter(|lower| lower.len_utf8() == ch.len_utf8()).unwrap_or(ch);
    String::from_utf8_lossy(text).chars().map(lower).collect::<String>().into_bytes()
}
