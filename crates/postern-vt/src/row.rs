//! A row of cells that owns its clusters and links, so that rows can be moved, packed and dropped alone.

use crate::cell::{CHAR_MASK, Cell, Shape, Style};
use std::ops::Range;
use std::sync::Arc;

/// The bytes of all the different links in one row.
const LINK_BYTES: usize = 16 << 10;

/// Cells past the stored ones are blank, so an empty row costs nothing to keep or to clear.
/// No operation leaves half of a wide glyph.
#[derive(Debug, Default, PartialEq)]
pub struct Row {
    pub(crate) cells: Vec<Cell>,
    tables: Option<Box<Tables>>,
    /// The text goes on in the next row.
    pub wrapped: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Tables {
    clusters: Vec<Box<str>>,
    links: Vec<Arc<str>>,
}

impl Clone for Row {
    fn clone(&self) -> Self {
        Self { cells: self.cells.clone(), tables: self.tables.clone(), wrapped: self.wrapped }
    }

    fn clone_from(&mut self, source: &Self) {
        self.cells.clone_from(&source.cells);
        self.tables.clone_from(&source.tables);
        self.wrapped = source.wrapped;
    }
}

impl Row {
    pub fn cells(&self) -> &[Cell] {
        &self.cells
    }

    #[inline]
    pub fn cell(&self, x: usize) -> Cell {
        self.cells.get(x).copied().unwrap_or(Cell::BLANK)
    }

    /// The number of columns up to the last one that is not blank.
    #[inline]
    pub fn used(&self) -> usize {
        self.cells.iter().rposition(|cell| *cell != Cell::BLANK).map_or(0, |x| x + 1)
    }

    pub fn link(&self, x: usize) -> Option<&Arc<str>> {
        let index = self.cell(x).link().checked_sub(1)?;
        self.tables.as_ref()?.links.get(usize::from(index))
    }

    pub fn cluster(&self, x: usize) -> Option<&str> {
        Some(self.tables.as_ref()?.clusters.get(self.cell(x).cluster()?)?)
    }

    /// Whether column `x` looks the same in both rows.
    #[inline]
    pub fn same_at(&self, other: &Self, x: usize) -> bool {
        let (ours, theirs) = (self.cell(x), other.cell(x));
        if self.tables.is_none() && other.tables.is_none() {
            return ours == theirs;
        }
        (ours.style, ours.shape(), ours.char()) == (theirs.style, theirs.shape(), theirs.char())
            && self.cluster(x) == other.cluster(x)
            && self.link(x) == other.link(x)
    }

    /// Whether both rows look the same in every column.
    #[inline]
    pub fn looks_like(&self, other: &Self) -> bool {
        let used = self.used();
        if self.tables.is_none() && other.tables.is_none() {
            return self.cells[..used] == other.cells[..other.used()];
        }
        used == other.used() && (0..used).all(|x| self.same_at(other, x))
    }

    /// Appends the text of the given columns. Blanks past the stored cells are left out.
    pub fn push_text(&self, columns: Range<usize>, out: &mut String) {
        for x in columns.start..columns.end.min(self.cells.len()) {
            match (self.cells[x].shape(), self.cells[x].char()) {
                (Shape::Tail | Shape::Pad, _) => {}
                (_, Some(ch)) => out.push(ch),
                (_, None) => out.push_str(self.cluster(x).unwrap_or(" ")),
            }
        }
    }

    /// The row's text without trailing spaces.
    pub fn text(&self) -> String {
        let mut text = String::new();
        self.push_text(0..usize::MAX, &mut text);
        text.truncate(text.trim_end_matches(' ').len());
        text
    }

    #[inline]
    pub fn clear(&mut self) {
        self.cells.clear();
        self.tables = None;
        self.wrapped = false;
    }

    /// Writes whole glyphs, tails included, from column `x` on.
    #[inline]
    pub(crate) fn put_glyphs(&mut self, x: usize, glyphs: impl ExactSizeIterator<Item = u32>, style: Style) {
        let cells = glyphs.map(|glyph| Cell { glyph, style });
        if x == self.cells.len() {
            self.cells.extend(cells);
        } else {
            self.open(x..x + cells.len()).iter_mut().zip(cells).for_each(|(slot, cell)| *slot = cell);
        }
    }

    /// Writes a cell, and its tail if it is wide.
    #[inline(always)]
    pub fn put(&mut self, x: usize, cell: Cell) {
        match (cell.shape(), x == self.cells.len()) {
            (Shape::Wide, true) => [cell, cell.tail()].into_iter().for_each(|cell| self.cells.push(cell)),
            (Shape::Wide, false) => self.open(x..x + 2).copy_from_slice(&[cell, cell.tail()]),
            (_, true) => self.cells.push(cell),
            (_, false) => self.open(x..x + 1)[0] = cell,
        }
    }

    /// Writes a grapheme cluster with the shape, style and link of `pen`.
    pub fn put_cluster(&mut self, x: usize, text: &str, pen: Cell) {
        self.put(x, Cell { glyph: pen.glyph & !(2 * CHAR_MASK + 1) | u32::from(b' '), ..pen });
        let mut chars = text.chars();
        if let (Some(ch), None) = (chars.next(), chars.next()) {
            self.cells[x].glyph = self.cells[x].glyph & !CHAR_MASK | ch as u32;
            return;
        }
        if self.tables.as_ref().is_some_and(|tables| tables.clusters.len() > 2 * self.cells.len()) {
            self.drop_unused();
        }
        let clusters = &mut self.tables.get_or_insert_default().clusters;
        self.cells[x] = self.cells[x].with_cluster(clusters.len());
        clusters.push(text.into());
    }

