//! The layout within a tab. None of this changes which pane has the focus.

use crate::layout::Layout;
use crate::{Axis, Direction, Error, Event, Mux, Rect, Result};
use postern_base::{PaneId, TabId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Preset {
    Across,
    Down,
    /// One large pane, and the rest stacked beside it.
    Main,
    Tiled,
}

const PRESETS: [Preset; 4] = [Preset::Across, Preset::Down, Preset::Main, Preset::Tiled];

impl Preset {
    fn layout(self, panes: &[PaneId]) -> Layout<PaneId> {
        let leaves: Vec<Layout<PaneId>> = panes.iter().copied().map(Layout::Leaf).collect();
        match (self, &leaves[..]) {
            (Self::Across, _) | (_, [] | [_]) => Layout::even(&leaves, Axis::Across),
            (Self::Down, _) => Layout::even(&leaves, Axis::Down),
            (Self::Main, [main, rest @ ..]) => {
                Layout::even(&[main.clone(), Layout::even(rest, Axis::Down)], Axis::Across)
            }
            (Self::Tiled, _) => {
                let columns = (leaves.len() - 1).isqrt() + 1;
                let rows: Vec<_> = leaves.chunks(columns).map(|row| Layout::even(row, Axis::Across)).collect();
                Layout::even(&rows, Axis::Down)
            }
        }
    }
}

/// The borders that bound a pane along an axis, by their places in the list. First come those after it, the nearest
/// first, and then those before it.
fn borders_around(layout: &Layout<PaneId>, whole: Rect, pane: Rect, axis: Axis) -> Vec<usize> {
    let borders = layout.place(whole).borders;
    let mut around: Vec<usize> = (0..borders.len()).collect();
    around.retain(|index| borders[*index].axis == axis && borders[*index].area.contains(pane.x, pane.y));
    around.sort_by_key(|index| {
        let position = borders[*index].position();
        (position < pane.start(axis), position.abs_diff(pane.start(axis)))
    });
    around
}

fn set_length(layout: &mut Layout<PaneId>, whole: Rect, pane: PaneId, axis: Axis, wanted: u16) -> Result<()> {
    let area_in = |layout: &Layout<PaneId>| layout.area_of(&pane, whole).ok_or(Error::NoSuchPane);
    let around = borders_around(layout, whole, area_in(layout)?, axis);
    // An outer border makes the room that the ones inside it then pass on.
    for outermost in 0..around.len() {
        for index in around[..=outermost].iter().rev() {
            let area = area_in(layout)?;
            let border = layout.place(whole).borders[*index];
            let growth = wanted as i16 - area.length(axis) as i16;
            let shift = if border.position() < area.start(axis) { -growth } else { growth };
            if shift != 0 {
                layout.move_border(whole, border, border.position().saturating_add_signed(shift));
            }
        }
    }
    if area_in(layout)?.length(axis) == wanted { Ok(()) } else { Err(Error::SizeDoesNotFit) }
}

impl Mux {
    /// A zoom ends, so that the result is seen.
    fn set_layout(&mut self, id: TabId, layout: Layout<PaneId>) -> Result<()> {
        let tab = self.tab_mut(id)?;
        tab.layout = layout;
        tab.is_zoomed = false;
        self.arranged(id);
        Ok(())
    }

    /// Gives the pane exactly this width, or height, or both.
    pub fn resize(&mut self, pane: PaneId, width: Option<u16>, height: Option<u16>) -> Result<()> {
        let tab = self.tab_of(pane)?;
        let whole = Rect::from(tab.size);
        let mut layout = tab.layout.clone();
        for (axis, wanted) in [(Axis::Across, width), (Axis::Down, height)] {
            match wanted {
                Some(wanted) if wanted > whole.length(axis) => return Err(Error::SizeDoesNotFit),
                Some(wanted) => set_length(&mut layout, whole, pane, axis, wanted)?,
                None => {}
            }
        }
        self.set_layout(tab.id, layout)
    }

    /// Moves the pane's right or lower edge as far as it goes, or the opposite edge if that one is the tab's.
    pub fn move_edge(&mut self, pane: PaneId, direction: Direction, cells: u16) -> Result<()> {
        let tab = self.tab_of(pane)?;
        let whole = Rect::from(tab.size);
        let area = tab.layout.area_of(&pane, whole).ok_or(Error::NoSuchPane)?;
        let Some(&index) = borders_around(&tab.layout, whole, area, direction.axis()).first() else { return Ok(()) };
        let from = tab.layout.place(whole).borders[index].position();
        let to = if direction.is_forward() { from.saturating_add(cells) } else { from.saturating_sub(cells) };
        self.move_border(tab.id, index, to)
    }

    /// Moves a border, given by its place in [`Tab::visible_borders`](crate::Tab::visible_borders), to a column or row.
    pub fn move_border(&mut self, id: TabId, index: usize, to: u16) -> Result<()> {
        let tab = self.tab(id)?;
        let border = *tab.layout.place(tab.size.into()).borders.get(index).ok_or(Error::NoSuchBorder)?;
        let mut layout = tab.layout.clone();
        layout.move_border(tab.size.into(), border, to);
        self.set_layout(id, layout)
    }

    /// While a tab is zoomed, its focused pane fills it. A lone pane does so anyway.
    pub fn set_zoomed(&mut self, id: TabId, is_zoomed: bool) -> Result<()> {
        let tab = self.tab_mut(id)?;
        tab.is_zoomed = is_zoomed && tab.recent.len() > 1;
        self.arranged(id);
        Ok(())
    }

    /// With no preset, the one after the last that the tab was given.
    pub fn apply_preset(&mut self, id: TabId, preset: Option<Preset>) -> Result<()> {
        let tab = self.tab_mut(id)?;
        let preset = preset.unwrap_or(PRESETS[tab.next_preset]);
        tab.next_preset = (preset as usize + 1) % PRESETS.len();
        let layout = preset.layout(&tab.panes());
        self.set_layout(id, layout)
    }

    /// Moves each pane to the place of the one before it.
    pub fn rotate(&mut self, id: TabId) -> Result<()> {
        let tab = self.tab(id)?;
        self.set_layout(id, tab.layout.map(&mut |pane| tab.pane_after(*pane, 1)))
    }

    /// Those of the tab's panes that are given share the user's keys. `None` ends that.
    pub fn set_synchronized(&mut self, id: TabId, panes: Option<&[PaneId]>) -> Result<()> {
        let tab = self.tab_mut(id)?;
        tab.synchronized = panes.map(|given| tab.panes().into_iter().filter(|pane| given.contains(pane)).collect());
        self.events.push(Event::TabArranged(id));
        Ok(())
    }
}
