//! Panes that share the screen.

use crate::layout::Layout;
use crate::{Border, Direction, Rect, WorkspaceId, step};
use postern_base::{PaneId, TabId};
use postern_vt::Size;

/// Never empty: it closes with its last pane. All who look at it type in the same pane.
pub struct Tab {
    pub(crate) id: TabId,
    pub(crate) workspace: WorkspaceId,
    pub(crate) name: Option<String>,
    /// Its number, counted from 0.
    pub(crate) slot: usize,
    pub(crate) size: Size,
    pub(crate) layout: Layout<PaneId>,
    /// Its panes, from least to most recently focused.
    pub(crate) recent: Vec<PaneId>,
    pub(crate) is_zoomed: bool,
    /// While it is synchronized, the panes that share the user's keys. One that comes later does once they choose it.
    pub(crate) synchronized: Option<Vec<PaneId>>,
    pub(crate) next_preset: usize,
}

impl Tab {
    pub fn id(&self) -> TabId {
        self.id
    }

    pub fn workspace(&self) -> WorkspaceId {
        self.workspace
    }

    /// The name that it was given, if any.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The area that its panes share.
    pub fn size(&self) -> Size {
        self.size
    }

    pub fn is_zoomed(&self) -> bool {
        self.is_zoomed
    }

    pub fn is_synchronized(&self) -> bool {
        self.synchronized.is_some()
    }

    pub fn focus(&self) -> PaneId {
        *self.recent.last().expect("a tab has a pane")
    }

    /// The pane that had the focus before.
    pub fn last_focus(&self) -> Option<PaneId> {
        self.recent.iter().nth_back(1).copied()
    }

    /// In reading order.
    pub fn panes(&self) -> Vec<PaneId> {
        self.layout.leaves()
    }

    /// The panes that get what the user types.
    pub fn panes_typed_in(&self) -> Vec<PaneId> {
        let mut panes = vec![self.focus()];
        if let Some(synchronized) = self.synchronized.as_ref().filter(|panes| panes.contains(&self.focus())) {
            panes.extend(synchronized.iter().filter(|pane| **pane != self.focus()));
        }
        panes
    }

    /// Each pane's area. Those that a zoom hides keep theirs.
    pub fn areas(&self) -> Vec<(PaneId, Rect)> {
        let mut areas = self.layout.place(self.size.into()).leaves;
        for (pane, area) in &mut areas {
            if self.is_zoomed && *pane == self.focus() {
                *area = self.size.into();
            }
        }
        areas
    }

    pub fn visible_areas(&self) -> Vec<(PaneId, Rect)> {
        if self.is_zoomed { vec![(self.focus(), self.size.into())] } else { self.areas() }
    }

    pub fn visible_borders(&self) -> Vec<Border> {
        if self.is_zoomed { Vec::new() } else { self.layout.place(self.size.into()).borders }
    }

    /// The pane that many places on in reading order, going round at the ends.
    pub fn pane_after(&self, pane: PaneId, places: isize) -> PaneId {
        step(&self.panes(), pane, places)
    }

    /// Of the panes that touch this one on that side, the one used last. At the edge it goes round.
    pub fn pane_towards(&self, pane: PaneId, direction: Direction) -> Option<PaneId> {
        let axis = direction.axis();
        let whole = Rect::from(self.size);
        let areas = self.layout.place(whole).leaves;
        let area_of = |pane: PaneId| areas.iter().find(|(other, _)| *other == pane).map(|(_, area)| *area);
        let from = area_of(pane)?;
        let touches = |other: Rect| {
            let (before, after) = if direction.is_forward() { (from, other) } else { (other, from) };
            let next_start = (before.end(axis) + 1) % (whole.end(axis) + 1);
            next_start == after.start(axis) && from.is_in_line_with(other, axis)
        };
        self.recent.iter().rev().copied().find(|other| *other != pane && area_of(*other).is_some_and(touches))
    }
}
