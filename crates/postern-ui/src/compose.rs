//! Painting the layers into the frame, bottom up.

use crate::Ui;
use crate::output::{Frame, style_of};
use crate::overlay::Overlay;
use crate::panel::Panel;
use postern_core::{Divider, Host};
use postern_trust::PaneId;
use postern_vt::{Attr, Cell, Cursor, Row, Shape};
use ratatui::layout::Rect;
use ratatui::style::Style;
use std::collections::HashSet;

pub(crate) fn rect(area: postern_core::Rect) -> Rect {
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
            (self.stale, self.drawn_revision) = (false, host.revision());
            return self.compose_all(host);
        }
        let focused = self.focused_pane(host);
        for index in 0..self.drawn_panes.len() {
            if !focused_only || Some(self.drawn_panes[index].0) == focused {
                self.compose_pane(host, index, false);
            }
        }
    }

    fn compose_all(&mut self, host: &Host) {
        self.frame.clear();
        self.frame.place_cursor(None);
        let Some(workspace) = self.workspace.and_then(|id| host.workspace(id)) else { return };
        // Another client may have given the workspace another size. What does not fit is cut off.
        let room = self.pane_area(host);
        let room = Rect::new(0, 0, room.cols, room.rows);
        let (panes, dividers) = workspace.arrangement();
        self.drawn_panes = panes.iter().map(|(pane, area)| (*pane, rect(*area).intersection(room), 0)).collect();
        (0..panes.len()).for_each(|index| self.compose_pane(host, index, true));
        self.compose_dividers(&dividers, workspace.tab().focus(), room);
        if let Some(view) = host.panel() {
            let area = Panel::area(self.body());
            self.panel.draw(&view, area, &mut self.frame, (&self.theme, &self.config));
        }
        self.draw_status(host);
        self.draw_overlays(host);
        let body = self.body();
        if let Some(dialog) = &mut self.dialog {
            self.frame.fade();
            self.frame.place_cursor(None);
            dialog.draw(host, body, &mut self.frame, &self.theme);
        }
    }

    fn compose_pane(&mut self, host: &Host, index: usize, whole: bool) {
        let (id, area, drawn) = self.drawn_panes[index];
        let Some(terminal) = host.pane(id).map(|pane| &pane.terminal) else { return };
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
    fn compose_dividers(&mut self, dividers: &[Divider], focus: PaneId, room: Rect) {
        let focused =
            self.drawn_panes.iter().find(|(pane, ..)| *pane == focus).map(|(_, area, _)| *area).unwrap_or_default();
        let cells: HashSet<(u16, u16)> =
            dividers.iter().flat_map(|divider| rect(divider.line).positions()).map(|at| (at.x, at.y)).collect();
        for divider in dividers {
            let line = rect(divider.line);
            for at in line.intersection(room).positions() {
                let joins =
                    |dx: i16, dy: i16| cells.contains(&(at.x.wrapping_add_signed(dx), at.y.wrapping_add_signed(dy)));
                let ch = match (divider.across, joins(-1, 0), joins(1, 0), joins(0, -1), joins(0, 1)) {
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
                let in_first_half = if divider.across { at.y < line.height / 2 } else { at.x < line.width / 2 };
                let lit = beside && (dividers.len() > 1 || in_first_half == ((focused.x, focused.y) == (0, 0)));
                let style = Style::new().fg(if lit { self.theme.accent } else { self.theme.muted });
                self.frame.row_mut(at.y).put(at.x.into(), Cell::new(ch, Shape::Narrow, style_of(style)));
            }
        }
    }
}
