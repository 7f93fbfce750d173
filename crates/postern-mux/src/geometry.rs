//! Areas and directions, in cells.

use postern_vt::Size;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    /// From left to right, as panes that lie side by side.
    Across,
    Down,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Left,
    Right,
    Up,
    Down,
}

impl Direction {
    pub fn axis(self) -> Axis {
        match self {
            Self::Left | Self::Right => Axis::Across,
            Self::Up | Self::Down => Axis::Down,
        }
    }

    /// Whether columns or rows count up this way.
    pub fn is_forward(self) -> bool {
        matches!(self, Self::Right | Self::Down)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rect {
    pub x: u16,
    pub y: u16,
    pub width: u16,
    pub height: u16,
}

impl From<Size> for Rect {
    fn from(size: Size) -> Self {
        Self { x: 0, y: 0, width: size.cols, height: size.rows }
    }
}

impl Rect {
    pub fn contains(self, x: u16, y: u16) -> bool {
        (self.x..self.x + self.width).contains(&x) && (self.y..self.y + self.height).contains(&y)
    }

    pub fn start(self, axis: Axis) -> u16 {
        if axis == Axis::Across { self.x } else { self.y }
    }

    pub fn length(self, axis: Axis) -> u16 {
        if axis == Axis::Across { self.width } else { self.height }
    }

    pub fn end(self, axis: Axis) -> u16 {
        self.start(axis) + self.length(axis)
    }

    /// Whether the two share a row, for `Across`, or a column.
    pub(crate) fn is_in_line_with(self, other: Self, axis: Axis) -> bool {
        let side = if axis == Axis::Across { Axis::Down } else { Axis::Across };
        self.start(side) < other.end(side) && other.start(side) < self.end(side)
    }

    fn slice(self, axis: Axis, offset: u16, length: u16) -> Self {
        match axis {
            Axis::Across => Self { x: self.x + offset, width: length, ..self },
            Axis::Down => Self { y: self.y + offset, height: length, ..self },
        }
    }

    /// The first part, the border and the second part. Each part keeps a cell while there is room.
    pub(crate) fn split(self, axis: Axis, ratio: f32) -> [Self; 3] {
        let total = self.length(axis);
        let room = total.saturating_sub(1);
        let wanted = (f32::from(room) * ratio).round() as u16;
        let first = wanted.min(room.saturating_sub(1)).max(1).min(total);
        let line = (total - first).min(1);
        [
            self.slice(axis, 0, first),
            self.slice(axis, first, line),
            self.slice(axis, first + line, total - first - line),
        ]
    }

    /// The ratio at which [`Self::split`] gives the first part this length.
    pub(crate) fn ratio_for(self, axis: Axis, first: u16) -> f32 {
        (f32::from(first) / f32::from(self.length(axis).max(2) - 1)).min(1.0)
    }
}

/// The line between the two parts of a split.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Border {
    pub line: Rect,
    /// The way that the parts follow each other, and so that the line moves.
    pub axis: Axis,
    /// The area of the whole split.
    pub(crate) area: Rect,
}

impl Border {
    /// Its column or row.
    pub fn position(self) -> u16 {
        self.line.start(self.axis)
    }
}
