//! How a tab's area is shared: a tree of splits, each with a ratio, so that it keeps its shape at any size.

use crate::{Axis, Border, Rect};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Layout<T> {
    Split { across: bool, ratio: f32, first: Box<Layout<T>>, second: Box<Layout<T>> },
    Leaf(T),
}

/// Where a layout puts things in some area.
pub(crate) struct Placed<T> {
    /// In reading order.
    pub leaves: Vec<(T, Rect)>,
    /// An outer split's comes before those inside it. The order does not depend on the size.
    pub borders: Vec<Border>,
}

fn axis_of(across: bool) -> Axis {
    if across { Axis::Across } else { Axis::Down }
}

impl<T: Clone + PartialEq> Layout<T> {
    pub fn pair(axis: Axis, ratio: f32, first: Self, second: Self) -> Self {
        Self::Split { across: axis == Axis::Across, ratio, first: first.into(), second: second.into() }
    }

    /// Equal shares along one axis.
    pub fn even(parts: &[Self], axis: Axis) -> Self {
        let (first, second) = parts.split_at(parts.len() / 2);
        if first.is_empty() {
            return second[0].clone();
        }
        let ratio = first.len() as f32 / parts.len() as f32;
        Self::pair(axis, ratio, Self::even(first, axis), Self::even(second, axis))
    }

    pub fn leaves(&self) -> Vec<T> {
        self.place(Rect::default()).leaves.into_iter().map(|(leaf, _)| leaf).collect()
    }

    pub fn map<U>(&self, change: &mut impl FnMut(&T) -> U) -> Layout<U> {
        match self {
            Self::Leaf(leaf) => Layout::Leaf(change(leaf)),
            &Self::Split { across, ratio, ref first, ref second } => {
                Layout::Split { across, ratio, first: first.map(change).into(), second: second.map(change).into() }
            }
        }
    }

    pub fn place(&self, area: Rect) -> Placed<T> {
        let mut placed = Placed { leaves: Vec::new(), borders: Vec::new() };
        let mut stack = vec![(self, area)];
        while let Some((layout, area)) = stack.pop() {
            match layout {
                Self::Leaf(leaf) => placed.leaves.push((leaf.clone(), area)),
                Self::Split { across, ratio, first, second } => {
                    let axis = axis_of(*across);
                    let [before, line, after] = area.split(axis, *ratio);
                    placed.borders.push(Border { line, axis, area });
                    stack.extend([(&**second, after), (&**first, before)]);
                }
            }
        }
        placed
    }

    pub fn area_of(&self, target: &T, area: Rect) -> Option<Rect> {
        self.place(area).leaves.into_iter().find(|(leaf, _)| leaf == target).map(|(_, area)| area)
    }

    pub fn replace(&mut self, target: &T, with: &Self) {
        match self {
            Self::Leaf(leaf) if leaf == target => *self = with.clone(),
            Self::Leaf(_) => {}
            Self::Split { first, second, .. } => {
                first.replace(target, with);
                second.replace(target, with);
            }
        }
    }

    /// The leaf's sibling takes its room. `None` if it was the only one.
    pub fn without(&self, target: &T) -> Option<Self> {
        match self {
            Self::Leaf(leaf) if leaf == target => None,
            Self::Leaf(_) => Some(self.clone()),
            Self::Split { across, ratio, first, second } => match (first.without(target), second.without(target)) {
                (Some(first), Some(second)) => Some(Self::pair(axis_of(*across), *ratio, first, second)),
                (first, second) => first.or(second),
            },
        }
    }

    /// The fewest cells along an axis in which every leaf has one.
    fn least(&self, axis: Axis) -> u16 {
        match self {
            Self::Leaf(_) => 1,
            Self::Split { across, first, second, .. } if axis_of(*across) == axis => {
                first.least(axis) + 1 + second.least(axis)
            }
            Self::Split { first, second, .. } => first.least(axis).max(second.least(axis)),
        }
    }

    /// Moves a border as near to a column or row as it can go. The others stay where they are, unless it pushes them.
    pub fn move_border(&mut self, area: Rect, border: Border, to: u16) {
        self.refit(area, area, border, to);
    }

    fn refit(&mut self, old: Rect, new: Rect, moved: Border, to: u16) {
        let Self::Split { across, ratio, first, second } = self else { return };
        let axis = axis_of(*across);
        let [old_first, old_line, old_second] = old.split(axis, *ratio);
        let is_moved = old == moved.area && axis == moved.axis;
        if axis == moved.axis && (is_moved || old != new) {
            let position = if is_moved { to } else { old_line.start(axis) };
            let most = new.length(axis).saturating_sub(1 + second.least(axis));
            let length = position.saturating_sub(new.start(axis)).min(most).max(first.least(axis));
            *ratio = new.ratio_for(axis, length);
        }
        let [new_first, _, new_second] = new.split(axis, *ratio);
        first.refit(old_first, new_first, moved, to);
        second.refit(old_second, new_second, moved, to);
    }
}
