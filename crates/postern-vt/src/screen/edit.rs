//! Moving the cursor, scrolling and erasing. Each cancels a pending wrap unless it says otherwise, and each
//! blank that it makes has the current background colour.

use super::{Event, Screen};
use crate::{Row, Style};

impl Screen {
    #[inline]
    pub(super) fn control(&mut self, byte: u8) {
        match byte {
            b'\r' => self.move_to_column(0),
            b'\n' | 0x0b | 0x0c => {
                self.line_feed();
                if self.modes.newline {
                    self.pen.x = 0;
                }
            }
            0x08 => self.move_to_column(self.pen.x.saturating_sub(1)),
            b'\t' => self.tab_forward(1),
            0x07 if self.events.last() != Some(&Event::Bell) => self.events.push(Event::Bell),
            0x0e | 0x0f => self.pen.shifted = byte == 0x0e,
            _ => {}
        }
    }

    #[inline]
    pub(super) fn move_to_column(&mut self, x: usize) {
        self.pen.x = x.min(self.cols - 1);
        self.pen.pending_wrap = false;
    }

    /// In origin mode `y` counts from the region's top, and the cursor stays inside the region.
    pub(super) fn move_to(&mut self, x: usize, y: usize) {
        self.pen.y = if self.pen.origin_mode { (self.top + y).min(self.bottom) } else { y.min(self.grid.len() - 1) };
        self.move_to_column(x);
    }

    /// Stops at the top margin, unless the cursor is above it already.
    pub(super) fn move_up(&mut self, count: usize) {
        let stop = if self.pen.y >= self.top { self.top } else { 0 };
        self.pen.y = self.pen.y.saturating_sub(count).max(stop);
        self.pen.pending_wrap = false;
    }

    /// Stops at the bottom margin, unless the cursor is below it already.
    pub(super) fn move_down(&mut self, count: usize) {
        let stop = if self.pen.y <= self.bottom { self.bottom } else { self.grid.len() - 1 };
        self.pen.y = (self.pen.y + count).min(stop);
        self.pen.pending_wrap = false;
    }

    /// Keeps a pending wrap.
    pub(super) fn tab_forward(&mut self, count: usize) {
        self.pen.x = (self.pen.x + 1..self.cols).filter(|&x| self.tab_stops[x]).nth(count - 1).unwrap_or(self.cols - 1);
    }

    pub(super) fn tab_back(&mut self, count: usize) {
        self.move_to_column((0..self.pen.x).rev().filter(|&x| self.tab_stops[x]).nth(count - 1).unwrap_or(0));
    }

    #[inline]
    pub(super) fn line_feed(&mut self) {
        if self.pen.y == self.bottom {
            self.scroll_up(1);
        }
        self.move_down(1);
    }

    pub(super) fn reverse_line_feed(&mut self) {
        if self.pen.y == self.top {
            self.push_rows_down(self.top, 1);
        }
        self.move_up(1);
    }

    /// Rows that leave a region starting at the primary screen's top enter history. Keeps a pending wrap.
    #[inline]
    pub(super) fn scroll_up(&mut self, count: usize) {
        if self.top == 0 && !self.modes.alternate_screen {
            for y in 0..count.min(self.bottom + 1) {
                self.history.push(&self.grid[y]);
            }
        }
        self.pull_rows_up(self.top, count);
    }

    /// Removes rows at `y`; blank ones come in at the bottom margin.
    #[inline]
    pub(super) fn pull_rows_up(&mut self, y: usize, count: usize) {
        for _ in 0..count.min(self.bottom + 1 - y) {
            self.move_blanked_row(y, self.bottom);
        }
    }

    /// Inserts blank rows at `y`; those pushed past the bottom margin are lost.
    pub(super) fn push_rows_down(&mut self, y: usize, count: usize) {
        for _ in 0..count.min(self.bottom + 1 - y) {
            self.move_blanked_row(self.bottom, y);
        }
    }

