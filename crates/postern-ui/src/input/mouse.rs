//! The mouse: focusing, dragging dividers, scrolling, selecting and following links.

use super::send;
use crate::Ui;
use crate::compose::rect;
use crate::copy::{CopyMode, Unit};
use crate::panel::Panel;
use crate::status::StatusTarget;
use postern_core::{Command, Divider, Host};
use postern_trust::{PaneId, Time};
use postern_vt::input::{Code, Input, Key, Mods, Mouse, MouseAction, encode_key, encode_mouse};
use postern_vt::{MouseMode, Terminal};
use ratatui::layout::{Position, Rect};

const DOUBLE_CLICK: Time = Time::from_millis(400);
const WHEEL_LINES: isize = 3;
/// How often a selection that is held at a pane's edge scrolls.
const EDGE_SCROLL: Time = Time::from_millis(50);

#[derive(Default)]
pub(crate) struct Gesture {
    drag: Option<Drag>,
    /// The pointer, while it holds a selection at an edge, and when that next scrolls.
    pub at_edge: Option<(Mouse, Time)>,
    /// False for the click that gives a pane the focus, which should do no more than that.
    follows_link: bool,
    /// Where and when the last click was, and how many came in a row.
    clicks: Option<(Position, Time, u8)>,
}

/// What the button went down on, which gets the rest of the gesture.
#[derive(Clone, Copy)]
enum Drag {
    Divider(Divider),
    Program(PaneId, Rect),
    Text { pane: PaneId, area: Rect, from: Position, selecting: bool },
}

/// The cell of `area` nearest to the pointer, in the area's own coordinates.
fn within(area: Rect, mouse: Mouse) -> Position {
    let clamp = |at: u16, start: u16, length: u16| at.saturating_sub(start).min(length.saturating_sub(1));
    Position::new(clamp(mouse.x, area.x, area.width), clamp(mouse.y, area.y, area.height))
}

fn forward(host: &mut Host, pane: PaneId, area: Rect, mouse: Mouse) {
    let Position { x, y } = within(area, mouse);
    send(host, pane, |modes| encode_mouse(Mouse { x, y, ..mouse }, modes));
}

impl Ui {
    pub(crate) fn mouse(&mut self, host: &mut Host, mouse: Mouse) {
        let at = Position::new(mouse.x, mouse.y);
        self.gesture.at_edge = None;
        if let Some(drag) = self.gesture.drag.take().filter(|_| mouse.action != MouseAction::Press) {
            self.gesture.drag = Some(drag).filter(|_| mouse.action == MouseAction::Move);
            return self.drag(host, drag, mouse);
        }
        self.stale |= mouse.action == MouseAction::Press;
        if !self.overlays.is_empty() {
            return self.overlay_input(host, &Input::Mouse(mouse));
        }
        if !self.body().contains(at) {
            return self.status_mouse(host, mouse);
        }
        if host.panel().is_some() && Panel::area(self.body()).contains(at) {
            return self.panel_mouse(host, mouse);
        }
        if let Some(&(pane, area, _)) = self.drawn_panes.iter().find(|(_, area, _)| area.contains(at)) {
            return self.pane_mouse(host, pane, area, mouse);
        }
        let dividers = self
            .workspace
            .and_then(|id| host.workspace(id))
            .map(|workspace| workspace.arrangement().1)
            .unwrap_or_default();
        self.gesture.drag =
            dividers.into_iter().find(|divider| mouse.is_click() && rect(divider.line).contains(at)).map(Drag::Divider);
    }

    fn status_mouse(&mut self, host: &mut Host, mouse: Mouse) {
        let target = self
            .status_targets
            .iter()
            .rev()
            .find(|(area, _)| mouse.is_click() && area.contains((mouse.x, mouse.y).into()));
        match (target.map(|(_, target)| *target), mouse.wheel()) {
            (_, Some(step)) => host.run(Command::CycleTab(step)),
            (Some(StatusTarget::Tab(index)), _)
                if self.count_click(mouse, host.now()) == 2 && index == self.active_tab(host) =>
            {
                self.act_by_name(host, "rename-tab");
            }
            (Some(StatusTarget::Tab(index)), _) => host.run(Command::SelectTab(index)),
            (Some(StatusTarget::Action(name)), _) => self.act_by_name(host, name),
            (None, _) if mouse.action == MouseAction::Press && !mouse.is_click() => self.act_by_name(host, "palette"),
            (None, _) => {}
        }
    }

    fn active_tab(&self, host: &Host) -> usize {
        self.workspace.and_then(|id| host.workspace(id)).map_or(0, |workspace| host.tab_number(workspace.tab()))
    }

    fn count_click(&mut self, mouse: Mouse, now: Time) -> u8 {
        let at = Position::new(mouse.x, mouse.y);
        let count = self
            .gesture
            .clicks
            .filter(|(last, time, _)| *last == at && now < *time + DOUBLE_CLICK)
            .map_or(0, |last| last.2)
            % 3
            + 1;
        self.gesture.clicks = Some((at, now, count));
        count
    }

