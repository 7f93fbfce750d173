//! Wrapping lines again at another width.

use crate::cell::{Cell, Shape, Style};
use crate::row::Row;

/// Takes rows of any width and gives the same lines in rows of one width, following the cursor through.
pub(crate) struct Rewrapper {
    cols: usize,
    pub rows: Vec<Row>,
    current: Row,
    inside_line: bool,
    cursor: (usize, usize),
}

impl Rewrapper {
    pub fn new(cols: usize) -> Self {
        Self { cols, rows: Vec::new(), current: Row::default(), inside_line: false, cursor: (0, 0) }
    }

    pub fn inside_line(&self) -> bool {
        self.inside_line
    }

    /// `cursor` is its column, if it stands in this row.
    pub fn push(&mut self, row: &Row, mut cursor: Option<usize>) {
        let padded = row.cells.last().is_some_and(|cell| cell.shape() == Shape::Pad);
        let end = if row.wrapped {
            row.cells.len() - usize::from(padded)
        } else {
            // Coloured blanks at the end of a line fill the row but never make it wrap.
            let is_text = |cell: &Cell| Cell { style: Style::PLAIN, ..*cell } != Cell::BLANK;
            row.cells.iter().rposition(is_text).map_or(0, |x| x + 1).max(cursor.unwrap_or(0))
        };
        let mut x = 0;
        while x < end {
            if self.current.cells.len() == self.cols {
                self.end_row(true);
            }
            let at = self.current.cells.len();
            let mut count = (self.cols - at).min(end - x);
            let cut = self.cols > 1 && row.cell(x + count).shape() == Shape::Tail && x + count < end;
            count -= usize::from(cut);
            self.current.copy_from(at, row, x..x + count);
            self.current.grow(at + count);
            if cut {
                self.current.cells.push(Cell::new(' ', Shape::Pad, Style::PLAIN));
            }
            if let Some(column) = cursor.take_if(|column| *column < x + count) {
                self.cursor = (at + column - x, self.rows.len());
            }
            x += count;
        }
        let at = self.current.cells.len();
        if cursor.is_some() {
            self.cursor = (at, self.rows.len());
        }
        self.inside_line = row.wrapped;
        if !row.wrapped {
            self.current.copy_from(at, row, end..end + (self.cols - at));
            self.end_row(false);
        }
    }

    fn end_row(&mut self, wrapped: bool) {
        self.current.wrapped = wrapped;
        self.rows.push(std::mem::take(&mut self.current));
    }

    /// The rows, and the cursor's column and row. The column equals the width when a wrap is pending.
    pub fn finish(mut self) -> (Vec<Row>, (usize, usize)) {
        if self.inside_line {
            self.end_row(true);
        }
        (self.rows, self.cursor)
    }
}
