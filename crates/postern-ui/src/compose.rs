//! Painting the panes and their borders, and as little else as has changed.

use crate::Ui;
use crate::output::{Frame, style_of};
use crate::overlay::Overlay;
use postern_core::Host;
use postern_mux::{Axis, Border};
use postern_trust::PaneId;
use postern_vt::{Attr, Cell, Cursor, Row, Shape};
use ratatui::layout::Rect;
use ratatui::style::Style;
use std::collections::HashSet;

pub(crate) fn rect(area: postern_mux::Rect) -> Rect {
    Rect::new(area.x, area.y, area.width, area.height)
}

impl Frame {
    pub(crate) fn copy_row(&mut self, area: Rect, y: u16, source: &Row) {
        self.row_mut(area.y + y).copy_from(area.x.into(), source, 0..area.width.into());
    }
}

impl Ui {
    /// When only panes' cells have changed and nothing lies over them, only their changed rows are copied.
    pub(crate) fn compose(&mut self, host: &Host, focused_only: bool) {
        let covered = self.dialog.is_some() || self.overlays.iter().any(Overlay::covers_panes);
        if self.stale || covered || self.drawn_revision != host.revision() {
            self.stale = false;
            self.drawn_revision = host.revision();
            self.frame.clear();
            self.frame.place_cursor(None);
            return self.paint_layers(host);
        }
        let focused = self.focused_pane(host);
        for index in 0..self.drawn_panes.len() {
            if !focused_only || Some(self.drawn_panes[index].0) == focused {
                self.compose_pane(host, index, false);
            }
        }
    }

    pub(crate) fn draw_panes(&mut self, host: &Host) {
        let Some(tab) = self.tab(host) else { return };
        // Another client may have given the tab another size. What does not fit is cut off.
        let room = self.pane_area(host);
        let room = Rect::new(0, 0, room.cols, room.rows);
        self.drawn_panes =
            tab.visible_areas().iter().map(|(pane, area)| (*pane, rect(*area).intersection(room), 0)).collect();
        for index in 0..self.drawn_panes.len() {
            self.compose_pane(host, index, true);
        }
        self.compose_borders(&tab.visible_borders(), tab.focus(), room);
    }

    fn compose_pane(&mut self, host: &Host, index: usize, whole: bool) {
        let (id, area, drawn) = self.drawn_panes[index];
        let Ok(terminal) = host.mux().pane(id).map(|pane| pane.terminal()) else { return };
        self.drawn_panes[index].2 = terminal.version();
        let has_cursor = self.focused_pane(host) == Some(id) && self.overlays.is_empty() && !self.panel.focused;
        let cursor = match self.copy_modes.get_mut(&id) {
            _ if area.is_empty() => return,
            Some(_) if !whole => return,
            Some(copy) => copy.draw(terminal, area, &mut self.frame, &self.theme),
            None => {
                let rows = 0..area.height.min(terminal.size().rows);
                for y in rows.filter(|y| whole || terminal.row_changed_since((*y).into(), drawn)) {
                    self.frame.copy_row(area, y, terminal.row(y.into()));
                    if terminal.modes().reverse_video {
                        let reverse = |style: postern_vt::Style| style.with(Attr::Reverse, !style.has(Attr::Reverse));
                        self.frame.row_mut(area.y + y).restyle(area.x.into()..area.right().into(), reverse);
                    }
                }
                terminal.cursor()
            }
        };
        if has_cursor {
            let visible = cursor.visible && cursor.x < area.width && cursor.y < area.height;
            self.frame.cursor = Cursor { x: area.x + cursor.x, y: area.y + cursor.y, visible, ..cursor };
        }
    }

    /// Lines join where they meet, and those round the focused pane take the accent.
    fn compose_borders(&mut self, borders: &[Border], focus: PaneId, room: Rect) {
        let focused =
            self.drawn_panes.iter().find(|(pane, ..)| *pane == focus).map(|(_, area, _)| *area).unwrap_or_default();
        let cells: HashSet<(u16, u16)> =
            borders.iter().flat_map(|border| rect(border.line).positions()).map(|at| (at.x, at.y)).collect();
        for border in borders {
            let line = rect(border.line);
            let is_upright = border.axis == Axis::Across;
            for at in line.intersection(room).positions() {
                let joins =
                    |dx: i16, dy: i16| cells.contains(&(at.x.wrapping_add_signed(dx), at.y.wrapping_add_signed(dy)));
                let ch = match (is_upright, joins(-1, 0), joins(1, 0), joins(0, -1), joins(0, 1)) {
                    (true, true, true, ..) | (false, .., true, true) => '┼',
                    (true, true, ..) => '┤',
                    (true, _, true, ..) => '├',
                    (true, ..) => '│',
                    (false, .., true, _) => '┴',
                    (false, .., true) => '┬',
                    (false, ..) => '─',
                };
                let beside = (focused.x..=focused.right() + 1).contains(&(at.x + 1))
                    && (focused.y..=focused.bottom() + 1).contains(&(at.y + 1));
                // One line borders both of two panes, so as in tmux each has half of it.
                let in_first_half = if is_upright { at.y < line.height / 2 } else { at.x < line.width / 2 };
                let lit = beside && (borders.len() > 1 || in_first_half == ((focused.x, focused.y) == (0, 0)));
                let style = Style::new().fg(if lit { self.theme.accent } else { self.theme.muted });
                self.frame.row_mut(at.y).put(at.x.into(), Cell::new(ch, Shape::Narrow, style_of(style)));
            }
        }
    }
}