    /// Gives `cell` this row's number for `link`. Past 255 links or `LINK_BYTES`, text is left unlinked.
    #[inline]
    pub(crate) fn linked(&mut self, cell: Cell, link: Option<&Arc<str>>) -> Cell {
        cell.with_link(link.map_or(0, |link| self.link_number(link)))
    }

    fn link_number(&mut self, link: &Arc<str>) -> u8 {
        let links = &self.tables.get_or_insert_default().links;
        if let Some(index) = links.iter().rposition(|known| known == link) {
            return index as u8 + 1;
        }
        let has_room = |links: &[Arc<str>]| {
            links.len() < u8::MAX.into()
                && links.iter().chain([link]).map(|link| link.len()).sum::<usize>() <= LINK_BYTES
        };
        if !has_room(links) {
            self.drop_unused();
        }
        let links = &mut self.tables.get_or_insert_default().links;
        if !has_room(links) {
            return 0;
        }
        links.push(link.clone());
        links.len() as u8
    }

    fn drop_unused(&mut self) {
        let Some(mut old) = self.tables.take() else { return };
        let new = self.tables.insert(Box::default());
        let mut renumbered = [0u8; 256];
        for cell in &mut self.cells {
            if let Some(index) = cell.cluster() {
                *cell = cell.with_cluster(new.clusters.len());
                new.clusters.push(std::mem::take(&mut old.clusters[index]));
            }
            let link = usize::from(cell.link());
            if link != 0 && renumbered[link] == 0 {
                new.links.push(old.links[link - 1].clone());
                renumbered[link] = new.links.len() as u8;
            }
            *cell = cell.with_link(renumbered[link]);
        }
    }

    /// Copies columns of another row to column `x` of this one. A wide glyph cut by either end becomes a blank.
    pub fn copy_from(&mut self, x: usize, source: &Self, columns: Range<usize>) {
        let stored = columns.start.min(source.cells.len())..columns.end.min(source.cells.len());
        self.erase(x + stored.len()..x + columns.len(), Style::PLAIN);
        if stored.is_empty() {
            return;
        }
        let target = self.open(x..x + stored.len());
        if source.tables.is_none() {
            target.copy_from_slice(&source.cells[stored.clone()]);
        } else {
            target.fill(Cell::BLANK);
            for (to, from) in (x..).zip(stored.clone()).filter(|(_, from)| source.cells[*from].shape() != Shape::Tail) {
                let cell = self.linked(source.cells[from], source.link(from));
                match source.cluster(from) {
                    _ if cell.shape() == Shape::Wide && from + 1 == stored.end => {}
                    Some(text) => self.put_cluster(to, text, cell),
                    None => self.put(to, cell),
                }
            }
        }
        for (to, from, half) in [(x, stored.start, Shape::Tail), (x + stored.len() - 1, stored.end - 1, Shape::Wide)] {
            if source.cells[from].shape() == half {
                self.cells[to] = Cell::blank(source.cells[from].style);
            }
        }
    }

    /// Changes the style of the given columns.
    pub fn restyle(&mut self, columns: Range<usize>, change: impl Fn(Style) -> Style) {
        self.grow(columns.end);
        self.cells[columns].iter_mut().for_each(|cell| cell.style = change(cell.style));
    }

    pub fn erase(&mut self, columns: Range<usize>, style: Style) {
        if columns.is_empty() {
        } else if style == Style::PLAIN && columns.end >= self.cells.len() {
            self.truncate(columns.start);
        } else {
            self.open(columns).fill(Cell::blank(style));
        }
    }

    pub(crate) fn truncate(&mut self, cols: usize) {
        self.split(cols);
        self.cells.truncate(cols);
    }

    /// Shifts the cells from `x` on to the right; those pushed past `cols` are lost.
    pub(crate) fn insert(&mut self, x: usize, count: usize, cols: usize, style: Style) {
        self.grow(x);
        self.split(x);
        self.cells.splice(x..x, std::iter::repeat_n(Cell::blank(style), count.min(cols - x)));
        self.truncate(cols);
    }

    /// Removes cells at `x`; blanks come in from column `cols`.
    pub(crate) fn delete(&mut self, x: usize, count: usize, cols: usize, style: Style) {
        let count = count.min(cols - x);
        self.open(x..x + count);
        self.cells.drain(x..x + count);
        self.erase(cols - count..cols, style);
    }

    #[inline]
    pub(crate) fn grow(&mut self, len: usize) {
        if self.cells.len() < len {
            self.cells.resize(len, Cell::BLANK);
        }
    }

    /// Makes the columns ready to be overwritten.
    #[inline]
    fn open(&mut self, columns: Range<usize>) -> &mut [Cell] {
        self.grow(columns.end);
        self.split(columns.start);
        self.split(columns.end);
        &mut self.cells[columns]
    }

    /// Blanks a wide glyph that straddles the left edge of column `x`.
    #[inline]
    fn split(&mut self, x: usize) {
        if let Some(cell) = self.cells.get(x).filter(|cell| cell.shape() == Shape::Tail) {
            let blank = Cell::blank(cell.style);
            self.cells[x - 1..=x].fill(blank);
        }
    }
}
