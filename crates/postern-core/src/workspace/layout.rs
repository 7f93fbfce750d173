//! How a tab's area is split between its panes.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rect {
    pub x: u16,
    pub y: u16,
    pub width: u16,
    pub height: u16,
}

impl Rect {
    pub fn contains(self, x: u16, y: u16) -> bool {
        (self.x..self.x + self.width).contains(&x) && (self.y..self.y + self.height).contains(&y)
    }

    fn length(self, across: bool) -> u16 {
        if across { self.width } else { self.height }
    }

    /// The part from `start` for `length` cells, side to side or top to bottom.
    fn slice(self, across: bool, start: u16, length: u16) -> Self {
        if across {
            Self { x: self.x + start, width: length, ..self }
        } else {
            Self { y: self.y + start, height: length, ..self }
        }
    }

    /// The first part, the divider and the second part. Each part keeps a cell while there is room.
    fn split(self, across: bool, ratio: f32) -> [Self; 3] {
        let total = self.length(across);
        let room = total.saturating_sub(1);
        let first = ((f32::from(room) * ratio).round() as u16).min(room.saturating_sub(1)).max(1).min(total);
        let line = (total - first).min(1);
        [
            self.slice(across, 0, first),
            self.slice(across, first, line),
            self.slice(across, first + line, total - first - line),
        ]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Left,
    Right,
    Up,
    Down,
}

impl Direction {
    pub(crate) fn is_across(self) -> bool {
        matches!(self, Self::Left | Self::Right)
    }

    pub(crate) fn is_forward(self) -> bool {
        matches!(self, Self::Right | Self::Down)
    }
}

/// The line between the two parts of a split.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Divider {
    pub line: Rect,
    /// The parts lie side by side, so the line is upright.
    pub across: bool,
    /// The area of the whole split, which names it.
    pub(crate) area: Rect,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Layout<T> {
    Split { across: bool, ratio: f32, first: Box<Layout<T>>, second: Box<Layout<T>> },
    Leaf(T),
}

impl<T: Clone + PartialEq> Layout<T> {
    /// Equal shares in one direction.
    pub fn even(parts: &[Self], across: bool) -> Self {
        let (first, second) = parts.split_at(parts.len() / 2);
        if first.is_empty() {
            return second[0].clone();
        }
        let ratio = first.len() as f32 / parts.len() as f32;
        Self::Split {
            across,
            ratio,
            first: Self::even(first, across).into(),
            second: Self::even(second, across).into(),
        }
    }

    pub fn leaves(&self) -> Vec<T> {
        self.place(Rect::default()).0.into_iter().map(|(leaf, _)| leaf).collect()
    }

    pub fn map<U>(&self, change: &mut impl FnMut(&T) -> U) -> Layout<U> {
        match self {
            Self::Leaf(leaf) => Layout::Leaf(change(leaf)),
            &Self::Split { across, ratio, ref first, ref second } => {
                Layout::Split { across, ratio, first: first.map(change).into(), second: second.map(change).into() }
            }
        }
    }

    /// Each leaf's area in reading order, and the dividers.
    pub fn place(&self, area: Rect) -> (Vec<(T, Rect)>, Vec<Divider>) {
        let (mut leaves, mut dividers, mut stack) = (Vec::new(), Vec::new(), vec![(self, area)]);
        while let Some((layout, area)) = stack.pop() {
            match layout {
                Self::Leaf(leaf) => leaves.push((leaf.clone(), area)),
                Self::Split { across, ratio, first, second } => {
                    let [before, line, after] = area.split(*across, *ratio);
                    dividers.push(Divider { line, across: *across, area });
                    stack.extend([(&**second, after), (&**first, before)]);
                }
            }
        }
        (leaves, dividers)
    }

    pub fn split(&mut self, target: &T, across: bool, new: &T) {
        match self {
            Self::Leaf(leaf) if leaf == target => *self = Self::even(&[self.clone(), Self::Leaf(new.clone())], across),
            Self::Leaf(_) => {}
            Self::Split { first, second, .. } => {
                [first, second].into_iter().for_each(|part| part.split(target, across, new))
            }
        }
    }

    /// The leaf's sibling takes its room. `None` if it was the only one.
    pub fn without(&self, target: &T) -> Option<Self> {
        match self {
            Self::Leaf(leaf) => (leaf != target).then(|| self.clone()),
            &Self::Split { across, ratio, ref first, ref second } => {
                match (first.without(target), second.without(target)) {
                    (Some(first), Some(second)) => {
                        Some(Self::Split { across, ratio, first: first.into(), second: second.into() })
                    }
                    (first, second) => first.or(second),
                }
            }
        }
    }

    /// Moves a divider to a column or row of the tab.
    pub fn move_divider(&mut self, area: Rect, divider: Divider, to: u16) {
        let Self::Split { across, ratio, first, second } = self else { return };
        if area == divider.area {
            let start = if *across { area.x } else { area.y };
            *ratio = (f32::from(to.saturating_sub(start)) / f32::from(area.length(*across).max(2) - 1)).min(1.0);
        } else {
            let [before, _, after] = area.split(*across, *ratio);
            first.move_divider(before, divider, to);
            second.move_divider(after, divider, to);
        }
    }
}
