//! Scrolling, searching and selecting in a frozen copy of a pane.

mod keys;
mod motion;

use crate::output::{Frame, style_of};
use crate::theme::{Theme, filled};
use motion::{Jump, Words};
use postern_vt::{Cursor, Point, Scrollback, Shape, Size, Terminal};
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

/// What a selection grows by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unit {
    Cell,
    Word,
    Line,
    Rectangle,
}

pub(crate) struct CopyMode {
    text: Scrollback,
    size: Size,
    top: usize,
    cursor: Point,
    anchor: Option<(Point, Unit)>,
    /// The last search, whether it went backward, and the match that the cursor is on.
    search: (String, bool),
    found: Option<(Point, Point)>,
    /// The mouse began it, so it ends when it is back at the bottom.
    by_mouse: bool,
    count: usize,
    /// `f` or the like that awaits its character, and the last that had one.
    pending_jump: Option<Jump>,
    last_jump: Option<(Jump, char)>,
}

impl CopyMode {
    pub fn new(terminal: &Terminal, by_mouse: bool) -> Self {
        let (text, size, cursor) = (terminal.scrollback(), terminal.size(), terminal.cursor());
        let top = text.rows().saturating_sub(size.rows.into());
        let cursor = Point { row: top + usize::from(cursor.y), col: cursor.x.into() };
        Self {
            text,
            size,
            top,
            cursor,
            anchor: None,
            search: (String::new(), true),
            found: None,
            by_mouse,
            count: 0,
            pending_jump: None,
            last_jump: None,
        }
    }

    fn height(&self) -> usize {
        self.size.rows.into()
    }

    fn last_top(&self) -> usize {
        self.text.rows().saturating_sub(self.height())
    }

    /// Moves the view, and the cursor only as far as keeps it in view. Returns whether the view moved.
    pub fn scroll(&mut self, lines: isize) -> bool {
        let before = self.top;
        self.top = self.top.saturating_add_signed(lines).min(self.last_top());
        self.cursor.row = self.cursor.row.clamp(self.top, self.top + self.height() - 1);
        self.top != before
    }

    fn go(&mut self, row: usize, col: usize) {
        self.cursor = Point { row: row.min(self.text.rows() - 1), col: col.min(usize::from(self.size.cols) - 1) };
        self.top = crate::text::scrolled_to(self.top, self.cursor.row, self.height());
    }

    pub fn extend_to(&mut self, at: Position) {
        self.go(self.top + usize::from(at.y), at.x.into());
    }

    pub fn click(&mut self, at: Position) {
        self.anchor = None;
        self.extend_to(at);
    }

    pub fn select_at(&mut self, at: Position, unit: Unit) {
        self.extend_to(at);
        self.anchor = Some((self.cursor, unit));
    }

    /// The first and last selected cell.
    fn selection(&self) -> Option<(Point, Point)> {
        let (anchor, unit) = self.anchor?;
        let (mut from, mut to) = (anchor.min(self.cursor), anchor.max(self.cursor));
        let (first, last) = (self.text.row(from.row), self.text.row(to.row));
        let last_col = usize::from(self.size.cols) - 1;
        match unit {
            Unit::Cell => from.col -= usize::from(first.cell(from.col).shape() == Shape::Tail),
            Unit::Rectangle => (from.col, to.col) = (from.col.min(to.col), from.col.max(to.col)),
            Unit::Word => {
                let class = |row, col| Words::Paths.class(row, col);
                from.col -=
                    (0..from.col).rev().take_while(|col| class(&first, *col) == class(&first, from.col)).count();
                to.col += (to.col + 1..=last_col).take_while(|col| class(&last, *col) == class(&last, to.col)).count();
            }
            Unit::Line => {
                from = Point {
                    row: from.row - (0..from.row).rev().take_while(|row| self.text.row(*row).wrapped).count(),
                    col: 0,
                };
                to = Point {
                    row: to.row + (to.row..).take_while(|row| self.text.row(*row).wrapped).count(),
                    col: last_col,
                };
            }
        }
        Some((from, to))
    }

    fn is_rectangle(&self) -> bool {
        matches!(self.anchor, Some((_, Unit::Rectangle)))
    }

    fn selected_text(&self) -> String {
        let Some((from, to)) = self.selection() else { return String::new() };
        if !self.is_rectangle() {
            return self.text.text(from, to);
        }
        let line = |row| {
            let mut line = String::new();
            self.text.row(row).push_text(from.col..to.col + 1, &mut line);
            line.trim_end().to_owned()
        };
        (from.row..=to.row).map(line).collect::<Vec<_>>().join("\n")
    }

    fn find(&mut self, reversed: bool) -> bool {
        self.found = self.text.find(&self.search.0, self.cursor, self.search.1 != reversed);
        let Some((start, _)) = self.found else { return false };
        if !(self.top..self.top + self.height()).contains(&start.row) {
            self.top = start.row.saturating_sub(self.height() / 2).min(self.last_top());
        }
        self.go(start.row, start.col);
        true
    }

    /// Returns the cursor, in the pane's coordinates.
    pub fn draw(&mut self, terminal: &Terminal, area: Rect, frame: &mut Frame, theme: &Theme) -> Cursor {
        if terminal.size() != self.size {
            let (above, search) = (self.last_top() - self.top, std::mem::take(&mut self.search));
            *self = Self { search, ..Self::new(terminal, self.by_mouse) };
            self.scroll(-(above as isize));
        }
        let marks = [(self.found, theme.warning, false), (self.selection(), theme.accent, self.is_rectangle())];
        for (y, row) in (0..area.height).zip(self.top..) {
            frame.copy_row(area, y, &self.text.row(row));
            for ((from, to), color, boxed) in
                marks.iter().filter_map(|(span, color, boxed)| Some(((*span)?, *color, *boxed)))
            {
                let start = if boxed || row == from.row { from.col } else { 0 };
                let end = if boxed || row == to.row { to.col + 1 } else { usize::MAX };
                let [start, end] = [start, end].map(|col| usize::from(area.x) + col.min(area.width.into()));
                if (from.row..=to.row).contains(&row) {
                    frame.row_mut(area.y + y).restyle(start..end, |_| style_of(filled(color).not_bold()));
                }
            }
        }
        let position = format!(" {}/{} ", self.last_top() - self.top, self.last_top());
        let width = area.width.min(position.len() as u16);
        let mut buffer = Buffer::empty(Rect::new(area.right() - width, area.y, width, 1));
        buffer.set_string(buffer.area.x, area.y, position, filled(theme.warning));
        frame.blit(&buffer);
        Cursor { x: self.cursor.col as u16, y: (self.cursor.row - self.top) as u16, visible: true, shape: 0 }
    }
}
