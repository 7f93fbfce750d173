//! The mouse: focusing, dragging borders, scrolling, selecting and following links.

use crate::Ui;
use crate::compose::rect;
use crate::copy::{CopyMode, Unit};
use crate::layers::Offer;
use crate::status::StatusTarget;
use postern_core::{Host, Invocation};
use postern_mux::Axis;
use postern_trust::{PaneId, Time};
use postern_vt::input::{Code, Input, Key, Mods, Mouse, MouseAction, encode_key, encode_mouse};
use postern_vt::{MouseMode, Terminal};
use ratatui::layout::{Position, Rect};
use serde_json::json;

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
    /// The border at this place in the list of the tab that holds this pane.
    Border(PaneId, usize, Axis),
    Program(PaneId, Rect),
    Text {
        pane: PaneId,
        area: Rect,
        from: Position,
        selecting: bool,
    },
}

/// The cell of `area` nearest to the pointer, in the area's own coordinates.
fn within(area: Rect, mouse: Mouse) -> Position {
    let clamp = |at: u16, start: u16, length: u16| at.saturating_sub(start).min(length.saturating_sub(1));
    Position::new(clamp(mouse.x, area.x, area.width), clamp(mouse.y, area.y, area.height))
}

impl Gesture {
    pub(super) fn end_drag(&mut self) {
        self.drag = None;
        self.at_edge = None;
    }
}

fn terminal_of(host: &Host, pane: PaneId) -> Option<&Terminal> {
    Some(host.mux().pane(pane).ok()?.terminal())
}

fn send(host: &mut Host, pane: PaneId, encode: impl FnOnce(&postern_vt::Modes) -> Vec<u8>) {
    if let Some(bytes) = terminal_of(host, pane).map(|terminal| encode(terminal.modes())) {
        host.user_bytes(pane, bytes);
    }
}

fn forward(host: &mut Host, pane: PaneId, area: Rect, mouse: Mouse) {
    let Position { x, y } = within(area, mouse);
    send(host, pane, |modes| encode_mouse(Mouse { x, y, ..mouse }, modes));
}

impl Ui {
    /// Returns whether a drag was under way.
    pub(crate) fn continue_drag(&mut self, host: &mut Host, mouse: Mouse) -> bool {
        self.gesture.at_edge = None;
        let Some(drag) = self.gesture.drag.take() else { return false };
        self.gesture.drag = Some(drag).filter(|_| mouse.action == MouseAction::Move);
        self.drag(host, drag, mouse);
        true
    }

    pub(super) fn mouse_over_panes(&mut self, host: &mut Host, mouse: Mouse) {
        let at = Position::new(mouse.x, mouse.y);
        if let Some(&(pane, area, _)) = self.drawn_panes.iter().find(|(_, area, _)| area.contains(at)) {
            return self.pane_mouse(host, pane, area, mouse);
        }
        let Some(tab) = self.tab(host).filter(|_| mouse.is_click()) else { return };
        let under = tab.visible_borders().into_iter().enumerate().find(|(_, border)| rect(border.line).contains(at));
        self.gesture.drag = under.map(|(index, border)| Drag::Border(tab.focus(), index, border.axis));
    }

    pub(crate) fn offer_to_status_row(&mut self, host: &mut Host, input: &Input) -> Offer {
        let &Input::Mouse(mouse) = input else { return Offer::Passed };
        let at = Position::new(mouse.x, mouse.y);
        if self.body().contains(at) {
            return Offer::Passed;
        }
        let target = self.status_targets.iter().rev().find(|(area, _)| mouse.is_click() && area.contains(at));
        let shown = self.tab(host).map(|tab| host.mux().tab_number(tab));
        match (target.map(|(_, target)| *target), mouse.wheel()) {
            (_, Some(step)) => self.act_by_name(host, if step < 0 { "previous-tab" } else { "next-tab" }),
            (Some(StatusTarget::Tab(number)), _)
                if self.count_click(mouse, host.now()) == 2 && Some(number) == shown =>
            {
                self.act_by_name(host, "rename-tab");
            }
            (Some(StatusTarget::Tab(number)), _) => {
                self.invoke(host, Invocation::of("tab/select", json!({"number": number})))
            }
            (Some(StatusTarget::Action(name)), _) => self.act_by_name(host, name),
            (None, _) if mouse.action == MouseAction::Press && !mouse.is_click() => self.act_by_name(host, "palette"),
            (None, _) => {}
        }
        Offer::Taken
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
            self.focus(host, pane);
        }
        let Some(terminal) = terminal_of(host, pane) else { return };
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
        self.typing = postern_trust::TypingSpell::default();
        host.follow_link(self.view, link);
    }

    pub(crate) fn focus(&mut self, host: &mut Host, pane: PaneId) {
        self.invoke(host, Invocation::of("pane/focus", json!({"paneId": pane})));
    }

    fn drag(&mut self, host: &mut Host, drag: Drag, mouse: Mouse) {
        let released = mouse.action == MouseAction::Release;
        match drag {
            Drag::Border(pane, border, axis) => {
                let to = if axis == Axis::Across { mouse.x } else { mouse.y };
                self.invoke(
                    host,
                    Invocation::of("tab/moveBorder", json!({"paneId": pane, "border": border, "to": to})),
                );
            }
            Drag::Program(pane, area) => forward(host, pane, area, mouse),
            Drag::Text { pane, selecting: true, .. } if released => self.finish_selection(host, pane),
            Drag::Text { pane, from, .. } if released => {
                if let Some(copy) = self.copy_modes.get_mut(&pane) {
                    copy.click(from);
                } else if self.gesture.follows_link
                    && let Some(link) = terminal_of(host, pane).and_then(|terminal| link_at(terminal, from))
                {
                    self.follow_link(host, &link);
                }
            }
            Drag::Text { pane, area, from, selecting } => {
                let Some(terminal) = terminal_of(host, pane) else { return };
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