    fn pane_mouse(&mut self, host: &mut Host, pane: PaneId, area: Rect, mouse: Mouse) {
        let pressed = mouse.action == MouseAction::Press && mouse.wheel().is_none();
        let had_focus = self.focused_pane(host) == Some(pane);
        if pressed {
            self.typing.note(host.now());
            self.panel.focused = false;
            host.focus(pane);
        }
        let Some(terminal) = host.pane(pane).map(|pane| &pane.terminal) else { return };
        let (modes, scrolled, from) = (*terminal.modes(), self.copy_modes.contains_key(&pane), within(area, mouse));
        let link = mouse
            .is_click()
            .then(|| link_at(terminal, from))
            .flatten()
            .filter(|_| mouse.mods.has(Mods::CTRL) && !scrolled);
        match mouse.wheel() {
            _ if link.is_some() => link.into_iter().for_each(|link| self.follow_link(host, &link)),
            _ if modes.mouse != MouseMode::Off && !scrolled => {
                self.gesture.drag = pressed.then_some(Drag::Program(pane, area));
                forward(host, pane, area, mouse);
            }
            Some(step) if modes.alternate_screen && modes.alternate_scroll && !scrolled => {
                let key = Key::new(if step < 0 { Code::Up } else { Code::Down }, Mods::NONE);
                send(host, pane, |modes| encode_key(&key, modes).repeat(WHEEL_LINES as usize));
            }
            Some(step) if scrolled || step < 0 => {
                let copy = self.copy_modes.entry(pane).or_insert_with(|| CopyMode::new(terminal, true));
                copy.scroll(step * WHEEL_LINES);
                self.leave_copy_mode_if_done(pane);
            }
            None if mouse.is_click() => {
                let unit =
                    [None, Some(Unit::Word), Some(Unit::Line)][usize::from(self.count_click(mouse, host.now())) - 1];
                if let Some(unit) = unit {
                    self.copy_modes.entry(pane).or_insert_with(|| CopyMode::new(terminal, true)).select_at(from, unit);
                }
                self.gesture.drag = Some(Drag::Text { pane, area, from, selecting: unit.is_some() });
                self.gesture.follows_link = had_focus;
            }
            None if pressed && mouse.button == 1 => self.act_by_name(host, "paste"),
            None if pressed => self.act_by_name(host, "palette"),
            _ => {}
        }
    }

    fn follow_link(&mut self, host: &mut Host, link: &str) {
        self.typing = postern_trust::Typing::default();
        host.follow_link(link);
    }

    fn drag(&mut self, host: &mut Host, drag: Drag, mouse: Mouse) {
        let released = mouse.action == MouseAction::Release;
        match drag {
            Drag::Divider(divider) => host.run(Command::Drag(divider, if divider.across { mouse.x } else { mouse.y })),
            Drag::Program(pane, area) => forward(host, pane, area, mouse),
            Drag::Text { pane, selecting: true, .. } if released => self.finish_selection(host, pane),
            Drag::Text { pane, from, .. } if released => match (self.copy_modes.get_mut(&pane), host.pane(pane)) {
                (Some(copy), _) => copy.click(from),
                (None, _) if !self.gesture.follows_link => {}
                (None, pane) => pane
                    .and_then(|pane| link_at(&pane.terminal, from))
                    .into_iter()
                    .for_each(|link| self.follow_link(host, &link)),
            },
            Drag::Text { pane, area, from, selecting } => {
                let Some(terminal) = host.pane(pane).map(|pane| &pane.terminal) else { return };
                let copy = self.copy_modes.entry(pane).or_insert_with(|| CopyMode::new(terminal, true));
                if !selecting {
                    copy.select_at(from, Unit::Cell);
                }
                // Dragging along the top or past the bottom scrolls.
                let moved =
                    copy.scroll(isize::from(mouse.y >= area.bottom()) - isize::from(mouse.y <= area.y && from.y > 0));
                self.gesture.at_edge = moved.then_some((mouse, host.now() + EDGE_SCROLL));
                copy.extend_to(within(area, mouse));
                self.gesture.drag = Some(Drag::Text { pane, area, from, selecting: true });
            }
        }
        self.stale |= !matches!(drag, Drag::Program(..));
    }
}

/// The hyperlink on a cell, or a link of ours written out as plain text, which may wrap over several rows.
fn link_at(terminal: &Terminal, at: Position) -> Option<String> {
    let (x, y, rows) = (usize::from(at.x), usize::from(at.y), usize::from(terminal.size().rows));
    if let Some(link) = (y < rows).then(|| terminal.row(y))?.link(x) {
        let ours_or_web =
            postern_plugin::link::after_scheme(link).is_some() || postern_plugin::fetch::web_url(link).is_some();
        return ours_or_web.then(|| link.to_string());
    }
    let first = (0..y).rev().take_while(|y| terminal.row(*y).wrapped).last().unwrap_or(y);
    let last = (y..rows).find(|y| !terminal.row(*y).wrapped).unwrap_or(rows - 1);
    let (mut before, mut after) = (String::new(), String::new());
    (first..=y).for_each(|row| terminal.row(row).push_text(0..if row == y { x } else { usize::MAX }, &mut before));
    (y..=last).for_each(|row| terminal.row(row).push_text(if row == y { x } else { 0 }..usize::MAX, &mut after));
    let ends = |ch: char| ch.is_whitespace() || "<>\"'`".contains(ch);
    let word = format!("{}{}", before.rsplit(ends).next()?, after.split(ends).next().filter(|rest| !rest.is_empty())?);
    let start = ["postern://", "agentty://"].iter().find_map(|scheme| word.find(scheme))?;
    Some(word[start..].trim_end_matches(['.', ',', ')']).into())
}
