//! Terminal emulation with no I/O: a program's bytes become cells, history and events, and the user's bytes
//! become keys that are encoded again in the form that the program asked for.

mod cell;
mod history;
pub mod input;
mod modes;
mod pack;
mod reflow;
mod row;
mod screen;
mod scrollback;
mod sgr;
mod terminal;
mod text;

pub use cell::{Attr, Cell, Color, Shape, Style};
pub use modes::{Modes, MouseEncoding, MouseMode};
pub use row::Row;
pub use screen::{Cursor, Event, Palette};
pub use scrollback::{Point, Scrollback};
pub use sgr::push_number;
pub use terminal::Terminal;
pub use text::{RowNumber, Styles};

/// A size in cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    pub cols: u16,
    pub rows: u16,
}

impl Size {
    /// The most columns, and the most rows, of any screen.
    pub const LIMIT: u16 = 2000;

    /// Clamps both sides to 1 through [`Size::LIMIT`].
    pub fn new(cols: u16, rows: u16) -> Self {
        Self { cols: cols.clamp(1, Self::LIMIT), rows: rows.clamp(1, Self::LIMIT) }
    }
}
