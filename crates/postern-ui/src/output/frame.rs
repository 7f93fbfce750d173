//! The whole screen as it should look.

use postern_vt::{Attr, Cell, Color, Cursor, Row, Shape, Size, Style};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{self, Modifier};
use unicode_width::UnicodeWidthStr;

pub struct Frame {
    pub size: Size,
    pub cursor: Cursor,
    pub(super) rows: Vec<Row>,
    /// The rows that have been written since the last paint.
    pub(super) touched: Vec<bool>,
}

impl Frame {
    pub fn new(size: Size) -> Self {
        let height = size.rows.into();
        Self { size, cursor: Cursor::default(), rows: vec![Row::default(); height], touched: vec![true; height] }
    }

    pub(crate) fn area(&self) -> Rect {
        Rect::new(0, 0, self.size.cols, self.size.rows)
    }

    pub fn row(&self, y: u16) -> &Row {
        &self.rows[usize::from(y)]
    }

    pub fn row_mut(&mut self, y: u16) -> &mut Row {
        self.touched[usize::from(y)] = true;
        &mut self.rows[usize::from(y)]
    }

    pub(crate) fn clear(&mut self) {
        self.rows.iter_mut().for_each(Row::clear);
        self.touched.fill(true);
    }

    /// Puts the cursor at a cell, or hides it.
    pub(crate) fn place_cursor(&mut self, at: Option<(u16, u16)>) {
        let (x, y) = at.unwrap_or_default();
        self.cursor = Cursor { x, y, visible: at.is_some() && self.area().contains((x, y).into()), shape: 0 };
    }

    /// Fades everything drawn so far, status row included, which no pane can do.
    pub(crate) fn fade(&mut self) {
        let faded = Style::PLAIN.with_fg(Color::Indexed(244)).with(Attr::Dim, true);
        for y in 0..self.size.rows {
            let row = self.row_mut(y);
            row.restyle(0..row.used(), |style| faded.with(Attr::Hidden, style.has(Attr::Hidden)));
        }
    }

    /// Copies chrome in. What lies outside the screen is left out.
    pub(crate) fn blit(&mut self, buffer: &Buffer) {
        let area = buffer.area.intersection(self.area());
        for y in area.y..area.bottom() {
            let (row, mut x) = (self.row_mut(y), area.x);
            while x < area.right() {
                let cell = &buffer[(x, y)];
                let (text, shape) = match cell.symbol() {
                    text if text.len() == 1 || text.width() < 2 => (text, Shape::Narrow),
                    text if x + 1 < area.right() => (text, Shape::Wide),
                    _ => (" ", Shape::Narrow),
                };
                row.put_cluster(x.into(), text, Cell::new(' ', shape, style_of(cell.style())));
                x += 1 + u16::from(shape == Shape::Wide);
            }
        }
    }
}

pub(crate) fn style_of(style: style::Style) -> Style {
    let color = |color| match color {
        Some(style::Color::Indexed(index @ ..16)) => Color::Named(index),
        Some(style::Color::Indexed(index)) => Color::Indexed(index),
        Some(style::Color::Rgb(r, g, b)) => Color::Rgb(r, g, b),
        _ => Color::Default,
    };
    let has = |modifier| style.add_modifier.contains(modifier);
    [
        (Attr::Bold, Modifier::BOLD),
        (Attr::Dim, Modifier::DIM),
        (Attr::Italic, Modifier::ITALIC),
        (Attr::Reverse, Modifier::REVERSED),
    ]
    .into_iter()
    .fold(Style::PLAIN, |all, (attr, modifier)| all.with(attr, has(modifier)))
    .with_underline(has(Modifier::UNDERLINED).into())
    .with_fg(color(style.fg))
    .with_bg(color(style.bg))
}