    #[inline]
    fn move_blanked_row(&mut self, from: usize, to: usize) {
        self.touch_all();
        let row = if from == 0 { self.grid.pop_front() } else { self.grid.remove(from) };
        let mut row = row.unwrap_or_default();
        blank(&mut row, self.cols, self.pen.style);
        if to == self.grid.len() { self.grid.push_back(row) } else { self.grid.insert(to, row) }
    }

    /// IL and DL: nothing outside the region; inside it the cursor goes to the first column.
    pub(super) fn shift_lines(&mut self, shift: fn(&mut Self, usize, usize), count: usize) {
        if (self.top..=self.bottom).contains(&self.pen.y) {
            shift(self, self.pen.y, count);
            self.move_to_column(0);
        }
    }

    pub(super) fn insert_cells(&mut self, count: usize) {
        let (x, cols, style) = (self.pen.x, self.cols, self.pen.style.erased());
        self.line().insert(x, count, cols, style);
        self.pen.pending_wrap = false;
    }

    pub(super) fn delete_cells(&mut self, count: usize) {
        let (x, cols, style) = (self.pen.x, self.cols, self.pen.style.erased());
        self.line().delete(x, count, cols, style);
        self.line().wrapped = false;
        self.pen.pending_wrap = false;
    }

    /// Erasing through the last column also ends the row's wrap.
    pub(super) fn erase_cells(&mut self, from: usize, to: usize) {
        let (cols, style) = (self.cols, self.pen.style.erased());
        let row = self.line();
        row.erase(from..to.min(cols), style);
        row.wrapped &= to < cols;
        self.pen.pending_wrap = false;
    }

    /// With a wrap pending, erasing to the right spares the last glyph, as in tmux: `grep --color` relies on it.
    pub(super) fn erase_in_line(&mut self, part: usize) {
        match part {
            0 if self.pen.pending_wrap => {}
            0 => self.erase_cells(self.pen.x, self.cols),
            1 => self.erase_cells(0, self.pen.x + 1),
            2 => self.erase_cells(0, self.cols),
            _ => {}
        }
    }

    pub(super) fn erase_in_display(&mut self, part: usize) {
        let rows = match part {
            0 => self.pen.y + 1..self.grid.len(),
            1 => 0..self.pen.y,
            2 => 0..self.grid.len(),
            3 => return self.history.clear(),
            _ => return,
        };
        // As in tmux, clearing the whole primary screen keeps its text in history.
        let whole = part == 2 || part == 0 && (self.pen.x, self.pen.y) == (0, 0);
        if whole && !self.modes.alternate_screen {
            let used = self.grid.iter().rposition(|row| row.used() > 0).map_or(0, |y| y + 1);
            self.grid.range(..used).for_each(|row| self.history.push(row));
        }
        self.erase_in_line(part);
        self.grid.range_mut(rows).for_each(|row| blank(row, self.cols, self.pen.style));
        self.touch_all();
    }

    /// DECSTBM, with rows counted from 1. A region needs two rows. The cursor goes home.
    pub(super) fn set_region(&mut self, top: usize, bottom: usize) {
        let bottom = bottom.min(self.grid.len());
        if top < bottom {
            (self.top, self.bottom) = (top - 1, bottom - 1);
            self.move_to(0, 0);
        }
    }

    pub(super) fn reset_region(&mut self) {
        (self.top, self.bottom) = (0, self.grid.len() - 1);
    }

    pub(super) fn save_cursor(&mut self) {
        self.saved[usize::from(self.modes.alternate_screen)] = self.pen;
    }

    pub(super) fn restore_cursor(&mut self) {
        self.pen = self.saved[usize::from(self.modes.alternate_screen)];
        self.clamp_cursor();
    }

    pub(super) fn clamp_cursor(&mut self) {
        self.pen.pending_wrap &= self.pen.x == self.cols - 1;
        self.pen.x = self.pen.x.min(self.cols - 1);
        self.pen.y = self.pen.y.min(self.grid.len() - 1);
    }
}

#[inline]
fn blank(row: &mut Row, cols: usize, pen: Style) {
    row.clear();
    if pen.erased() != Style::PLAIN {
        row.erase(0..cols, pen.erased());
    }
}
