//! Changing the screen's size. The primary screen reflows; the alternate one is cut, as its program redraws.

use super::{Pen, Screen, is_default_tab_stop};
use crate::history::History;
use crate::reflow::Rewrapper;
use crate::{Row, Size};
use std::collections::VecDeque;

impl Screen {
    pub fn resize(&mut self, size: Size) {
        let (cols, rows) = (usize::from(size.cols), usize::from(size.rows));
        self.synchronize(false);
        self.version += 1;
        if self.modes.alternate_screen {
            reflow(&mut self.primary, &mut self.saved[0], &mut self.history, cols, rows);
            let above = (self.pen.y + 1).saturating_sub(rows);
            self.grid.drain(..above);
            self.pen.y -= above;
            self.grid.resize_with(rows, Row::default);
            self.grid.iter_mut().for_each(|row| row.truncate(cols));
        } else {
            reflow(&mut self.grid, &mut self.pen, &mut self.history, cols, rows);
        }
        self.history_resized = (self.history_resized || cols != self.cols) && self.history.len() > 0;
        self.tab_stops.truncate(cols);
        self.tab_stops.extend((self.cols..cols).map(is_default_tab_stop));
        self.cols = cols;
        self.row_versions.resize(rows, 0);
        self.reset_region();
        self.clamp_cursor();
        self.touch_all();
    }
}

/// A screen that was full stays full, drawing on history; what no longer fits goes there.
fn reflow(grid: &mut VecDeque<Row>, pen: &mut Pen, history: &mut History, cols: usize, rows: usize) {
    pen.y = pen.y.min(grid.len() - 1);
    let used = grid.iter().rposition(|row| row.used() > 0).unwrap_or(0).max(pen.y) + 1;
    let was_full = used == grid.len();
    grid.truncate(used);
    let mut source = Vec::from(std::mem::take(grid));
    let mut cursor_row = pen.y;
    // Wrapping starts far enough back to fill the screen, and to finish a line that history began.
    let mut wanted = rows;
    let (mut wrapped, (x, y), kept_above) = loop {
        let earlier = history.take_newest(wanted);
        let exhausted = earlier.is_empty();
        cursor_row += earlier.len();
        source.splice(0..0, earlier);
        let mut rewrapper = Rewrapper::new(cols);
        let mut kept_above = 0;
        for (y, row) in source.iter().enumerate() {
            if y == cursor_row - pen.y {
                kept_above = rewrapper.rows.len();
            }
            rewrapper.push(row, (y == cursor_row).then_some(pen.x + usize::from(pen.pending_wrap)));
        }
        let (wrapped, cursor) = rewrapper.finish();
        if exhausted || !was_full || wrapped.len() >= rows {
            break (wrapped, cursor, kept_above);
        }
        wanted *= 2;
    };
    let overflow = wrapped.len().saturating_sub(rows).max(if was_full { 0 } else { kept_above });
    wrapped.drain(..overflow).for_each(|row| history.push(&row));
    (pen.x, pen.y, pen.pending_wrap) = (x.min(cols - 1), y.saturating_sub(overflow), x == cols);
    wrapped.resize_with(rows, Row::default);
    *grid = wrapped.into();
}
