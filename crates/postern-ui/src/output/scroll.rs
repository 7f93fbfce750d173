//! Noticing that rows have moved, so that the terminal can move them itself.

use postern_vt::Row;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Scroll {
    /// The region, both rows included.
    pub top: usize,
    pub bottom: usize,
    /// Positive when the text moves up.
    pub by: isize,
}

/// `changed` lists the rows that differ, in order. `region` is the one that the terminal has now, which wins a tie
/// because keeping it costs nothing.
pub(super) fn find(shown: &[Row], wanted: &[Row], changed: &[usize], region: (usize, usize)) -> Option<Scroll> {
    let &[first, _, .., last] = changed else { return None };
    let anchors =
        [0, changed.len() / 2, changed.len() - 1].map(|at| changed[at..].iter().find(|y| wanted[**y].used() > 0));
    let mut shifts: Vec<isize> = Vec::new();
    for &y in anchors.into_iter().flatten() {
        let source =
            (first..=last).filter(|from| shown[*from].looks_like(&wanted[y])).min_by_key(|from| from.abs_diff(y));
        shifts.extend(source.map(|from| from as isize - y as isize).filter(|by| !shifts.contains(by)));
    }
    let above_status = (0, wanted.len() - 2);
    let candidates = shifts
        .iter()
        .flat_map(|&by| [region, above_status, (first, last)].map(|(top, bottom)| Scroll { top, bottom, by }));
    let blank = Row::default();
    let left_to_paint = |scroll: &Scroll| {
        let inside = |y: &usize| (scroll.top..=scroll.bottom).contains(y);
        let after = |y: usize| y.checked_add_signed(scroll.by).filter(inside).map_or(&blank, |from| &shown[from]);
        let wrong = (scroll.top..=scroll.bottom).filter(|y| !after(*y).looks_like(&wanted[*y])).count();
        wrong + changed.iter().filter(|y| !inside(y)).count()
    };
    let possible = candidates.filter(|scroll| scroll.by.unsigned_abs() <= scroll.bottom - scroll.top);
    possible
        .map(|scroll| (left_to_paint(&scroll), scroll))
        .min_by_key(|(left, _)| *left)
        .filter(|(left, _)| left + 1 < changed.len())
        .map(|best| best.1)
}
